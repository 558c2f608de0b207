"""Following a log without holding a place in any file, since files are rewritten and copied in."""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Generic

from voxbooth.core.records import Stamped
from voxbooth.log.layout import version_of
from voxbooth.log.reader import Logged, LogReader

Marks = dict[str, int]
"""By `run`, the `seq` of the last record of one type that has been dealt with."""


def is_marked(record: Stamped, marks: Marks) -> bool:
    return record.run in marks and record.seq <= marks[record.run]


def mark(records: Iterable[Stamped], marks: Marks) -> None:
    for record in records:
        marks[record.run] = max(record.seq, marks.get(record.run, 0))


class Follower(Generic[Logged]):
    """Finds the unmarked records of one type. While there are none, a look costs two stat calls."""

    def __init__(self, log: LogReader, kind: type[Logged], marks: Marks) -> None:
        self._log = log
        self._kind: type[Logged] = kind
        self._marks = marks
        self._newest = log.folder
        self._listed_at: object = None
        self._expects_more = True
        self._finished: set[int | None] = set()
        """The versions of files that have nothing unmarked."""
        self._unread: deque[Path] = deque()
        self._records: deque[Logged] = deque()
        self._records_version: int | None = None

    def expect_more(self) -> None:
        """Look afresh next time, since file times are too coarse to show every change."""
        self._expects_more = True

    def peek(self, count: int) -> list[Logged]:
        """Return the first unmarked records, in the log's order. Raises LogError."""
        if records := self._first(count):
            return records
        self._list()
        return self._first(count)

    def mark(self, records: list[Logged]) -> None:
        """Pass the records that `peek` has just returned."""
        mark(records, self._marks)
        for _ in records:
            self._records.popleft()

    def _first(self, count: int) -> list[Logged]:
        while self._unread:
            # A file that has changed is read again, so that an erased record is not kept here.
            version = version_of(self._unread[0])
            if version is None or version != self._records_version:
                self._records = self._unmarked_in(self._unread[0])
                self._records_version = version
            if self._records:
                return list(islice(self._records, count))
            self._finished.add(version)
            self._records_version = None
            self._unread.popleft()
        return []

    def _list(self) -> None:
        now = version_of(self._log.folder), version_of(self._newest)
        if now == self._listed_at and not self._expects_more:
            return
        self._expects_more, self._listed_at = False, None
        versions = {path: version_of(path) for path in self._log.files(self._kind)}
        self._finished &= set(versions.values())
        self._unread = deque(path for path in versions if versions[path] not in self._finished)
        self._newest = next(reversed(versions), self._log.folder)
        self._listed_at = now[0], versions.get(self._newest, now[0])

    def _unmarked_in(self, path: Path) -> deque[Logged]:
        last = self._log.last_in(path, self._kind)
        if last is None or is_marked(last, self._marks):
            return deque()
        records = self._log.records_in(path, self._kind)
        return deque(record for record in records if not is_marked(record, self._marks))
