"""The history as HTML: the summary, and the printable page of one visit.

`served` pages link to one another through the monitor. The others are whole in one file.
"""

import base64
import gzip
import io
import shlex
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from voxbooth.core.file_names import as_unicode
from voxbooth.core.records import Sex, Visit
from voxbooth.reports.cards import find_cards
from voxbooth.reports.job import Served
from voxbooth.reports.printout import Printout
from voxbooth.reports.rendering import download_name, render
from voxbooth.reports.spreadsheet import table_rows, write_rows
from voxbooth.reports.summary import summarise
from voxbooth.store.period import Period
from voxbooth.store.queries import Index

# About 25 MB of page. A browser would struggle with many more.
MAX_EMBEDDED_VISITS = 250_000


def summary_page(
    index: Index, period: Period, *, served: Served, decimal_comma: bool = False
) -> str:
    summary = summarise(index, period, datetime.now().astimezone() if served == "booth" else None)
    embed = not served and summary.total.visits <= MAX_EMBEDDED_VISITS
    name = summary.booths[0].name if len(summary.booths) == 1 else "booths"
    waiting = summary.follow_up.waiting if summary.follow_up else ()
    folders = (shlex.quote(as_unicode(log.folder.absolute())) for log in index.logs)
    return render(
        "summary.html",
        served=served,
        decimal_comma=decimal_comma,
        summary=summary,
        period=period,
        damaged=index.damaged,
        void=index.count_void(period),
        follow_up=summary.follow_up,
        waiting=[index.visit(entry) for entry in waiting],
        packed_csv=_packed_csv(index, period) if embed else None,
        csv_name=download_name(name, "visits", *period),
        log_options=" ".join(f"--log-dir {folder}" for folder in folders),
    )


def printable_pages(
    index: Index,
    visits: Sequence[Visit],
    *,
    served: Served,
    models: Sequence[Path] = (),
    sex: Sex | None = None,
) -> str:
    """Return a sheet for each visit. Its model is looked for among `models` and the bundled."""
    printouts = printouts_of(index, visits, models, sex)
    return render("printable.html", served=served, printouts=printouts)


def printouts_of(
    index: Index, visits: Sequence[Visit], models: Sequence[Path], sex: Sex | None
) -> list[Printout]:
    cards = find_cards({visit.model for visit in visits}, models)
    return [
        Printout(each, index.takes_of(each), cards.get(each.model), sex or each.sex)
        for each in visits
    ]


def _packed_csv(index: Index, period: Period) -> str:
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=1, encoding="utf-8-sig", newline="") as file:
        write_rows(file, table_rows(index, period, "visits"), decimal_comma=False)
    return base64.b64encode(packed.getvalue()).decode()
