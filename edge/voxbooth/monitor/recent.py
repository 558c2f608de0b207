"""The latest results, once the log has had its chance to save them. They outlast a restart."""

from collections import deque
from contextlib import suppress
from datetime import date, datetime
from itertools import islice

from voxbooth.core.records import Phonation, Visit
from voxbooth.log.reader import LogError, LogReader
from voxbooth.log.visits import newest_visits

LATEST_VISITS = 6
_FINDABLE = 64
_MOST_VISITS_A_DAY = 5_000


class Recent:
    """One thread notes results, and any may read them: each collection is replaced or copied."""

    def __init__(self) -> None:
        self.visits: tuple[Visit, ...] = ()
        """Newest first."""
        self.last_of_run: Visit | None = None
        self._results: deque[Phonation | Visit] = deque(maxlen=_FINDABLE)
        self._codes: deque[tuple[str, datetime]] = deque(maxlen=2 * _MOST_VISITS_A_DAY)

    def recall(self, log: LogReader) -> None:
        """Start from the log. If that cannot be read, the list starts empty."""
        today, found = date.today(), list[Visit]()
        with suppress(LogError):
            for visit in islice(newest_visits(log), _MOST_VISITS_A_DAY):
                if len(found) >= LATEST_VISITS and visit.moment.date() != today:
                    break
                found.append(visit)
        for visit in reversed(found):
            self._list(visit)

    def note(self, result: Phonation | Visit) -> None:
        self._results.append(result)
        if isinstance(result, Visit):
            self.last_of_run = result
            self._list(result)
        elif result.participant:  # Its visit may still be under way.
            self._codes.append((result.participant, result.moment))

    def find(self, result_id: str | None) -> Phonation | Visit | None:
        return next((result for result in self._results.copy() if result.id == result_id), None)

    def used_today(self, code: str) -> datetime | None:
        """Return when a code last went on a visit today."""
        today = date.today()
        uses = reversed(self._codes.copy())
        return next((when for used, when in uses if used == code and when.date() == today), None)

    def _list(self, visit: Visit) -> None:
        self.visits = (visit, *self.visits[: LATEST_VISITS - 1])
        if visit.participant:
            self._codes.append((visit.participant, visit.moment))
