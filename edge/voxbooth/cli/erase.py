"""`voxbooth erase`"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, open_logs, visit_line
from voxbooth.core.errors import VoxboothError
from voxbooth.reports.erasure import OUT_OF_REACH, erase, plan_erasure
from voxbooth.reports.search import NotFoundError
from voxbooth.settings.folders import find_booth
from voxbooth.site.status import read_status
from voxbooth.store.erasing import is_unfinished
from voxbooth.store.reader import LogReader
from voxbooth.store.writing import finish_erasing


@click.command()
@click.argument("query", metavar="ID_OR_CODE")
@click.option("--yes", is_flag=True, help="Do not ask.")
@history_options
def command(
    query: str,
    yes: bool,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """Remove a person's records from the log for good.

    A code erases every visit that has it, and a number erases that visit. It lists them first, and
    asks. The monitor may go on running.
    """
    period, folders = make_period(first, last), find_booth(config_path)[1]
    log_dirs = log_dirs or (folders.log,)
    _warn_of_held_results(folders.runtime)
    unfinished = [folder for folder in log_dirs if is_unfinished(LogReader(folder))]
    for folder in unfinished:
        with open_logs([folder], config_path, may_be_empty=True) as index:
            finish_erasing(index)
        click.echo("An earlier erasure was cut short. It is now finished.")
    try:
        with open_logs(log_dirs, config_path) as index:
            erasure = plan_erasure(index, query, period)
    except NotFoundError:
        if not unfinished:
            raise
        click.echo(f"The log has nothing under {query!r}.")
        return
    click.echo(
        "These visits will be removed, with their takes, recordings, corrections and findings:"
    )
    for visit in erasure.visits:
        click.echo(visit_line(visit, "void" if visit.id in erasure.void else ""))
    for note in erasure.notes:
        click.echo(note)
    if not yes and not _agrees():
        raise VoxboothError("Nothing was erased. To erase without being asked, add --yes.")
    # The log was let go while staff decided, so the plan is made again.
    with open_logs(log_dirs, config_path) as index:
        agreed, erasure = erasure, plan_erasure(index, query, period)
        if not yes and erasure.fingerprint != agreed.fingerprint:
            raise VoxboothError("Nothing was erased, because the list has changed. Run this again.")
        told = erase(index, erasure)
    click.echo(told)
    click.echo("\n  ".join(["These copies are out of its reach:", *OUT_OF_REACH]))


def _agrees() -> bool:
    try:
        return click.confirm("This cannot be undone. Erase them?")
    except click.Abort:
        return False


def _warn_of_held_results(runtime_dir: Path) -> None:
    with suppress(VoxboothError):
        if (status := read_status(runtime_dir)) and "log" in status.faults:
            click.echo(
                "The monitor holds results in memory that its disk would not take. A visit that "
                "is only there cannot be found, so run this again when that fault has cleared.",
                err=True,
            )
