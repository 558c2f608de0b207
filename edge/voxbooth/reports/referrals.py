"""Who must be seen after a screening day, and who left without a result."""

from typing import NamedTuple

from voxbooth.core.records import REFER, Visit
from voxbooth.core.wording import grounds_in_words
from voxbooth.reports.correcting import FINDING_WORDS
from voxbooth.reports.participants import Participant, find_people, urgency
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index


def is_untold(visit: Visit) -> bool:
    """Say whether a referred visitor left before the result was shown, and must be found."""
    return visit.shown is False and visit.verdict == REFER


class Referral(NamedTuple):
    visit: Visit
    finding: str
    remark: str

    @property
    def is_untold(self) -> bool:
        return is_untold(self.visit)


class Referrals(NamedTuple):
    """The people whom staff must follow up, the most pressing first and then the earliest."""

    to_be_seen: list[Referral]
    """Every referral, and everybody whom the booth sent to staff after their last try."""
    left: list[Referral]
    """Those who left or gave up after a failed take, and have no result."""


def find_referrals(index: Index, period: Period) -> Referrals:
    found = [
        (entry, person)
        for person in find_people(index.entries(period.widened()))
        for entry in person.to_be_seen
        if period.holds(entry.day)
    ]
    lists = Referrals([], [])
    for entry, person in sorted(found, key=lambda each: (urgency(each[0]), each[0].time_s)):
        visit = index.visit(entry)
        finding = "" if entry.disorder is None else FINDING_WORDS[entry.disorder]
        referral = Referral(visit, finding, _remark(index, person, entry, visit))
        (lists.left if entry.need == "left" else lists.to_be_seen).append(referral)
    return lists


def _remark(index: Index, person: Participant, entry: Entry, visit: Visit) -> str:
    if entry.need != "referred":
        failed = sum(take.reason is not None for take in index.takes_of(visit))
        after = f" after {failed} {'try' if failed == 1 else 'tries'}" if failed else ""
        how = {"gave_up": "Gave up and left", "interrupted": "The booth stopped, and they left"}
        ending = "No result" if entry.need == "failed" else how.get(visit.ending or "", "Left")
        return f"{ending}{after}."
    remarks = [f"Raised by {grounds_in_words(visit)}."] if visit.grounds else []
    if person.disagreement:
        remarks.append("This code also has a typical visit.")
    elif len(person.answered) > 1:
        remarks.append("This code has another visit.")
    return " ".join(remarks)
