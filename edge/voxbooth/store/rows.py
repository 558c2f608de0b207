"""From a record to its rows in the index."""

from collections.abc import Iterator
from typing import Any, Literal

from voxbooth.core.records import REFER, RETRY, Event, Visit
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.store import old_formats
from voxbooth.store.layout import KINDS
from voxbooth.store.schema import key_of, key_of_digest

NUMBER_CHARACTERS = 8
MODEL_CHARACTERS = 12
Need = Literal["referred", "failed", "left"]
"""Why staff should see a visitor: a referral, no result in all their tries, or leaving early."""

Row = tuple[str, tuple[object, ...]]
"""A table, and the values that follow those which every record has."""


def rows_of(record: Any) -> Iterator[Row]:
    """Yield a record's rows in the index. Raises ValueError if the record is unusable."""
    kind = type(record)
    if kind is Visit:
        yield _visit_row(record, is_stray=False)
    elif kind is Event:
        floor_dbfs = record.noise_floor_dbfs
        yield "events", (record.event, floor_dbfs if isinstance(floor_dbfs, float) else None)
    elif kind is Amendment and record.action == "erase":
        key = key_of_digest(bytes.fromhex(record.visit_sha256 or ""))
        yield "corrections", (key, True, record.code_sha256)
    elif kind is Amendment or kind is Examination:
        yield "corrections", (key_of(record.visit or ""), False, None)
    else:
        key, code = key_of(record.visit or record.id), getattr(record, "participant", None)
        yield "takes", (key, record.id[:NUMBER_CHARACTERS], code, KINDS[kind], record.reason)
        if old_formats.is_own_visit(record):
            yield _visit_row(old_formats.as_visit(record), is_stray=record.verdict == RETRY)


def _visit_row(visit: Visit, *, is_stray: bool) -> Row:
    return "visits", (
        *(key_of(visit.id), visit.id[:NUMBER_CHARACTERS], visit.participant),
        *(visit.verdict, visit.score, visit.threshold, visit.model[:MODEL_CHARACTERS]),
        *(visit.clock_synced, None if is_stray else _need(visit)),
        *(visit.priority, " ".join(visit.grounds) or None),
        *(visit.voice_verdict or old_formats.voice_verdict(visit), is_stray),
    )


def _need(visit: Visit) -> Need | None:
    if visit.verdict != RETRY:
        return "referred" if visit.verdict == REFER else None
    if old_formats.failed_every_try(visit):
        return "failed"
    # Somebody who only touched the screen and went away has not tried.
    return "left" if visit.takes or visit.ending == "gave_up" else None
