"""The latest results, once the log has had its chance to save them. They outlast a restart."""

import threading
from collections import deque
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

from voxbooth.core.records import Phonation, Visit
from voxbooth.store.amendments import Amendments, visit_of
from voxbooth.store.reader import LogError, LogReader

LATEST_VISITS = 6
_FINDABLE = 64
_MOST_VISITS_A_DAY = 5_000
# Each has a day's visits. An urgent one that is older than these is left to the list of referrals.
_FILES_SEARCHED_FOR_URGENT = 31


class _Use(NamedTuple):
    visit: str | None
    code: str | None
    when: datetime


class Recent:
    """Any thread may use it. It keeps void visits, which may be restored, but nobody erased."""

    def __init__(self) -> None:
        self.visits: tuple[Visit, ...] = ()
        """Newest first, as staff have corrected them."""
        self.unacknowledged: tuple[Visit, ...] = ()
        """The urgent visits that staff have not yet seen, oldest first."""
        self.last_of_run: Visit | None = None
        self.amendments = Amendments()
        self._lock = threading.Lock()
        self._urgent: list[Visit] = []
        self._recalled: set[str] = set()
        self._visits: deque[Visit] = deque(maxlen=_FINDABLE)
        self._results: deque[Phonation | Visit] = deque(maxlen=_FINDABLE)
        self._uses: deque[_Use] = deque(maxlen=2 * _MOST_VISITS_A_DAY)

    def recall(self, log: LogReader) -> None:
        """Start from the log. If that cannot be read, the list starts empty."""
        today, found = date.today(), list[Visit]()
        amendments, urgent = Amendments(), list[Visit]()
        with suppress(LogError):
            amendments = Amendments.of(log)
            for visit in islice(log.newest(Visit), _MOST_VISITS_A_DAY):
                if len(found) >= _FINDABLE and visit.moment.date() != today:
                    break
                found.append(visit)
            for path in log.files(Visit)[-_FILES_SEARCHED_FOR_URGENT:]:
                urgent += filter(_is_urgent, log.records_in(path, Visit))
        with self._lock:
            self._urgent = urgent
            self._recalled = {visit.id for visit in found[:_FINDABLE]}
            self._visits.extendleft(reversed(found))
            self._uses.extend(map(_use, reversed(found)))
        self.amend(amendments)

    def note(self, result: Phonation | Visit) -> None:
        with self._lock:
            if self.amendments.erases(visit_of(result)):
                return
            self._results.append(result)
            if isinstance(result, Visit) or result.participant:  # A visit may still be under way.
                self._uses.append(_use(result))
            if isinstance(result, Visit):
                self._visits.appendleft(result)
                self._urgent += [result] if _is_urgent(result) else []
                self._list()

    def amend(self, amendments: Amendments) -> None:
        if amendments is self.amendments:
            return
        erases = amendments.erases
        with self._lock:
            self.amendments = amendments
            self._visits = deque((v for v in self._visits if not erases(v.id)), _FINDABLE)
            self._results = deque((r for r in self._results if not erases(visit_of(r))), _FINDABLE)
            self._urgent = [
                v for v in self._urgent if not (erases(v.id) or v.id in amendments.acknowledged)
            ]
            self._uses = deque((u for u in self._uses if not erases(u.visit)), self._uses.maxlen)
            self._list()

    def find(self, result_id: str | None) -> Phonation | Visit | None:
        found = (result for result in self._results.copy() if result.id == result_id)
        return next(self.amendments.applied(found), None)

    def used_today(self, code: str) -> datetime | None:
        """Return when a code last went on a visit today."""
        today, amendments = date.today(), self.amendments
        # A code can be moved during a visit, so only each visit's latest use counts.
        latest = {use.visit: use for use in self._uses.copy()}
        for visit, used, when in reversed(latest.values()):
            counts = when.date() == today and visit not in amendments.void
            if counts and amendments.codes.get(visit, used) == code:
                return when
        return None

    def _list(self) -> None:
        self.visits = tuple(islice(self.amendments.applied(self._visits), LATEST_VISITS))
        self.unacknowledged = tuple(self.amendments.applied(self._urgent))
        self.last_of_run = next((v for v in self.visits if v.id not in self._recalled), None)


def _is_urgent(visit: Visit) -> bool:
    return visit.priority == "urgent"


def _use(result: Phonation | Visit) -> _Use:
    return _Use(visit_of(result), result.participant, result.moment)
