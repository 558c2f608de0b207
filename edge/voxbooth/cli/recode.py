"""`voxbooth recode`"""

import click

from voxbooth.cli.history_options import Logs, takes_logs
from voxbooth.store.corrections import recode
from voxbooth.store.search import search


@click.command()
@click.argument("query", metavar="NUMBER")
@click.argument("code", required=False)
@click.option("--no-code", is_flag=True, help="Take the visit's code off.")
@takes_logs
def command(query: str, code: str | None, no_code: bool, logs: Logs) -> None:
    """Give a visit another participant code.

    NUMBER is its result number, or a code that only this visit has.
    """
    if (code is None) != no_code:
        raise click.UsageError("Give the new code, or --no-code.")
    with logs.open() as index:
        match = search(index, query, logs.period).require_one()
        told = recode(index, match, code)
    logs.audit("corrected", "a visit", visit=match.visit.id)
    click.echo(told)
