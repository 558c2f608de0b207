"""One person's visits side by side. Nothing is pooled across them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Sex, short_id
from voxbooth.reports.changes import Change, change, limit_of, microphone_of, usable_value
from voxbooth.reports.gauges import Gauge, gauges
from voxbooth.reports.job import Served
from voxbooth.reports.pages import printouts_of
from voxbooth.reports.printout import Printout
from voxbooth.reports.quantities import (
    FOR_CLINICIANS,
    OF_SPEECH,
    OF_VOWEL,
    RATINGS,
    SCORE,
    Quantity,
    rated_from,
    value_of,
)
from voxbooth.reports.rendering import moment, render
from voxbooth.reports.search import NotFoundError, as_typed_code
from voxbooth.store.period import Period
from voxbooth.store.queries import Index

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


class Cell(NamedTuple):
    value: float | None
    change: Change | None = None
    """Since the latest earlier visit that has this figure."""
    is_uncompared: bool = False


class Row(NamedTuple):
    quantity: Quantity
    cells: list[Cell]
    overall: Cell
    """From the first visit that has this figure to the last."""
    limit: str
    latest: Gauge | None


def code_page(
    index: Index,
    typed: str,
    period: Period,
    models: Sequence[Path],
    sex: Sex | None = None,
    served: Served = None,
) -> str:
    code = as_typed_code(typed)
    visits = [index.visit(each) for each in index.with_code([code], period) if not each.is_void]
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
        for visit, printout in zip(visits, printouts_of(index, visits, models, sex), strict=True)
    ]
    unsynced = any(visit.clock_synced is False for visit in visits)
    doubt = "The booth's clock was not always synchronised, so some dates may be wrong."
    return following_page(f"Participant {code}", columns, [doubt] if unsynced else [], served)


def following_page(
    person: str, columns: Sequence[Column], warnings: Sequence[str], served: Served = None
) -> str:
    groups = {
        name: [row for each in quantities if (row := _row(each, columns))]
        for name, quantities in _GROUPS.items()
    }
    breaks = [[], *(_breaks(columns[:at], columns[at]) for at in range(1, len(columns)))]
    return render(
        "following.html",
        served=served,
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
    return [range(*ends) for ends in pairwise(at * count // tables for at in range(tables + 1))]


def _row(quantity: Quantity, columns: Sequence[Column]) -> Row | None:
    cells, usable = [], list[Printout]()
    for printout in (column.printout for column in columns):
        value = value_of(printout.vowel if quantity in OF_VOWEL else printout.result, quantity.key)
        is_usable = usable_value(printout.result, quantity) is not None
        moved = (
            change(quantity, usable[-1].result, printout.result, printout.card) if usable else None
        )
        uncompared = value is not None and not moved and (bool(usable) or not is_usable)
        cells.append(Cell(value, moved, uncompared))
        usable += [printout] if is_usable else []
    if all(cell.value is None for cell in cells):
        return None
    if not usable:
        return Row(quantity, cells, Cell(None), "", None)
    first, last = usable[0], usable[-1]
    moved = change(quantity, first.result, last.result, last.card) if last is not first else None
    overall = Cell(moved.by if moved else None, moved, last is not first and not moved)
    measured = [at for at in usable if limit_of(quantity, at.result, at.card)]
    (latest,) = gauges(last.result, [quantity], last.card, last.sex)
    return Row(quantity, cells, overall, _limit(quantity, (measured or usable)[-1]), latest)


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
    stored_as = next((at.stored_as for at in reversed(before) if at.stored_as), "")
    rated = [at.printout.result for at in before if at.printout.result.severity is not None]
    spoke = [at for at in rated if rated_from(at) != "vowel"]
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
    heard = (value_of(at, "speech_f0_hz") or at.f0_hz for at in results if at.score is not None)
    steps = (12 * math.log2(later / earlier) for earlier, later in pairwise(filter(None, heard)))
    doubts = []
    if any(abs(step) > _ANOTHER_VOICE_SEMITONES for step in steps):
        doubts.append("The pitch differs widely between visits. Check that they are one person's.")
    scored = (column.printout for column in columns if column.printout.result.score is not None)
    if any(not limit_of(SCORE, at.result, at.card) for at in scored):
        doubts.append(
            "How much scores and ratings vary between takes was not measured for a model that is "
            "used here, so that model's figures get no marks."
        )
    return doubts
