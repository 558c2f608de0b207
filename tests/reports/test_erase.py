import json
import os
import shutil
import signal
import sys
import threading
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.made_up_log import MadeUpLog, phonation, sentence
from voxbooth.core.records import Phonation
from voxbooth.core.staff_records import Amendment
from voxbooth.log import erasing
from voxbooth.log.follower import Follower
from voxbooth.log.layout import file_name
from voxbooth.log.reader import LogReader
from voxbooth.log.store import LogStore
from voxbooth.log.visits import unfinished_visits
from voxbooth.outputs.mqtt.bookmark import Bookmark
from voxbooth.reports.logs import Logs, Period
from voxbooth.settings.schema import LogSettings

RELEASED = Path(__file__).parents[1] / "fixtures/released/log"
KILLS = 200


def lines_of(folder):
    """Every line of every file, hidden ones too, but for the notes of erasures."""
    lines = (line for path in sorted(folder.iterdir()) for line in path.read_bytes().splitlines())
    return [line for line in lines if b'"action":"erase"' not in line]


def screen(log, time, code, score=0.9):
    """Log a visit with every kind of record, and return its id."""
    takes = (phonation(score, reason, participant=code) for reason in ("noisy", None))
    visit = log.visit(time, *takes, sentence(score))[0]["visit"]
    for _ in range(2):
        log.window(time, visit)
    return visit


def test_a_code_goes_with_all_its_records_and_nobody_else_is_touched(log, run, tmp_path):
    gone = [screen(log, day, "P17") for day in ("2026-03-01", "2026-04-01")]
    gone.append(screen(log, "2026-04-01", "WRONG"))
    gone.append(log.old_take("2026-01-01", reason="clipped", participant="P17")["id"])
    kept = screen(log, "2026-04-01", "P170")
    run("recode", gone[2], "P17")
    run("void", gone[0])
    (tmp_path / "found.csv").write_text(f"id,finding\n{gone[1]},disorder\n{kept},healthy\n")
    run("outcomes", tmp_path / "found.csv")
    others = [line for line in lines_of(log.folder) if kept.encode() in line]
    with log.path("phonation").open("ab") as file:
        file.write(b'{"type":"phonation","score":0.9,"id":"ab","participant":"P17","mic\0\0\n')

    before = lines_of(log.folder)
    for answer in ("n\n", ""):
        refused = run("erase", "p17", typed=answer)
        assert (refused.exit_code, lines_of(log.folder)) == (1, before)
    assert all(each[:8].upper() in refused.stdout for each in gone)
    assert "different people" in refused.stdout
    result = run("erase", "p17", typed="y\n")
    assert "Visits: 4. Records removed from the log: 23." in result.stdout
    assert "backups" in result.stdout
    assert [line for line in lines_of(log.folder) if line.strip(b"\0")] == others
    everything = b"".join(path.read_bytes() for path in log.folder.iterdir())
    assert not any(each[:8].encode() in everything for each in gone)
    assert "No result has" in run("erase", "P17", "--yes").stderr


def test_a_number_erases_one_visit_and_part_of_one_erases_nothing(log, run):
    first, second = (screen(log, day, "P1") for day in ("2026-03-01", "2026-03-02"))
    assert "only part of an id" in run("erase", first[:7], "--yes").stderr
    assert "with the code P1 stay: 1" in run("erase", first[:8], "--yes").stdout
    assert {json.loads(line).get("visit", second) for line in lines_of(log.folder)} == {second}


def test_takes_that_have_no_result_yet_are_erased_too(log, run):
    screen(log, "2026-03-01", "P1")
    log.path("visit").unlink()
    assert run("erase", "P1", "--yes").exit_code == 0
    assert lines_of(log.folder) == []


