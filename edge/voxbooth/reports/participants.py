"""The visits that share a participant code, summed up so that no referral is hidden."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voxbooth.core.records import REFER, RETRY
from voxbooth.store.queries import Entry

# Sites start their codes afresh each screening day. A pause is used rather than the date, so that
# the reader's time zone cannot split one occasion.
LONGEST_PAUSE_S = 8 * 3600
_URGENCY = {"urgent": 0, "soon": 1, None: 1, "recheck": 2}


def urgency(visit: Entry) -> int:
    """Return a key that sorts the most pressing visit first.

    Failed tries and old logs have no priority, and go second.
    """
    return _URGENCY[visit.priority]


@dataclass(slots=True)
class Participant:
    """The visits that one booth logged under one code, on one occasion, oldest first."""

    code: str
    visits: list[Entry]

    @property
    def answered(self) -> list[Entry]:
        return [visit for visit in self.visits if visit.verdict != RETRY]

    @property
    def deciding(self) -> Entry:
        """The visit that stands for them all: the most pressing referral, or else the last."""
        if len(self.visits) == 1:
            return self.visits[0]
        referred = [visit for visit in self.visits if visit.verdict == REFER]
        referred.sort(key=urgency, reverse=True)
        failed = [visit for visit in self.visits if visit.need == "failed"]
        return (referred or self.answered or failed or self.visits)[-1]

    @property
    def disagreement(self) -> bool:
        return len({visit.verdict for visit in self.answered}) > 1

    @property
    def to_be_seen(self) -> list[Entry]:
        """Every referral, since two under one code may be two people, or else their last try."""
        if self.answered:
            return [visit for visit in self.visits if visit.need == "referred"]
        failed = [visit for visit in self.visits if visit.need == "failed"]
        return failed or [visit for visit in self.visits if visit.need][-1:]


def find_participants(visits: Iterable[Entry]) -> Iterator[Participant]:
    return find_people(visit for visit in visits if visit.code)


def find_people(visits: Iterable[Entry]) -> Iterator[Participant]:
    """Group visits, given oldest first. It holds only the last few hours of them.

    A visit with no code is a person of its own, whose code is empty.
    """
    waiting: deque[Participant] = deque()
    latest: dict[tuple[str, str], Participant] = {}
    for visit in visits:
        while waiting and visit.time_s - waiting[0].visits[-1].time_s > LONGEST_PAUSE_S:
            person = waiting.popleft()
            if person.code and latest.get(key := (person.visits[0].booth, person.code)) is person:
                del latest[key]
            yield person
        known = latest.get((visit.booth, visit.code)) if visit.code else None
        if known and _same_occasion(known.visits[-1], visit):
            known.visits.append(visit)
            continue
        waiting.append(Participant(visit.code or "", [visit]))
        if visit.code:
            latest[visit.booth, visit.code] = waiting[-1]
    yield from waiting


def _same_occasion(earlier: Entry, later: Entry) -> bool:
    # An unset clock resumes where it stopped, so a restart may hide a night or a month.
    comparable = earlier.run == later.run or bool(earlier.clock_synced and later.clock_synced)
    return comparable and later.time_s - earlier.time_s <= LONGEST_PAUSE_S
