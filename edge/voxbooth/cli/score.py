"""`voxbooth score`: files and folders through the monitor's pipeline."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from voxbooth.audio.files.folders import Skipped, find_recordings
from voxbooth.cli.options import (
    Number,
    channel_option,
    decimal_comma_option,
    json_option,
    language_option,
    min_duration_option,
    model_option,
    sex_option,
)
from voxbooth.cli.progress import Progress
from voxbooth.cli.text_output import printable, text_output
from voxbooth.core.records import RETRY, Recording, Sex, Window, to_json
from voxbooth.core.wording import RESEARCH_NOTICE, describe, disagreement, speech_advice
from voxbooth.model.loading import load_model
from voxbooth.reports.recording_pages import PageFolder
from voxbooth.reports.recording_table import recording_rows
from voxbooth.reports.recordings import Choices, Files, Scored, one_visit, score_each
from voxbooth.reports.spreadsheet import write_rows
from voxbooth.screening.recording import Found

UNREADABLE = "unreadable"
_SECONDS = Number(0, 10**7)


@click.command("score")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--together", is_flag=True, help="Make one visit of all the files: one person's.")
@language_option
@click.option("--csv", "as_csv", is_flag=True, help="Print a table, with a row for each file.")
@decimal_comma_option
@click.option(
    "--pages",
    "pages_dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write a printable page for each file, and an index, in this folder.",
)
@sex_option
@click.option("--from-s", type=_SECONDS, default=0, metavar="SECONDS", help="Start here.")
@click.option("--to-s", type=_SECONDS, metavar="SECONDS", help="Stop here.")
@click.option("--windows", is_flag=True, help="Also print the score of each 262 ms window.")
@channel_option
@min_duration_option
@model_option
@json_option
def command(
    paths: Sequence[str],
    together: bool,
    language: str | None,
    as_csv: bool,
    decimal_comma: bool,
    pages_dir: Path | None,
    sex: Sex | None,
    from_s: float,
    to_s: float | None,
    windows: bool,
    channel: int | None,
    min_duration_s: float,
    model_path: Path | None,
    as_json: bool,
) -> None:
    """Score recordings of held vowels, and of speech.

    A PATH is an audio file, a folder to search, or - for a WAV stream on standard input.
    If a file cannot be read, the rest are still scored and the exit status is 1.
    """
    to_s = math.inf if to_s is None else to_s
    for is_wrong, cure in (
        (as_csv and as_json, "Give --csv or --json, not both."),
        (as_csv and windows, "--csv has no rows for windows. Give --windows with --json."),
        (decimal_comma and not as_csv, "--decimal-comma is for the table. Add --csv."),
        (sex and not pages_dir, "--sex chooses the healthy ranges on the pages. Add --pages DIR."),
        (to_s <= from_s, "--to-s must be later than --from-s. Both count from the file's start."),
    ):
        if is_wrong:
            raise click.UsageError(cure)
    model = load_model(model_path)
    if model.card.purpose == "research":
        click.echo(RESEARCH_NOTICE, err=True)
    if language and not model.card.sentence:
        click.echo("This model has not learned from speech, so only vowels count.", err=True)
    choices = Choices(model, language, channel, min_duration_s, from_s, to_s, bool(pages_dir))
    skipped = Skipped()
    visits = _visits(paths, skipped, together=together)
    pages = PageFolder(pages_dir, paths, choices, sex) if pages_dir else None
    printer = _Quiet() if as_csv else _Json() if as_json else _Lines()
    batch = _Batch(choices, printer, pages, windows=windows)
    if as_csv:
        is_ascii = all(path.isascii() for visit in visits for path in (visit.name, *visit.paths))
        with text_output(None, by_line=True) as out:
            out.write("" if is_ascii else "\N{BYTE ORDER MARK}")  # Excel reads UTF-8 only after it.
            write_rows(out, recording_rows(batch.run(visits)), decimal_comma=decimal_comma)
    else:
        for scored in batch.run(visits):
            printer.result(scored.result)
    for line in filter(None, (skipped.note, *batch.advice)):
        click.echo(line, err=True)
    if not (as_csv or as_json):
        _print_summary(batch.outcomes)
    if pages:
        click.echo(printable(f"Wrote the pages. Open {pages.index}"), err=True)
    if batch.outcomes[UNREADABLE]:
        sys.exit(1)


def _visits(paths: Sequence[str], skipped: Skipped, *, together: bool) -> list[Files]:
    found = list(find_recordings(paths, skipped))
    if not together:
        return [Files(path, [path], error) for path, error in found]
    named = set(paths)
    folders = {Path(path).parent for path, _ in found if path not in named}
    if len(folders) > 1:
        raise click.UsageError(
            f"--together makes one person's visit, and these recordings lie in {len(folders)} "
            "folders. Run it for each folder or, if they are one visit, name the files."
        )
    return [one_visit(" + ".join(dict.fromkeys(paths)), found)]


class _Quiet:
    prints_takes = False

    def record(self, path: str, record: Found) -> None:
        pass

    def result(self, result: Recording) -> None:
        pass


class _Json(_Quiet):
    prints_takes = True

    def record(self, path: str, record: Found) -> None:
        click.echo(to_json(record))

    def result(self, result: Recording) -> None:
        click.echo(to_json(result))


class _Lines(_Quiet):
    """Prints a visit's line, after its windows and takes if it has more than one of them."""

    prints_takes = True

    def __init__(self) -> None:
        self._held: list[str] = []
        self._path: str | None = None

    def record(self, path: str, record: Found) -> None:
        is_first = self._path is None
        self._held += [] if path == self._path else [printable(path)]
        self._held.append(f"  {printable(describe(record))}")
        self._path = path
        if not is_first:
            click.echo("\n".join(self._held))
            self._held = []

    def result(self, result: Recording) -> None:
        self._held, self._path = [], None
        if not result.error:
            click.echo(printable(describe(result)))


