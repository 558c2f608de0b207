"""`voxbooth referrals`"""

from datetime import date, datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import (
    DAY,
    FILE,
    history_options,
    make_period,
    mention_damage,
    models_of_booth,
    open_logs,
    visit_line,
    write_page,
)
from voxbooth.reports.pages import printable_pages
from voxbooth.reports.referrals import Referral, find_referrals
from voxbooth.reports.rendering import render
from voxbooth.store.period import Period


@click.command()
@click.argument("day", type=DAY, required=False, metavar="[YYYY-MM-DD]")
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Also write the list as HTML.")
@click.option("--pages", type=FILE, metavar="FILE", help="Write all their pages as one HTML file.")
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
    with open_logs(log_dirs, config_path) as index:
        referrals, sheets = find_referrals(index, period), None
        if pages and (visits := [each.visit for each in referrals.to_be_seen]):
            models = models_of_booth(config_path)
            sheets = printable_pages(index, visits, served=None, models=models)
        mention_damage(index)
    click.echo(f"{period}, to be seen by a clinician: {len(referrals.to_be_seen)}")
    for referral in referrals.to_be_seen:
        click.echo(_line(referral))
    if referrals.left:
        click.echo(f"Left without a result: {len(referrals.left)}")
    for referral in referrals.left:
        click.echo(_line(referral))
    # With nobody referred, the list takes the sheets' place: yesterday's must not be printed again.
    for path, page in ((output, None), (pages, sheets)):
        if path:
            values = {"served": None, "referrals": referrals, "period": period}
            write_page(path, page or render("referrals.html", **values))


def _line(referral: Referral) -> str:
    remarks = (
        "LEFT WITHOUT BEING TOLD." * referral.is_untold,
        referral.finding and f"Finding: {referral.finding}.",
        referral.remark,
    )
    return visit_line(referral.visit, " ".join(filter(None, remarks)))
