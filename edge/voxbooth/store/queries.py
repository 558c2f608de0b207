"""The questions that the index answers. Every answer is as staff have corrected it."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from voxbooth.core.questionnaire import Priority
from voxbooth.core.records import Event, Phonation, Stamped, Visit
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.store import old_formats
from voxbooth.store.amendments import digest
from voxbooth.store.database import Database
from voxbooth.store.period import Period
from voxbooth.store.reader import LogReader
from voxbooth.store.rows import NUMBER_CHARACTERS, Need
from voxbooth.store.schema import key_of
from voxbooth.visit.history import replay


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A visit as the index has it, which is enough to count and group. `Index.visit` is whole."""

    key: int
    """Stands for the visit's id."""
    time_s: float
    booth: str
    run: int
    clock_synced: bool | None
    code: str | None
    verdict: str
    score: float | None
    threshold: float
    model: str
    """The start of the SHA-256 of the model that judged the visit."""
    need: Need | None
    priority: Priority | None
    grounds: str | None
    """Joined by spaces."""
    voice_verdict: str
    """The verdict before the answers raised it."""
    is_void: bool | None
    disorder: bool | None
    """The clinic's finding, if there is one."""
    found_by_code: bool | None
    """Whether the clinic named the code for that finding, and not this visit."""
    is_renamed: bool
    seq: int
    file: int
    at: int
    size: int

    @property
    def day(self) -> date:
        return date.fromtimestamp(self.time_s)

    @property
    def moment(self) -> datetime:
        return datetime.fromtimestamp(self.time_s).astimezone()


class Run(msgspec.Struct, frozen=True, gc=False):
    """A monitor from its start to its stop, with the Unix times of its first and last record."""

    id: int
    name: str
    booth: str
    first_s: float
    last_s: float


_CODE = "iif(s.recoded, s.code, v.code)"
# A code can be moved during a visit, so a take has that of its visit, or else the latest one.
_TAKES_CODE = """iif(s.recoded, s.code, (SELECT code FROM (
    SELECT code, 1 AS ended, seq FROM visits WHERE key = v.key UNION ALL
    SELECT code, 0, seq FROM takes WHERE key = v.key AND code NOT NULL
) ORDER BY ended DESC, seq DESC LIMIT 1))"""
_JOINS = "v CROSS JOIN runs r ON r.id = v.run LEFT JOIN standings s USING (key)"
_PLACE = "v.seq, v.file, v.at, v.size"
_ENTRIES = f"""
    SELECT key, v.time, r.booth, v.run, v.synced, {_CODE}, v.verdict, v.score, v.threshold,
        v.model, v.need, v.priority, v.grounds, v.voice_verdict, s.void, s.disorder, s.by_code,
        r.renamed, {_PLACE}
    FROM visits {_JOINS}"""
_IN_ORDER = "ORDER BY v.time, v.run, v.seq"
_DURING = "v.time >= ? AND v.time < ?"
_IS_THERE = "s.erased IS NOT 1"
_COUNTS = f"{_IS_THERE} AND s.void IS NOT 1"


