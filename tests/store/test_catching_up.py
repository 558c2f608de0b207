"""Whatever happens to the log's files or to the index, the answers are the log's."""

import errno
import fcntl
import os
import random
import shutil
import sqlite3
import stat
from contextlib import closing
from datetime import datetime

import pytest

from tests.support.made_up_log import MadeUpLog
from tests.support.staff import bytes_in, findings_in, staff, visits_in
from voxbooth.store import importer, opening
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
    assert [visit.ending for visit in visits_in(log.folder)] == [None, "interrupted"]
    assert "leaves them: 1" in run("export").stderr
    with log.path("visit").open("ab") as file:
        file.write(whole[-50:])
    assert [visit.ending for visit in visits_in(log.folder)] == [None, None]
    assert run("export").stderr == ""


def test_a_record_in_two_files_counts_once_until_both_are_gone(log, run):
    screen(log, 1, "AB")
    first = log.path("visit")
    second = shutil.copy(first, log.folder / file_name("visit", 9, datetime(2026, 4, 1)))
    assert codes(log.folder) == "AB"
    run("erase", "B", "--yes")
    assert b'"B"' not in second.read_bytes()
    first.unlink()
    assert [(visit.participant, visit.ending) for visit in visits_in(log.folder)] == [("A", None)]


@pytest.mark.parametrize("harm", ["deleted", "emptied", "cut", "junk", "another's", "0.3.0's"])
def test_a_harmed_index_gives_no_wrong_answer(log, enter, tmp_path, harm):
    ids = screen(log, 1, [f"CODE{number}" for number in range(40)])
    enter("code,finding\nCODE7,yes\n")
    right, path = visits_in(log.folder), log.folder / INDEX_FILE
    content, chance = path.read_bytes(), random.Random(0)
    if harm == "deleted":
        path.unlink()
    elif harm == "0.3.0's":
        with closing(sqlite3.connect(path)) as sql:
            sql.executescript("DROP TABLE progress; PRAGMA user_version = 6;")
    elif harm == "another's":
        screen(other := MadeUpLog(tmp_path / "other"), 1, "XY")
        visits_in(other.folder)
        shutil.copy2(other.folder / INDEX_FILE, path)
    else:
        harmed = {
            "emptied": b"",
            "cut": content[: len(content) // 2],
            "junk": chance.randbytes(len(content)),
        }
        path.write_bytes(harmed[harm])
    assert (visits_in(log.folder), findings_in(log.folder)) == (right, {ids[7]: True})


def test_a_damaged_record_in_the_index_is_an_error_once(log, run):
    screen(log, 1, "AB")
    visits_in(log.folder)
    path = log.folder / INDEX_FILE
    path.write_bytes(path.read_bytes().replace(b'"verdict":', bytes(10)))
    assert "index was damaged" in run("export", "--by-visit").stderr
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


def test_an_interrupted_build_goes_on_from_where_it_stopped(log, parsed, monkeypatch):
    monkeypatch.setattr(importer, "_BYTES_BETWEEN_COMMITS", 0)
    for day in (1, 2, 3):
        screen(log, day, "A")

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_index([log.folder], interrupt):
        pass
    first = parsed()
    assert codes(log.folder) == "AAA"
    assert (len(first) < 6, len(parsed()) < 6) == (True, True)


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
        monkeypatch.setattr("voxbooth.store.files.time.time", lambda time_s=time_s: time_s)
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


def test_a_full_disk_stops_no_answer_and_the_index_takes_none_of_the_last_room(log, monkeypatch):
    screen(log, 1, "A")
    assert codes(log.folder) == "A"
    before = (log.folder / INDEX_FILE).read_bytes()
    monkeypatch.setattr(opening, "free_bytes", lambda folder: 10**6)
    screen(log, 2, "B" * 100)
    assert codes(log.folder) == "A" + "B" * 100
    assert (log.folder / INDEX_FILE).read_bytes() == before


def test_many_erasures_leave_no_byte_of_anybody_in_the_index(log, run):
    """SQLite leaves old copies of the rows that it moves, unless they are blanked in place."""
    chance, people = random.Random(0), {}
    for day in range(1, 13):
        names = [f"{chance.getrandbits(60):X}" for _ in range(60)]
        people |= dict(zip(names, screen(log, day, names), strict=True))
        for code in chance.sample(sorted(people), 6):
            run("void", code)
        for code in chance.sample(sorted(people), 4):
            run("erase", code, "--yes")
            everything, visit = bytes_in(log.folder), people.pop(code)
            assert (code.encode() in everything, visit.encode() in everything) == (False, False)
    with closing(sqlite3.connect(log.folder / INDEX_FILE)) as sql:
        assert (
            sql.execute("SELECT blank_lines FROM progress").fetchone()[0] >= 2 * 48
        )  # It was never rebuilt.


def test_an_index_that_is_mostly_blank_is_built_afresh(log):
    screen(log, 1, "A" * 200)
    old = [log.path(kind) for kind in ("visit", "phonation")]
    screen(log, 2, "B")
    visits_in(log.folder)
    full_bytes = (log.folder / INDEX_FILE).stat().st_size
    for path in old:
        path.unlink()
    assert codes(log.folder) == codes(log.folder) == "B"
    assert (log.folder / INDEX_FILE).stat().st_size < full_bytes / 2


def test_every_command_works_where_only_a_file_open_for_writing_can_be_locked(
    log, run, enter, tmp_path, monkeypatch
):
    """So it is on NFS."""
    flock, hub = fcntl.flock, tmp_path / "hub"

    def as_on_nfs(file, operation):
        is_read_only = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
        if operation & fcntl.LOCK_EX and is_read_only:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        flock(file, operation)

    screen(log, 1, ["KEPT", "GONE"])
    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    for arguments in (
        ["collect", log.folder],
        ["recode", "KEPT", "NEW"],
        ["erase", "GONE", "--yes"],
    ):
        staff(hub, *arguments)
    assert (codes(hub), b"GONE" in bytes_in(hub)) == ("NEW", False)
    assert (hub / INDEX_FILE).exists()
