"""Ridge regressions from a take's description to the label and to the clinicians' ratings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from voxbooth.core.clock import Floats, Indices
from voxbooth.features.summary import VOICE_COLUMNS
from voxbooth.model.hearing import HEAD_WIDTH, RATINGS
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.judge import network
from voxbooth_trainer.learning.tasks import NEITHER
from voxbooth_trainer.recipes.recipe import Takes

MIN_RATED_SPEAKERS = 3
# With the recording's quality in view, a regression can take out what it does to the voice.
_COLUMNS = np.arange(network.SUMMARY.start + VOICE_COLUMNS)
_QUALITY_WEIGHT = 0.3
_AS_RECORDED_SHARE = 0.3
_CORPUS_POWER = 0.5

Heads = list[Ridge | None]
"""For the label and then for each rating; None where there was too little to learn from."""


@dataclass(frozen=True)
class TaskTakes:
    """The takes of one task. Each has several descriptions, of which the first is as recorded."""

    entries: Sequence[Entry]
    labels: Indices
    descriptions: Sequence[Floats]
    shifts: Sequence[Floats] = ()
    """For each take, rows that say how some nuisances changed its description."""
    blindness: float = 0.0
    """How much a nuisance's effect on the label's head counts, against its error."""

    @property
    def as_recorded(self) -> Floats:
        return np.array([rows[0] for rows in self.descriptions]).reshape(-1, network.WIDTH)

    @property
    def ratings(self) -> Reals:
        """Shape (takes, ratings), NaN where there is none."""
        rows = [[getattr(entry, name) for name in RATINGS] for entry in self.entries]
        return np.array(rows, float).reshape(-1, len(RATINGS))


class _Manner(NamedTuple):
    penalty: float
    steadiness: float
    measure_weight: float
    blindness: float


def fit_heads(takes: TaskTakes, among: Mask, settings: Takes) -> Heads:
    """Return regressions that read a whole description, with their scaling folded in."""
    chosen = np.flatnonzero(among).tolist()
    if not chosen:
        return [None] * HEAD_WIDTH
    entries, labels = [takes.entries[at] for at in chosen], takes.labels[among]
    copies = [takes.descriptions[at][:, _COLUMNS] for at in chosen]
    shares = np.concatenate([_shares(len(rows)) for rows in copies])
    take_of = np.repeat(np.arange(len(copies)), [len(rows) for rows in copies])
    means = np.array([_shares(len(rows)) @ rows for rows in copies])[take_of]
    changes = np.concatenate(copies) - means
    shifts = _principal_shifts(list(compress(takes.shifts, among)))

    def regression(targets: Reals, weights: Reals, how: _Manner) -> Ridge:
        scale = _scale(takes.as_recorded[among][:, _COLUMNS], how.measure_weight)
        # Exaggerating how one take's copies differ teaches the regression to ignore it.
        rows, pushes = (means + how.steadiness * changes) / scale, shifts / scale
        used = weights[take_of] > 0
        rows, wanted, weights = (
            rows[used],
            targets[take_of][used],
            (weights[take_of] * shares)[used],
        )
        # The mean voice, pushed each way by the nuisances, must still read as the mean voice.
        pushed = np.average(rows, 0, weights) + np.concatenate([pushes, -pushes])
        each = np.ones(len(pushed))
        ridge = Ridge(how.penalty * len(_COLUMNS)).fit(
            np.concatenate([rows, pushed]),
            np.r_[wanted, each * np.average(wanted, 0, weights)],
            np.r_[weights, each * how.blindness * weights.sum() / 2],
        )
        whole = np.zeros(network.WIDTH)
        whole[_COLUMNS] = ridge.coef_ / scale
        ridge.coef_, ridge.n_features_in_ = whole, network.WIDTH
        return ridge

    heads: Heads = [None]
    if {0, 1} <= set(labels.tolist()):
        weights = fair_weights(entries, labels, settings.age_fairness)
        how = _Manner(
            settings.penalty, settings.steadiness, settings.measure_weight, takes.blindness
        )
        heads = [regression(labels.astype(float), weights, how)]
    for ratings in takes.ratings[among].T:
        rated = ~np.isnan(ratings)
        weights = speaker_weights(entries) * rated
        enough = len({entries[at].speaker for at in np.flatnonzero(rated)}) >= MIN_RATED_SPEAKERS
        how = _Manner(
            settings.rating_penalty,
            settings.rating_steadiness,
            settings.rating_measure_weight,
            settings.rating_blindness,
        )
        heads.append(regression(ratings, weights, how) if enough else None)
    return heads


def _principal_shifts(shifts: Sequence[Floats]) -> Reals:
    """Return a few rows whose squared effects on any regression add up to the shifts' mean one."""
    rows = np.concatenate([np.empty((0, network.WIDTH)), *shifts])[:, _COLUMNS]
    variances, directions = np.linalg.eigh(rows.T @ rows / max(1, len(rows)))
    return np.asarray(directions.T * np.sqrt(np.maximum(variances, 0))[:, None])


