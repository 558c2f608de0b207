"""`voxbooth report`"""

import os
import sys
from pathlib import Path

import click
from msgspec.structs import replace

from voxbooth.cli.history_options import Logs, takes_logs
from voxbooth.cli.options import (
    channel_option,
    language_option,
    min_duration_option,
    model_option,
    sex_option,
)
from voxbooth.cli.text_output import printable, text_output
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Sex
from voxbooth.reports.following import follow_page
from voxbooth.reports.history import history_page
from voxbooth.reports.printout import sheets
from voxbooth.settings.limits import DEFAULT_MIN_DURATION_S
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index
from voxbooth.store.search import search, subject_of


@click.command()
@click.option(
    "--id",
    "query",
    metavar="NUMBER",
    help="Write the sheet of this result number, take's id or participant code instead.",
)
@click.option(
    "--follow",
    metavar="CODE|FOLDER",
    help="Show one person over time instead: a participant code, or a folder of recordings.",
)
@sex_option
@language_option
@min_duration_option
@channel_option
@model_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Where to write.  [default: standard output, or report.html if that is a terminal]",
)
@takes_logs
def command(
    logs: Logs,
    query: str | None,
    follow: str | None,
    sex: Sex | None,
    language: str | None,
    min_duration_s: float,
    channel: int | None,
    model_path: Path | None,
    output: Path | None,
) -> None:
    """Write the log's history as one HTML file that needs no network."""
    period, names_a_log = logs.period, bool(logs.log_dirs or logs.config_path)
    is_folder = bool(follow and os.path.isdir(follow) and not names_a_log)  # noqa: PTH112
    for is_wrong, cure in (
        (query is not None and follow is not None, "Give --id or --follow, not both."),
        (is_folder and any(period), "--from and --to are for a log. A folder is followed whole."),
        (
            not is_folder and (language or channel or min_duration_s != DEFAULT_MIN_DURATION_S),
            "--language, --channel and --min-duration need --follow and a folder that exists.",
        ),
        (
            query is None and follow is None and (sex or model_path),
            "--sex and --model are for one person's page. Add --id or --follow.",
        ),
    ):
        if is_wrong:
            raise click.UsageError(cure)
    all_read = True
    if follow and is_folder:
        # Here, because reading a log needs neither numpy nor onnxruntime.
        from voxbooth.cli.followed_folder import follow_folder

        page, all_read = follow_folder(follow, model_path, sex, language, channel, min_duration_s)
    else:
        if follow and "/" in follow and not names_a_log:
            raise VoxboothError(f"There is no folder {printable(follow)}. Check the path.")
        job = logs.job(query=query or follow or "")
        if model_path:
            job = replace(job, models=(str(_checked(model_path)),))
        with logs.open() as index:
            if query is not None:
                what, page = "a sheet", sheets(index, [_only_visit(index, query, period)], job, sex)
            elif follow is not None:
                what, page = "a person's visits", follow_page(index, job, sex)
            else:
                what, page = "the history", history_page(index, job)
            subject = subject_of(index, job.query)
        logs.audit("exported", what, **subject)
    if output is None and sys.stdout.isatty():
        output = Path("report.html")
    path = None if output == Path("-") else output
    with text_output(path) as out:
        out.write(page)
    if path:
        click.echo(f"Wrote {path}", err=True)
    if not all_read:
        sys.exit(1)


def _checked(model_path: Path) -> Path:
    """Load a model, so that a file which was asked for by name is not passed over in silence."""
    from voxbooth.model.loading import load_model

    load_model(model_path)
    return model_path


def _only_visit(index: Index, query: str, period: Period) -> Entry:
    matches = search(index, query, period, void=False)
    if not matches.found and search(index, query, period).found:
        raise VoxboothError(
            f"{query} is void, so it has no page. `voxbooth void --undo` ends that."
        )
    return matches.require_one().entry
