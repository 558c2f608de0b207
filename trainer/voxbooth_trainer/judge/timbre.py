"""Telling whether a sentence comes from whoever held the vowel.

A take's timbre is a few numbers: how male it sounds, and the directions in which one speaker's
vowel and sentence agree most (canonical correlations). They are compared in memory, and not kept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from voxbooth.core.clock import Floats
from voxbooth.model.hearing import TIMBRE_WIDTH
from voxbooth.model.policy import Likeness, even_mismatch
from voxbooth_trainer.arrays import Reals

_FOLDS = 4
_OWN_ACCEPTED = 0.99
_RIDGE = 1.5
_SEX_PENALTY = 300
_SEX_WEIGHT = 4.0
# Correlations are higher among the speakers that they were found on than among new ones.
_OPTIMISM = 0.08


class Pair(NamedTuple):
    """One visit's scaled descriptions in several booths. The first of each is as recorded."""

    speaker: str
    is_male: bool
    vowels: Floats
    sentences: Floats


class Timbre(NamedTuple):
    matrix: Reals
    """From a scaled description to its timbre as a vowel, and then as a sentence."""
    offset: Reals
    likeness: Likeness


def fit_timbre(pairs: Sequence[Pair]) -> Timbre:
    """Its limit accepts nearly all sentences of speakers that it has not heard."""
    folds = np.unique([pair.speaker for pair in pairs], return_inverse=True)[1] % _FOLDS
    mismatches = []
    for fold in range(_FOLDS):
        matrix, offset, likeness = _fit(
            [pairs[at] for at in np.flatnonzero(folds != fold).tolist()]
        )
        for at in np.flatnonzero(folds == fold).tolist():
            vowel, sentence = (rows[0] @ matrix + offset for rows in pairs[at][2:])
            mismatches.append(likeness.mismatch(vowel[:TIMBRE_WIDTH], sentence[TIMBRE_WIDTH:]))
    return _fit(pairs, float(np.quantile(mismatches, _OWN_ACCEPTED)))


def _fit(pairs: Sequence[Pair], most_mismatch: float = 0.0) -> Timbre:
    # Eight meetings for each visit, of which two are as recorded.
    turns = np.array([0, 0, 1, 2, 3, 4, 5, 6])
    sides = [
        np.concatenate([rows.take(turns, axis=0, mode="wrap") for rows in side]).astype(np.float64)
        for side in ([pair.vowels for pair in pairs], [pair.sentences for pair in pairs])
    ]
    means = [side.mean(axis=0) for side in sides]
    vowels, sentences = (side - mean for side, mean in zip(sides, means, strict=True))
    first, second = _whitener(vowels), _whitener(sentences)
    left, _, right = np.linalg.svd(first.T @ vowels.T @ sentences @ second)
    directions = [first @ left[:, : TIMBRE_WIDTH - 1], second @ right[: TIMBRE_WIDTH - 1].T]
    sexes = np.repeat([1.0 if pair.is_male else -1.0 for pair in pairs], len(turns))
    columns, offsets = [], []
    for side, mean, towards in zip(sides, means, directions, strict=True):
        towards /= (side @ towards).std(axis=0) + 1e-9
        sex = Ridge(_SEX_PENALTY).fit(side, sexes)
        columns.append(np.column_stack([sex.coef_, towards]))
        offsets.append(np.r_[sex.intercept_, -mean @ towards])
    agreement = np.mean((vowels @ directions[0]) * (sentences @ directions[1]), axis=0)
    rho = np.clip(agreement - _OPTIMISM, 0, 0.9)
    # The log likelihood ratio of two strangers to one speaker, for Gaussian pairs.
    squares = (_SEX_WEIGHT, *(rho**2 / (2 * (1 - rho**2))).tolist())
    products = (2 * _SEX_WEIGHT, *(rho / (1 - rho**2)).tolist())
    likeness = Likeness(
        squares=squares,
        products=products,
        most_mismatch=most_mismatch,
        late_mismatch=min(most_mismatch, even_mismatch(squares, products)),
    )
    return Timbre(np.hstack(columns), np.concatenate(offsets), likeness)


def _whitener(rows: Reals) -> Reals:
    variances, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.asarray(vectors / np.sqrt(variances + _RIDGE))
