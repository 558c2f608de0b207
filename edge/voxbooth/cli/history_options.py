"""The options that the commands of the history share: which logs, and which days."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from voxbooth.cli.options import config_option
from voxbooth.cli.text_output import text_output
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Visit, short_id
from voxbooth.core.wording import rests_on_vowel_alone
from voxbooth.reports.cards import booth_models
from voxbooth.reports.job import TERM_DAYS
from voxbooth.settings.folders import find_booth
from voxbooth.store.opening import open_index
from voxbooth.store.period import Period, last_days
from voxbooth.store.queries import Index

Command = TypeVar("Command", bound=Callable[..., Any])
# Only ISO dates: 01/02/2026 is two different days.
DAY = click.DateTime(["%Y-%m-%d"])
FILE = click.Path(dir_okay=False, path_type=Path)
_BYTES_WORTH_A_BAR = 30_000_000

log_dir_option = click.option(
    "--log-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The log folder of the booth or hub.  [default: this booth's]",
)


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


@contextmanager
def open_logs(
    log_dirs: Sequence[Path], config_path: Path | None, *, may_be_empty: bool = False
) -> Iterator[Index]:
    """Hold the logs and yield their index. Print nothing long meanwhile, and ask nothing."""
    folders = log_dirs or [find_booth(config_path)[1].log]
    with ExitStack() as stack:
        with progress_bar("Indexing the log") as progress:
            index = stack.enter_context(open_index(folders, progress, may_be_empty=may_be_empty))
        index.database.progress = lambda *_: None
        yield index


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield what to tell of bytes done and bytes in all. Only a long job gets a bar."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(done: int, total: int) -> None:
            if not bars and total >= _BYTES_WORTH_A_BAR:
                bar = click.progressbar(length=total, label=label, file=sys.stderr)
                bars.append(stack.enter_context(bar))
            for bar in bars:
                bar.update(done - bar.pos)

        yield show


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


def term_or_period(first: datetime | None, last: datetime | None) -> Period:
    """Return the period between two days or, with neither given, the term that ends today."""
    return make_period(first, last) if first or last else last_days(TERM_DAYS)


def visit_line(visit: Visit, remark: str = "") -> str:
    """Return a visit as a line of a list."""
    cells = (f"{visit.moment:%Y-%m-%d %H:%M}", visit.booth, f"{visit.participant or '-':8}")
    verdict = " ".join(filter(None, (visit.verdict, visit.priority)))
    remark = f"Vowel alone. {remark}" if rests_on_vowel_alone(visit) else remark
    return "  ".join(["", short_id(visit.id), *cells, f"{verdict:7}", remark]).rstrip()


def mention_damage(index: Index) -> None:
    if count := index.damaged:
        click.echo(f"Damaged lines skipped, as a power cut leaves them: {count}.", err=True)


def write_page(path: Path, page: str) -> None:
    with text_output(path) as out:
        out.write(page)
    click.echo(f"Wrote {path}", err=True)
