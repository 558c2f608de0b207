"""A summary for an employer or a funder, from which no person's result can be told.

Leaving out small groups is not enough: a total less the other groups, or one period less another,
gives the small count back. So every count is blurred. It is moved by up to three, in a way that the
reader cannot know, and rounded to the nearest five. The same people always give the same blur, so
asking again teaches nothing, and one more visit changes the blur of every count.
"""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

from voxbooth.reports.participants import find_people
from voxbooth.reports.programme import Person, people_on_roster
from voxbooth.store.period import Period
from voxbooth.store.queries import Index

SMALLEST = 10
"""No count under this is shown, and no group with fewer people screened is named."""
STEP = 5
MOST_BLUR = 3
"""The most by which a count is blurred.

With less, a multiple of five would always be shown as it is.
"""


class Counted(NamedTuple):
    """A row of the summary. Its counts are in words."""

    name: str
    invited: str
    screened: str
    referred: str
    confirmed: str
    """Those referred in whom a clinician found a disorder."""


class Counts(NamedTuple):
    total: Counted
    groups: list[Counted]
    has_roster: bool

    @property
    def explanation(self) -> str:
        return (
            f"So that nobody's result can be worked out, each count is blurred and rounded to "
            f"{STEP}. It may be off by up to {MOST_BLUR + STEP // 2}, and the rows need not add "
            "up. Small groups are joined, and results are withheld where too few people remain."
        )


def count_people(index: Index, period: Period) -> Counts:
    """Count the roster's people. With no roster, each code on one occasion is a person."""
    listed = people_on_roster(index, period)
    people = listed or (Person("", "", [], at.visits) for at in find_people(index.entries(period)))
    exact: dict[str, Counter[str]] = defaultdict(Counter)
    secret = 0  # Only the holder of the log can know it, since visits' ids are random.
    for person in people:
        secret += sum(visit.key for visit in person.during)
        counts = exact[person.group]
        counts["invited"] += 1
        counts["screened"] += person.screening is not None
        counts["referred"] += bool(person.referrals)
        counts["confirmed"] += any(visit.disorder for visit in person.referrals)
    groups, others = [], Counter[str]()
    for name, counts in sorted(exact.items()):
        row = _blurred(name, counts, secret)
        if name and row.screened[0].isdigit():
            groups.append(row)
        else:
            others += counts
    groups += [_blurred("All others", others, secret)] if others else []
    total = _blurred("Everybody", sum(exact.values(), Counter[str]()), secret)
    # One group alone would be the total again, and two blurs of one count narrow it down.
    return Counts(total, groups if len(groups) > 1 else [], bool(listed))


def _blurred(name: str, exact: Counter[str], secret: int) -> Counted:
    blur = random.Random(f"{secret} {name}")
    screened, referred, confirmed = (
        STEP * round((exact[counted] + blur.randint(-MOST_BLUR, MOST_BLUR)) / STEP)
        for counted in ("screened", "referred", "confirmed")
    )
    invited = STEP * round(exact["invited"] / STEP)  # The employer knows it, so it needs no blur.
    screened, confirmed = min(screened, invited), min(confirmed, referred)
    # "Nearly all" tells as much about each member as a name would.
    is_telling = screened < SMALLEST or screened - referred < SMALLEST
    results = ["withheld"] * 2 if is_telling else [_in_words(referred), _in_words(confirmed)]
    return Counted(name, _in_words(invited), _in_words(screened), *results)


def _in_words(count: int) -> str:
    return f"{count:,}" if count >= SMALLEST else f"fewer than {SMALLEST}"
