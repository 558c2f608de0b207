"""What a running monitor does about staff's corrections."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.made_up_log import MadeUpLog, phonation
from tests.support.running_monitor import until
from tests.support.staged_booth import Wired, staged_booth
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.log import erasing
from voxbooth.log.editing import add
from voxbooth.log.reader import LogReader
from voxbooth.log.store import LogStore
from voxbooth.monitor import corrections, retention
from voxbooth.monitor.recent import Recent
from voxbooth.reports import correcting
from voxbooth.reports.logs import Logs, Period
from voxbooth.settings.schema import LogSettings


@pytest.fixture
def wired(tmp_path, monkeypatch):
    monkeypatch.setattr(corrections, "LOOK_EVERY_S", 0.01)
    running = Wired(staged_booth(tmp_path))
    yield running
    running.close()


def say(wired, code, *take):
    wired.booth.reception.set_code(code)
    return wired.say(phonation(*take))


def everything_in(folder):
    return "".join(path.read_text() for path in folder.glob("[!.]*"))


def test_its_memory_follows_each_correction_and_so_does_the_next_runs(wired):
    booth, recent = wired.booth, wired.booth.recent
    first, second, third = (say(wired, code, 0.9) for code in ("P1", "P2", "P3"))
    logs = Logs([booth.log_dir])
    correcting.recode(logs, first, "P9")
    correcting.mark(logs, second, "void")
    correcting.erase(logs, [third])
    until(lambda: recent.amendments.erased)
    until(lambda: len(recent.visits) == 1)
    restarted = Recent()
    restarted.recall(LogReader(booth.log_dir))
    for memory in (recent, restarted):
        assert [visit.participant for visit in memory.visits] == ["P9"]
        assert [code for code in ("P1", "P2", "P3", "P9") if memory.used_today(code)] == ["P9"]
        assert not memory.find(third.id)
        assert third.id not in repr(vars(memory))
    assert booth.snapshot.last_result.id == first.id
    correcting.mark(Logs([booth.log_dir]), second, "restore")
    until(lambda: booth.snapshot.last_result.id == second.id)


def test_somebody_erased_during_their_visit_is_not_logged_afterwards(wired):
    spoilt = say(wired, "P1", 0.9, "noisy")
    logs = Logs([wired.booth.log_dir])
    correcting.erase(logs, correcting.plan_erasure(logs, "P1", Period()).visits)
    later = say(wired, "P2", 0.9)
    assert spoilt.visit not in everything_in(wired.booth.log_dir)
    assert later.id in everything_in(wired.booth.log_dir)


def test_it_finishes_an_erasure_that_was_cut_short(wired, monkeypatch):
    visit, folder = say(wired, "P1", 0.9), wired.booth.log_dir
    sweep = erasing._sweep

    def fail_once(log):
        monkeypatch.setattr(erasing, "_sweep", sweep)
        assert visit.id in everything_in(folder)
        raise KeyboardInterrupt

    monkeypatch.setattr(erasing, "_sweep", fail_once)
    with pytest.raises(KeyboardInterrupt):
        erasing.erase(LogReader(folder), [visit])
    until(lambda: visit.id not in everything_in(folder))


def test_corrections_and_findings_expire_with_their_visit(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "clock_synced", lambda: True)
    booth, now = staged_booth(tmp_path), datetime.now(UTC)
    log, reader = MadeUpLog(booth.log_dir), LogReader(booth.log_dir)
    old = log.take((now - timedelta(40)).replace(tzinfo=None))["visit"]
    log.path = lambda kind: log.folder / f"{kind}s-000002-20260102T000000Z.jsonl"
    new = log.take(now.replace(tzinfo=None))["visit"]
    add(reader, [Amendment(action="void", visit=each) for each in (old, new)])
    add(reader, [Examination(visit=each, disorder=True) for each in (old, new)])
    store = LogStore(log.folder, LogSettings(retention_days=30))
    retention.Retention(store, booth).apply(now)
    store.close()
    lines = map(json.loads, everything_in(log.folder).splitlines())
    assert [line.get("visit", new) for line in lines] == [new] * 4
