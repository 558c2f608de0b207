"""`voxbooth report --follow FOLDER`"""

from pathlib import Path

import click

from voxbooth.audio.files.folders import Skipped
from voxbooth.cli.progress import Progress
from voxbooth.cli.text_output import printable
from voxbooth.core.file_names import as_unicode
from voxbooth.core.records import Sex
from voxbooth.core.wording import RESEARCH_NOTICE, disagreement, speech_advice
from voxbooth.model.loading import load_model
from voxbooth.reports.following import Column, following_page
from voxbooth.reports.person_folder import visits_in
from voxbooth.reports.printout import Printout
from voxbooth.reports.recordings import Choices, score_files


def follow_folder(
    folder: str,
    model_path: Path | None,
    sex: Sex | None,
    language: str | None,
    channel: int | None,
    min_duration_s: float,
) -> tuple[str, bool]:
    """Return the page that sets one person's recordings side by side, and whether all were read."""
    skipped, model = Skipped(), load_model(model_path)
    visits, warnings = visits_in(folder, skipped)
    warnings += [RESEARCH_NOTICE] if model.card.purpose == "research" else []
    known = model.card.sentence.languages if model.card.sentence else ()
    columns, progress, all_read = [], Progress(len(visits)), True
    for files in visits:
        scored = score_files(files, Choices(model, language, channel, min_duration_s))
        result, stored_as = scored.result, ", ".join(scored.formats)
        printout = Printout(result, scored.takes, model.card, sex)
        columns.append(Column(result.file, stored_as, printout, stored_as))
        said = (*(note for _, note in scored.notes), disagreement(scored.takes))
        warnings += [f"{result.file}: {note}" for note in said if note]
        advice = speech_advice(result, known, joining="put both in one folder")
        warnings += filter(None, (result.error, advice))
        all_read = all_read and not result.error
        progress.advance()
    progress.clear()
    warnings = list(dict.fromkeys(filter(None, (*warnings, skipped.note))))
    for warning in warnings:
        click.echo(printable(warning), err=True)
    return following_page(as_unicode(Path(folder).resolve().name), columns, warnings), all_read