@pytest.mark.parametrize("place", range(4))
def test_a_log_of_the_first_release_loses_a_take_with_its_windows_and_mqtt_nobody(
    log, run, tmp_path, place
):
    shutil.copytree(RELEASED, log.folder, dirs_exist_ok=True)
    (takes_file,), (windows_file,) = (log.folder.glob(f"{kind}s-*") for kind in ("ph*", "window"))
    takes, windows = (path.read_bytes().splitlines(True) for path in (takes_file, windows_file))
    seqs = [json.loads(line)["seq"] for line in takes]
    by_take = groupby(windows, lambda line: sum(json.loads(line)["seq"] > seq for seq in seqs))
    others = [line for number, lines in by_take for line in lines if number != place]
    state = tmp_path / "state/voxbooth"
    state.mkdir(parents=True)
    cursor = {"file": takes_file.name, "offset": len(takes[0] + takes[1])}
    (state / "mqtt-cursor.json").write_text(json.dumps({"format": 1, "cursor": cursor}))
    ids = [json.loads(line)["id"] for line in takes]

    run("erase", ids[place], "--yes")
    assert takes_file.read_bytes() == b"".join(takes[:place] + takes[place + 1 :])
    assert len(others) < len(windows)
    assert windows_file.read_bytes() == b"".join(others)
    follower = Follower(LogReader(log.folder), Phonation, Bookmark(state).marks(Phonation))
    assert [take.id for take in follower.peek(9)] == [i for i in ids[2:] if i != ids[place]]


def test_erasing_beside_a_writer_loses_none_of_its_lines(log):
    for number in range(20):
        screen(log, "2026-03-01", f"P{number}")
    visits = list(Logs([log.folder]).visits(Period()))
    store, written, done = LogStore(log.folder, LogSettings()), [], threading.Event()

    def write():
        while not done.is_set():
            written.append(b'{"n":%d}' % len(written))
            store.append("phonation", [written[-1] + b"\n"], datetime(2026, 1, 1, tzinfo=UTC))

    writer = threading.Thread(target=write)
    writer.start()
    for visit in visits:
        erasing.erase(LogReader(log.folder), [visit])
    done.set()
    writer.join()
    store.close()
    assert len(written) > len(visits)
    assert lines_of(log.folder) == written


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_writes_stays_the_services(log, run):
    for code in ("P1", "P2"):
        screen(log, "2026-03-01", code)
    for path in (log.folder, *log.folder.iterdir()):
        os.chown(path, 990, 991)
    run("erase", "P1", "--yes")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in log.folder.iterdir()} == {
        (990, 991)
    }


def test_the_service_erases_without_chown_which_systemd_forbids_it(log, run, monkeypatch):
    screen(log, "2026-03-01", "P1")
    monkeypatch.delattr(os, "fchown")
    run("erase", "P1", "--yes")
    assert lines_of(log.folder) == []


def erase_until_killed(folder, visits, steps):
    """Erase in a child that gets SIGKILL at that call into the system, and say whether it did."""
    if not (child := os.fork()):

        def count(frame, event, function):
            nonlocal steps
            module = getattr(function, "__module__", None) or type(function.__self__).__module__
            steps -= module in ("posix", "fcntl", "io", "_io") and function.__name__ != "fspath"
            if not steps:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(lambda *call: call[1] == "c_return" and count(*call))
            erasing.erase(LogReader(folder), visits)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_loses_nobody_else_and_leaves_no_half_person(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: None)  # A kill leaves the kernel's cache whole.
    log = MadeUpLog(tmp_path / "whole")
    for day in (1, 2):
        log.path = lambda kind, day=day: log.folder / file_name(kind, day, datetime(2026, 1, day))
        for code in ("P1", "P2", "GONE"):
            screen(log, f"2026-01-0{day}", code)
    everybody = list(Logs([log.folder]).visits(Period()))
    gone, kept = everybody[2::3], [visit for visit in everybody if visit.participant != "GONE"]
    whole = lines_of(log.folder)
    others = [line for line in whole if any(visit.id.encode() in line for visit in kept)]
    kills = 0
    while True:
        folder = shutil.copytree(log.folder, tmp_path / "killed")
        if not erase_until_killed(folder, gone, kills + 1):
            break
        kills += 1
        reader = LogReader(folder)
        is_erased = any(reader.records(Amendment))
        assert list(Logs([folder]).visits(Period())) == (kept if is_erased else everybody)
        assert unfinished_visits(reader) == []
        erasing.finish_erasing(reader)
        assert lines_of(folder) == (others if is_erased else whole)
        shutil.rmtree(folder)
    assert lines_of(folder) == others
    assert kills >= KILLS
