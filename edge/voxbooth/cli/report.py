"""`voxbooth report`"""

import sys
from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, mention_damage, open_logs
from voxbooth.cli.text_output import text_output
from voxbooth.core.errors import VoxboothError
from voxbooth.history import pages
from voxbooth.history.logs import Logs, Period
from voxbooth.history.rendering import moment
from voxbooth.history.search import MIN_ID_CHARACTERS, search


@click.command()
@history_options
@click.option(
    "--id",
    "query",
    metavar="ID",
    help="Write the printable page of this visit's number, take's id or participant code instead.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Where to write.  [default: standard output, or report.html if that is a terminal]",
)
def command(
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
    query: str | None,
    output: Path | None,
) -> None:
    """Write the log's history as one HTML file that needs no network."""
    period = make_period(first, last)
    logs = open_logs(log_dirs, config_path)
    if query is None:
        page = pages.summary_page(logs, period, served=False)
        mention_damage(logs)
    else:
        page = _printable_page(logs, query, period)
    if output is None and sys.stdout.isatty():
        output = Path("report.html")
    path = None if output == Path("-") else output
    with text_output(path) as out:
        out.write(page)
    if path:
        click.echo(f"Wrote {path}", err=True)


def _printable_page(logs: Logs, query: str, period: Period) -> str:
    matches = search(logs, query, period)
    if not matches.visits:
        raise VoxboothError(
            f"No result has the id or participant code {query!r}. Check it, and the days asked "
            f"for. An id needs at least its first {MIN_ID_CHARACTERS} characters."
        )
    if matches.only is None:
        cause = "fits several visits" if matches.exact else "is no code, and only part of an id"
        lines = [
            f"  {each.id}  {moment(each.moment)}  {each.booth}" for each in matches.visits[:20]
        ]
        raise VoxboothError("\n".join([f"{query!r} {cause}. Give one of these ids:", *lines]))
    return pages.printable_page(logs, matches.only, served=False)
