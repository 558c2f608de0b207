"""`voxbooth score`: files and folders through the monitor's pipeline."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from voxbooth.audio.files.folders import Skipped, find_recordings
from voxbooth.audio.files.opening import AudioError, open_audio
from voxbooth.cli.options import channel_option, json_option, min_duration_option, model_option
from voxbooth.core.records import RETRY, Phonation, Recording, Sentence, Window, to_json
from voxbooth.core.wording import RESEARCH_NOTICE, describe
from voxbooth.model.loading import Model, load_model
from voxbooth.screening.recording import screen_recording

Result = Window | Phonation | Sentence | Recording
UNREADABLE = "unreadable"


@click.command("score")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--windows", is_flag=True, help="Also print the score of each 262 ms window.")
@channel_option
@min_duration_option
@model_option
@json_option
def command(
    paths: Sequence[str],
    windows: bool,
    channel: int | None,
    min_duration_s: float,
    model_path: Path | None,
    as_json: bool,
) -> None:
    """Score recordings of held vowels.

    A PATH is an audio file, a folder to search, or - for a WAV stream on standard input.
    If a file cannot be read, the rest are still scored and the exit status is 1.
    """
    model = load_model(model_path)
    if model.card.purpose == "research":
        click.echo(RESEARCH_NOTICE, err=True)
    outcomes: Counter[str] = Counter()
    skipped = Skipped()
    for path, error in find_recordings(paths, skipped):
        results = (
            iter([_unreadable(path, error, model)])
            if error
            else _screen(path, model, channel, min_duration_s)
        )
        wanted = (result for result in results if windows or not isinstance(result, Window))
        recording = _print_json(wanted) if as_json else _print_lines(wanted, path)
        outcomes[UNREADABLE if recording.reason == UNREADABLE else recording.verdict] += 1
        if recording.error:
            click.echo(f"Error: {_printable(recording.error)}", err=True)
    if skipped.note:
        click.echo(skipped.note, err=True)
    if not as_json:
        _print_summary(outcomes)
    if outcomes[UNREADABLE]:
        sys.exit(1)


def _screen(
    path: str, model: Model, channel: int | None, min_duration_s: float
) -> Iterator[Result]:
    try:
        with open_audio(path, channel) as audio:
            yield from screen_recording(
                audio.blocks(),
                audio.rate_hz,
                model,
                file=_unicode(path),
                coding=audio.coding,
                min_duration_s=min_duration_s,
            )
    except AudioError as error:
        yield _unreadable(path, error, model)
    else:
        if audio.note:
            click.echo(_printable(f"{path}: {audio.note}"), err=True)


def _unreadable(path: str, error: AudioError, model: Model) -> Recording:
    return Recording(
        file=_unicode(path),
        verdict=RETRY,
        reason="unreadable",
        error=_unicode(str(error)),
        threshold=model.card.threshold,
        model=model.sha256,
    )


def _print_json(results: Iterator[Result]) -> Recording:
    for result in results:
        click.echo(to_json(result))
    assert isinstance(result, Recording)
    return result


def _print_lines(results: Iterator[Result], path: str) -> Recording:
    """Print a file's line, after its windows and phonations if it has more than one of them."""
    held = ""
    for count, result in enumerate(results):
        line = _printable(describe(result))
        if isinstance(result, Recording):
            if not result.error:
                click.echo(line)
        elif count == 0:
            held = f"{_printable(path)}\n  {line}\n"
        else:
            click.echo(f"{held}  {line}")
            held = ""
    assert isinstance(result, Recording)
    return result


def _print_summary(outcomes: Counter[str]) -> None:
    if outcomes.total() > 1:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        click.echo(f"\n{outcomes.total()} files: {counts}.")
    if outcomes.keys() - {RETRY, UNREADABLE}:
        click.echo("This screens; it does not diagnose.")


def _unicode(text: str) -> str:
    """Spell out the bytes of a file name that is not UTF-8, which JSON cannot hold."""
    return os.fsencode(text).decode(errors="backslashreplace")


def _printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot move the cursor."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in _unicode(text))
