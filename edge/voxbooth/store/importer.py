"""Bringing the index up to date with the log's files, from where it stopped.

Of a file that has only grown, the rest is read. One that has changed in any other way is forgotten,
and read again.
"""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from voxbooth.core.records import Stamped
from voxbooth.core.staff_records import Correction
from voxbooth.store.amendments import standing_of
from voxbooth.store.layout import TYPES, kind_of
from voxbooth.store.lines import Lines
from voxbooth.store.namesakes import own_names
from voxbooth.store.reader import LogReader, blocks, parse, unix_time
from voxbooth.store.rows import rows_of
from voxbooth.store.schema import INDEXES, RECORD_TABLES
from voxbooth.store.survey import survey

Progress = Callable[[int, int], None]
"""Is told how many bytes' worth of work are done, and how many there are in all."""
_Name = tuple[int, str]
"""A file's folder, by its place among the logs, and its name."""
_SORTING_SHARE = 0.25


class _File(NamedTuple):
    """How much of a file has been read."""

    id: int
    size: int = 0
    crc: int | None = 0
    """None if the bytes end within a line, from where no reading can go on."""


class Importer:
    """Reads the logs' new lines into the index, once.

    Any method may raise LogError or sqlite3.Error.
    """

    def __init__(self, connection: sqlite3.Connection, logs: Sequence[LogReader]) -> None:
        self._sql = connection
        self._logs = logs
        self._stamps: dict[_Name, int] = {}
        """Of the files that are new or have changed."""
        self._gone: set[_Name] = set()
        self._folder_stamps: dict[int, int] = {}
        for place, log in enumerate(logs):
            found = survey(log.folder, place, connection)
            self._stamps |= {(place, name): stamp for name, stamp in found.changed.items()}
            self._gone.update((place, name) for name in found.gone)
            if found.folder_stamp is not None:
                self._folder_stamps[place] = found.folder_stamp
        self._runs: dict[str, int] = {}
        self._touched_runs: set[int] = set()
        self._touched_keys: set[int] = set()
        self._runs_by_folder: dict[tuple[Path, str], set[str]] = defaultdict(set)
        self._has_forgotten = False
        self.is_between_steps = True
        """False while the tables disagree with one another."""

    @property
    def has_work(self) -> bool:
        return bool(self._stamps or self._gone or self._folder_stamps)

    def read(self, progress: Progress) -> None:
        """Read what is new. Call `finish` afterwards, even if this has failed between steps."""
        self.is_between_steps = False
        # Until every file is read, no folder's stamp may vouch for its older files.
        standing = dict(self._sql.execute("SELECT place, stamp FROM folders"))
        self._sql.execute("DELETE FROM folders")
        files = self._forget_changed()
        self.is_between_steps = True
        done = 0
        total = sum(max(_size(self._path(name)) - file.size, 0) for name, file in files.items())
        for name, file in files.items():
            for size in self._read_file(name, file):
                done += size
                progress(round(min(done, total) * (1 - _SORTING_SHARE)), total)
        stamps = standing | self._folder_stamps
        self._sql.executemany("INSERT INTO folders VALUES (?, ?)", stamps.items())
        for number, index in enumerate(INDEXES, 1):
            self._sql.execute(f"CREATE INDEX IF NOT EXISTS {index}")
            progress(round(total * (1 - _SORTING_SHARE * (1 - number / len(INDEXES)))), total)

    def finish(self) -> None:
        """Work out what follows from the new rows, and commit."""
        self._work_out_standings()
        self._date_runs()
        names = own_names(self._runs_by_folder) if len(self._logs) > 1 else {}
        renaming = "UPDATE runs SET booth = ?2, renamed = 1 WHERE name = ?1"
        self._sql.executemany(renaming, names.items())
        self._sql.commit()
        if self._has_forgotten:
            # Deleting leaves copies of rows in the unused parts of pages. This writes each afresh.
            self._sql.execute("VACUUM")

    def _path(self, name: _Name) -> Path:
        return self._logs[name[0]].folder / name[1]

    def _forget_changed(self) -> dict[_Name, _File]:
        """Forget the files that have gone or were rewritten, and return those that need reading."""
        stale, files = {}, {}
        for name in (*self._gone, *self._stamps):
            finding = "SELECT id, size, crc FROM files WHERE folder = ? AND name = ?"
            for file in map(_File._make, self._sql.execute(finding, name)):
                if name in self._stamps and _crc(self._path(name), file.size) == file[1:]:
                    files[name] = file
                else:
                    stale[name] = file.id
        if stale:
            # A record that was passed over as a repeat may now be the only copy.
            finding = "SELECT folder, name, id, stamp FROM files WHERE repeats"
            for place, name, file_id, stamp in self._sql.execute(finding).fetchall():
                stale[place, name] = file_id
                if (place, name) not in self._gone:
                    self._stamps.setdefault((place, name), stamp)
            self._forget(stale)
        for name in sorted(self._stamps):
            if name in stale or name not in files:
                added = self._sql.execute("INSERT INTO files (folder, name) VALUES (?, ?)", name)
                files[name] = _File(added.lastrowid or 0)
        return dict(sorted(files.items()))

    def _forget(self, files: dict[_Name, int]) -> None:
        among = f"IN ({','.join(map(str, files.values()))})"
        keys = self._sql.execute(f"SELECT key FROM corrections WHERE file {among}")
        self._touched_keys.update(key for (key,) in keys)
        for table in RECORD_TABLES:
            self._sql.execute(f"DELETE FROM {table} WHERE file {among}")
        self._sql.execute(f"DELETE FROM files WHERE id {among}")
        self._touched_runs.update(run for (run,) in self._sql.execute("SELECT id FROM runs"))
        self._has_forgotten = any(kind_of(name) != "event" for _, name in files)

    def _read_file(self, name: _Name, file: _File) -> Iterator[int]:
        """Import a file's unread bytes, and yield the size of each block when it is done."""
        path, at, crc = self._path(name), file.size, file.crc or 0
        for block in blocks(path, at):
            rows, damaged = self._rows_in(block, path, file.id, at)
            at, crc = at + len(block), zlib.crc32(block, crc)
            self.is_between_steps = False
            repeats = sum(self._insert(table, some) for table, some in rows.items())
            self._sql.execute(
                "UPDATE files SET stamp = NULL, size = ?, crc = ?, damaged = damaged + ?, "
                "repeats = repeats + ? WHERE id = ?",
                (at, crc if block.endswith(b"\n") else None, damaged, repeats, file.id),
            )
            self.is_between_steps = True
            yield len(block)
        self._sql.execute("UPDATE files SET stamp = ? WHERE id = ?", (self._stamps[name], file.id))

    def _rows_in(
        self, block: bytes, path: Path, file: int, at: int
    ) -> tuple[dict[str, list[tuple[Any, ...]]], int]:
        """Return the rows of a block's records by table, and how many lines are damaged."""
        kind, rows = TYPES[kind_of(path.name) or ""], defaultdict(list)
        is_staffs = issubclass(kind, Correction)
        damaged, run_name, run, time_s = 0, None, 0, -float("inf")
        for line in block.split(b"\n"):
            try:
                record = parse(line, kind, path)
                if record is None:
                    raise ValueError
                if record.run != run_name:
                    run_name, run = record.run, self._run_of(record, path, is_staffs)
                # Corrections with no revision apply in their file's order, whatever the clock did.
                time_s = max(time_s, unix_time(record)) if is_staffs else unix_time(record)
                for table, values in rows_of(record):
                    rows[table].append((run, record.seq, file, at, len(line), time_s, *values))
            except ValueError:
                damaged += bool(line.strip())
            at += len(line) + 1
        return rows, damaged

    def _run_of(self, record: Stamped, path: Path, is_staffs: bool) -> int:
        name = record.run
        if name not in self._runs:
            adding = "INSERT OR IGNORE INTO runs (name, booth) VALUES (?, ?)"
            self._sql.execute(adding, (name, record.booth))
            found = self._sql.execute("SELECT id FROM runs WHERE name = ?", (name,))
            (self._runs[name],) = found.fetchone()
        if not is_staffs:
            self._touched_runs.add(self._runs[name])
            self._runs_by_folder[path.parent, record.booth].add(name)
        return self._runs[name]

    def _insert(self, table: str, rows: list[tuple[Any, ...]]) -> int:
        """Insert rows into a table, and return how many of them were there already."""
        if table == "corrections":
            self._touched_keys.update(row[6] for row in rows)
        blanks = ",".join("?" * len(rows[0]))
        added = self._sql.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({blanks})", rows)
        return len(rows) - added.rowcount

    def _work_out_standings(self) -> None:
        if not self._touched_keys:
            return
        self._sql.execute("CREATE TEMP TABLE touched (key INTEGER PRIMARY KEY)")
        self._sql.executemany("INSERT INTO touched VALUES (?)", zip(self._touched_keys))
        self._sql.execute("DELETE FROM standings WHERE key IN touched")
        # By file, so that few are open at a time. A visit's corrections are then kept together.
        rows = self._sql.execute(
            "SELECT key, seq, file, at, size FROM corrections WHERE key IN touched ORDER BY "
            "min(file) OVER (PARTITION BY key), key, time, file, at"
        )
        with closing(Lines(self._sql, self._logs)) as lines:
            standings = (
                (key, *standing_of(lines.read(*row[1:]) for row in corrections))
                for key, corrections in groupby(rows, itemgetter(0))
            )
            self._sql.executemany("INSERT INTO standings VALUES (?,?,?,?,?,?,?,?)", standings)
        self._sql.execute("DROP TABLE touched")

    def _date_runs(self) -> None:
        def end(pick: str, order: str) -> str:
            times = " UNION ALL ".join(
                f"SELECT (SELECT time FROM {table} WHERE run = ?1 ORDER BY seq {order} LIMIT 1) t"
                for table in ("visits", "takes", "events")
            )
            return f"(SELECT {pick}(t) FROM ({times}))"

        self._sql.executemany(
            f"UPDATE runs SET first = {end('min', 'ASC')}, last = {end('max', 'DESC')} "
            "WHERE id = ?1",
            zip(self._touched_runs),
        )
        self._sql.executemany(
            "DELETE FROM runs WHERE id = ?1 AND last IS NULL "
            "AND NOT EXISTS (SELECT 1 FROM corrections WHERE run = ?1)",
            zip(self._touched_runs),
        )


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # Reading it will say what is wrong.


def _crc(path: Path, size: int) -> tuple[int, int]:
    """Return how many of a file's first `size` bytes there are, and their checksum."""
    read = crc = 0
    for block in blocks(path):
        part = block[: size - read]
        read, crc = read + len(part), zlib.crc32(part, crc)
        if read == size:
            break
    return read, crc
