"""Gathering other logs' records into one folder, which is then a log like any other.

A record is added unless the folder has it, or its visit has been erased. So logs can be collected
in any order and any number of times, and the folder ends up the same.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from voxbooth.core.file_names import as_unicode
from voxbooth.core.records import Event, Stamped, Visit
from voxbooth.core.staff_records import Amendment, Correction, Examination
from voxbooth.store import files
from voxbooth.store.ages import Ages
from voxbooth.store.amendments import Amendments, visit_of
from voxbooth.store.clearing import begin_erasing, clear_erased, clear_orphans
from voxbooth.store.editing import put
from voxbooth.store.layout import KINDS, RESULT_TYPES, TYPES, file_name, format_time, holds_any
from voxbooth.store.queries import Index
from voxbooth.store.reader import LogReader, blocks, parse, unix_time, unreadable
from voxbooth.store.writing import changing
from voxbooth.system.wall_clock import clock_synced

COLLECTED: tuple[type[Any], ...] = (Amendment, Examination, *RESULT_TYPES, Event)
"""Erasures come first, so that nobody who was erased is written even for a moment."""
_DEEPEST = 5


def find_logs(folder: Path, depth: int = 0) -> Iterator[Path]:
    """Yield the log folders in a folder, such as a USB stick. Raises LogError."""
    try:
        if holds_any(folder, TYPES):
            yield folder
        inside = sorted(at for at in folder.iterdir() if at.is_dir() and not at.is_symlink())
    except OSError as error:
        if depth and folder.name == "lost+found":
            return
        raise unreadable(folder, error) from error
    # A hidden folder is a wastebasket or a backup, from which nothing should come back.
    for each in inside if depth < _DEEPEST else ():
        if not each.name.startswith((".", "$")):
            yield from find_logs(each, depth + 1)


class Collector:
    """Adds to the log of an open index. Every method may raise LogError."""

    def __init__(self, index: Index, retention_days: int | None = None) -> None:
        (self._log,) = index.logs
        self._index = index
        self._kept = timedelta(retention_days) if retention_days and clock_synced() else None
        self._amendments = Amendments.of(self._log)
        self.added = Counter[type[Stamped]]()
        self._damaged = self._erased_visits = 0
        self._erased_codes: set[str] = set()
        self._names: dict[str, str] = {}

    def remarks(self) -> list[str]:
        """Return what staff should know of the records that were offered."""
        remarks = [
            f"Another booth is already called {booth}, so this one is called {name} here."
            for booth, name in self._names.items()
        ]
        if self._damaged:
            remarks.append(f"Damaged lines skipped: {self._damaged}.")
        if self._erased_visits:
            remarks.append(
                f"Erased visits that were left out: {self._erased_visits}. Their booth still has "
                "them. Copy the hub's amendments-*.jsonl files to it, and collect them there."
            )
        remarks += [
            f"A visit under {code} was erased before this earlier one arrived. If it is the same "
            f"person's, run `voxbooth erase {code}` again."
            for code in sorted(self._erased_codes)
        ]
        return remarks

    def copy(self, folder: Path, on_bytes: Callable[[int], None] = lambda _: None) -> None:
        """Collect a log folder, which is only read."""
        source = LogReader(folder)
        self._names = self._names_for(source)
        for kind in COLLECTED:
            for path in source.files(kind):
                for block in blocks(path):
                    self.add(kind, block.split(b"\n"), path)
                    on_bytes(len(block))
            if kind is Amendment:
                self.settle()
        self.settle()

    def add(self, kind: type[Any], lines: Iterable[bytes], source: object) -> None:
        """Put new records on the disk. Call `settle` before the same ones may be offered again."""
        offered: dict[str, dict[int, tuple[Any, bytes]]] = defaultdict(dict)
        for line in lines:
            if record := parse(line, kind, source):
                offered[record.run].setdefault(record.seq, (record, line.rpartition(b"\0")[2]))
            else:
                self._damaged += bool(line.strip())
        by_day: dict[str, list[bytes]] = defaultdict(list)
        for run, records in offered.items():
            known = self._index.known_seqs(kind, run, min(records), max(records))
            for seq, (record, line) in records.items():
                if seq not in known and self._is_wanted(record):
                    by_day[_file_for(record)].append(_renamed(line, self._names.get(record.booth)))
        with changing(self._index, self._log):
            if kind is Amendment and by_day:
                begin_erasing(self._log)
            if by_day:  # An old day's file may grow, which the index looks for only after this.
                os.utime(self._log.folder)
            for name, new in by_day.items():
                content = b"".join(line.strip() + b"\n" for line in new)
                if not files.append(self._log.folder / name, content, sync=True):
                    put(self._log, name, content)
                self.added[kind] += len(new)

    def settle(self) -> None:
        """Bring the index up to date, and carry out the erasures that have arrived."""
        self._index.database.catch_up()
        clear_erased(self._index.database)
        self._amendments = Amendments.of(self._log)

    def expire(self) -> None:
        """Delete the files of results that are past the retention, as a monitor does."""
        if self._kept is None:
            return
        now = datetime.now(UTC)
        # A collected file holds one day in any order, so its last record may be a day older.
        cutoff = format_time((now - self._kept - timedelta(1)).timestamp())
        with changing(self._index, self._log):
            for file in Ages(self._log).survey(now):
                if file.time < cutoff:
                    files.delete(file.path)
        self._index.database.catch_up()
        clear_orphans(self._index.database)

    def _is_wanted(self, record: Stamped) -> bool:
        if self._amendments.erases(visit_of(record)):
            self._erased_visits += isinstance(record, Visit)
            return False
        is_result = not isinstance(record, Correction | Event)
        expires = self._kept if is_result and record.clock_synced else None
        if expires and record.moment < datetime.now(UTC) - expires:
            return False
        if isinstance(record, Visit) and record.participant and self._amendments.erased_codes:
            erased_s = self._index.code_erased_s(record.participant)
            if erased_s and unix_time(record) < erased_s:
                self._erased_codes.add(record.participant)
        return True

    def _names_for(self, source: LogReader) -> dict[str, str]:
        """Return another name for each booth of a log whose own is that of a different booth here.

        Copies of one booth's log have a run in common. Two booths have none, and were in use
        at the same time. One that only follows another is taken for its replacement.
        """
        here, names = self._index.runs(), {}
        booth_of = {run.name: run.booth for run in here}
        for booth, runs in _runs_in(source).items():
            name = next((booth_of[run] for run in runs if run in booth_of), None)
            if name is None:
                own = [run for run in here if run.booth == booth]
                is_taken = any(run.first_s <= max(at[1] for at in runs.values()) for run in own[:1])
                is_taken = is_taken and min(at[0] for at in runs.values()) <= own[-1].last_s
                name = _unused(booth, source.folder, set(booth_of.values())) if is_taken else booth
            if name != booth:
                names[booth] = name
        return names


def bytes_in(folder: Path) -> int:
    paths = (path for kind in COLLECTED for path in LogReader(folder).files(kind))
    return sum(path.stat().st_size for path in paths if path.is_file())


def _file_for(record: Stamped) -> str:
    """Return the name of the file that a collected record goes in.

    Each day has a file, which retention can delete. Number 0 comes before a monitor's own.
    """
    day = datetime.fromtimestamp(unix_time(record) // 86_400 * 86_400, UTC)
    return file_name(KINDS[type(record)], 0, day)


def _renamed(line: bytes, booth: str | None) -> bytes:
    return msgspec.json.encode(msgspec.json.decode(line) | {"booth": booth}) if booth else line


def _runs_in(log: LogReader) -> dict[str, dict[str, tuple[float, float]]]:
    """Return the first and last Unix time of each run, by booth."""
    runs: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    records: Iterable[Stamped] = chain(log.records(Event), log.records(Visit))
    for record in records:
        time_s, spans = unix_time(record), runs[record.booth]
        first_s, last_s = spans.get(record.run, (time_s, time_s))
        spans[record.run] = min(first_s, time_s), max(last_s, time_s)
    return runs


def _unused(booth: str, folder: Path, taken: set[str]) -> str:
    place = as_unicode(folder.resolve().name)
    names = (f"{booth} ({place}{f' {number}' * (number > 1)})" for number in count(1))
    return next(name for name in names if name not in taken)
