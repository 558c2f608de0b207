"""Whatever happens to the log's files or to the index, the answers are the log's."""

import os
import random
import shutil
import stat
import time
from datetime import datetime

import pytest

from tests.support.made_up_log import MadeUpLog
from tests.support.staff import bytes_in, findings_in, staff, visits_in
from voxbooth.store import importer, survey
from voxbooth.store.layout import INDEX_FILE, file_name
from voxbooth.store.opening import open_index
from voxbooth.store.reader import LogError


def codes(*folders):
    return "".join(visit.participant for visit in visits_in(*folders))


def screen(log, day, letters):
    log.path = lambda kind: log.folder / file_name(kind, day, datetime(2026, 3, day))
    return [log.take(f"2026-03-{day:02}", 0.9, participant=code)["visit"] for code in letters]


@pytest.fixture
def parsed(monkeypatch):
    """The lines that the importer has read."""
    lines, parse = [], importer.parse
    monkeypatch.setattr(
        importer, "parse", lambda line, *more: lines.append(line) or parse(line, *more)
    )
    return lambda: [line for line in (lines.pop(0) for _ in range(len(lines))) if line]


def test_only_what_is_new_is_read(log, parsed):
    screen(log, 1, "AB")
    assert (codes(log.folder), len(parsed())) == ("AB", 4)
    assert (codes(log.folder), len(parsed())) == ("AB", 0)
    screen(log, 1, "C")
    screen(log, 2, "D")
    assert (codes(log.folder), len(parsed())) == ("ABCD", 4)


