"""`voxbooth summary`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import (
    FILE,
    history_options,
    open_logs,
    term_or_period,
    write_page,
)
from voxbooth.cli.text_output import printable
from voxbooth.reports.counts import count_people
from voxbooth.reports.rendering import render


@click.command()
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Also write it as HTML.")
@history_options
def command(
    output: Path | None,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """Give an employer or a funder counts from which nobody can be told.

    The period is the last 120 days, unless you give another.
    """
    period = term_or_period(first, last)
    with open_logs(log_dirs, config_path) as index:
        counts = count_people(index, period)
    click.echo(period)
    for row in (counts.total, *counts.groups):
        invited = f"invited {row.invited}, " if counts.has_roster else ""
        click.echo(
            f"  {printable(row.name)}: {invited}screened {row.screened}, referred {row.referred}, "
            f"disorder confirmed {row.confirmed}"
        )
    click.echo(counts.explanation)
    if output:
        write_page(output, render("counts.html", served=None, counts=counts, period=period))
