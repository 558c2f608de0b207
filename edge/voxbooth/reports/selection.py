"""Noticing a sample of healthy people that was chosen by the booth's own verdict.

Such a sample gives a wrong threshold: far too high if only referred people were examined, and too
low if they were dropped.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import REFER, TYPICAL
from voxbooth.store.people import find_occasions
from voxbooth.store.queries import Entry

# How seldom a fair sample may be refused, on each side. A verdict that is lacking altogether is
# what a choice by verdict looks like, so that needs less proof.
_CHANCE = 0.005
_CHANCE_OF_NONE = 0.05


def require_fair_sample(
    sample: Collection[int], visits: Iterable[Entry], findings: Mapping[int, bool | None]
) -> None:
    """Compare the verdicts on the examined people's voices with everybody's on their days.

    `sample` has the keys of the healthy people's visits, and `findings` has those findings, by key,
    that are not in the log. Raises VoxboothError.
    """
    came, examined, days = Counter[tuple[object, str]](), Counter[tuple[object, str]](), set()
    knows_patients = False
    for person in find_occasions(visits):
        chosen = next((visit for visit in person.visits if visit.key in sample), None)
        by_voice = [visit for visit in person.visits if visit.voice_verdict == REFER]
        visit = chosen or (by_voice or [person.deciding])[-1]
        found = (findings.get(each.key, each.disorder) for each in (visit, *person.visits))
        finding, day = (
            next((known for known in found if known is not None), None),
            (visit.booth, visit.day),
        )
        came[day, visit.voice_verdict] += 1
        examined[day, visit.voice_verdict] += bool(chosen) or finding is not None
        if chosen:
            days.add(day)
        knows_patients |= bool(finding)
    referred, typical, seen_referred, seen_typical = (
        sum(counts[day, verdict] for day in days)
        for counts in (came, examined)
        for verdict in (REFER, TYPICAL)
    )
    chances = _chances(referred, typical, seen_referred + seen_typical)
    too_many = sum(chances[seen_referred:]) < (_CHANCE if seen_typical else _CHANCE_OF_NONE)
    # A list of healthy people rightly has few referrals, so only having none tells against it.
    too_few = sum(chances[: seen_referred + 1]) < (
        _CHANCE * knows_patients if seen_referred else _CHANCE_OF_NONE
    )
    if too_many or too_few:
        raise VoxboothError(
            "These people seem to have been chosen by the booth's verdict, which would give a "
            f"wrong threshold. On their days, {seen_referred} of {referred} referred people were "
            f"examined, and {seen_typical} of {typical} with the result typical. Nothing was "
            "changed. Have everybody examined, or people picked by chance, and give the file of "
            "all their findings, patients too."
        )


def _chances(referred: int, typical: int, picked: int) -> list[float]:
    """Return the chance of 0, 1, 2... referred people among so many who are picked blindly."""
    ways = _log_ways(referred + typical, picked)
    return [
        math.exp(_log_ways(referred, count) + _log_ways(typical, picked - count) - ways)
        for count in range(picked + 1)
    ]


def _log_ways(among: int, count: int) -> float:
    if count > among:
        return -math.inf
    return math.lgamma(among + 1) - math.lgamma(count + 1) - math.lgamma(among - count + 1)
