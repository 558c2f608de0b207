"""What the clinic's findings say about the booth's verdicts."""

import math
import random
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from voxbooth.core.records import REFER, TYPICAL, Visit
from voxbooth.core.staff_records import Examination
from voxbooth.reports.participants import Participant, find_people

MAX_WAITING = 500
_Z_95 = 1.96
_DRAWS = 4000


class Share(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} (95% interval {self.low:.0%} to {self.high:.0%})"


@dataclass
class Group:
    """The people who were given one verdict."""

    people: int = 0
    findings: Counter[bool] = field(default_factory=Counter)
    """By whether a disorder was found."""

    @property
    def examined(self) -> int:
        return self.findings.total()

    @property
    def disorders(self) -> int:
        return self.findings[True]


@dataclass
class FollowUp:
    referred: Group = field(default_factory=Group)
    typical: Group = field(default_factory=Group)
    waiting: deque[Visit] = field(default_factory=lambda: deque(maxlen=MAX_WAITING))
    """The newest referrals with no finding yet, newest first."""

    @property
    def confirmed(self) -> Share | None:
        """The share of examined referrals who had a disorder, with Wilson's interval."""
        n = self.referred.examined
        if not n:
            return None
        share, pull = self.referred.disorders / n, _Z_95**2 / n
        half = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
        return Share(share, max(0.0, low), min(1.0, high))

    @property
    def sensitivity(self) -> Share | None:
        return self._agreement(self.referred, self.typical, disorder=True)

    @property
    def specificity(self) -> Share | None:
        return self._agreement(self.typical, self.referred, disorder=False)

    @property
    def sentences(self) -> list[str]:
        """All of it in words, for the page and the terminal alike."""
        referred, typical = self.referred, self.typical
        told = [f"People referred: {referred.people}. With a finding: {referred.examined}."]
        if confirmed := self.confirmed:
            told.append(
                f"A disorder was confirmed in {referred.disorders} of those "
                f"{referred.examined}, which is {confirmed}."
            )
        if not typical.examined:
            return [
                *told,
                "Sensitivity and specificity cannot be given, because nobody with the result "
                "“typical” was examined. So nobody knows how many disorders the booth missed.",
            ]
        told.append(
            f"People told “typical”: {typical.people}. With a finding: {typical.examined}. "
            f"With a disorder that the booth missed: {typical.disorders}."
        )
        if not referred.examined:
            return [*told, "Sensitivity and specificity need findings for referred people too."]
        for name, share, whom, lacking in (
            ("Sensitivity", self.sensitivity, "with a disorder who are referred", "a disorder"),
            ("Specificity", self.specificity, "without one who are told “typical”", "health"),
        ):
            told.append(
                f"{name}, the share of people {whom}, is {share}."
                if share
                else f"{name} cannot be given, because no examination found {lacking}."
            )
        if referred.examined < referred.people or typical.examined < typical.people:
            told.append(
                "The examined people stand for everybody with their result. That holds only if "
                "they were picked by chance, and not because they had complaints."
            )
        return told

    @staticmethod
    def _agreement(right: Group, wrong: Group, *, disorder: bool) -> Share | None:
        """Return the share of people with a finding who were given the verdict that fits it.

        Clinics examine referred people more often, and counting only the examined would flatter the
        sensitivity. So each group is weighted by its whole size (Begg and Greenes 1983). The
        interval is drawn from Jeffreys' posteriors of the three shares in that estimate.
        """
        groups = (right, wrong)
        if not all(group.examined for group in groups):
            return None
        hits, misses = (g.people * g.findings[disorder] / g.examined for g in groups)
        if not hits + misses:
            return None
        beta = random.Random(0).betavariate

        def draw() -> float:
            weight = beta(right.people + 0.5, wrong.people + 0.5)
            a, b = (
                beta(g.findings[disorder] + 0.5, g.findings[not disorder] + 0.5) for g in groups
            )
            return weight * a / (weight * a + (1 - weight) * b)

        value, draws = hits / (hits + misses), sorted(draw() for _ in range(_DRAWS))
        tail = _DRAWS // 40
        return Share(value, min(value, draws[tail]), max(value, draws[-tail]))


def follow_up(visits: Iterable[Visit], findings: Mapping[str, Examination]) -> FollowUp:
    """Count people, and not visits: a code on one occasion is one person."""
    result = FollowUp()
    groups = {REFER: result.referred, TYPICAL: result.typical}
    for person in find_people(visits):
        if (group := groups.get(person.deciding.verdict)) is None:
            continue
        group.people += 1
        if (disorder := finding_of(person, findings)) is not None:
            group.findings[disorder] += 1
        elif group is result.referred:
            result.waiting.appendleft(person.deciding)
    return result


def finding_of(person: Participant, findings: Mapping[str, Examination]) -> bool | None:
    """Return whether a disorder was found, or None if nobody has looked."""
    found = (findings[each.id] for each in (person.deciding, *person.visits) if each.id in findings)
    return next((each.disorder for each in found), None)
