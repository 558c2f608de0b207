"""Everything measured for one recipe on one task: an item of `results` in metrics.json."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.evaluation.confounds import (
    Confound,
    Matched,
    Subgroup,
    confounds,
    matched_auc,
    subgroups,
)
from voxbooth_trainer.evaluation.intervals import known_mean, speaker_draws
from voxbooth_trainer.evaluation.outcomes import Outcome, by_repeat, recording_cases, window_cases
from voxbooth_trainer.evaluation.performance import (
    Performance,
    PredictiveValues,
    measure,
    predictive_values,
)
from voxbooth_trainer.learning.learner import Problem
from voxbooth_trainer.learning.tasks import NEITHER
from voxbooth_trainer.metrics import pearson_r

FEW_SPEAKERS = 20
MANY_UNSCORED = 0.03
CONFOUND_ADVICE = {
    "age": "Trust the matched AUC more than the plain one.",
    "level": "A recipe that depends on level may be measuring the microphone's gain.",
    "sex": "Trust the matched AUC, and the results by sex.",
    "site": "A model can learn the room; trust a site with both classes, or another corpus.",
    "sample_rate": "A model can learn the equipment; test on another corpus.",
}


class Counts(msgspec.Struct, frozen=True, kw_only=True):
    """Of one class's tested recordings."""

    speakers: int
    recordings: int
    unscored: dict[str, int]
    """By reason. They are in no other figure."""


class SeverityFit(msgspec.Struct, frozen=True):
    pearson_r: float
    mean_absolute_error: float
    recordings: int


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    recipe: str
    task: str
    classes: tuple[str, str]
    window: Performance
    recording: Performance
    threshold: float
    """The mean of the folds' thresholds, each chosen in training."""
    counts: dict[str, Counts]
    left_out: dict[str, int]
    matched: Matched | None
    confounds: dict[str, Confound]
    subgroups: dict[str, dict[str, Subgroup]]
    predictive_values: list[PredictiveValues]
    severity: SeverityFit | None
    warnings: list[str]


def summarise(problem: Problem, outcomes: Sequence[Outcome]) -> Summary:
    table, task, labels = problem.table, problem.task, problem.task.labels
    tested = np.any([outcome.split.test for outcome in outcomes], axis=0) & (labels != NEITHER)
    cases = recording_cases(outcomes, labels)
    scored = np.isin(np.arange(len(labels)), np.concatenate([c.recording for c in cases]))

    def draws() -> Iterator[Reals]:
        return speaker_draws(table.speaker, labels, scored, problem.seed)

    recording = measure(cases, labels, draws())
    counts = {
        name: _counts(problem, outcomes, tested & (labels == label))
        for label, name in enumerate(task.classes)
    }
    found = confounds(table, labels, tested)
    rates = recording.sensitivity, recording.specificity
    return Summary(
        recipe=problem.recipe.name,
        task=task.name,
        classes=task.classes,
        window=measure(window_cases(outcomes, labels), labels, draws()),
        recording=recording,
        threshold=float(np.mean([outcome.threshold for outcome in outcomes])),
        counts=counts,
        left_out={"recordings_with_a_blank_label": int(np.sum(labels == NEITHER))}
        if task.detection
        else {"speakers_on_both_sides": task.speakers_on_both_sides},
        matched=matched_auc(table.entries, labels, cases, draws()),
        confounds=found,
        subgroups=subgroups(table.entries, labels, scored, cases),
        predictive_values=predictive_values(*rates) if task.detection else [],
        severity=_severity(table.ratings, outcomes),
        warnings=[
            *_data_warnings(counts, found),
            *_recipe_warnings(problem, counts, scored, recording),
        ],
    )


def distinct_warnings(summaries: Sequence[Summary]) -> list[str]:
    """Recipes that were tested on the same recordings share the warnings about those."""
    return list(dict.fromkeys(warning for summary in summaries for warning in summary.warnings))


def _counts(problem: Problem, outcomes: Sequence[Outcome], members: Mask) -> Counts:
    reasons = {i: why for outcome in outcomes for i, why in outcome.unscored.items() if members[i]}
    return Counts(
        speakers=len(set(problem.table.speaker[members])),
        recordings=int(members.sum()),
        unscored=dict(Counter(reasons.values())),
    )


def _severity(ratings: Reals, outcomes: Sequence[Outcome]) -> SeverityFit | None:
    repeats = [np.fmax.reduce([o.severity for o in folds]) for folds in by_repeat(outcomes)]
    rated = int(np.sum(~np.isnan(repeats).all(axis=0)))
    if not rated:
        return None
    return SeverityFit(
        pearson_r=known_mean([pearson_r(severity, ratings) for severity in repeats]),
        mean_absolute_error=known_mean(np.abs(np.array(repeats) - ratings)),
        recordings=rated,
    )


def _data_warnings(counts: dict[str, Counts], found: dict[str, Confound]) -> Iterator[str]:
    for name, confound in found.items():
        if confound.predicts_label:
            yield (
                f"{name.replace('_', ' ').capitalize()} alone predicts the label "
                f"(AUC {confound.auc:.2f}). {CONFOUND_ADVICE[name]}"
            )
    for name, count in counts.items():
        if count.speakers < FEW_SPEAKERS:
            yield f"Only {count.speakers} {name} speakers were tested, so the figures are rough."


def _recipe_warnings(
    problem: Problem, counts: dict[str, Counts], scored: Mask, recording: Performance
) -> Iterator[str]:
    recipe = problem.recipe
    if min(recording.intervals["auc"].speakers or [recording.auc]) <= 0.5:
        yield f"{recipe.name} is not shown to be better than chance."
    for name, count in counts.items():
        if (unscored := sum(count.unscored.values())) > MANY_UNSCORED * count.recordings:
            yield (
                f"{recipe.name} gave no score to {unscored} of {count.recordings} {name} "
                "recordings. Its figures describe only the others."
            )
    bandwidth_hz = recipe.make_front_end().bandwidth_hz
    if narrow := np.sum(problem.table.rate_hz[scored] < 2 * bandwidth_hz):
        yield (
            f"{recipe.name} reads up to {bandwidth_hz / 1000:g} kHz, which {narrow} tested "
            "recordings do not carry. They were scored all the same."
        )
