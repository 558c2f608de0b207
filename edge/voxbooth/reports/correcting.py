"""Giving a visit another code or a finding, and voiding it, for the pages and the commands.

Each function returns what to tell staff. The index must be open from the search that found the
visit until the function returns, so that nothing else changes the visit meanwhile.
"""

from typing import Literal

from voxbooth.core.codes import as_code
from voxbooth.core.records import short_id
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.reports.search import Match
from voxbooth.store.period import Period
from voxbooth.store.queries import Index
from voxbooth.store.roster import doubt_about
from voxbooth.store.writing import correct

FINDING_WORDS = {True: "disorder", False: "healthy"}


def recode(index: Index, match: Match, typed: str | None) -> str:
    """Give a visit another code, or none."""
    entry, visit = match
    code, number = None if typed is None else as_code(typed), short_id(visit.id)
    if code == entry.code:
        return f"{number} already has {_named(code)}."
    told = [f"{number} now has {_named(code)}. It had {_named(entry.code)}."]
    if code:
        that_day = index.with_code([code], Period(entry.day, entry.day))
        if others := [short_id(index.visit(each).id) for each in that_day if not each.is_void]:
            told.append(
                f"{code} is also on {', '.join(others)} that day: check that it is one person."
            )
        told += filter(None, [doubt_about(index.logs[0].folder, code)])
    if entry.disorder is not None and entry.found_by_code:
        told.append("The finding that came with its old code is gone. Enter the findings again.")
    amendment = Amendment(booth=visit.booth, action="recode", visit=visit.id, participant=code)
    correct(index, {visit.id: amendment})
    return " ".join(told)


def mark(index: Index, match: Match, action: Literal["void", "restore"]) -> str:
    """Void a visit, or let it count again."""
    entry, visit = match
    if bool(entry.is_void) != (action == "void"):
        correct(index, {visit.id: Amendment(booth=visit.booth, action=action, visit=visit.id)})
    if action == "void":
        return f"{short_id(visit.id)} is void. It stays in the log, and is counted nowhere."
    return f"{short_id(visit.id)} counts again."


def acknowledge(index: Index, match: Match) -> str:
    """Note that staff have seen an urgent result."""
    visit = match.visit
    correct(index, {visit.id: Amendment(booth=visit.booth, action="acknowledge", visit=visit.id)})
    return f"{short_id(visit.id)} is acknowledged."


def enter_finding(index: Index, match: Match, disorder: bool | None) -> str:
    """Say what the clinic found in one visit's person. None withdraws the finding."""
    entry, visit = match
    if entry.disorder != disorder:
        finding = Examination(booth=visit.booth, visit=visit.id, disorder=disorder)
        correct(index, {visit.id: finding})
    if disorder is None:
        return f"{short_id(visit.id)} now has no finding."
    return f"{short_id(visit.id)} now has the finding “{FINDING_WORDS[disorder]}”."


def _named(code: str | None) -> str:
    return f"the code {code}" if code else "no code"
