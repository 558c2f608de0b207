"""Training on one split, and what its test speakers scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import Indices
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.evaluation.protocols import Split
from voxbooth_trainer.learning.learner import Candidate, Problem
from voxbooth_trainer.learning.pooling import WindowValues
from voxbooth_trainer.learning.search import SizeTrial
from voxbooth_trainer.learning.severity import rate_recordings
from voxbooth_trainer.learning.tasks import NEITHER
from voxbooth_trainer.learning.training import Trained


class Cases(NamedTuple):
    """One repeat's labelled windows or recordings."""

    recording: Indices
    scores: Reals
    called: Mask
    """Whether the score reached the threshold of its own fold."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    split: Split
    threshold: float
    windows: WindowValues
    scores: Reals
    """For each recording; NaN unless it was tested and scored."""
    severity: Reals
    unscored: dict[int, str]
    """The reason for each tested recording that has no score."""
    chosen: Candidate
    sizes: list[SizeTrial]
    grid: dict[tuple[float, float], float]


def score_split(problem: Problem, split: Split, trained: Trained) -> Outcome:
    table, task = problem.table, problem.task
    rated = ~np.isnan(table.ratings) & task.detection
    tested = split.test & ((task.labels != NEITHER) | rated)
    windows = trained.score_windows(table, table.test_rows(tested))
    rated_rows = table.test_rows(tested & rated)
    reasons = {index: table.unscored[index] for index in np.flatnonzero(tested).tolist()}
    return Outcome(
        split=split,
        threshold=trained.threshold,
        windows=windows,
        scores=windows.by_recording(problem.recipe.decision.quantile, len(tested)),
        severity=rate_recordings(table, rated_rows, trained.pipeline, trained.regressor),
        unscored={index: reason for index, reason in reasons.items() if reason},
        chosen=trained.search.best,
        sizes=trained.search.sizes,
        grid=trained.search.grid,
    )


def by_repeat(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    repeats = sorted({outcome.split.repeat for outcome in outcomes})
    return [[o for o in outcomes if o.split.repeat == repeat] for repeat in repeats]


def window_cases(outcomes: Sequence[Outcome], labels: Indices) -> list[Cases]:
    return [
        _joined([(o.windows.recording, o.windows.values, o.threshold) for o in folds], labels)
        for folds in by_repeat(outcomes)
    ]


def recording_cases(outcomes: Sequence[Outcome], labels: Indices) -> list[Cases]:
    return [
        _joined([(np.arange(len(labels)), o.scores, o.threshold) for o in folds], labels)
        for folds in by_repeat(outcomes)
    ]


def _joined(folds: list[tuple[Indices, Reals, float]], labels: Indices) -> Cases:
    recording = np.concatenate([recording for recording, _, _ in folds])
    scores = np.concatenate([scores for _, scores, _ in folds])
    called = np.concatenate([scores >= threshold for _, scores, threshold in folds])
    known = (labels[recording] != NEITHER) & ~np.isnan(scores)
    return Cases(recording[known], scores[known], called[known])
