"""Finding everything that the logs hold of a person, and erasing it once staff have agreed."""

import os
from typing import NamedTuple

from voxbooth.core.records import Visit
from voxbooth.core.staff_records import Amendment
from voxbooth.reports.participants import find_participants
from voxbooth.reports.search import as_typed_code, as_typed_id, search
from voxbooth.store import writing
from voxbooth.store.amendments import digest
from voxbooth.store.erasing import torn_under
from voxbooth.store.period import Period
from voxbooth.store.queries import Index
from voxbooth.store.roster import has_code
from voxbooth.store.rows import NUMBER_CHARACTERS

OUT_OF_REACH = (
    "Backups, and other copies of the log until they are collected together with this one.",
    "Exports, reports, manifests, printed pages, a terminal's output and the clinic's own lists.",
    "What an MQTT broker has been sent. Its subscribers, such as a hub, are told of the erasure.",
    "The disk's free space, where special tools may still find the old files.",
)


class Erasure(NamedTuple):
    visits: list[Visit]
    """Oldest first, with those that are under way or of which only takes are left."""
    void: set[str]
    code: str | None = None
    """Set if staff named the code, and not one visit."""
    torn: tuple[str | None, ...] = ()
    """For each line under the code that a power cut tore, the id of a visit that only it names."""
    notes: tuple[str, ...] = ()
    """What staff should think about before they agree."""

    @property
    def fingerprint(self) -> str:
        """A digest of what would be erased, which shows if that has changed since staff agreed."""
        return digest(repr(([visit.id for visit in self.visits], self.code, self.torn)))


def plan_erasure(index: Index, query: str, period: Period) -> Erasure:
    """Find everything under a code, or else the one visit with a number. Raises VoxboothError."""
    return _of_code(index, as_typed_code(query), period) or _of_number(index, query, period)


def erase(index: Index, erasure: Erasure) -> str:
    """Carry out a plan that this open index has just given, and return what to tell staff."""
    people: list[tuple[str, str | None, str | None]] = [
        (visit.booth, visit.id, visit.participant) for visit in erasure.visits
    ]
    people += [("", visit_id, erasure.code) for visit_id in erasure.torn]
    amendments = [
        Amendment(
            booth=booth,
            action="erase",
            # Every erasure has one, even where no visit is known.
            visit_sha256=digest(visit_id or os.urandom(16).hex()),
            code_sha256=code and digest(code),
            by_code=erasure.code is not None,
        )
        for booth, visit_id, code in people or [("", None, erasure.code)]
    ]
    count = writing.erase(index, amendments)
    return f"Erased. Visits: {len(erasure.visits)}. Records removed from the log: {count}."


def _of_code(index: Index, code: str, period: Period) -> Erasure | None:
    entries = index.with_code([code], period, erased=True)
    visits = [*map(index.visit, entries), *index.unfinished(period, code=code)]
    torn = tuple(
        None if visit_id is None or index.has_visit(visit_id) else visit_id
        for log in index.logs
        for visit_id in torn_under(code, log, index.damaged_files(log))
    )
    is_listed = any(has_code(log.folder, code) for log in index.logs)
    if not (visits or torn or is_listed):
        return None
    occasions = sum(1 for _ in find_participants(entries))
    notes = {
        f"This code was used on {occasions} occasions. If it went to different people, erase by "
        "the visits' numbers instead.": occasions > 1,
        f"Lines with this code that a power cut tore go too: {len(torn)}.": torn,
        f"{code} is taken off the roster too.": is_listed,
    }
    void = {visit.id for entry, visit in zip(entries, visits, strict=False) if entry.is_void}
    return Erasure(visits, void, code, torn, tuple(note for note in notes if notes[note]))


def _of_number(index: Index, query: str, period: Period) -> Erasure:
    matches, start = search(index, query, period, erased=True), as_typed_id(query)
    is_number = not matches.found and len(start) >= NUMBER_CHARACTERS
    if is_number and len(unfinished := index.unfinished(period, start=start)) == 1:
        return Erasure(unfinished, set())
    entry, visit = matches.require_one()
    code = entry.code
    others = code and len(index.with_code([code], Period(), erased=True)) - 1
    note = f"Other visits with the code {code} stay: {others}. Erase {code} to remove them all."
    return Erasure([visit], {visit.id} if entry.is_void else set(), notes=(note,) if others else ())