def test_a_file_that_is_edited_or_deleted_is_followed_and_leaves_nothing_behind(log):
    screen(log, 1, ["FIRST", "SECOND"])
    old = [log.path(kind) for kind in ("visit", "phonation")]
    screen(log, 2, "C")
    assert codes(log.folder) == "FIRSTSECONDC"
    status = old[0].stat()
    old[0].write_bytes(old[0].read_bytes().replace(b"FIRST", b"OTHER"))
    os.utime(old[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert codes(log.folder) == "OTHERSECONDC"
    for path in old:
        path.unlink()
    assert codes(log.folder) == "C"
    assert b"SECOND" not in bytes_in(log.folder)


def test_a_line_that_was_half_written_counts_once_it_is_whole(log, run):
    screen(log, 1, "AB")
    whole = log.path("visit").read_bytes()
    log.path("visit").write_bytes(whole[:-50])
    assert (codes(log.folder), "leaves them: 1" in run("export").stderr) == ("A", True)
    with log.path("visit").open("ab") as file:
        file.write(whole[-50:])
    assert (codes(log.folder), run("export").stderr) == ("AB", "")


def test_a_record_in_two_files_counts_once_until_both_are_gone(log, run):
    screen(log, 1, "AB")
    first = log.path("visit")
    second = shutil.copy(first, log.folder / file_name("visit", 9, datetime(2026, 4, 1)))
    assert codes(log.folder) == "AB"
    run("erase", "B", "--yes")
    assert b'"B"' not in second.read_bytes()
    first.unlink()
    assert codes(log.folder) == "A"


@pytest.mark.parametrize(
    "harm", ["deleted", "emptied", "cut", "junk", "a code", "bits", "another's"]
)
def test_a_harmed_index_gives_no_wrong_answer(log, enter, tmp_path, harm):
    ids = screen(log, 1, [f"CODE{number}" for number in range(40)])
    enter("code,finding\nCODE7,yes\n")
    right, path = visits_in(log.folder), log.folder / INDEX_FILE
    content, chance = path.read_bytes(), random.Random(0)
    if harm == "deleted":
        path.unlink()
    elif harm == "another's":
        screen(other := MadeUpLog(tmp_path / "other"), 1, "XY")
        visits_in(other.folder)
        shutil.copy2(other.folder / INDEX_FILE, path)
    else:
        harmed = {
            "emptied": b"",
            "cut": content[: len(content) // 2],
            "junk": chance.randbytes(len(content)),
            "a code": content.replace(b"CODE1", b"CODE2"),
            "bits": bytes(byte ^ (chance.random() < 0.001) for byte in content),
        }
        path.write_bytes(harmed[harm])
    assert (visits_in(log.folder), findings_in(log.folder)) == (right, {ids[7]: True})


def test_damage_that_leaves_no_trace_on_the_file_is_an_error_once(log, run):
    screen(log, 1, "AB")
    visits_in(log.folder)
    path = log.folder / INDEX_FILE
    status, content = path.stat(), path.read_bytes()
    path.write_bytes(content[: -4096 * 12] + bytes(4096 * 12))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "index was damaged" in run("export", "--by-visit", "--from=2026-03-01").stderr
    assert codes(log.folder) == "AB"


def test_the_index_is_as_private_as_the_log(log):
    screen(log, 1, "A")
    log.path("visit").chmod(0o640)
    visits_in(log.folder)
    assert stat.S_IMODE((log.folder / INDEX_FILE).stat().st_mode) == 0o640


@pytest.mark.parametrize("has_index", [False, True])
def test_a_folder_that_cannot_be_written_is_read_and_left_as_it_was(log, run, parsed, has_index):
    screen(log, 1, "A")
    if has_index:
        visits_in(log.folder)
    screen(log, 2, "B")
    log.folder.chmod(0o550)
    before, _ = bytes_in(log.folder), parsed()
    assert (codes(log.folder), len(parsed())) == ("AB", 2 if has_index else 4)
    for command in (("void", "A"), ("erase", "A", "--yes")):
        assert "Cannot change the log" in run(*command).stderr
    assert bytes_in(log.folder) == before
    log.folder.chmod(0o750)


def test_an_interrupted_build_goes_on_from_where_it_stopped(log, parsed):
    for day in (1, 2, 3):
        screen(log, day, "A")

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_index([log.folder], interrupt):
        pass
    first = parsed()
    assert codes(log.folder) == "AAA"
    assert (len(first) + len(parsed()), 0 < len(first) < 6) == (6, True)


def test_a_newer_format_is_refused_every_time(log):
    screen(log, 1, "A")
    log.take("2026-03-02", format=99)
    for _ in range(2):
        with pytest.raises(LogError, match="Upgrade"):
            visits_in(log.folder)


def test_an_older_copy_that_is_poured_back_brings_nobody_back(log, run, enter, tmp_path):
    ids = screen(log, 1, ["KEPT", "GONE"])
    enter("code,finding\nKEPT,yes\nGONE,yes\n")
    copy = shutil.copytree(log.folder, tmp_path / "copy")
    enter("code,finding\nKEPT,withdrawn\n")
    run("erase", "GONE", "--yes")
    for folders in ([log.folder, copy], [copy, log.folder]):
        assert (codes(*folders), findings_in(*folders)) == ("KEPT", {})
    for path in copy.glob("[vp]*.jsonl"):
        shutil.copy(path, log.folder)
    assert codes(log.folder) == "KEPT"
    assert not any(each.encode() in bytes_in(log.folder) for each in ("GONE", ids[1][:8]))


def test_corrections_keep_their_order_when_the_clock_goes_back(log, run, monkeypatch):
    screen(log, 1, "A")
    for time_s, arguments in ((2e9, ["A", "B"]), (1e9, ["B", "C"]), (1.5e9, ["C", "D"])):
        monkeypatch.setattr("voxbooth.store.editing.time.time", lambda time_s=time_s: time_s)
        run("recode", *arguments)
    assert codes(log.folder) == "D"


def test_the_corrections_of_format_2_apply_in_the_order_of_their_file(log):
    first, second = screen(log, 1, "AB")
    for day, kind, fields in (
        ("03-05", "amendment", {"action": "void", "visit": first}),
        ("03-04", "amendment", {"action": "restore", "visit": first}),
        ("03-06", "amendment", {"action": "recode", "visit": second, "participant": "C"}),
        ("03-07", "examination", {"visit": second, "disorder": True, "by_code": True}),
    ):
        log._write(f"2026-{day}", {"type": kind, "format": 2} | fields)
    assert (codes(log.folder), findings_in(log.folder)) == ("AC", {second: True})


def test_a_long_logs_old_files_are_looked_at_only_when_they_may_have_changed(
    log, tmp_path, monkeypatch
):
    monkeypatch.setattr(survey, "WATCHED_OF_A_KIND", 2)
    monkeypatch.setattr(survey, "SETTLING_S", 0.02)
    hub, looked_at, stat_of = tmp_path / "hub", [], os.stat

    def settled_codes():
        time.sleep(0.03)
        return codes(hub)

    for day, code in enumerate("ABCD", 1):
        screen(log, day, code)
    staff(hub, "collect", log.folder)
    assert settled_codes() == "ABCD"
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda at, **more: looked_at.append(at) or stat_of(at, **more))
        assert codes(hub) == "ABCD"
    assert len([name for name in map(str, looked_at) if name.endswith(".jsonl")]) == 4

    screen(log, 1, "E")
    staff(hub, "collect", log.folder)
    assert settled_codes() == "AEBCD"
    for path in hub.glob("*.jsonl"):  # As when a backup is copied over the folder.
        path.write_bytes(path.read_bytes().replace(b'"A"', b'"Z"'))
    assert settled_codes() == "ZEBCD"
    log.path = lambda kind: max(hub.glob(f"{kind}s-*"))  # As a monitor appends.
    log.take("2026-03-09", participant="F")
    assert codes(hub) == "ZEBCDF"
