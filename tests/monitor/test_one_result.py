"""Random days at a booth: its real threads, log, screen, pages, exports and MQTT publisher.

Only the audio, the clocks and the broker's socket are stood in for.
"""

import csv
import io
import json
import os
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.made_up_log import phonation
from tests.support.running_monitor import until
from tests.support.staged_booth import Wired, staged_booth
from voxbooth.core.records import Window, short_id
from voxbooth.history.logs import Logs, Period
from voxbooth.history.pages import printable_page
from voxbooth.history.search import search
from voxbooth.history.spreadsheet import make_sheet
from voxbooth.monitor import booth as booth_module
from voxbooth.monitor import reception
from voxbooth.monitor.resuming import resume
from voxbooth.outputs.mqtt import publisher
from voxbooth.outputs.web.screen import Screen
from voxbooth.screening.visit import PATIENCE_S
from voxbooth.settings.outputs import MqttSettings

ALL = Period()
HEADLINES = {"typical": "Typical:", "refer": "Refer:", "retry": "No result:"}
TAKES = st.tuples(
    st.just("say"), st.sampled_from([0.1, 0.4996, 0.5, 0.9, "too_short", "noisy", "too_long"])
)
STEPS = st.one_of(
    TAKES,
    TAKES.map(tuple),  # Twice as likely as any other step.
    st.tuples(st.just("code"), st.sampled_from(["P1", "P2", None])),
    st.tuples(st.just("done"), st.none()),
    st.tuples(st.just("wait"), st.sampled_from([3, 19, 45, 400])),
    st.tuples(st.just("restart"), st.sampled_from(["stop", "kill"])),
    st.tuples(st.just("jump"), st.sampled_from([-(10**9), -86_400, -60, 3600, 10**7])),
)


class Day:
    """Acts at a booth, and keeps its own account of who stood there."""

    def __init__(self, folder, patch):
        self.folder = folder
        self.now_s, self.offset_s = 0.0, 1.8e9
        self.person = 0
        self.spoken_s = 0.0
        self.waiting_code = None
        self.speakers = {}
        """Who made each take. `codes` has the code that staff set for each person."""
        self.codes = {}
        self.on_screen, self.exported, self.published = {}, {}, []
        link = SimpleNamespace(publish=self.published.extend)
        link.open = link.tend = link.drop = link.leave = lambda: None
        patch.setattr(publisher, "Link", lambda *_, **__: link)
        clocks = SimpleNamespace(monotonic=lambda: self.now_s)
        clocks.time = lambda: self.now_s + self.offset_s
        patch.setattr(reception, "time", clocks)
        patch.setattr(booth_module, "time", clocks)
        patch.setattr(os, "fsync", lambda _: None)
        self.start()

    def start(self):
        self.booth = staged_booth(self.folder, mqtt=MqttSettings(host="127.0.0.1"))
        self.booth.event("start", "Started.")
        resume(self.booth)
        self.wired = Wired(self.booth, publisher.Publisher(self.booth))

    def say(self, what):
        take = phonation(reason=what) if isinstance(what, str) else phonation(what)
        self.booth.reception.add(Window(0, 0.5, 0.5))
        self.wired.say(take)
        self.spoken_s = self.now_s
        if what == "too_long":
            return
        if self.person not in self.codes:
            code, set_s = self.waiting_code or (None, 0)
            self.codes[self.person] = code if self.now_s - set_s < 300 else None
            self.waiting_code = None
        self.speakers[take.id] = self.person
        if take.score is not None or list(self.speakers.values()).count(self.person) == 3:
            self.person += 1

    def code(self, code):
        self.booth.reception.set_code(code)
        self.waiting_code = code and (code, self.now_s)
        self.person += 1
        assert self.booth.snapshot.turn.shown is None

    def done(self, _):
        self.booth.reception.done()
        self.person += 1
        assert self.booth.snapshot.turn.shown is None

    def wait(self, duration_s):
        self.now_s += duration_s
        self.person += self.now_s - self.spoken_s >= PATIENCE_S
        self.booth.reception.tick()

    def jump(self, by_s):
        self.offset_s = max(0, self.offset_s + by_s)

    def restart(self, how):
        was_waiting = self.waiting_code and self.now_s - self.waiting_code[1] < 300
        self.wired.close() if how == "stop" else self.wired.writer.close()
        self.start()
        dropped = self.booth.snapshot.turn.code_state == "dropped"
        assert dropped == bool(was_waiting)
        self.waiting_code = None
        self.person += 1

    def look(self):
        """Note what the screen and the export say now. Neither may ever say otherwise."""
        snapshot = self.booth.snapshot
        view = Screen(20, "").view(snapshot, self.booth.recent.find(snapshot.turn.shown), 0)
        assert (view.id is None) == (view.screen in ("waiting", "retry"))
        if view.id:
            verdict = "retry" if view.screen == "staff" else view.screen
            assert self.on_screen.setdefault(view.id, verdict) == verdict
        rows = {row["id"]: row for row in self.export("visits")}
        assert self.exported.items() <= rows.items()
        self.exported = rows

    def export(self, table):
        until(lambda: any(self.booth.log_dir.iterdir()))
        text = io.StringIO()
        make_sheet(Logs([self.booth.log_dir]), ALL, table).write(text)
        return list(csv.DictReader(text.getvalue().splitlines()))


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=8, max_size=30))
def test_each_person_has_one_result_that_never_changes_and_all_outputs_agree(steps):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        day = Day(Path(folder), patch)
        try:
            for action, argument in steps:
                getattr(day, action)(argument)
                day.look()
        finally:
            day.wired.close()
        day.look()
        check_people(day)
        check_outputs(day)


def check_people(day):
    takes_by_person = {}
    for take, person in day.speakers.items():
        takes_by_person.setdefault(person, []).append(take)
    expected = {" ".join(takes): day.codes[who] or "" for who, takes in takes_by_person.items()}
    assert len(day.exported) == len(expected)
    assert {row["takes"]: row["participant"] for row in day.exported.values()} == expected


def check_outputs(day):
    visits, logs = day.exported, Logs([day.booth.log_dir])
    assert day.on_screen.items() <= {short_id(k): v["verdict"] for k, v in visits.items()}.items()
    sent = [json.loads(each.payload) for each in day.published if each.topic.endswith("/visit")]
    assert [(each["id"], each["verdict"], each["participant"] or "") for each in sent] == [
        (row["id"], row["verdict"], row["participant"]) for row in visits.values()
    ]
    for take in day.export("phonations"):
        assert take["reason"] == "too_long" or take["id"] in visits[take["visit"]]["takes"]
    for row in visits.values():
        for query in (short_id(row["id"]), *row["takes"].split()):
            assert search(logs, query, ALL).only.id == row["id"]
        page = printable_page(logs, search(logs, row["id"], ALL).only, served=False)
        assert re.search('class="headline">(.*?:)', page)[1] == HEADLINES[row["verdict"]]
    covered = []
    for row in day.export("participants"):
        covered += row["visits"].split()
        verdicts = {visits[each]["verdict"] for each in row["visits"].split()}
        assert (row["verdict"] == "refer") == ("refer" in verdicts)
        assert (row["disagreement"] == "true") == ({"refer", "typical"} <= verdicts)
    assert sorted(covered) == sorted(key for key, row in visits.items() if row["participant"])
