"""Finding a visit by what staff type: its number, a take's id, or a participant code."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Visit
from voxbooth.reports.logs import Logs, Period

MIN_ID_CHARACTERS = 4
NUMBER_CHARACTERS = 8
MAX_MATCHES = 200
_MAX_LISTED = 20
# What staff type when they copy an id from the screen by eye.
_LOOK_ALIKES = str.maketrans("oil", "011", " -")


class NotFoundError(VoxboothError):
    pass


class Matches(NamedTuple):
    visits: list[Visit]
    """The newest that fit, newest first."""
    exact: bool
    """False for part of an id, which a mistyped code can be."""
    by_code: bool

    @property
    def only(self) -> Visit | None:
        """The visit that was surely meant."""
        return self.visits[0] if self.exact and len(self.visits) == 1 else None

    def require_one(self, query: str) -> Visit:
        if not self.visits:
            raise NotFoundError(
                f"No result has the id or participant code {query!r}. Check it, and the days asked "
                f"for. An id needs at least its first {MIN_ID_CHARACTERS} characters."
            )
        if self.only is None:
            cause = "fits several visits" if self.exact else "is no code, and only part of an id"
            lines = [
                f"  {each.id}  {each.moment:%Y-%m-%d %H:%M}  {each.booth}"
                for each in self.visits[:_MAX_LISTED]
            ]
            raise VoxboothError("\n".join([f"{query!r} {cause}. Give one of these ids:", *lines]))
        return self.only


def search(logs: Logs, query: str, period: Period) -> Matches:
    """Find the visits that count."""
    return match(logs.visits(period, old_retries=True), query)


def search_void_too(logs: Logs, query: str, period: Period) -> Matches:
    return match(logs.visits_and_void_ones(period), query)


def match(visits: Iterable[Visit], query: str, limit: int | None = MAX_MATCHES) -> Matches:
    """Find the visits with exactly this code, or else those with an id that starts so."""
    code, start = as_typed_code(query), as_typed_id(query)
    by_code: deque[Visit] = deque(maxlen=limit)
    by_id: deque[Visit] = deque(maxlen=limit)
    for visit in visits:
        if visit.participant == code:
            by_code.appendleft(visit)
        elif len(start) >= MIN_ID_CHARACTERS and has_id(visit, start):
            by_id.appendleft(visit)
    exact = bool(by_code) or len(start) >= NUMBER_CHARACTERS
    return Matches(list(by_code or by_id), exact, bool(by_code))


def as_typed_code(text: str) -> str:
    return " ".join(text.upper().split())


def as_typed_id(text: str) -> str:
    return text.strip().lower().translate(_LOOK_ALIKES)


def has_id(visit: Visit, start: str) -> bool:
    return any(each.startswith(start) for each in (visit.id, *visit.takes))
