"""Finding a visit by what staff type: its number, a take's id, or a participant code."""

from collections import deque
from typing import NamedTuple

from voxbooth.core.records import Visit
from voxbooth.history.logs import Logs, Period

MIN_ID_CHARACTERS = 4
NUMBER_CHARACTERS = 8
MAX_MATCHES = 200
# What staff type when they copy an id from the screen by eye.
_LOOK_ALIKES = str.maketrans("oil", "011", " -")


class Matches(NamedTuple):
    visits: list[Visit]
    """The newest that fit, newest first."""
    exact: bool
    """False for part of an id, which a mistyped code can be."""

    @property
    def only(self) -> Visit | None:
        """The visit that was surely meant."""
        return self.visits[0] if self.exact and len(self.visits) == 1 else None


def search(logs: Logs, query: str, period: Period) -> Matches:
    """Find the visits with exactly this code, or else those with an id that starts so."""
    code = " ".join(query.upper().split())
    start = query.strip().lower().translate(_LOOK_ALIKES)
    by_code: deque[Visit] = deque(maxlen=MAX_MATCHES)
    by_id: deque[Visit] = deque(maxlen=MAX_MATCHES)
    for visit in logs.visits(period, old_retries=True):
        if visit.participant == code:
            by_code.appendleft(visit)
        elif len(start) >= MIN_ID_CHARACTERS and any(
            each.startswith(start) for each in (visit.id, *visit.takes)
        ):
            by_id.appendleft(visit)
    return Matches(list(by_code or by_id), bool(by_code) or len(start) >= NUMBER_CHARACTERS)
