"""The history as HTML: the summary, and the printable page of one phonation.

`served` pages link to one another through the monitor. The others are whole in one file.
"""

import base64
import gzip
import io
from collections.abc import Mapping, Sequence
from datetime import datetime

from voxbooth.history import charts
from voxbooth.history.logs import Logs, Period, Result
from voxbooth.history.participants import Participant, find_participants, read_period
from voxbooth.history.rendering import environment
from voxbooth.history.spreadsheet import write_csv
from voxbooth.history.summary import summarise

# About 20 MB of page. A browser would struggle with many more.
MAX_EMBEDDED_RESULTS = 250_000
MIN_ID_CHARACTERS = 4
MAX_MATCHES = 200
LATEST_SHOWN = 10
# What staff type when they copy an id from the screen by eye.
_LOOK_ALIKES = str.maketrans("oil", "011", " -")


def summary_page(logs: Logs, period: Period, *, served: bool) -> str:
    results, participants = read_period(logs, period)
    now = datetime.now().astimezone()
    summary = summarise(results, logs.events(), period, now if served else None)
    embed = not served and len(results) <= MAX_EMBEDDED_RESULTS
    return _render(
        "summary.html",
        served=served,
        summary=summary,
        period=period,
        latest=results[-LATEST_SHOWN:][::-1],
        damaged=logs.damaged,
        packed_csv=_packed_csv(results, participants) if embed else None,
    )


def search(logs: Logs, query: str, period: Period) -> list[Result]:
    """Return the newest takes whose id starts with the query, or whose participant code it is."""
    code = " ".join(query.upper().split())
    start = query.lower().translate(_LOOK_ALIKES)
    by_id = len(start) >= MIN_ID_CHARACTERS
    matches = (
        result
        for result in logs.scan(period)
        if result.participant == code or (by_id and result.id.replace("-", "").startswith(start))
    )
    return sorted(matches, key=lambda result: result.time, reverse=True)[:MAX_MATCHES]


def printable_page(logs: Logs, matches: Sequence[Result], *, served: bool) -> str | None:
    """Return the page of the one take or participant that was found. None if there are others."""
    if not matches:
        return None
    that_day = Period(matches[0].day, matches[0].day)
    around = logs.results(that_day.widened(), traces=True)
    person = find_participants(around).get(matches[0].id)
    takes = person.takes if person else [take for take in around if take.id == matches[0].id]
    if not {match.id for match in matches} <= {take.id for take in takes}:
        return None
    wanted = person.last.id if person and len(matches) > 1 else matches[0].id
    take = next(take for take in takes if take.id == wanted)
    return _render("printable.html", served=served, take=take, person=person)


def matches_page(query: str, matches: Sequence[Result]) -> str:
    return _render("matches.html", served=True, query=query, matches=matches, limit=MAX_MATCHES)


def _render(template: str, **values: object) -> str:
    now = datetime.now().astimezone()
    return environment().get_template(template).render(values, charts=charts, now=now)


def _packed_csv(results: Sequence[Result], participants: Mapping[str, Participant]) -> str:
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=3, encoding="utf-8", newline="") as file:
        write_csv(file, results, participants)
    return base64.b64encode(packed.getvalue()).decode()
