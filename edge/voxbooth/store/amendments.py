"""What staff's corrections come to, in whatever order the copies of a log were joined."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from voxbooth.core.records import Result, Stamped
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.store.layout import version_of
from voxbooth.store.reader import LogError, LogReader

Amended = TypeVar("Amended", bound=Stamped)


def visit_of(record: Stamped) -> str | None:
    """Return the id of the visit that a record belongs to. A take with none stands for itself."""
    return getattr(record, "visit", None) or getattr(record, "id", None)


def digest(text: str) -> str:
    """Return what an erasure holds in place of a visit's id or of a code."""
    return sha256(text.encode()).hexdigest()


class Standing(NamedTuple):
    """What all the corrections of one visit come to."""

    recoded: bool = False
    code: str | None = None
    """The new code, if it was recoded."""
    void: bool = False
    erased: bool = False
    disorder: bool | None = None
    """The clinic's finding, if there is one."""
    by_code: bool = False
    """Whether the clinic named the code for that finding."""
    revision: int = 0


def standing_of(corrections: Iterable[Amendment | Examination]) -> Standing:
    """Apply one visit's corrections. Those with no revision come first, in the order given."""
    now = Standing()
    for record in sorted(corrections, key=_precedence):
        if isinstance(record, Examination):
            now = now._replace(disorder=record.disorder, by_code=record.by_code)
        elif record.action == "recode":
            disorder = None if now.by_code else now.disorder
            now = now._replace(recoded=True, code=record.participant, disorder=disorder)
        elif record.action == "erase":
            return Standing(erased=True)
        elif record.action != "acknowledge":
            now = now._replace(void=record.action == "void")
        now = now._replace(revision=record.revision)
    return now


def _precedence(record: Amendment | Examination) -> tuple[object, ...]:
    if not record.revision:
        return (0,)
    # Equal revisions were made in two copies. A finding by code then knew only the old code.
    return record.revision, isinstance(record, Amendment), record.time, record.run, record.seq


class Amendments:
    """A log's amendments in memory, for the monitor, which never waits for the index."""

    def __init__(self, records: Iterable[Amendment] = ()) -> None:
        self.erased: set[str] = set()
        """Digests of visits' ids."""
        self.erased_codes: list[Amendment] = []
        """The erasures that name a code."""
        by_visit = defaultdict(list)
        for record in records:
            if record.action != "erase":
                by_visit[record.visit].append(record)
            elif record.visit_sha256:
                self.erased.add(record.visit_sha256)
                self.erased_codes += [record] if record.code_sha256 else []
        standings = {visit: standing_of(each) for visit, each in by_visit.items()}
        self.codes = {visit: each.code for visit, each in standings.items() if each.recoded}
        self.void = {visit for visit, each in standings.items() if each.void}
        self.acknowledged = {
            visit
            for visit, each in by_visit.items()
            if any(at.action == "acknowledge" for at in each)
        }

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
        """Return the log's amendments, as the same object until they change. Raises LogError."""
        folder = version_of(self._log.folder)
        if folder is None:
            return self._amendments  # Whoever was erased stays so while the volume is away.
        # File times are coarse, so a version is trusted only when it has been listed twice.
        if self._listed_at != (folder, folder):
            self._paths = self._log.files(Amendment)
            self._listed_at = (self._listed_at[1], folder)
            versions = list(map(version_of, self._paths))
        else:  # A command that adds to an older file changes the folder too.
            versions = self._read_at[:-1] + list(map(version_of, self._paths[-1:]))
        if versions != self._read_at:
            try:
                self._amendments, self._read_at = Amendments.of(self._log), versions
            except LogError:
                self._listed_at = (None, None)  # The next look tries again.
                raise
        return self._amendments
