"""Random days at a booth: its real threads, log, screen, pages, exports and MQTT publisher.

Only the audio, the clocks and the broker's socket are stood in for.
"""

import csv
import io
import json
import math
import os
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.made_up_log import phonation, sentence
from tests.support.running_monitor import logged, until
from tests.support.staged_booth import Wired, staged_booth
from voxbooth.core.records import Window, short_id
from voxbooth.index.opening import open_index
from voxbooth.index.period import Period
from voxbooth.monitor import booth as booth_module
from voxbooth.monitor import reception
from voxbooth.monitor.resuming import resume
from voxbooth.outputs.mqtt import publisher
from voxbooth.outputs.web.screen import Screen
from voxbooth.reports.pages import printable_pages
from voxbooth.reports.search import search
from voxbooth.reports.spreadsheet import table_rows, write_rows
from voxbooth.screening.visit import PATIENCE_S, SENTENCE_WAIT_S, Expectation
from voxbooth.settings.outputs import MqttSettings

ALL = Period()
HEADLINES = {"typical": "Typical:", "refer": "Refer:", "retry": "No result:"}
TAKES = st.tuples(
    st.just("say"), st.sampled_from([0.1, 0.4996, 0.5, 0.9, "too_short", "noisy", "too_long"])
)
STEPS = st.one_of(
    TAKES,
    TAKES.map(tuple),  # Twice as likely as any other step.
    st.tuples(st.just("begin"), st.sampled_from([0.1, 0.9])),
    st.tuples(st.just("stranger"), st.sampled_from([0.1, 0.9, "noisy"])),
    st.tuples(st.just("read"), st.sampled_from([0.1, 0.5999, 0.6, "noisy", "too_short"])),
    st.tuples(st.just("read"), st.sampled_from([0.3, 0.9, "echo"])),
    st.tuples(st.just("skip"), st.none()),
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
        self.last_to_read, self.read_s = None, -math.inf
        self.verdicts = {}
        """What each person's takes come to, worked out here and not by the booth."""
        self.reader, self.visit, self.spoilt = None, "", 0
        """Who was last asked for a sentence, in which visit, and how many they have spoilt."""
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

    @property
    def is_prompted(self):
        return self.reader == self.person

    @property
    def reads_on(self):
        return self.last_to_read == self.person and self.now_s - self.read_s < 6

    def begin(self, what):
        self.say(what, asks_sentence=True)

    def stranger(self, what):
        left = self.visit if self.is_prompted else ""
        self.say(what, asks_sentence=True, is_visitors=False)
        assert self.booth.snapshot.turn.shown != left

    def read(self, what):
        spoilt = isinstance(what, str)
        take = sentence(reason=what) if spoilt else sentence(what)
        self.booth.reception.add_sentence(take, Expectation(self.visit, None))
        if self.is_prompted:
            self.speakers[take.id], self.spoken_s = self.person, self.now_s
            if not spoilt:
                self.verdicts[self.person] = "refer" if what >= 0.6 else "typical"
            self.spoilt += spoilt
            if not spoilt or self.spoilt == 2:
                self.person, self.read_s = self.person + 1, self.now_s
                self.last_to_read = self.person

    def skip(self, _):
        self.booth.reception.skip()
        self.person += self.is_prompted

    def say(self, what, *, asks_sentence=False, is_visitors=True):
        take = phonation(reason=what) if isinstance(what, str) else phonation(what)
        self.booth.reception.add(Window(0, 0.5, 0.5))
        if what == "too_short" and (self.is_prompted or self.reads_on):  # An "uh".
            self.booth.reception.add(take)
            return
        self.wired.say(take, asks_sentence=asks_sentence, is_visitors=is_visitors)
        self.spoken_s, self.read_s = self.now_s, -math.inf
        if self.is_prompted:
            if is_visitors and what != "too_long":
                self.speakers[take.id] = self.person
            self.person += 1
            if is_visitors:
                return
        if what != "too_long":
            self.note(take, asks_sentence)

    def note(self, take, asks_sentence):
        if self.person not in self.codes:
            code, set_s = self.waiting_code or (None, 0)
            self.codes[self.person] = code if self.now_s - set_s < 300 else None
            self.waiting_code = None
        self.speakers[take.id] = self.person
        self.verdicts[self.person] = take.verdict
        if take.score is not None and asks_sentence:
            self.reader, self.spoilt = self.person, 0
            self.visit = self.booth.recent.find(take.id).visit
        elif take.score is not None or list(self.speakers.values()).count(self.person) == 3:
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
        patience_s = SENTENCE_WAIT_S if self.is_prompted else PATIENCE_S
        self.person += self.now_s - self.spoken_s >= patience_s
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
        view = Screen(20, "").view(self.booth.snapshot, self.wired.shown(), 0)
        assert (view.id is None) == (view.screen in ("waiting", "retry", "sentence"))
        assert (view.screen == "sentence") == self.is_prompted
        if view.id:
            verdict = "retry" if view.screen == "staff" else view.screen
            assert self.on_screen.setdefault(view.id, verdict) == verdict
        rows = {row["id"]: row for row in self.export("visits")}
        assert self.exported.items() <= rows.items()
        assert not (self.is_prompted and self.visit in rows)
        self.exported = rows

    def export(self, table):
        until(lambda: any(self.booth.log_dir.iterdir()))
        text = io.StringIO()
        with open_index([self.booth.log_dir], may_be_empty=True) as index:
            write_rows(text, table_rows(index, ALL, table), decimal_comma=False)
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
        day.person += 1
        day.look()
        check_people(day)
        check_outputs(day)


def check_people(day):
    takes_by_person = {}
    for take, person in day.speakers.items():
        takes_by_person.setdefault(person, []).append(take)
    expected = {
        " ".join(takes): (day.codes[who] or "", day.verdicts[who])
        for who, takes in takes_by_person.items()
    }
    assert len(day.exported) == len(expected)
    assert {
        row["takes"]: (row["participant"], row["verdict"]) for row in day.exported.values()
    } == expected


def check_outputs(day):
    visits, folder = day.exported, day.booth.log_dir
    assert day.on_screen.items() <= {short_id(k): v["verdict"] for k, v in visits.items()}.items()
    sent = [json.loads(each.payload) for each in day.published if each.topic.endswith("/visit")]
    assert sorted((at["id"], at["verdict"], at["participant"] or "") for at in sent) == sorted(
        (row["id"], row["verdict"], row["participant"]) for row in visits.values()
    )
    read = [json.loads(each.payload) for each in day.published if each.topic.endswith("/sentence")]
    assert [each["id"] for each in read] == [each["id"] for each in logged(folder, "sentence")]
    assert all(each["id"] in visits[each["visit"]]["takes"] for each in read)
    for take in day.export("phonations"):
        assert take["reason"] == "too_long" or take["id"] in visits[take["visit"]]["takes"]
    for row in visits.values():
        with open_index([folder]) as index:
            for query in (short_id(row["id"]), *row["takes"].split()):
                assert search(index, query, ALL).only.visit.id == row["id"]
            page = printable_pages(index, [search(index, row["id"], ALL).only.visit], served=None)
        assert re.search('class="headline">(.*?:)', page)[1] == HEADLINES[row["verdict"]]
    covered = []
    for row in day.export("participants"):
        covered += row["visits"].split()
        verdicts = {visits[each]["verdict"] for each in row["visits"].split()}
        assert (row["verdict"] == "refer") == ("refer" in verdicts)
        assert (row["disagreement"] == "true") == ({"refer", "typical"} <= verdicts)
    assert sorted(covered) == sorted(key for key, row in visits.items() if row["participant"])
