"""The clinic's spreadsheet of findings, and which people its rows mean."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import REFER, Visit, short_id
from voxbooth.core.staff_records import Examination
from voxbooth.core.tables import Aliases, Row, TableError, read_table
from voxbooth.log.editing import add
from voxbooth.log.erasing import changing, remove_findings
from voxbooth.reports.correcting import holders
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.participants import Participant, find_people
from voxbooth.reports.search import (
    NUMBER_CHARACTERS,
    NotFoundError,
    as_typed_code,
    as_typed_id,
    has_id,
)

_ALIASES: Aliases = {
    "id": ("visitid", "resultid", "number", "visitnumber", "resultnumber", "idorcode", "nummer"),
    "code": ("participant", "participantcode", "participantid", "patientcode", "patientid"),
    "finding": ("findings", "outcome", "disorder", "voicedisorder", "diagnosis", "befund"),
    "confirmed": ("referralconfirmed", "bestätigt", "confirmado"),
}
_DISORDER = (
    "disorder, voice disorder, disordered, dysphonia, dysphonic, pathological, pathologic, "
    "abnormal, positive, yes, y, true, 1, ja, wahr, auffällig, pathologisch, sí, si, verdadero"
)
_HEALTHY = (
    "healthy, normal, no disorder, no voice disorder, negative, no, n, false, 0, nein, falsch, "
    "gesund, unauffällig, sano, sana, falso"
)
_OF_A_REFERRAL = {"confirmed": True, "not confirmed": False}
_FINDINGS: dict[str, bool | None] = (
    dict.fromkeys(_DISORDER.split(", "), True)
    | dict.fromkeys(_HEALTHY.split(", "), False)
    | _OF_A_REFERRAL
    | {"withdrawn": None}
)
_NOT_YET = ("", "pending", "waiting", "unknown", "not examined", "no show", "n a", "na")
_ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)


class Whom(NamedTuple):
    """Whom a number or a code means."""

    person: Participant
    visit: Visit | None
    """None if it was a code."""


class Entry(NamedTuple):
    row: int
    whom: Whom
    disorder: bool | None
    """None withdraws a finding."""


class Register:
    """Looks up many numbers and codes with one pass over the log."""

    def __init__(self, visits: Iterable[Visit], wanted: Collection[str]) -> None:
        codes, numbers = set(map(_loose, wanted)), {_number(text)[0] for text in wanted}
        self._by_code: dict[str, list[Participant]] = defaultdict(list)
        self._by_number: dict[str, list[tuple[Participant, Visit]]] = defaultdict(list)
        for person in find_people(visits):
            if person.code and _loose(person.code) in codes:
                self._by_code[_loose(person.code)].append(person)
            for visit in person.visits:
                for number in numbers.intersection(map(short_id, (visit.id, *visit.takes))):
                    self._by_number[number].append((person, visit))

    def find(self, text: str) -> Whom:
        """An exact code wins. Raises VoxboothError."""
        alike = self._by_code.get(_loose(text), [])
        people = [each for each in alike if each.code == _code(text)] or alike
        if len(people) > 1:
            uses = (
                f"{p.code} on {p.deciding.moment:%Y-%m-%d} at {p.deciding.booth}" for p in people
            )
            raise VoxboothError(
                f"{text} may mean different people: {', '.join(list(uses)[-5:])}. Give the visit's "
                "number instead, or choose the screening's days with --from and --to."
            )
        if people:
            return Whom(people[0], None)
        number, start = _number(text)
        found = [Whom(*each) for each in self._by_number.get(number, []) if has_id(each[1], start)]
        if len(found) > 1:
            raise VoxboothError(f"{text} begins several ids. Give one whole, as `export` has it.")
        if not found and _ROUNDED.fullmatch(text):
            raise VoxboothError(
                f"The spreadsheet has turned a number into {text}. Format that column as text, "
                "and type it again."
            )
        if not found:
            raise NotFoundError(f"No visit that counts has the number or code {text[:40]!r}.")
        return found[0]


def read_findings(
    path: Path, logs: Logs, period: Period, leave_out: Callable[[str], None]
) -> list[Entry]:
    """Match a file's rows to people. Whatever is doubtful is an error, and nothing is guessed."""
    rows, column = _read_rows(path)
    rows = [row for row in rows if row.surplus or _words(row.cells[column]) not in _NOT_YET]
    wanted = {text for row in rows for text in _names(row)}
    register = Register(logs.visits(period, old_retries=True), wanted)
    entries: dict[str, Entry] = {}
    for row in rows:
        try:
            entry = _entry(row, column, register)
            earlier = entries.setdefault((entry.whom.visit or entry.whom.person.deciding).id, entry)
            if earlier.disorder != entry.disorder:
                raise VoxboothError(f"Row {earlier.row} gives this person another finding.")
        except NotFoundError as error:
            leave_out(f"Row {row.number} is left out. {error}")
        except VoxboothError as error:
            raise TableError(f"{path}, row {row.number}: {error}") from error
    if not entries:
        raise TableError(
            f"{path}: No row gives a finding for a visit in the log. Check the numbers or codes, "
            "the log (--log-dir) and the days."
        )
    return list(entries.values())


