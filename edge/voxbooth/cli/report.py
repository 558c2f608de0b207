"""`voxbooth report`"""

import os
import sys
from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import (
    history_options,
    make_period,
    mention_damage,
    models_of_booth,
    open_logs,
)
from voxbooth.cli.options import (
    channel_option,
    language_option,
    min_duration_option,
    model_option,
    sex_option,
)
from voxbooth.cli.text_output import printable, text_output
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Sex, Visit
from voxbooth.reports import pages
from voxbooth.reports.following import code_page
from voxbooth.reports.search import search
from voxbooth.settings.limits import DEFAULT_MIN_DURATION_S
from voxbooth.store.period import Period
from voxbooth.store.queries import Index


@click.command()
@history_options
@click.option(
    "--id",
    "query",
    metavar="ID",
    help="Write the printable page of this visit's number, take's id or participant code instead.",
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
def command(
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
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
    period = make_period(first, last)
    is_folder = bool(follow and os.path.isdir(follow) and not (log_dirs or config_path))  # noqa: PTH112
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
        if follow and "/" in follow and not (log_dirs or config_path):
            raise VoxboothError(f"There is no folder {printable(follow)}. Check the path.")
        models = _models(model_path, config_path)
        with open_logs(log_dirs, config_path) as index:
            if query is not None:
                visits = [_only_visit(index, query, period)]
                page = pages.printable_pages(index, visits, served=None, models=models, sex=sex)
            elif follow is not None:
                page = code_page(index, follow, period, models, sex)
            else:
                page = pages.summary_page(index, period, served=None)
            mention_damage(index)
    if output is None and sys.stdout.isatty():
        output = Path("report.html")
    path = None if output == Path("-") else output
    with text_output(path) as out:
        out.write(page)
    if path:
        click.echo(f"Wrote {path}", err=True)
    if not all_read:
        sys.exit(1)


def _models(model_path: Path | None, config_path: Path | None) -> list[Path]:
    if model_path:
        from voxbooth.model.loading import load_model

        load_model(model_path)  # A file that was asked for by name is not passed over in silence.
        return [model_path]
    return models_of_booth(config_path)


def _only_visit(index: Index, query: str, period: Period) -> Visit:
    matches = search(index, query, period, void=False)
    if not matches.found and search(index, query, period).found:
        raise VoxboothError(
            f"{query} is void, so it has no page. `voxbooth void --undo` ends that."
        )
    return matches.require_one().visit
