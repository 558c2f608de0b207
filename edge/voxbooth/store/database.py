"""The index's file, which is either trusted whole or thrown away.

A finished file is *sealed*: its modification time is set to a value in the past that belongs to
that very file. Any write undoes the seal, so an index that a kill or a power cut left half written,
or that was copied or damaged by another program, is built afresh. That needs no journal, in which
an erased person could linger.
"""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from voxbooth.store.editing import put
from voxbooth.store.importer import Importer, Progress
from voxbooth.store.layout import INDEX_FILE
from voxbooth.store.lines import Lines
from voxbooth.store.reader import LogError, LogReader
from voxbooth.store.schema import TABLES, VERSION

_SETTINGS = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;"
_YEAR_2000_S = 946_684_800


class Database:
    """The SQLite database of an index. Use it while holding the logs.

    Unless `is_kept`, it lasts only until it is closed.
    """

    def __init__(self, logs: Sequence[LogReader], progress: Progress, *, is_kept: bool) -> None:
        self.logs = logs
        self.progress = progress
        self._path = logs[0].folder / INDEX_FILE
        self._is_kept = is_kept
        self.sql = sqlite3.connect(":memory:")
        self.lines = Lines(self.sql, logs)
        self._file: BinaryIO | None = None
        self._is_open = self._is_discarded = False

    def catch_up(self) -> None:
        """Import what is new in the logs, and start afresh if that fails. Raises LogError."""
        # A failure may be damage, which a new file cures, or a full disk, which a new file fills.
        for is_kept in (True, True, False) if self._is_kept else (False, False):
            try:
                if not self._is_open:
                    self._open(is_kept=is_kept)
                self._import()
                return
            except (sqlite3.Error, OSError) as error:
                failure: Exception = error
                self.discard()
        raise LogError(
            f"Cannot index the log {self._path.parent}: {failure}. Free some space there, or set "
            "TMPDIR to a folder that has room."
        ) from failure

    def discard(self) -> None:
        """Close the database and delete its file, so that the next is built from nothing."""
        self.close()
        self._is_discarded = True
        if self._is_kept:
            with suppress(OSError):
                self._path.unlink()

    def close(self) -> None:
        self.lines.close()
        self.sql.close()
        if self._file:
            self._file.close()
        self._file, self._is_open = None, False

    def _open(self, *, is_kept: bool) -> None:
        self.close()
        is_sound = len(self.logs) == 1 and not self._is_discarded and _is_sound(self._path)
        if is_kept and not is_sound:
            put(self.logs[0], INDEX_FILE, b"")
        self._file = self._path.open("rb") if is_kept else None
        # An empty name gives a file that has no name, and goes with the process.
        self.sql = sqlite3.connect(self._path if is_kept else "")
        self.sql.executescript(_SETTINGS)
        if not is_sound:
            self.sql.executescript(TABLES)
        elif not is_kept:
            with closing(_read_only(self._path)) as kept:
                kept.backup(self.sql)
        self.lines = Lines(self.sql, self.logs)
        self._is_open = True

    def _import(self) -> None:
        importer = Importer(self.sql, self.logs)
        if not importer.has_work:
            return
        self.lines.close()
        self._mark(is_sealed=False)
        try:
            importer.read(self.progress)
        except (LogError, KeyboardInterrupt):
            if importer.is_between_steps:  # The next command goes on from here.
                importer.finish()
                self._mark(is_sealed=True)
            raise
        importer.finish()
        self._mark(is_sealed=True)

    def _mark(self, *, is_sealed: bool) -> None:
        if self._file:
            os.fsync(self._file)
            seal_s = _seal_s(os.fstat(self._file.fileno()))
            os.utime(self._file.fileno(), (seal_s, seal_s) if is_sealed else None)
            os.fsync(self._file)


def _seal_s(status: os.stat_result) -> int:
    return _YEAR_2000_S + 2 * (status.st_ino % 10**8)  # Even, because FAT knows no odd seconds.


def _is_sound(path: Path) -> bool:
    try:
        status = path.stat()
        if status.st_mtime != _seal_s(status):
            return False
        with closing(_read_only(path)) as connection:
            return bool(connection.execute("PRAGMA user_version").fetchone() == (VERSION,))
    except (OSError, sqlite3.Error):
        return False


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
