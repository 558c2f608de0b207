"""How a screening programme stands: where each person on the roster has got to in a period."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from voxbooth.core.records import RETRY, Visit
from voxbooth.model.card import Card
from voxbooth.reports.cards import find_cards
from voxbooth.reports.changes import change, microphone_of
from voxbooth.reports.findings import Share, wilson
from voxbooth.reports.participants import LONGEST_PAUSE_S, find_people, urgency
from voxbooth.reports.quantities import RATINGS, SCORE, Quantity
from voxbooth.reports.referrals import is_untold
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index
from voxbooth.store.roster import read_roster

MOST_OFF_ROSTER = 200
# Each further figure would mark one more unchanged voice in twenty.
_COMPARED = (SCORE, RATINGS[0])


@dataclass
class Person:
    code: str
    group: str
    earlier: list[Entry]
    """Their visits before the period, oldest first."""
    during: list[Entry]

    @cached_property
    def screening(self) -> Entry | None:
        """The visit that stands for the last time in the period that they were screened."""
        return _last_screening(self.during)

    @property
    def last_screened(self) -> Entry | None:
        return self.screening or _last_screening(self.earlier)

    @cached_property
    def referrals(self) -> list[Entry]:
        """The period's visits after which a clinician should hear them."""
        needs = (visit for each in find_people(self.during) for visit in each.to_be_seen)
        return [visit for visit in needs if visit.need != "left"]


class Line(NamedTuple):
    """A person in one of the programme's lists, with the visit that puts them there."""

    person: Person
    visit: Visit | None
    remark: str = ""


class Tally(NamedTuple):
    name: str
    people: int
    screened: int
    referred: int


class BoothTally(NamedTuple):
    name: str
    screened: int
    referred: int
    share: Share | None


class Programme(NamedTuple):
    total: Tally
    groups: list[Tally]
    screened: list[Line]
    due: list[Line]
    to_come_back: list[Line]
    without_finding: list[Line]
    changed: list[Line]
    uncompared: int
    """People with an earlier visit that something other than the voice sets apart."""
    booths: dict[tuple[str, str], list[BoothTally]]
    """By model and make of microphone. Those in one list can be compared."""
    off_roster: list[Visit]
    """The period's newest visits whose code is not on the roster."""
    off_roster_count: int
    without_code: int


def people_on_roster(index: Index, period: Period) -> list[Person]:
    groups: dict[str, str] = {}
    for log in index.logs:
        groups |= read_roster(log.folder).groups
    people, (start_s, _) = [], period.bounds_s
    for code, group in groups.items():
        visits = [at for at in index.with_code([code], Period(None, period.last)) if not at.is_void]
        earlier = [visit for visit in visits if visit.time_s < start_s]
        people.append(Person(code, group, earlier, visits[len(earlier) :]))
    return people


def whose_turn(index: Index, period: Period) -> list[dict[str, object]]:
    """Return the roster for the operator's page."""
    return [
        {"code": person.code, "group": person.group, "due": person.screening is None}
        for person in people_on_roster(index, period)
    ]


def survey(index: Index, period: Period, models: Sequence[Path] = ()) -> Programme | None:
    """Return how the people on the roster stand in a period, or None if there is no roster.

    `models` are the files that may hold the visits' models.
    """
    if not (people := people_on_roster(index, period)):
        return None
    screened = [Line(each, index.visit(each.screening)) for each in people if each.screening]
    pairs = [(each, pair) for each in people if (pair := _last_two(index, each))]
    cards = find_cards({later.model for _, (_, later) in pairs}, models)
    changes = [_change_in_words(*pair, cards.get(pair[1].model)) for _, pair in pairs]
    changed = [
        Line(person, later, words)
        for (person, (_, later)), words in zip(pairs, changes, strict=True)
        if words
    ]
    waiting = [(at, each) for each in people for at in each.referrals if at.disorder is None]
    codes = {person.code for person in people}
    off_roster: deque[Entry] = deque(maxlen=MOST_OFF_ROSTER)
    others = Counter[bool]()
    for visit in index.entries(period):
        if visit.code not in codes:
            others[bool(visit.code)] += 1
            off_roster.extendleft([visit] if visit.code else [])
    return Programme(
        total=tally("Everybody", people),
        groups=[tally(name, members) for name, members in by_group(people).items()],
        screened=screened,
        due=[_due(index, each) for each in people if each.screening is None],
        to_come_back=[line for each in people if (line := _to_come_back(index, each))],
        without_finding=[
            _waiting(each, index.visit(visit))
            for visit, each in sorted(waiting, key=lambda pair: urgency(pair[0]))
        ],
        changed=sorted(
            changed,
            key=lambda line: (not line.remark.startswith("Worse"), -_score_of(line)),
        ),
        uncompared=changes.count(None),
        booths=_booths(screened),
        off_roster=[index.visit(visit) for visit in off_roster],
        off_roster_count=others[True],
        without_code=others[False],
    )


