"""Commands that are killed, that meet a full disk, or that run at once.

`python -m tests.benchmarks.kills` kills real processes at every write, inside SQLite too.
"""

import os
import resource
import signal
import sys
from itertools import count, permutations

import pytest
from click.testing import CliRunner

from tests.support.crashes import COMMANDS, Trial
from tests.support.staff import bytes_in, findings_in, visits_in
from voxbooth.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
WRITES = {"write", "flush", "replace", "unlink", "utime", "fchmod", "truncate", "commit"}


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: None)  # A kill leaves the kernel's cache whole.


def start(folder, arguments, prepare=lambda: None):
    """Run a command in a child. Its status is 0, 1 for an error with a message, or 9 for a bug."""
    if child := os.fork():
        return child
    status = 9
    try:
        prepare()
        arguments = [*map(str, arguments), f"--log-dir={folder}"]
        status = CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code
    finally:
        os._exit(status)


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def die_after(writes):
    def note(frame, event, function):
        nonlocal writes
        if event == "c_return" and function.__name__ in WRITES:
            writes -= not isinstance(function.__self__, str | bytes) and "voxbooth" in (
                frame.f_code.co_filename + frame.f_back.f_code.co_filename
            )
            if not writes:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(note)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_after_any_write_changes_all_or_nothing(tmp_path, name):
    trial, outcomes = Trial(tmp_path, name), set()
    for writes in count(1):
        trial.reset()
        status = status_of(start(trial.folder, trial.arguments, lambda n=writes: die_after(n)))
        outcomes.add(trial.check())
        if status != -signal.SIGKILL:
            break
    assert (status, writes > 3) == (0, True)
    assert outcomes == ({True} if name == "export" else {False, True})


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_changes_all_or_nothing_and_stops_no_answer(tmp_path, name):
    trial, statuses = Trial(tmp_path, name), []
    for room in (0, 50, 300, 1000, 20_000):
        trial.reset()

        def fill(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        statuses.append(status_of(start(trial.folder, trial.arguments, fill)))
        if name == "erase" and statuses[-1] == 0:  # An index that cannot forget must go.
            assert b"GONE" not in bytes_in(trial.folder)
        assert trial.check(has_failed=statuses[-1] == 1) or statuses[-1] == 1
    assert (statuses[0], statuses[-1]) == (0 if name == "export" else 1, 0)
    assert set(statuses) <= {0, 1}


def test_corrections_at_once_leave_nothing_of_an_erased_person(log, tmp_path):
    for order in permutations(range(3)):
        visit = log.take("2026-03-01", 0.9, participant="GONE")["visit"]
        (tmp_path / "found.csv").write_text(f"id,finding\n{visit},yes\n")
        commands = (
            ["erase", visit, "--yes"],
            ["outcomes", tmp_path / "found.csv"],
            ["recode", visit, "OTHER"],
        )
        children = {place: start(log.folder, commands[place]) for place in order}
        statuses = {place: status_of(child) for place, child in children.items()}
        assert (statuses[0], set(statuses.values()) <= {0, 1}) == (0, True)
        assert not any(
            each.encode() in bytes_in(log.folder) for each in (visit[:8], "GONE", "OTHER")
        )


def test_corrections_at_once_lose_none(log, tmp_path):
    ids = [log.take("2026-03-01", participant=f"P{number}")["visit"] for number in range(6)]
    children = []
    for number, visit in enumerate(ids):
        (tmp_path / f"{number}.csv").write_text(f"id,finding\n{visit},no\n")
        children.append(start(log.folder, ["recode", visit, f"Q{number}"]))
        children.append(start(log.folder, ["outcomes", tmp_path / f"{number}.csv"]))
    assert set(map(status_of, children)) == {0}
    assert [visit.participant for visit in visits_in(log.folder)] == [f"Q{n}" for n in range(6)]
    assert findings_in(log.folder) == dict.fromkeys(ids, False)
