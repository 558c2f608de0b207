"""`voxbooth recode`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, open_logs
from voxbooth.reports.correcting import recode
from voxbooth.reports.search import search


@click.command()
@click.argument("query", metavar="ID")
@click.argument("code", required=False)
@click.option("--no-code", is_flag=True, help="Take the visit's code off.")
@history_options
def command(
    query: str,
    code: str | None,
    no_code: bool,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """Give a visit another participant code.

    ID is the visit's number, or a code that only this visit has.
    """
    if (code is None) != no_code:
        raise click.UsageError("Give the new code, or --no-code.")
    with open_logs(log_dirs, config_path) as index:
        told = recode(index, search(index, query, make_period(first, last)).require_one(), code)
    click.echo(told)
