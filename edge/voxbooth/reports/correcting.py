"""Giving a visit another code, voiding it and erasing people, for the page and the commands."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from voxbooth.core.codes import as_code
from voxbooth.core.records import Visit, short_id
from voxbooth.core.staff_records import Amendment
from voxbooth.log import erasing
from voxbooth.log.amendments import visit_of
from voxbooth.log.editing import add
from voxbooth.log.reader import LogReader
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.participants import find_participants
from voxbooth.reports.search import match
from voxbooth.screening.conclusion import conclude

OUT_OF_REACH = (
    "Other copies of the log, and backups.",
    "Exports, reports, printed pages, a terminal's output and the clinic's own list of findings.",
    "What an MQTT broker has been sent. Its subscribers are told of the erasure.",
    "The disk's free space, where special tools may still find the old files.",
)


class Erasure(NamedTuple):
    visits: list[Visit]
    """Oldest first."""
    note: str | None
    """What staff should think about before they agree."""


def recode(logs: Logs, visit: Visit, typed: str | None) -> str:
    """Give a visit another code, or none, and return what to tell staff."""
    code, number = None if typed is None else as_code(typed), short_id(visit.id)
    if code == visit.participant:
        return f"{number} already has {_named(code)}."
    finding = logs.findings().get(visit.id)
    loses_finding = finding is not None and finding.by_code
    amendment = Amendment(booth=visit.booth, action="recode", visit=visit.id, participant=code)
    for log, _ in holders(logs, [visit]):
        with erasing.changing(log):
            if loses_finding:
                erasing.remove_findings(log, {visit.id})
            add(log, [amendment])
    told = [f"{number} now has {_named(code)}. It had {_named(visit.participant)}."]
    that_day = logs.visits(Period(visit.moment.date(), visit.moment.date()))
    if others := [short_id(each.id) for each in that_day if code and each.participant == code]:
        told.append(f"{code} is also on {', '.join(others)} that day: check that it is one person.")
    if loses_finding:
        told.append("The finding that came with its old code is gone. Enter the findings again.")
    return " ".join(told)


def mark(logs: Logs, visit: Visit, action: Literal["void", "restore"]) -> str:
    """Void a visit or let it count again, and return what to tell staff."""
    if (visit.id in logs.amendments.void) != (action == "void"):
        for log, _ in holders(logs, [visit]):
            with erasing.changing(log):
                add(log, [Amendment(booth=visit.booth, action=action, visit=visit.id)])
    if action == "void":
        return f"{short_id(visit.id)} is void. It stays in the log, and is counted nowhere."
    return f"{short_id(visit.id)} counts again."


def plan_erasure(logs: Logs, query: str, period: Period) -> Erasure:
    """Find every visit with a code, or the one with a number. Raises VoxboothError."""
    found = match(_erasable(logs, period), query, limit=None)
    if found.visits and found.by_code:
        visits = found.visits[::-1]
        occasions = sum(1 for _ in find_participants(visits))
        note = (
            f"This code was used on {occasions} occasions. If it went to different people, erase "
            "by the visits' numbers instead."
        )
        return Erasure(visits, note if occasions > 1 else None)
    visit = found.require_one(query)
    code = visit.participant
    others = code and sum(each.participant == code for each in _erasable(logs, Period())) - 1
    note = f"Other visits with the code {code} stay: {others}. Erase {code} to remove them all."
    return Erasure([visit], note if others else None)


def erase(logs: Logs, visits: Sequence[Visit]) -> str:
    count = sum(erasing.erase(log, held) for log, held in holders(logs, visits))
    return f"Erased. Visits: {len(visits)}. Records removed from the log: {count}."


def holders(logs: Logs, visits: Sequence[Visit]) -> Iterator[tuple[LogReader, Sequence[Visit]]]:
    """Yield each log that has any of these visits, with those that it has."""
    for log in logs.readers:
        there = erasing.held_in(log, {visit.id for visit in visits})
        if held := [visit for visit in visits if visit.id in there]:
            yield log, held


def _erasable(logs: Logs, period: Period) -> Iterator[Visit]:
    """Yield every visit, and then those that are under way or of which only takes are left."""
    seen: set[str | None] = set(logs.amendments.void)
    for visit in logs.visits_and_void_ones(period):
        seen.add(visit.id)
        yield visit
    for take in logs.takes(period):
        if visit_of(take) not in seen:
            seen.add(visit_of(take))
            yield conclude([take])


def _named(code: str | None) -> str:
    return f"the code {code}" if code else "no code"