class Index:
    """Answers questions about one or many logs. `open_index` makes one. Lists are oldest first."""

    def __init__(self, database: Database, refusals: Mapping[LogReader, OSError | None]) -> None:
        self.database = database
        self.refusals = refusals
        """For each log, why it cannot be changed, if it cannot."""

    @property
    def logs(self) -> Sequence[LogReader]:
        return self.database.logs

    @property
    def damaged(self) -> int:
        """How many of the log's lines are damaged, and so are in no answer."""
        return int(self._one("SELECT total(damaged) FROM files"))

    @property
    def has_findings(self) -> bool:
        return bool(self._one("SELECT EXISTS (SELECT 1 FROM standings WHERE disorder NOT NULL)"))

    def damaged_files(self, log: LogReader) -> list[Path]:
        finding = "SELECT name FROM files WHERE damaged AND folder = ?"
        return [log.folder / name for (name,) in self._sql(finding, self.logs.index(log))]

    def entries(self, period: Period, *, strays: bool = False) -> Iterator[Entry]:
        """Yield the visits that count. old_formats.py says what strays are."""
        which = f"{_DURING} AND {_COUNTS} AND v.stray <= ?"
        return self._entries(which, *period.bounds_s, strays)

    def with_code(
        self, codes: Sequence[str], period: Period, *, erased: bool = False
    ) -> list[Entry]:
        """Return the visits that now have one of these codes, void or not."""
        among, bounds_s = f"IN ({','.join('?' * len(codes))})", period.bounds_s
        there = "1" if erased else _IS_THERE
        rows = self._sql(
            f"{_ENTRIES} WHERE v.code {among} AND s.recoded IS NOT 1 AND {_DURING} AND {there} "
            f"UNION ALL {_ENTRIES} WHERE key IN (SELECT key FROM standings WHERE code {among}) "
            "AND +v.time >= ? AND +v.time < ?",
            *(*codes, *bounds_s) * 2,
        )
        return sorted(starmap(Entry, rows), key=lambda each: (each.time_s, each.run, each.seq))

    def with_id(self, start: str, period: Period, *, erased: bool = False) -> list[Entry]:
        """Return the visits, void or not, whose id or one of whose takes' ids starts so."""
        number = start[:NUMBER_CHARACTERS]
        keys = " UNION ".join(
            f"SELECT key FROM {table} WHERE number >= ?1 AND number < ?1 || 'z'"
            for table in ("visits", "takes")
        )
        which = f"key IN ({keys}) AND +v.time >= ? AND +v.time < ?"
        found = self._entries(
            which if erased else f"{which} AND {_IS_THERE}", number, *period.bounds_s
        )
        return [entry for entry in found if has_id(self.visit(entry), start)]

    def has_visit(self, visit_id: str) -> bool:
        """Say whether the log has the result or a take of a visit."""
        tables = (f"EXISTS (SELECT 1 FROM {table} WHERE key = ?1)" for table in ("visits", "takes"))
        return bool(self._one(f"SELECT {' OR '.join(tables)}", key_of(visit_id)))

    def count_void(self, period: Period) -> int:
        void = "key IN (SELECT key FROM standings WHERE void) AND +time >= ? AND +time < ?"
        return int(self._one(f"SELECT count(*) FROM visits WHERE {void}", *period.bounds_s))

    def visit(self, entry: Entry) -> Visit:
        record = self.database.lines.read(entry.seq, entry.file, entry.at, entry.size)
        visit: Visit = record if isinstance(record, Visit) else old_formats.as_visit(record)
        if entry.is_renamed or visit.participant != entry.code:
            booth = entry.booth if entry.is_renamed else visit.booth
            return replace(visit, participant=entry.code, booth=booth)
        return visit

    def takes_of(self, visit: Visit) -> list[Any]:
        """Return those of a visit's takes that the log still has."""
        takes = {take.id: take for take in self._events_of_visit(key_of(visit.id))}
        return [takes[take_id] for take_id in visit.takes if take_id in takes]

    def phonations(self, period: Period) -> Iterator[tuple[int, Phonation]]:
        """Yield the takes of the vowel that count, each after the key of its visit."""
        return self._phonations(f"{_DURING} AND {_COUNTS}", *period.bounds_s)

    def unfinished(self, period: Period, *, code: str = "", start: str = "") -> list[Visit]:
        """Return the visits of which the log has only takes, by code or by the start of an id."""
        keys = self._sql(
            f"SELECT DISTINCT key FROM takes {_JOINS} WHERE {_DURING} AND key NOT IN "
            f"(SELECT key FROM visits) AND ({_TAKES_CODE} = ? OR key IN "
            "(SELECT key FROM takes WHERE number = ?) OR key = ?)",
            *(*period.bounds_s, code, start[:NUMBER_CHARACTERS], key_of(start)),
        )
        return [replay(self._events_of_visit(key)) for (key,) in keys.fetchall()]

    def reasons(self, period: Period) -> dict[str | None, int]:
        """Count the takes of the vowel by why they were spoilt. Answered ones are under None."""
        takes = (
            f"FROM takes v WHERE kind = 'phonation' AND {_DURING} AND key NOT IN "
            "(SELECT key FROM standings WHERE void UNION SELECT key FROM standings WHERE erased)"
        )
        # Grouping sorts its rows, so the many answered takes are only counted.
        spoilt = f"SELECT reason, count(*) {takes} AND reason NOT NULL GROUP BY reason"
        answered = f"SELECT NULL, count(*) {takes} AND reason IS NULL"
        return dict(self._sql(f"{spoilt} UNION ALL {answered}", *period.bounds_s * 2))

    def revision(self, visit_id: str) -> int:
        """Return the revision of a visit's last correction."""
        return int(
            self._one("SELECT total(revision) FROM standings WHERE key = ?", key_of(visit_id))
        )

    def code_erased_s(self, code: str) -> float | None:
        """Return the Unix time at which a visit with this code was last erased, if one was."""
        finding = "SELECT max(time) FROM corrections WHERE code_sha256 = ?"
        time_s: float | None = self._one(finding, digest(code))
        return time_s

    def known_seqs(self, kind: type[Stamped], run: str, first: int, last: int) -> set[int]:
        """Return which of a run's records of one type the log has, between two numbers."""
        tables = {
            Visit: "visits",
            Event: "events",
            Amendment: "corrections",
            Examination: "corrections",
        }
        rows = self._sql(
            f"SELECT seq FROM {tables.get(kind, 'takes')} "
            "WHERE run = (SELECT id FROM runs WHERE name = ?) AND seq BETWEEN ? AND ?",
            *(run, first, last),
        )
        return {seq for (seq,) in rows}

    def runs(self) -> list[Run]:
        """Return every booth's runs, in the order in which they ended."""
        finding = "SELECT id, name, booth, first, last FROM runs WHERE last NOT NULL ORDER BY last"
        return list(starmap(Run, self._sql(finding)))

    def events_of(self, run: Run, every: Iterable[str], last: Iterable[str] = ()) -> list[Event]:
        """Return a run's first and last event, `every` one of some names, the `last` of others."""
        every, last = list(every), list(last)
        chosen = [
            "SELECT min(seq) FROM events WHERE run = ?1",
            "SELECT max(seq) FROM events WHERE run = ?1",
            *["SELECT seq FROM events WHERE run = ?1 AND event = ?"] * len(every),
            *["SELECT max(seq) FROM events WHERE run = ?1 AND event = ?"] * len(last),
        ]
        places = self._sql(
            "SELECT seq, file, at, size FROM events "
            f"WHERE run = ?1 AND seq IN ({' UNION '.join(chosen)}) ORDER BY seq",
            *(run.id, *every, *last),
        )
        events = starmap(self.database.lines.read, places.fetchall())
        return [replace(event, booth=run.booth) for event in events]

    def noise_floors(self, period: Period) -> Iterator[tuple[str, float, float | None]]:
        """Yield each heartbeat's booth, Unix time and noise floor in dBFS."""
        return self._sql(
            "SELECT booth, time, noise_floor_dbfs FROM events v CROSS JOIN runs r ON r.id = v.run "
            f"WHERE event = 'heartbeat' AND {_DURING}",
            *period.bounds_s,
        )

    def _events_of_visit(self, key: int) -> list[Any]:
        places = self._sql("SELECT seq, file, at, size FROM takes WHERE key = ?", key).fetchall()
        return list(starmap(self.database.lines.read, places))

    def _entries(self, which: str, *values: object) -> Iterator[Entry]:
        return starmap(Entry, self._sql(f"{_ENTRIES} WHERE {which} {_IN_ORDER}", *values))

    def _phonations(self, which: str, *values: object) -> Iterator[tuple[int, Phonation]]:
        rows = self._sql(
            f"SELECT key, {_TAKES_CODE}, iif(r.renamed, r.booth, NULL), {_PLACE} "
            f"FROM takes {_JOINS} WHERE kind = 'phonation' AND {which} {_IN_ORDER}",
            *values,
        )
        for key, code, booth, *place in rows:
            take = old_formats.with_visit(self.database.lines.read(*place))
            if booth or code != take.participant:
                take = replace(take, participant=code, booth=booth or take.booth)
            yield key, take

    def _sql(self, query: str, *values: object) -> sqlite3.Cursor:
        return self.database.sql.execute(query, values)

    def _one(self, query: str, *values: object) -> Any:
        return self._sql(query, *values).fetchone()[0]


def has_id(visit: Visit, start: str) -> bool:
    return any(each.startswith(start) for each in (visit.id, *visit.takes))
