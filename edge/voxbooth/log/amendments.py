"""What staff's corrections come to. Every reader passes the log's records through these."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from voxbooth.core.records import Result, Stamped
from voxbooth.core.staff_records import Amendment
from voxbooth.log.layout import version_of
from voxbooth.log.reader import LogReader

Amended = TypeVar("Amended", bound=Stamped)


def visit_of(record: Stamped) -> str | None:
    """Return the id of the visit that a record belongs to. A take with none stands for itself."""
    return getattr(record, "visit", None) or getattr(record, "id", None)


def digest(visit_id: str) -> str:
    return sha256(visit_id.encode()).hexdigest()


class Amendments:
    """Made from amendments that are given oldest first, and never changed."""

    def __init__(self, records: Iterable[Amendment] = ()) -> None:
        self.codes: dict[str | None, str | None] = {}
        self.void: set[str | None] = set()
        self.erased: set[str | None] = set()
        """Digests of ids."""
        for record in records:
            if record.action == "recode":
                self.codes[record.visit] = record.participant
            elif record.action == "void":
                self.void.add(record.visit)
            elif record.action == "restore":
                self.void.discard(record.visit)
            else:
                self.erased.add(record.visit_sha256)

    @classmethod
    def of(cls, log: LogReader) -> "Amendments":
        return cls(log.records(Amendment))

    def erases(self, visit_id: str | None) -> bool:
        return bool(self.erased and visit_id and digest(visit_id) in self.erased)

    def applied(self, records: Iterable[Amended], *, keep_void: bool = False) -> Iterator[Amended]:
        """Yield the records that count, under their present codes."""
        if not (self.codes or self.void or self.erased):
            yield from records
            return
        for record in records:
            visit_id = visit_of(record)
            if self.erases(visit_id) or (visit_id in self.void and not keep_void):
                continue
            if visit_id in self.codes and isinstance(record, Result):
                yield replace(record, participant=self.codes[visit_id])
            else:
                yield record


class AmendmentWatch:
    """Keeps one thread up with other processes' amendments, for two stat calls a look."""

    def __init__(self, log: LogReader) -> None:
        self._log = log
        self._amendments = Amendments()
        self._paths: list[Path] = []
        self._listed_at: tuple[int | None, int | None] = (None, None)
        self._read_at: list[int | None] = []

    def current(self) -> Amendments:
        """Return the same object for as long as nothing has changed. Raises LogError."""
        folder = version_of(self._log.folder)
        if folder is None:
            return self._amendments  # Whoever was erased stays so while the volume is away.
        # File times are coarse, so a version is trusted only when it has been listed twice.
        if self._listed_at != (folder, folder):
            self._paths = self._log.files(Amendment)
            self._listed_at = (self._listed_at[1], folder)
        versions = list(map(version_of, self._paths))
        if versions != self._read_at:
            self._amendments, self._read_at = Amendments.of(self._log), versions
        return self._amendments
