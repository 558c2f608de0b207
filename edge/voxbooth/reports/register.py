"""Whom a visit's number or a code means, as a clinic or an operator wrote it."""

import re
from datetime import date
from typing import NamedTuple

from voxbooth.core.codes import LONGEST_CODE
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import short_id
from voxbooth.reports.participants import Participant, find_people
from voxbooth.reports.search import NotFoundError, as_typed_code, as_typed_id
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index
from voxbooth.store.rows import NUMBER_CHARACTERS

_ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)
# A spreadsheet drops a number's leading zeros. Fewer digits than this are a row counter.
_FEWEST_DIGITS = 5
_MOST_NAMED = 5


class UnclearError(VoxboothError):
    """A code that may mean somebody else. Only the visit's number can settle it."""


class Whom(NamedTuple):
    person: Participant
    """For a number, its visit alone."""
    by_code: bool


class Register:
    """Finds the person whom a code or a visit's number means, within a period.

    Every method raises VoxboothError unless the text surely means one person.
    """

    def __init__(self, index: Index, period: Period) -> None:
        self._index = index
        self._period = period

    def find(self, text: str) -> Whom:
        """Return whom a text means as a code or, if nobody has that code, as a visit's number."""
        try:
            return self.by_code(text)
        except NotFoundError:
            return self.by_number(text)

    def by_code(self, text: str) -> Whom:
        code = _code(text)
        alike = [loose_code(text).zfill(width) for width in range(LONGEST_CODE + 1)]
        visits = _counting(self._index.with_code(alike if code.isdigit() else [code], self._period))
        # The exact code wins, even if its owner has been erased.
        is_exact = self._erased_on(code) or any(visit.code == code for visit in visits)
        people = list(find_people(each for each in visits if each.code == code or not is_exact))
        if not people:
            raise _unknown(text)
        if len(people) > 1:
            uses = ", ".join(self._named(person.deciding) for person in people[-_MOST_NAMED:])
            raise UnclearError(
                f"{text} may mean different people: {uses}. Which is it? Give that visit's number "
                "instead, or choose the screening's days with --from and --to."
            )
        erased_on = self._erased_on(people[0].code)
        if erased_on and (self._period.first or date.min) <= erased_on:
            raise UnclearError(
                f"A visit with the code {people[0].code} was erased on {erased_on}, so this may be "
                f"about that person and not about {self._named(people[0].deciding)}. If it is "
                "about that visit, give its number instead."
            )
        return Whom(people[0], by_code=True)

    def by_number(self, text: str) -> Whom:
        if _ROUNDED.fullmatch(text):
            raise VoxboothError(
                f"The spreadsheet has turned a number into {text}. Format that column as text, "
                "and type it again."
            )
        start = _start(text)
        is_whole = len(start) >= NUMBER_CHARACTERS
        visits = _counting(self._index.with_id(start, self._period)) if is_whole else []
        if len(visits) > 1:
            raise VoxboothError(f"{text} begins several ids. Give one whole, as `export` has it.")
        if not visits:
            raise _unknown(text)
        return Whom(Participant(visits[0].code or "", visits), by_code=False)

    def _erased_on(self, code: str) -> date | None:
        time_s = self._index.code_erased_s(code)
        return None if time_s is None else date.fromtimestamp(time_s)

    def _named(self, entry: Entry) -> str:
        return f"{short_id(self._index.visit(entry).id)} on {entry.day} at {entry.booth}"


def is_like_a_number(text: str) -> bool:
    """Say whether a cell could be a visit's number, and not a row's or a patient's."""
    digits = re.fullmatch(rf"[0-9a-f]{{{NUMBER_CHARACTERS},}}", _start(text))
    return bool(digits or _ROUNDED.fullmatch(text))


def loose_code(text: str) -> str:
    """Return a code as it is after a spreadsheet has turned 007 into 7."""
    code = _code(text)
    return code.lstrip("0") or "0" if code.isdigit() else code


def _counting(visits: list[Entry]) -> list[Entry]:
    return [visit for visit in visits if not visit.is_void]


def _unknown(text: str) -> NotFoundError:
    return NotFoundError(f"No visit that counts has the number or code {text[:40]!r}.")


def _code(text: str) -> str:
    return as_typed_code(text.removeprefix("'"))  # `export` guards text with an apostrophe.


def _start(text: str) -> str:
    start = as_typed_id(text.removeprefix("'"))
    is_shortened = start.isdigit() and len(start) >= _FEWEST_DIGITS
    return start.zfill(NUMBER_CHARACTERS) if is_shortened else start
