"""`voxbooth erase`"""

import click

from voxbooth.cli.history_options import Logs, agrees, print_lines, show, takes_logs
from voxbooth.core.errors import VoxboothError
from voxbooth.reports.privacy import describe_erasure, unfinished_erasures
from voxbooth.reports.view import table_lines
from voxbooth.store import links, roster
from voxbooth.store.erasure import erase, plan_erasure, share_erasures
from voxbooth.store.search import subject_of


@click.command()
@click.argument("query", metavar="NUMBER_OR_CODE")
@click.option("--yes", is_flag=True, help="Do not ask.")
@takes_logs
def command(query: str, yes: bool, logs: Logs) -> None:
    """Remove a person's records from the log for good.

    A code erases every visit that has it, and a result number erases that visit. It lists them
    first, and asks. The monitor may go on running.
    """
    if "log" in logs.job().faults:
        click.echo(
            "The monitor holds results in memory that its disk would not take. A visit that is "
            "only there cannot be found, so run this again when that fault has cleared.",
            err=True,
        )
    with logs.open(may_be_empty=_is_a_new_hub(logs)) as index:
        if count := share_erasures(index):
            click.echo(f"Records of earlier erasures that were still there, now removed: {count}.")
        agreed = plan_erasure(index, query, logs.period)
        view = describe_erasure(index, agreed)
    show(view)
    if not (yes or agrees("This cannot be undone. Erase them?")):
        raise VoxboothError("Nothing was erased. To erase without being asked, add --yes.")
    # The log was let go while staff decided, so the plan is made again.
    with logs.open(may_be_empty=True) as index:
        erasure, subject = plan_erasure(index, query, logs.period), subject_of(index, query)
        if not yes and erasure.fingerprint != agreed.fingerprint:
            raise VoxboothError("Nothing was erased, because the list has changed. Run this again.")
        told, unfinished = erase(index, erasure), unfinished_erasures(index)
    logs.audit("erased", "records", **subject)
    print_lines([told, *(line for table in unfinished for line in table_lines(table))])


def _is_a_new_hub(logs: Logs) -> bool:
    """Say whether a folder with no records yet is a hub, and not a mistyped path."""
    folder = logs.folders[0]
    has_lists = any((folder / name).exists() for name in (roster.FILE_NAME, links.FILE_NAME))
    return has_lists or not any(folder.glob("[!.]*"))
