"""What the clinic's findings say about the booth's verdicts."""

import math
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from voxbooth.core.questionnaire import Priority
from voxbooth.core.records import REFER, TYPICAL
from voxbooth.core.wording import ground_in_words
from voxbooth.reports.participants import Participant, find_people
from voxbooth.store.queries import Entry

MAX_WAITING = 500
_Z_95 = 1.96
_DRAWS = 4000
_BY_ANSWERS_ALONE = ("answers", "alone")


class Share(NamedTuple):
    """A share, from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} (95% interval {self.low:.0%} to {self.high:.0%})"


def wilson(count: int, among: int) -> Share | None:
    """Return a share with Wilson's interval, or None of nobody."""
    if not among:
        return None
    share, pull = count / among, _Z_95**2 / among
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return Share(share, max(0.0, low), min(1.0, high))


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

    def add(self, disorder: bool | None) -> None:
        self.people += 1
        if disorder is not None:
            self.findings[bool(disorder)] += 1


@dataclass
class FollowUp:
    referred: Group = field(default_factory=Group)
    """The people who were referred, and those sent to staff because every try failed."""
    typical: Group = field(default_factory=Group)
    left: Group = field(default_factory=Group)
    """Those who left with no result."""
    failed: int = 0
    """How many of the referred people had no result."""
    waiting: deque[Entry] = field(default_factory=lambda: deque(maxlen=MAX_WAITING))
    """The newest referrals with no finding yet, newest first."""
    waiting_count: int = 0
    kinds: defaultdict[tuple[str, str], Group] = field(default_factory=lambda: defaultdict(Group))
    """The referred people again, by each priority and each ground. One may have several grounds."""

    @property
    def confirmed(self) -> Share | None:
        """The share of examined referrals who had a disorder."""
        return wilson(self.referred.disorders, self.referred.examined)

    @property
    def sensitivity(self) -> Share | None:
        return self._agreement(self.referred, self.typical, disorder=True)

    @property
    def specificity(self) -> Share | None:
        return self._agreement(self.typical, self.referred, disorder=False)

    @property
    def sentences(self) -> list[str]:
        """Return the follow-up's figures in words, for the page and the terminal alike."""
        referred, typical = self.referred, self.typical
        told = [f"People referred: {referred.people}. With a finding: {referred.examined}."]
        if self.failed:
            told.append(f"The referred include {self.failed} whose every try failed.")
        if self.left.examined:
            told.append(
                f"People who left with no result and were examined: {self.left.examined}. With a "
                f"disorder: {self.left.disorders}. They are in no other figure here."
            )
        if confirmed := self.confirmed:
            told.append(
                f"A disorder was confirmed in {referred.disorders} of those "
                f"{referred.examined}, which is {confirmed}."
            )
        told += self._by_kind() if referred.examined else []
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

    def _by_kind(self) -> list[str]:
        titles = {
            **{("priority", name): f"With the priority {name}" for name in get_args(Priority)},
            **{
                (kind, name): f"Raised by {ground_in_words(name)}"
                for kind, name in sorted(self.kinds)
                if kind == "ground"
            },
            _BY_ANSWERS_ALONE: "Referred for their answers alone",
        }
        return [
            f"{title}: {group.people} referred, {group.examined} examined, "
            f"{group.disorders} with a disorder."
            for kind, title in titles.items()
            if (group := self.kinds.get(kind))
        ]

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


def follow_up(visits: Iterable[Entry]) -> FollowUp:
    """Count people, and not visits: a code on one occasion is one person."""
    result = FollowUp()
    groups = {"referred": result.referred, "failed": result.referred, "left": result.left}

    def needing_more(visits: Iterable[Entry]) -> Iterator[Entry]:
        """Count at once the commonest visit, which is typical and joins no other."""
        for visit in visits:
            if visit.code or visit.verdict != TYPICAL:
                yield visit
            else:
                result.typical.add(visit.disorder)

    for person in find_people(needing_more(visits)):
        for visit, disorder in cases_of(person):
            if (
                group := result.typical
                if visit.verdict == TYPICAL
                else groups.get(visit.need or "")
            ):
                group.add(disorder)
                result.failed += visit.need == "failed"
            for kind in _kinds_of(visit) if visit.need == "referred" else ():
                result.kinds[kind].add(disorder)
        if person.deciding.need in ("referred", "failed"):
            waiting = [visit for visit in person.to_be_seen if visit.disorder is None]
            result.waiting.extendleft(waiting)
            result.waiting_count += len(waiting)
    return result


def _kinds_of(referral: Entry) -> list[tuple[str, str]]:
    kinds = [("ground", name) for name in (referral.grounds or "").split()]
    kinds += [("priority", referral.priority)] if referral.priority else []
    return kinds + [_BY_ANSWERS_ALONE] * (referral.voice_verdict != REFER)


def cases_of(person: Participant) -> list[tuple[Entry, bool | None]]:
    """Return the visit that stands for each person under a code, with that person's finding.

    A finding by number is that visit's alone. It shows that the clinic tells the visits apart, so
    another referral under the same code is somebody who is still to be seen.
    """
    if len(person.visits) == 1:
        return [(person.visits[0], person.visits[0].disorder)]
    own = [at for at in person.visits if at.disorder is not None and not at.found_by_code]
    cases = [(visit, visit.disorder) for visit in own]
    rest = Participant(person.code, [visit for visit in person.visits if visit not in own])
    if rest.visits and (not own or rest.deciding.need == "referred"):
        cases.append((rest.deciding, rest.deciding.disorder))
    return cases
