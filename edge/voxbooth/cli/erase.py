"""`voxbooth erase`"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, visit_line
from voxbooth.core.errors import VoxboothError
from voxbooth.log.erasing import finish_erasing
from voxbooth.outputs.mqtt.bookmark import Bookmark
from voxbooth.reports.correcting import OUT_OF_REACH, erase, plan_erasure
from voxbooth.reports.logs import Logs
from voxbooth.reports.search import NotFoundError
from voxbooth.settings.folders import find_booth
from voxbooth.site.status import read_status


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
    # Somebody who was erased in one folder must still be found in another.
    logs = Logs(log_dirs or [folders.log], show_erased=True)
    _warn_of_held_results(folders.runtime)
    if finished := [log for log in logs.readers if finish_erasing(log)]:
        click.echo("An earlier change was cut short. It is now finished.")
    try:
        erasure = plan_erasure(logs, query, period)
    except NotFoundError:
        if not finished:
            raise
        click.echo(f"The log has nothing under {query!r}.")
        return
    click.echo("These visits will be removed, with their takes, windows, corrections and findings:")
    for visit in erasure.visits:
        click.echo(visit_line(visit, "void" if visit.id in logs.amendments.void else ""))
    if erasure.note:
        click.echo(erasure.note)
    if not yes and not _agrees():
        raise VoxboothError("Nothing was erased. To erase without being asked, add --yes.")
    for log in logs.readers:
        Bookmark(folders.state).before_erasing(log)
    click.echo(erase(logs, erasure.visits))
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
