"""`voxbooth void`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, open_logs
from voxbooth.reports.correcting import mark
from voxbooth.reports.search import search


@click.command()
@click.argument("query", metavar="ID")
@click.option("--undo", is_flag=True, help="Let a void visit count again.")
@history_options
def command(
    query: str,
    undo: bool,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """Leave a visit, such as a test, out of every count.

    ID is the visit's number, or a code that only this visit has. The visit stays in the log.
    """
    with open_logs(log_dirs, config_path) as index:
        match = search(index, query, make_period(first, last)).require_one()
        told = mark(index, match, "restore" if undo else "void")
    click.echo(told)
