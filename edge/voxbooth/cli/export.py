"""`voxbooth export`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, mention_damage, open_logs
from voxbooth.cli.text_output import text_output
from voxbooth.history.participants import read_period
from voxbooth.history.spreadsheet import write_csv


@click.command()
@history_options
@click.option("--by-participant", is_flag=True, help="One row for each participant code.")
@click.option(
    "--decimal-comma",
    is_flag=True,
    help="Write 0,5 and separate with semicolons, as spreadsheets in much of Europe expect.",
)
def command(
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
    by_participant: bool,
    decimal_comma: bool,
) -> None:
    """Print the log as CSV, a row for each phonation.

    Days are those of this machine's time zone, and both ends are included.
    """
    period = make_period(first, last)
    logs = open_logs(log_dirs, config_path)
    results, participants = read_period(logs, period)
    with text_output(None) as out:
        write_csv(
            out, results, participants, by_participant=by_participant, decimal_comma=decimal_comma
        )
    mention_damage(logs)
