"""Who must be seen after a screening day."""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from voxbooth.core.records import REFER, RETRY, Visit
from voxbooth.core.staff_records import Examination
from voxbooth.reports.findings import finding_of
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.participants import Participant, find_people
from voxbooth.screening.visit import MOST_ATTEMPTS


class Referral(NamedTuple):
    visit: Visit
    finding: str
    remark: str


def find_referrals(logs: Logs, period: Period) -> list[Referral]:
    """Return, oldest first, every referral and everybody whom the booth sent to staff.

    Each referred visit is listed, since two under one code may be two people.
    """
    findings = logs.findings()
    found = [
        Referral(visit, _finding(person, findings), _remark(person, visit))
        for person in find_people(logs.visits(period.widened()))
        for visit in person.visits
        if period.holds(visit.moment.date()) and _must_be_seen(person, visit)
    ]
    return sorted(found, key=attrgetter("visit.time"))


def _must_be_seen(person: Participant, visit: Visit) -> bool:
    gave_up = visit.verdict == RETRY and len(visit.takes) >= MOST_ATTEMPTS
    return visit.verdict == REFER or (gave_up and not person.answered)


def _finding(person: Participant, findings: Mapping[str, Examination]) -> str:
    return {True: "disorder", False: "healthy", None: ""}[finding_of(person, findings)]


def _remark(person: Participant, visit: Visit) -> str:
    if visit.verdict == RETRY:
        return f"No result after {len(visit.takes)} tries."
    if person.disagreement:
        return "This code also has a typical visit."
    return "This code has another visit." if len(person.answered) > 1 else ""
