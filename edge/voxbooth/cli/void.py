"""`voxbooth void`"""

import click

from voxbooth.cli.history_options import Logs, takes_logs
from voxbooth.store.corrections import mark
from voxbooth.store.search import search


@click.command()
@click.argument("query", metavar="NUMBER")
@click.option("--undo", is_flag=True, help="Let a void visit count again.")
@takes_logs
def command(query: str, undo: bool, logs: Logs) -> None:
    """Leave a visit, such as a test, out of every count.

    NUMBER is its result number, or a code that only this visit has. The visit stays in the log.
    """
    with logs.open() as index:
        match = search(index, query, logs.period).require_one()
        told = mark(index, match, "restore" if undo else "void")
    logs.audit("corrected", "a visit", visit=match.visit.id)
    click.echo(told)
