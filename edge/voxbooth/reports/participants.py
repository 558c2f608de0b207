"""The visits that share a participant code, summed up so that no referral is hidden."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from voxbooth.core.records import REFER, RETRY, Visit

# Sites start their codes afresh each screening day. A pause is used rather than the date, so that
# the reader's time zone cannot split one occasion.
LONGEST_PAUSE = timedelta(hours=8)


@dataclass
class Participant:
    """The visits that one booth logged under one code, on one occasion, oldest first."""

    code: str
    visits: list[Visit]

    @property
    def answered(self) -> list[Visit]:
        return [visit for visit in self.visits if visit.verdict != RETRY]

    @property
    def deciding(self) -> Visit:
        """The visit that stands for them all: the last referral, or answer, or else attempt."""
        referred = [visit for visit in self.visits if visit.verdict == REFER]
        return (referred or self.answered or self.visits)[-1]

    @property
    def disagreement(self) -> bool:
        return len({visit.verdict for visit in self.answered}) > 1


def find_participants(visits: Iterable[Visit]) -> Iterator[Participant]:
    return find_people(visit for visit in visits if visit.participant)


def find_people(visits: Iterable[Visit]) -> Iterator[Participant]:
    """Group visits, given oldest first. It holds only the last few hours of them.

    A visit with no code is a person of its own, whose code is empty.
    """
    waiting: deque[Participant] = deque()
    latest: dict[tuple[str, str], Participant] = {}
    for visit in visits:
        while waiting and _is_over(waiting[0].visits[-1], visit):
            person = waiting.popleft()
            if latest.get(key := (person.visits[0].booth, person.code)) is person:
                del latest[key]
            yield person
        code = visit.participant or ""
        key = (visit.booth, code)
        if not (code and key in latest and _same_occasion(latest[key].visits[-1], visit)):
            latest[key] = Participant(code, [])
            waiting.append(latest[key])
        latest[key].visits.append(visit)
    yield from waiting


def _same_occasion(earlier: Visit, later: Visit) -> bool:
    # An unset clock resumes where it stopped, so a restart may hide a night or a month.
    comparable = earlier.run == later.run or bool(earlier.clock_synced and later.clock_synced)
    return comparable and abs(later.moment - earlier.moment) <= LONGEST_PAUSE


def _is_over(last: Visit, current: Visit) -> bool:
    pause = current.moment - last.moment
    return (abs(pause) if last.booth == current.booth else pause) > LONGEST_PAUSE