def predict(heads: Heads, descriptions: Floats) -> Reals:
    """Return shape (takes, HEAD_WIDTH), NaN for a head that is missing."""
    values = np.full((len(descriptions), HEAD_WIDTH), np.nan)
    for column, head in enumerate(heads):
        if head and len(descriptions):
            values[:, column] = head.predict(descriptions.astype(np.float64))
    return values


def speaker_weights(entries: Sequence[Entry]) -> Reals:
    takes = Counter(entry.speaker for entry in entries)
    return np.array([1 / takes[entry.speaker] for entry in entries])


def fair_weights(entries: Sequence[Entry], labels: Indices, age_fairness: float) -> Reals:
    """Weigh speakers so that neither age, sex nor corpus tells the label. They sum to their count.

    Patients are older than volunteers. So each counts by the chance of the other label at that age.
    """
    weights, labelled = speaker_weights(entries), labels != NEITHER
    weights *= labelled
    ages = np.array([entry.age for entry in entries], float)
    corpora = np.unique([str(entry.manifest) for entry in entries], return_inverse=True)[1]
    groups = [labelled & (corpora == corpus) for corpus in np.unique(corpora[labelled])]
    if not all(len(set(labels[group])) == 2 for group in groups):
        groups = [labelled]
    # A small corpus is the only witness to its clinics and its language, so it counts for more.
    sizes = np.array([weights[group].sum() for group in groups])
    totals = sizes**_CORPUS_POWER * sizes.sum() / np.sum(sizes**_CORPUS_POWER)
    for group, total in zip(groups, totals, strict=True):
        aged = group & ~np.isnan(ages)
        if len(set(labels[aged])) == 2:
            traits = np.column_stack([ages / 20, [entry.sex == "m" for entry in entries]])[aged]
            chances = LogisticRegression(class_weight="balanced").fit(traits, labels[aged])
            other = chances.predict_proba(traits)[np.arange(len(traits)), 1 - labels[aged]]
            weights[aged] *= (2 * other) ** age_fairness
        for side in (group & (labels == label) for label in (0, 1)):
            weights[side] *= total / 2 / weights[side].sum()
    return weights


def _shares(copies: int) -> Reals:
    shares = np.full(copies, (1 - _AS_RECORDED_SHARE) / max(1, copies - 1))
    shares[0] = 1 - shares[1:].sum()
    return shares


def _scale(rows: Floats, measure_weight: float) -> Reals:
    """The voice's columns share one scale, since their sizes are the teacher's."""
    spread = rows.std(axis=0, dtype=np.float64) + 1e-6
    spread[network.VOICE] = np.sqrt(np.mean(np.square(spread[network.VOICE])))
    spread[network.QUALITY] /= _QUALITY_WEIGHT
    spread[-VOICE_COLUMNS:] = np.maximum(spread[-VOICE_COLUMNS:], 0.05) / measure_weight
    return np.asarray(spread)


def read_columns(descriptions: Floats, measure_weight: float) -> Reals:
    """Return what brings each column that a head reads to one scale, and 0 for the others."""
    factors = np.zeros(network.WIDTH)
    factors[_COLUMNS] = 1 / _scale(descriptions[:, _COLUMNS], measure_weight)
    return factors
