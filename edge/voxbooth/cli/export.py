"""`voxbooth export`"""

import click

from voxbooth.cli.history_options import Logs, save, takes_logs
from voxbooth.cli.options import decimal_comma_option
from voxbooth.reports.routes import ROUTES
from voxbooth.reports.spreadsheet import export


@click.command()
@click.option("--by-visit", is_flag=True, help="One row for each visit: what people were told.")
@click.option("--by-participant", is_flag=True, help="One row for each participant code.")
@decimal_comma_option
@takes_logs
def command(by_visit: bool, by_participant: bool, decimal_comma: bool, logs: Logs) -> None:
    """Print the log as CSV, a row for each take unless you choose otherwise.

    Days are those of this machine's time zone, and both ends are included.
    """
    if by_visit and by_participant:
        raise click.UsageError("Give --by-visit or --by-participant, not both.")
    path = f"/{'visits' if by_visit else 'participants' if by_participant else 'phonations'}.csv"
    with logs.open() as index:
        download = export(index, logs.job(path=path, decimal_comma=decimal_comma))
    logs.audit("exported", ROUTES[path].what or "")
    save(download, None)
