"""The results for other programs: metrics.json and scores.csv."""

import csv
import io
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import msgspec
import numpy as np

from voxbooth_trainer.evaluation.comparison import Comparison
from voxbooth_trainer.evaluation.study import Result, Study
from voxbooth_trainer.learning.tasks import NEITHER

FORMAT = 1
COLUMNS = (
    *("recipe", "task", "repeat", "fold", "manifest", "file", "speaker", "label"),
    *("score", "threshold", "predicted", "unscored", "rating", "severity"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def metrics_json(
    study: Study, results: Sequence[Result], comparisons: Sequence[Comparison] = ()
) -> bytes:
    """The first result is also at the top level. An undefined figure is null."""
    document = {
        "format": FORMAT,
        "voxbooth": version("voxbooth"),
        "protocol": str(study.protocol),
        "seed": study.seed,
        **msgspec.structs.asdict(results[0].summary),
        "warnings": [*study.warnings, *results[0].summary.warnings],
        "results": [result.summary for result in results],
        "comparisons": comparisons,
        "speaker_check": study.speaker_check,
        "recipes": {result.recipe.name: result.recipe for result in results},
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def scores_csv(study: Study, results: Sequence[Result]) -> bytes:
    """A row for each time that a recording was tested, whether or not it got a score."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    writer.writerows(map(_cell, row) for result in results for row in _rows(study, result))
    return text.getvalue().encode()


def _rows(study: Study, result: Result) -> Iterator[list[str | float | None]]:
    task = result.task
    for outcome in result.outcomes:
        split = outcome.split
        for index in sorted([*np.flatnonzero(~np.isnan(outcome.scores)), *outcome.unscored]):
            entry, label, score = study.entries[index], task.labels[index], outcome.scores[index]
            yield [
                *(result.recipe.name, task.name, split.repeat + 1, split.fold + 1),
                *(str(entry.manifest), entry.file, entry.speaker),
                None if label == NEITHER else task.classes[label],
                *(score, outcome.threshold),
                None if np.isnan(score) else task.classes[int(score >= outcome.threshold)],
                *(outcome.unscored.get(index), entry.severity, outcome.severity[index]),
            ]


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        # A spreadsheet would run such a name as a formula.
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return "" if value is None or np.isnan(value) else f"{value:.8g}"
