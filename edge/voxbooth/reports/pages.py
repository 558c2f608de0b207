"""The history as HTML: the summary, and the printable page of one visit.

`served` pages link to one another through the monitor. The others are whole in one file.
"""

import base64
import gzip
import io
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

from voxbooth.core.records import Phonation, Sentence, Visit
from voxbooth.reports.cards import find_cards
from voxbooth.reports.findings import follow_up
from voxbooth.reports.gauges import Sex
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.printout import Printout
from voxbooth.reports.rendering import download_name, render
from voxbooth.reports.search import MAX_MATCHES, Matches
from voxbooth.reports.spreadsheet import make_sheet
from voxbooth.reports.summary import summarise

# About 25 MB of page. A browser would struggle with many more.
MAX_EMBEDDED_VISITS = 250_000


def summary_page(
    logs: Logs,
    period: Period,
    *,
    served: bool,
    decimal_comma: bool = False,
) -> str:
    summary = summarise(logs, period, datetime.now().astimezone() if served else None)
    embed = not served and summary.total.visits <= MAX_EMBEDDED_VISITS
    name = summary.booths[0].name if len(summary.booths) == 1 else "booths"
    return render(
        "summary.html",
        served=served,
        decimal_comma=decimal_comma,
        summary=summary,
        period=period,
        damaged=logs.damaged,
        void=_count_void(logs, period),
        follow_up=follow_up(logs.visits(period), found) if (found := logs.findings()) else None,
        packed_csv=_packed_csv(logs, period) if embed else None,
        csv_name=download_name(name, "visits", *period),
    )


def printable_page(logs: Logs, visit: Visit, *, served: bool, models: Sequence[Path] = ()) -> str:
    return printable_pages(logs, [visit], served=served, models=models)


def printable_pages(
    logs: Logs,
    visits: Sequence[Visit],
    *,
    served: bool,
    models: Sequence[Path] = (),
    sex: Sex | None = None,
) -> str:
    """Return a sheet for each visit. Its model is looked for among `models` and the bundled."""
    return render(
        "printable.html", served=served, printouts=printouts_of(logs, visits, models, sex)
    )


def printouts_of(
    logs: Logs, visits: Sequence[Visit], models: Sequence[Path], sex: Sex | None
) -> list[Printout]:
    wanted = {take for visit in visits for take in visit.takes}
    logged: Iterable[Phonation | Sentence] = chain(logs.takes(Period()), logs.sentences(Period()))
    takes = {take.id: take for take in logged if take.id in wanted}
    cards = find_cards({visit.model for visit in visits}, models)
    return [
        Printout(each, [takes[at] for at in each.takes if at in takes], cards.get(each.model), sex)
        for each in visits
    ]


def matches_page(query: str, matches: Matches, void: Collection[str | None]) -> str:
    values = {"query": query, "matches": matches, "limit": MAX_MATCHES, "void": void}
    return render("matches.html", served=True, **values)


def _count_void(logs: Logs, period: Period) -> int:
    void = logs.amendments.void
    return sum(visit.id in void for visit in logs.visits_and_void_ones(period)) if void else 0


def _packed_csv(logs: Logs, period: Period) -> str:
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=3, encoding="utf-8", newline="") as file:
        make_sheet(logs, period, "visits").write(file)
    return base64.b64encode(packed.getvalue()).decode()