class _Batch:
    def __init__(
        self, choices: Choices, printer: _Quiet, pages: PageFolder | None, *, windows: bool
    ) -> None:
        self._choices, self._printer, self._pages, self._windows = choices, printer, pages, windows
        self.outcomes: Counter[str] = Counter()
        self.advice: dict[str | None, None] = {}
        """How to get more from the speech. Each is said once, however many files need it."""

    def run(self, visits: Sequence[Files]) -> Iterator[Scored]:
        progress, together = Progress(len(visits)), self._choices.model.card.sentence

        def on_record(path: str, record: Found) -> None:
            if self._printer.prints_takes and (self._windows or not isinstance(record, Window)):
                progress.clear()
                self._printer.record(path, record)

        try:
            for scored in score_each(visits, self._choices, on_record):
                result = scored.result
                self.outcomes[UNREADABLE if result.error else result.verdict] += 1
                self.advice[speech_advice(result, together.languages if together else ())] = None
                if self._pages:
                    self._pages.add(scored)
                progress.clear()
                yield scored
                _print_notes(scored)
                progress.advance()
        finally:
            progress.clear()
            if self._pages and self.outcomes:  # Also after Ctrl-C, for the pages that were made.
                self._pages.write_index()


def _print_notes(scored: Scored) -> None:
    notes = [f"{path}: {note}" for path, note in scored.notes]
    if len(scored.files.paths) > 1 and (differ := disagreement(scored.takes)):
        notes.append(differ)
    if scored.result.error:
        notes.append(f"Error: {scored.result.error}")
    for note in notes:
        click.echo(printable(note), err=True)


def _print_summary(outcomes: Counter[str]) -> None:
    if outcomes.total() > 1:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        click.echo(f"\n{outcomes.total()} files: {counts}.")
    if outcomes.keys() - {RETRY, UNREADABLE}:
        click.echo("This screens; it does not diagnose.")