def holds_findings(path: Path) -> bool:
    try:
        _read_rows(path)
    except TableError:
        return False
    return True


def as_examinations(entries: Iterable[Entry]) -> dict[str, Examination]:
    """Return the findings by visit. One that was given by code holds for each of its visits."""
    # Those given by number come last, and so win.
    return {
        visit.id: Examination(
            booth=visit.booth,
            visit=visit.id,
            disorder=entry.disorder,
            by_code=not entry.whom.visit,
        )
        for entry in sorted(entries, key=lambda entry: entry.whom.visit is not None)
        for visit in _visits(entry)
        if entry.disorder is not None
    }


def store_findings(logs: Logs, entries: Collection[Entry]) -> int:
    """Log what is new, and return how many of the entries changed anything."""
    known, given = logs.findings(), as_examinations(entries)

    def differs(visit: Visit) -> bool:
        old, new = known.get(visit.id), given.get(visit.id)
        return (old and old.disorder) != (new and new.disorder)

    changed = {visit.id: visit for entry in entries for visit in _visits(entry) if differs(visit)}
    for log, visits in holders(logs, list(changed.values())):
        with changing(log):
            remove_findings(log, {visit.id for visit in visits} - given.keys())
            add(log, [given[visit.id] for visit in visits if visit.id in given])
    return sum(any(map(differs, _visits(entry))) for entry in entries)


def _visits(entry: Entry) -> list[Visit]:
    return [entry.whom.visit] if entry.whom.visit else entry.whom.person.visits


def _read_rows(path: Path) -> tuple[list[Row], str]:
    try:
        rows, column = read_table(path, _ALIASES, ["finding"]), "finding"
    except TableError as error:
        try:
            rows, column = read_table(path, _ALIASES, ["confirmed"]), "confirmed"
        except TableError:
            raise TableError(
                f"{error} Findings need the columns id or code, and finding."
            ) from None
    if rows and not {"id", "code"} & rows[0].cells.keys():
        raise TableError(
            f"{path}: There is no 'id' and no 'code' column. Give one of these headings to the "
            "column of visit numbers or participant codes."
        )
    return rows, column


def _entry(row: Row, column: str, register: Register) -> Entry:
    if row.surplus:
        raise VoxboothError("It has more cells than the header. Put text with commas in quotes.")
    names, word = _names(row), _words(row.cells[column])
    if not names:
        raise NotFoundError("It has no number and no code.")
    whom = register.find(names[0])
    code = whom.person.code
    if len(names) > 1 and code and _loose(names[1]) != _loose(code):
        raise VoxboothError(
            f"{names[0]} has the code {code}, not {names[1]}. Correct the row, or the visit."
        )
    if word not in _FINDINGS:
        raise VoxboothError(
            f"{row.cells[column][:40]!r} is no finding that voxbooth knows. Write disorder or "
            "healthy, or leave the cell empty. A diagnosis can go in a column of its own."
        )
    if (column == "confirmed" or word in _OF_A_REFERRAL) and whom.person.deciding.verdict != REFER:
        raise VoxboothError(
            f"{names[0]} was not referred, so “confirmed” could mean either. Head the column "
            "finding, and write disorder or healthy."
        )
    return Entry(row.number, whom, _FINDINGS[word])


def _names(row: Row) -> list[str]:
    return [text for name in ("id", "code") if (text := row.cells.get(name))]


def _words(cell: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"[.,]0+$", "", cell.casefold())))


def _code(text: str) -> str:
    return as_typed_code(text.removeprefix("'"))  # `export` guards text with an apostrophe.


def _loose(text: str) -> str:
    """A spreadsheet turns 007 into 7."""
    code = _code(text)
    return code.lstrip("0") or "0" if code.isdigit() else code


def _number(text: str) -> tuple[str, str]:
    """Return the visit's number that a cell holds, and as much of its id."""
    start = as_typed_id(text.removeprefix("'"))
    start = start.zfill(NUMBER_CHARACTERS) if start.isdigit() else start
    return short_id(start), start
