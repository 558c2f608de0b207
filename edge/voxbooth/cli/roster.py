"""`voxbooth roster`"""

from pathlib import Path

import click

from voxbooth.cli.history_options import log_dir_option, open_logs
from voxbooth.cli.options import config_option
from voxbooth.reports.roster_file import Listed, load_roster, read_roster_file


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--clear", is_flag=True, help="Empty the roster, so that any code is accepted.")
@log_dir_option
@config_option
def command(file: Path | None, clear: bool, log_dir: Path | None, config_path: Path | None) -> None:
    """Load the list of people who are to be screened, in place of the last one.

    FILE is a CSV or .xlsx table with a column `code` and, if you like, a column `group`. No other
    column is stored.
    """
    if (file is None) != clear:
        raise click.UsageError("Give the roster's file, or --clear.")
    listed = read_roster_file(file) if file else Listed({}, [])
    with open_logs([log_dir] if log_dir else [], config_path, may_be_empty=True) as index:
        told = load_roster(index, listed)
    click.echo("\n".join(told))
