"""`voxbooth export`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, mention_damage, open_logs
from voxbooth.cli.options import decimal_comma_option
from voxbooth.cli.text_output import text_output
from voxbooth.reports.job import Table
from voxbooth.reports.spool import spool, unspool
from voxbooth.reports.spreadsheet import table_rows


@click.command()
@history_options
@click.option("--by-visit", is_flag=True, help="One row for each visit: what people were told.")
@click.option("--by-participant", is_flag=True, help="One row for each participant code.")
@decimal_comma_option
def command(
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
    by_visit: bool,
    by_participant: bool,
    decimal_comma: bool,
) -> None:
    """Print the log as CSV, a row for each take unless you choose otherwise.

    Days are those of this machine's time zone, and both ends are included.
    """
    if by_visit and by_participant:
        raise click.UsageError("Give --by-visit or --by-participant, not both.")
    table: Table = "visits" if by_visit else "participants" if by_participant else "phonations"
    period = make_period(first, last)
    with open_logs(log_dirs, config_path) as index:
        file = spool(table_rows(index, period, table), decimal_comma=decimal_comma)
        mention_damage(index)
    with text_output(None) as out:
        unspool(file, out.buffer)
