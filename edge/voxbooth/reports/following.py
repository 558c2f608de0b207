"""One person's visits side by side. Nothing is pooled across them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from voxbooth.core.errors import VoxboothError
from voxbooth.core.quantities import (
    FOR_CLINICIANS,
    OF_SPEECH,
    OF_VOWEL,
    RATINGS,
    SCORE,
    Quantity,
    rated_from,
    value_of,
)
from voxbooth.core.records import Sex, short_id
from voxbooth.reports.gauges import Gauge, gauges
from voxbooth.reports.printout import Printout, printouts_of
from voxbooth.reports.rendering import moment, render
from voxbooth.reports.routes import Job
from voxbooth.store.changes import Change, change, limit_of, microphone_of, usable_value
from voxbooth.store.queries import Index
from voxbooth.store.search import NotFoundError, as_typed_code

MOST_VISITS = 500
_ANOTHER_VOICE_SEMITONES = 7
_COLUMNS_IN_A_TABLE = 6
_GROUPS: dict[str, Sequence[Quantity]] = {
    "Result": (SCORE,),
    "Ratings of 100": RATINGS,
    "Vowel": OF_VOWEL,
    "Speech": OF_SPEECH,
}
_GROUPS["Not part of the verdict"] = FOR_CLINICIANS


class Column(NamedTuple):
    name: str
    detail: str
    printout: Printout
    stored_as: str = ""
    """A file's rate and coding, which is all that it tells of its recorder."""


class Reading(NamedTuple):
    value: float | None
    change: Change | None = None
    """Since the latest earlier visit that has this figure."""
    is_uncompared: bool = False


class FigureRow(NamedTuple):
    quantity: Quantity
    cells: list[Reading]
    overall: Reading
    """From the first visit that has this figure to the last."""
    limit: str
    latest: Gauge | None


def follow_page(index: Index, job: Job, sex: Sex | None = None) -> str:
    """Return the visits under the job's code side by side."""
    typed, code = job.query, as_typed_code(job.query)
    entries = [entry for entry in index.with_code(code, job.period) if not entry.is_void]
    visits = [index.visit(entry) for entry in entries]
    if not visits:
        raise NotFoundError(
            f"No visit has the participant code {typed!r}. Check it, and the days asked for. "
            "To follow recordings, name their folder and no log."
        )
    if len(visits) > MOST_VISITS:
        raise VoxboothError(
            f"{len(visits)} visits have that code, and a page holds {MOST_VISITS}. "
            "Choose fewer days with --from and --to."
        )
    sex = sex or next((visit.sex for visit in reversed(visits) if visit.sex), None)
    columns = [
        Column(moment(visit.moment), f"{short_id(visit.id)}, {visit.booth}", printout)
        for visit, printout in zip(visits, printouts_of(index, entries, job, sex), strict=True)
    ]
    unsynced = any(visit.clock_synced is False for visit in visits)
    doubt = "The booth's clock was not always synchronised, so some dates may be wrong."
    return following_page(f"Participant {code}", columns, [doubt] if unsynced else [], job)


def following_page(
    person: str, columns: Sequence[Column], warnings: Sequence[str], job: Job | None = None
) -> str:
    groups = {
        name: [row for quantity in quantities if (row := _row(quantity, columns))]
        for name, quantities in _GROUPS.items()
    }
    breaks = [[], *(_breaks(columns[:place], columns[place]) for place in range(1, len(columns)))]
    return render(
        "following.html",
        job or Job(),
        person=person,
        columns=columns,
        tables=_shared_out(len(columns)),
        groups=groups,
        breaks=breaks,
        microphone_of=microphone_of,
        warnings=[*warnings, *_doubts(columns)],
    )


def _shared_out(count: int) -> list[range]:
    """Split a long series evenly, so that no visit stands alone."""
    tables = math.ceil(count / _COLUMNS_IN_A_TABLE)
    return [range(*ends) for ends in pairwise(part * count // tables for part in range(tables + 1))]


def _row(quantity: Quantity, columns: Sequence[Column]) -> FigureRow | None:
    cells, usable = [], list[Printout]()
    for printout in (column.printout for column in columns):
        value = value_of(printout.vowel if quantity in OF_VOWEL else printout.result, quantity.key)
        is_usable = usable_value(printout.result, quantity) is not None
        moved = (
            change(quantity, usable[-1].result, printout.result, printout.card) if usable else None
        )
        uncompared = value is not None and not moved and (bool(usable) or not is_usable)
        cells.append(Reading(value, moved, uncompared))
        usable += [printout] if is_usable else []
    if all(cell.value is None for cell in cells):
        return None
    if not usable:
        return FigureRow(quantity, cells, Reading(None), "", None)
    first, last = usable[0], usable[-1]
    moved = change(quantity, first.result, last.result, last.card) if last is not first else None
    overall = Reading(moved.by if moved else None, moved, last is not first and not moved)
    measured = [sheet for sheet in usable if limit_of(quantity, sheet.result, sheet.card)]
    (latest,) = gauges(last.result, [quantity], last.card, last.sex)
    return FigureRow(quantity, cells, overall, _limit(quantity, (measured or usable)[-1]), latest)


def _limit(quantity: Quantity, printout: Printout) -> str:
    """Say how far the figure must move to be marked, and how many speakers that rests on."""
    if (limit := limit_of(quantity, printout.result, printout.card)) is None:
        return "not measured"
    size, speakers = limit.distance, limit.speakers
    if quantity is SCORE:
        return f"0.50 to {1 / (1 + math.exp(-size)):.2f} ({speakers})"
    if quantity.by_ratio:
        return f"\N{MULTIPLICATION SIGN} {math.exp(size):.2f} ({speakers})"
    return f"{size:.1f} {quantity.unit} ({speakers})"


def _breaks(before: Sequence[Column], column: Column) -> list[str]:
    """Return what changed besides the voice."""
    earlier, later = before[-1].printout.result, column.printout.result
    stored_as = next((other.stored_as for other in reversed(before) if other.stored_as), "")
    results = (other.printout.result for other in before)
    rated = [result for result in results if result.severity is not None]
    spoke = [result for result in rated if rated_from(result) != "vowel"]
    differences = {
        "model": earlier.model != later.model,
        "microphone": microphone_of(earlier) != microphone_of(later),
        "calibration": getattr(earlier, "calibration", None) != getattr(later, "calibration", None),
        "format": stored_as and column.stored_as not in ("", stored_as),
        "tasks": rated
        and later.severity is not None
        and rated_from(rated[-1]) != rated_from(later),
        "language": spoke and rated_from(later) != "vowel" and spoke[-1].language != later.language,
    }
    return [name for name, differs in differences.items() if differs]


def _doubts(columns: Sequence[Column]) -> list[str]:
    results = [column.printout.result for column in columns]
    # The speaking pitch comes first, because a rough vowel's can read an octave low.
    answered = (result for result in results if result.score is not None)
    heard = (value_of(result, "speech_f0_hz") or result.f0_hz for result in answered)
    steps = (12 * math.log2(later / earlier) for earlier, later in pairwise(filter(None, heard)))
    doubts = []
    if any(abs(step) > _ANOTHER_VOICE_SEMITONES for step in steps):
        doubts.append("The pitch differs widely between visits. Check that they are one person's.")
    scored = (column.printout for column in columns if column.printout.result.score is not None)
    if any(not limit_of(SCORE, sheet.result, sheet.card) for sheet in scored):
        doubts.append(
            "How much scores and ratings vary between takes was not measured for a model that is "
            "used here, so that model's figures get no marks."
        )
    return doubts