def by_group(people: Iterable[Person]) -> dict[str, list[Person]]:
    groups = defaultdict(list)
    for person in people:
        groups[person.group].append(person)
    return dict(sorted(groups.items()))


def tally(name: str, people: Sequence[Person]) -> Tally:
    screened = sum(person.screening is not None for person in people)
    return Tally(name, len(people), screened, sum(bool(person.referrals) for person in people))


def _last_screening(visits: Sequence[Entry]) -> Entry | None:
    """Return the visit that stands for the last time that a person was screened, if they were.

    Somebody whose every try failed was screened too: they were sent to staff.
    """
    deciding = (person.deciding for person in reversed(list(find_people(visits))))
    return next((at for at in deciding if at.verdict != RETRY or at.need == "failed"), None)


def _score_of(line: Line) -> float:
    return (line.visit and line.visit.score) or 0.0


def _waiting(person: Person, visit: Visit) -> Line:
    return Line(person, visit, "Left without being told." if is_untold(visit) else "")


def _due(index: Index, person: Person) -> Line:
    last = person.last_screened
    remark = (
        "Came, and left with no result." if person.during else "" if last else "Never screened."
    )
    return Line(person, index.visit(last) if last else None, remark)


def _to_come_back(index: Index, person: Person) -> Line | None:
    """Say why, if a person's last occasion asks for another and no clinician has heard them."""
    occasions = list(find_people([*person.earlier, *person.during]))
    if not occasions or (last := occasions[-1].deciding).disorder is not None or not last.need:
        return None
    visit = index.visit(last)
    if last.need == "referred":
        is_recheck = visit.priority == "recheck"
        return Line(person, visit, "Told to try again in a few weeks.") if is_recheck else None
    return Line(person, visit, "Every try failed." if last.need == "failed" else "Left early.")


def _last_two(index: Index, person: Person) -> tuple[Visit, Visit] | None:
    """Return a person's screening in the period, after their last one before that occasion."""
    if (later := person.screening) is None or later.score is None:
        return None
    visits = (*person.earlier, *person.during)
    before = [
        at for at in visits if at.score is not None and at.time_s < later.time_s - LONGEST_PAUSE_S
    ]
    earlier = _last_screening(before)
    return (index.visit(earlier), index.visit(later)) if earlier else None


def _change_in_words(earlier: Visit, later: Visit, card: Card | None) -> str | None:
    """Say which figures moved between two visits, and whether for better or worse.

    Return "" if nothing moved by more than chance, and None if the visits cannot be compared.
    """
    changes = {each: moved for each in _COMPARED if (moved := change(each, earlier, later, card))}
    marked = {quantity: moved for quantity, moved in changes.items() if moved.is_marked}
    if not marked:
        return "" if changes else None
    figures = ", ".join(_from_to(quantity, earlier, later) for quantity in marked)
    direction = "Worse" if any(moved.by > 0 for moved in marked.values()) else "Better"
    return f"{direction} than on {earlier.moment:%Y-%m-%d}: {figures}."


def _from_to(quantity: Quantity, earlier: Visit, later: Visit) -> str:
    one, other = (format(getattr(at, quantity.key), quantity.layout) for at in (earlier, later))
    return f"{quantity.name.lower()} {one} to {other}"


def _booths(screened: Iterable[Line]) -> dict[tuple[str, str], list[BoothTally]]:
    counts: dict[tuple[str, str], dict[str, Counter[bool]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for person, visit, _ in screened:
        if visit and person.screening:
            set_up = visit.model, microphone_of(visit) or ""
            counts[set_up][visit.booth][person.screening.need is not None] += 1
    return {
        set_up: [
            BoothTally(name, count.total(), count[True], wilson(count[True], count.total()))
            for name, count in sorted(booths.items())
        ]
        for set_up, booths in sorted(counts.items())
    }
