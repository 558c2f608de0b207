import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.running_monitor import logged
from voxbooth.core.records import Event, Phonation
from voxbooth.log.layout import format_time
from voxbooth.log.reader import Cursor, LogError, LogReader
from voxbooth.log.store import LogInUseError, LogStore
from voxbooth.settings.schema import LogSettings

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
# What any type of record must have.
NEEDED = {"id": "a", "verdict": "retry", "threshold": 0.5, "model": "m", "takes": [], "event": "e"}
NEEDED |= dict.fromkeys(("t_s", "score", "rolling", "start_s", "end_s"), 0)


def line(kind, seq, when=NOON, synced=True, **fields):
    stamp = {"format": 1, "time": format_time(when.timestamp()), "clock_synced": synced}
    return json.dumps({"type": kind, **NEEDED, **stamp, "seq": seq, **fields}).encode() + b"\n"


def add(store, seq, when=NOON, synced=True, kind="phonation"):
    store.append(kind, [line(kind, seq, when, synced)], when)


def numbers(folder, kind="phonation"):
    return [record["seq"] for record in logged(folder, kind)]


def follow(folder, cursor):
    found = list(LogReader(folder).follow(Phonation, cursor))
    return [record.seq for record, _ in found], found[-1][1] if found else cursor


@pytest.fixture
def store(tmp_path):
    limits = LogSettings(retention_days=10, max_windows_mb=0.1, max_events_mb=0.1)
    store = LogStore(tmp_path / "log", limits)
    yield store
    store.close()


@pytest.mark.parametrize("kind", ["window", "event"])
def test_windows_and_events_are_bounded_and_phonations_are_not(store, kind):
    for seq in range(0, 6000, 500):
        for each in (kind, "phonation"):
            store.append(each, [line(each, n, text="x" * 600) for n in range(seq, seq + 500)], NOON)
        assert sum(path.stat().st_size for path in store.folder.glob(f"{kind}s-*")) <= 100_000
    kept = numbers(store.folder, kind)
    assert len(kept) > 80
    assert kept == list(range(6000 - len(kept), 6000))
    assert numbers(store.folder) == list(range(6000))
    assert len(list(store.folder.glob("phonations-*"))) == 2


@pytest.mark.parametrize("wreck", [b'{"type":"phon', b"\0" * 300, b'{"ty\xff\0\0\0'])
def test_a_power_cut_costs_its_last_line_only(store, wreck):
    add(store, 1)
    (path,) = store.folder.iterdir()
    path.write_bytes(path.read_bytes() + wreck)
    seen, cursor = follow(store.folder, Cursor())
    add(store, 2)
    reader = LogReader(store.folder)
    assert [record.seq for record in reader.records(Phonation)] == [1, 2]
    assert reader.damaged == 1
    assert (seen, follow(store.folder, cursor)[0]) == ([1], [2])


def test_order_and_cursors_survive_clock_jumps_and_a_wiped_folder(store):
    cursor = Cursor()
    for seq, days in enumerate([0, -20_000, 3000, 0, 1]):
        add(store, seq, NOON + timedelta(days))
        seen, cursor = follow(store.folder, cursor)
        assert seen == [seq]
    assert numbers(store.folder) == [0, 1, 2, 3, 4]
    assert LogReader(store.folder).end(Phonation) == cursor
    shutil.rmtree(store.folder)
    add(store, 5, NOON + timedelta(2))
    assert follow(store.folder, cursor)[0] == [5]


def test_retention_never_trusts_the_time_of_an_unset_clock(store):
    for seq, (days, synced) in enumerate([(-900, False), (-30, True), (-900, False), (-5, True)]):
        for kind in ("phonation", "visit", "window"):
            add(store, seq, NOON + timedelta(days), synced, kind)
    store.expire(NOON)
    assert numbers(store.folder) == numbers(store.folder, "window") == [2, 3]
    assert numbers(store.folder, "visit") == [2, 3]
    store.limits = LogSettings()
    store.expire(NOON + timedelta(5000))
    assert numbers(store.folder) == [2, 3]


def test_one_folder_takes_one_monitor_at_a_time(store):
    store.claim()
    other = LogStore(store.folder, store.limits)
    with pytest.raises(LogInUseError):
        other.claim()
    store.close()
    add(other, 1)
    other.close()
    assert numbers(store.folder) == [1]


def test_the_reader_counts_foreign_lines_and_refuses_a_newer_format(store):
    store.append("event", [b"[1]\n", b"{}\n", b"\r\n", line("event", 1)], NOON)
    reader = LogReader(store.folder)
    assert (len(list(reader.records(Event))), reader.damaged) == (1, 2)
    store.append("event", [line("event", 2, format=3)], NOON)
    with pytest.raises(LogError, match="Upgrade"):
        numbers(store.folder, "event")
