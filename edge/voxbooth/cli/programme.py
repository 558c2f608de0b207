"""`voxbooth programme`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import (
    FILE,
    history_options,
    mention_damage,
    models_of_booth,
    open_logs,
    term_or_period,
    write_page,
)
from voxbooth.cli.text_output import printable
from voxbooth.core.errors import VoxboothError
from voxbooth.reports.programme import survey
from voxbooth.reports.rendering import render


@click.command()
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Also write the page as HTML.")
@history_options
def command(
    output: Path | None,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """Say who on the roster has been screened, is due, or has changed.

    The period is the last 120 days, unless you give another.
    """
    period = term_or_period(first, last)
    with open_logs(log_dirs, config_path, may_be_empty=True) as index:
        programme = survey(index, period, models_of_booth(config_path))
        mention_damage(index)
    if programme is None:
        raise VoxboothError("This log has no roster. Load one with `voxbooth roster FILE`.")
    total = programme.total
    click.echo(
        f"{period}. On the roster: {total.people}. Screened: {total.screened}. "
        f"Referred: {total.referred}."
    )
    for title, lines in (
        ("Due", programme.due),
        ("To come back", programme.to_come_back),
        ("Referred, with no finding yet", programme.without_finding),
        ("Changed by more than chance", programme.changed),
    ):
        click.echo(f"{title}: {len(lines)}")
        for person, _, remark in lines:
            click.echo(f"  {person.code:8}  {printable(person.group)}  {remark}".rstrip())
    if programme.off_roster_count:
        click.echo(f"Visits with a code that is not on the roster: {programme.off_roster_count}")
    if output:
        write_page(
            output, render("programme.html", served=None, programme=programme, period=period)
        )
