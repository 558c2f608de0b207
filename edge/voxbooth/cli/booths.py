"""`voxbooth booths`"""

import click

from voxbooth.cli.history_options import Logs, show, takes_logs
from voxbooth.reports.booths import booths_view, forget


@click.command()
@click.option("--forget", "gone", metavar="BOOTH", help="Stop waiting for a log that is gone.")
@takes_logs
def command(gone: str | None, logs: Logs) -> None:
    """Say how a hub's booths are, and which of their records it lacks."""
    with logs.open(may_be_empty=True) as index:
        if gone:
            click.echo(forget(index, logs.job(form={"booth": gone})).text)
            logs.audit("corrected", "the list of booths")
        view = booths_view(index, logs.job())
    show(view)
