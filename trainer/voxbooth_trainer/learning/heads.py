"""Ridge regressions from a take's description to the label and to the clinicians' ratings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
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
_AS_RECORDED_SHARE = 0.3
_CORPUS_POWER = 0.5
_FEWEST_SHIFTS = 20

Heads = list[Ridge | None]
"""For the label and then for each rating; None where there was too little to learn from."""


@dataclass(frozen=True)
class TaskTakes:
    """The takes of one task. Each has several descriptions, of which the first is as recorded."""

    entries: Sequence[Entry]
    labels: Indices
    descriptions: Sequence[Floats]
    shifts: Sequence[Mapping[str, Floats]] = ()
    """For each take, how some nuisances changed its description."""
    blindness: float = 0.0
    """How much a nuisance's mean effect on the label's head counts, against its error."""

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
    blindness: float = 0.0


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
    changes, shifts = np.concatenate(copies) - means, _mean_shifts(takes, among)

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
        # The mean voice, pushed each way by each nuisance, must still read as the mean voice.
        pushed = np.average(rows, 0, weights) + np.concatenate([pushes, -pushes])
        each = np.ones(len(pushed))
        ridge = Ridge(how.penalty * len(_COLUMNS)).fit(
            np.concatenate([rows, pushed]),
            np.r_[wanted, each * np.average(wanted, 0, weights)],
            np.r_[weights, each * how.blindness * weights.sum() / max(1, len(pushed))],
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
            settings.rating_penalty, settings.rating_steadiness, settings.rating_measure_weight
        )
        heads.append(regression(ratings, weights, how) if enough else None)
    return heads


def _mean_shifts(takes: TaskTakes, among: Mask) -> Reals:
    """Return a row for each nuisance and label, since echo and noise mask a hoarse voice less."""
    groups: defaultdict[tuple[str, int], list[Floats]] = defaultdict(list)
    for shifts, label in compress(zip(takes.shifts, takes.labels, strict=False), among):
        for name, shift in shifts.items():
            groups[name, label].append(shift[_COLUMNS])
    means = [np.mean(rows, axis=0) for rows in groups.values() if len(rows) >= _FEWEST_SHIFTS]
    return np.array(means, np.float64).reshape(-1, len(_COLUMNS))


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
    spread[-VOICE_COLUMNS:] = np.maximum(spread[-VOICE_COLUMNS:], 0.05) / measure_weight
    return np.asarray(spread)


def read_columns(descriptions: Floats, measure_weight: float) -> Reals:
    """Return what brings each column that a head reads to one scale, and 0 for the others."""
    factors = np.zeros(network.WIDTH)
    factors[_COLUMNS] = 1 / _scale(descriptions[:, _COLUMNS], measure_weight)
    return factors
