"""`voxbooth roster`"""

from pathlib import Path

import click

from voxbooth.cli.history_options import Logs, agrees, log_dir_option, show
from voxbooth.cli.options import config_option
from voxbooth.core.errors import VoxboothError
from voxbooth.reports.roster import load, preview, put_back, read_roster_file


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--yes", is_flag=True, help="Load it without asking, whatever the doubts.")
@click.option("--with-erased", is_flag=True, help="Also load codes that were erased.")
@click.option("--undo", is_flag=True, help="Put back the roster that the present one replaced.")
@click.option("--clear", is_flag=True, help="Empty the roster, so that any code is accepted.")
@log_dir_option
@config_option
def command(
    file: Path | None,
    yes: bool,
    with_erased: bool,
    undo: bool,
    clear: bool,
    log_dir: Path | None,
    config_path: Path | None,
) -> None:
    """Load the list of people who are to be screened, in place of the last one.

    FILE is a CSV or .xlsx table with a column `code` and, if you like, a column `group`. No other
    column is stored. It shows what will change, and asks.
    """
    if (file is not None) + clear + undo != 1:
        raise click.UsageError("Give the roster's file, or --undo, or --clear.")
    logs, groups = Logs.of_one(log_dir, config_path), {}
    if file:
        listed = read_roster_file(file)
        with logs.open(may_be_empty=True) as index:
            shown = preview(index, listed, with_erased=with_erased)
        show(shown.view)
        answer = yes or not (shown.has_doubts or shown.replaces_another) or agrees("Load it?")
        # A script that gives no answer may load a roster about which there is no doubt.
        if not (answer or (answer is None and not shown.has_doubts)):
            raise VoxboothError("The roster was not changed. To load it all the same, add --yes.")
        groups = shown.groups
    with logs.open(may_be_empty=True) as index:
        told = put_back(index) if undo else load(index, groups)
    logs.audit("corrected", "the roster")
    click.echo(told)
