"""Reading a whole record from the place in the log that the index gives."""

import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from voxbooth.store.layout import TYPES, kind_of
from voxbooth.store.reader import LogReader, parse, unreadable

_MOST_OPEN = 64


class OutOfStepError(sqlite3.DatabaseError):
    """The log does not hold what the index says: one of them has changed behind the lock."""


class _Open(NamedTuple):
    path: Path
    kind: type[Any]
    descriptor: int


class Lines:
    def __init__(self, connection: sqlite3.Connection, logs: Sequence[LogReader]) -> None:
        self._connection = connection
        self._logs = logs
        self._open: dict[int, _Open] = {}

    def path(self, file: int) -> Path:
        found = self._connection.execute("SELECT folder, name FROM files WHERE id = ?", (file,))
        for folder, name in found:
            return Path(self._logs[folder].folder, name)
        raise OutOfStepError("a file is missing from it")

    def read(self, seq: int, file: int, at: int, size: int) -> Any:
        """Return the record as it was logged. Raises LogError."""
        path, kind, descriptor = self._open.get(file) or self._open_file(file)
        try:
            record = parse(os.pread(descriptor, size, at), kind, path)
        except OSError as error:
            raise unreadable(path, error) from error
        if record is None or record.seq != seq:
            raise OutOfStepError(f"{path.name} changed while it was being read")
        return record

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1].descriptor)

    def _open_file(self, file: int) -> _Open:
        if len(self._open) >= _MOST_OPEN:
            self.close()
        path = self.path(file)
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise unreadable(path, error) from error
        self._open[file] = _Open(path, TYPES[kind_of(path.name) or ""], descriptor)
        return self._open[file]
