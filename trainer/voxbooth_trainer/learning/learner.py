"""Fitting a recipe's pipeline on one set of training speakers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC

from voxbooth.core.clock import RATE_HZ, Indices, count_windows
from voxbooth_trainer.arrays import Mask, Reals, RowSource
from voxbooth_trainer.dataset.table import FeatureTable
from voxbooth_trainer.learning.calibration import equal_class_weights
from voxbooth_trainer.learning.classifiers import (
    MixtureClassifier,
    RbfClassifier,
    SphericalNormaliser,
    fast_output,
)
from voxbooth_trainer.learning.hosvd import Hosvd
from voxbooth_trainer.learning.sampling import cap_evenly
from voxbooth_trainer.learning.selection import MaxContribution, MaxRelevance, Selector
from voxbooth_trainer.learning.tasks import NEITHER, Task
from voxbooth_trainer.recipes.recipe import Recipe

WINDOWS_IN_A_SECOND = count_windows(RATE_HZ)


class Draw(IntEnum):
    """Each use of chance has its own stream, so that changing one does not move the others."""

    FOLDS = 1
    BASES = 2
    ROWS = 3
    HELD_OUT = 4
    RATINGS = 5


@dataclass(frozen=True)
class Problem:
    table: FeatureTable
    task: Task
    recipe: Recipe
    seed: int = 0

    def rng(self, draw: Draw) -> np.random.Generator:
        return np.random.default_rng([self.seed, draw])

    def capped_rows(self, recordings: Mask, limit: int, draw: Draw, labels: Indices) -> Indices:
        """Return at most `limit` training rows, spread evenly over each class's speakers."""
        rows = self.table.training_rows(recordings & (labels != NEITHER))
        groups = (2 * self.table.speaker + labels)[self.table.recording[rows]]
        return rows[cap_evenly(groups, limit, self.rng(draw))]


class Candidate(NamedTuple):
    """The settings that a search chooses between. One that a recipe lacks has a single value."""

    size: float
    c: float
    gamma: float


class Learner:
    """Fits what all candidates share once: the bases, and the selector's ranking."""

    def __init__(
        self, problem: Problem, recordings: Mask, limit: int, weight: int | None = None
    ) -> None:
        """`weight` is the rows' total weight. A search gives the final fit's row count, so
        that C smooths as much on its fewer rows as it will there."""
        self._recipe, self._seed = problem.recipe, problem.seed
        rows = problem.capped_rows(recordings, limit, Draw.ROWS, problem.task.labels)
        self._y = problem.task.labels[problem.table.recording[rows]]
        self._weights = equal_class_weights(self._y) * (weight or len(rows))
        self._bases = _fit_bases(problem, recordings, limit)
        self._projected = self.project(problem.table.values(rows))
        self._selector = self._fit_selector(self._bases) if self._bases else None

    def project(self, values: RowSource) -> Reals:
        return self._bases.transform(values) if self._bases else values[:]

    def fit(self, candidate: Candidate) -> Pipeline:
        """Return the whole fitted pipeline, from a front end's rows to a decision."""
        settings = self._recipe.classifier
        steps: list[tuple[str, Any]] = []
        features = self._projected
        if self._selector:
            selector = self._selector.resized(candidate.size)
            steps += [("bases", self._bases), ("select", selector)]
            features = selector.transform(features)
        scaler = StandardScaler() if settings.scaling == "standard" else MinMaxScaler((-1, 1))
        scaler.fit(features := features.astype(np.float64))
        if self._selector and settings.scaling == "standard":
            # A few measures would otherwise be outvoted by the spectrum's many entries.
            scaler.scale_[len(selector.chosen()) :] /= settings.measure_weight
        features = scaler.transform(features)
        steps.append(("scale", scaler))
        if settings.spherical:
            sphere = SphericalNormaliser()
            features = sphere.fit_transform(features)
            steps.append(("sphere", sphere))
        classifier = self._classifier(candidate, features.shape[1])
        classifier.fit(features, self._y, sample_weight=self._weights)
        return Pipeline([*steps, ("classify", classifier)])

    def _fit_selector(self, bases: Hosvd) -> Selector:
        settings = self._recipe.selection
        size = settings.sizes[0]
        if settings.method == "maxcontrib":
            contributions = bases.acoustic_contribution_, bases.modulation_contribution_
            return MaxContribution(*contributions, size).fit(self._projected)
        bins = settings.bins if isinstance(settings.bins, int) else None
        return MaxRelevance(bases.core_shape, size, bins, self._seed).fit(self._projected, self._y)

    def _classifier(self, candidate: Candidate, features: int) -> Any:
        settings = self._recipe.classifier
        if settings.kind == "gmm":
            return MixtureClassifier(settings.components, self._seed)
        if settings.kind == "linear-svm":
            # The dual solver draws from a generator that all threads share.
            return LinearSVC(C=candidate.c, dual=False)
        divisor = features if settings.gamma_over_features else 1
        return RbfClassifier(C=candidate.c, gamma=candidate.gamma / divisor)


def decide(pipeline: Pipeline, values: RowSource, *, projected: bool = False) -> Reals:
    """Return the decision for each of a front end's rows, or each row already `projected`."""
    features = scale(pipeline, values, projected=projected)
    if "sphere" in pipeline.named_steps:
        features = pipeline["sphere"].transform(features)
    return fast_output(pipeline["classify"], features)


def scale(pipeline: Pipeline, values: RowSource, *, projected: bool = False) -> Reals:
    """Return the selected and scaled features, which severity is regressed on too."""
    if "bases" not in pipeline.named_steps:
        features = values[:]
    else:
        core = values[:] if projected else pipeline["bases"].transform(values)
        features = pipeline["select"].transform(core)
    return np.asarray(pipeline["scale"].transform(features.astype(np.float64)))


def _fit_bases(problem: Problem, recordings: Mask, limit: int) -> Hosvd | None:
    shape, settings = problem.recipe.matrix_shape, problem.recipe.bases
    if shape is None:
        return None
    table, labels = problem.table, problem.task.basis_labels
    if settings.speakers_per_class:
        rng = problem.rng(Draw.BASES)
        drawn = [
            rng.permutation(np.unique(table.speaker[recordings & table.scored & (labels == label)]))
            for label in (0, 1)
        ]
        speakers = np.concatenate([group[: settings.speakers_per_class] for group in drawn])
        recordings = recordings & np.isin(table.speaker, speakers)
        limit = len(speakers) * WINDOWS_IN_A_SECOND
    rows = problem.capped_rows(recordings, limit, Draw.BASES, labels)
    return Hosvd(shape, settings.min_contribution, settings.largest).fit(table.values(rows))
