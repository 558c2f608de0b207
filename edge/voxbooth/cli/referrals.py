"""`voxbooth referrals`"""

from datetime import date, datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import (
    DAY,
    history_options,
    make_period,
    mention_damage,
    models_of_booth,
    open_logs,
    visit_line,
)
from voxbooth.cli.text_output import text_output
from voxbooth.reports.logs import Period
from voxbooth.reports.pages import printable_pages
from voxbooth.reports.referrals import find_referrals
from voxbooth.reports.staff_pages import days_in_words, referrals_page

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("day", type=DAY, required=False, metavar="[YYYY-MM-DD]")
@click.option("-o", "--output", type=_FILE, metavar="FILE", help="Also write the list as HTML.")
@click.option("--pages", type=_FILE, metavar="FILE", help="Write all their pages as one HTML file.")
@history_options
def command(
    day: datetime | None,
    output: Path | None,
    pages: Path | None,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """List who should see a clinician, today or on another day."""
    if day and (first or last):
        raise click.UsageError("Give a day, or --from and --to, not both.")
    period = make_period(day or first, day or last)
    if not any(period):
        period = Period(date.today(), date.today())
    logs = open_logs(log_dirs, config_path)
    referrals = find_referrals(logs, period)
    click.echo(f"{days_in_words(period)}, to be seen by a clinician: {len(referrals)}")
    for visit, finding, remark in referrals:
        click.echo(visit_line(visit, f"{finding and f'Finding: {finding}.'} {remark}".strip()))
    mention_damage(logs)
    if output:
        _write(output, referrals_page(referrals, period, served=False))
    if pages and referrals:
        visits, models = [each.visit for each in referrals], models_of_booth(config_path)
        _write(pages, printable_pages(logs, visits, served=False, models=models))
    elif pages:  # Yesterday's file of that name must not be printed for today's.
        _write(pages, referrals_page(referrals, period, served=False))


def _write(path: Path, page: str) -> None:
    with text_output(path) as out:
        out.write(page)
    click.echo(f"Wrote {path}", err=True)
