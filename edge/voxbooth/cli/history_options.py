"""The options that the commands of the history share: which logs, and which days."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from voxbooth.cli.options import config_option
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Visit, short_id
from voxbooth.reports.cards import booth_models
from voxbooth.reports.logs import Logs, Period
from voxbooth.settings.folders import find_booth

Command = TypeVar("Command", bound=Callable[..., Any])
# Only ISO dates: 01/02/2026 is two different days.
DAY = click.DateTime(["%Y-%m-%d"])


def history_options(command: Command) -> Command:
    options = (
        click.option(
            "--log-dir",
            "log_dirs",
            multiple=True,
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="A booth's log folder. Repeat it to merge booths.  [default: this booth's]",
        ),
        config_option,
        click.option("--from", "first", type=DAY, metavar="YYYY-MM-DD", help="The first day."),
        click.option("--to", "last", type=DAY, metavar="YYYY-MM-DD", help="The last day."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def open_logs(log_dirs: Sequence[Path], config_path: Path | None) -> Logs:
    return Logs(log_dirs or [find_booth(config_path)[1].log])


def models_of_booth(config_path: Path | None) -> list[Path]:
    try:
        settings, folders, config_path = find_booth(config_path)
    except VoxboothError:  # With --log-dir, this machine's own settings need not be readable.
        return []
    return booth_models(settings, config_path, folders.state)


def make_period(first: datetime | None, last: datetime | None) -> Period:
    if first and last and first > last:
        raise click.UsageError("--from is after --to. Swap them.")
    return Period(first.date() if first else None, last.date() if last else None)


def visit_line(visit: Visit, remark: str = "") -> str:
    """Return a visit as a line of a list."""
    cells = (f"{visit.moment:%Y-%m-%d %H:%M}", visit.booth, f"{visit.participant or '-':8}")
    return "  ".join(["", short_id(visit.id), *cells, f"{visit.verdict:7}", remark]).rstrip()


def mention_damage(logs: Logs) -> None:
    if logs.damaged:
        click.echo(f"Damaged lines skipped, as a power cut leaves them: {logs.damaged}.", err=True)
