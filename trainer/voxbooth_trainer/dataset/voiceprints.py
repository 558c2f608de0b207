"""Finding recordings that sound as if one person made them in one sitting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.covariance import ledoit_wolf

from voxbooth.core.clock import RATE_HZ, WINDOW, Floats, Indices
from voxbooth.features.published.frame_grid import (
    BIN_HZ,
    FULL_BAND_HZ,
    energy_db,
    power_spectra,
    split_frames,
)
from voxbooth_trainer.arrays import Reals

BANDS = 96
HEARD_S = 60
PAUSE_DB = 20
# Fewer recordings than this say too little about what tells voices apart.
MIN_RECORDINGS = 8
# A corpus varies most by microphone and by sex, which many people share. So that those cannot
# make two recordings alike, its largest directions count no more than the next one.
LEVELLED_DIRECTIONS = 7
NEIGHBOURS = 10
BLOCK_RECORDINGS = 256

_EDGES_HZ = np.linspace(50, FULL_BAND_HZ, BANDS + 2)
_FILTERS = np.stack([np.interp(BIN_HZ, _EDGES_HZ[b : b + 3], (0, 1, 0)) for b in range(BANDS)], 1)


class Likeness(NamedTuple):
    similarity: float
    """A cosine: about 0 for two people, and 1 for a copy."""
    first: int
    second: int


def voiceprint(signal: Floats) -> Reals | None:
    """Return the mean spectral shape of each half of a 25 kHz recording, shape (2, BANDS)."""
    if len(signal) < WINDOW or not np.ptp(signal[: HEARD_S * RATE_HZ]):
        return None
    power = power_spectra(split_frames(signal[: HEARD_S * RATE_HZ]))
    level_db = energy_db(power)
    shapes = np.log(power[level_db >= np.percentile(level_db, 90) - PAUSE_DB] @ _FILTERS)
    shapes -= shapes.mean(axis=1, keepdims=True)
    return np.stack([half.mean(axis=0) for half in np.array_split(shapes, 2)])


def likenesses(prints: Reals, speakers: Indices, least: float) -> list[Likeness]:
    """Return pairs of recordings by different speakers that are alike, the most alike first."""
    return sorted(set(_pairs(_directions(prints), speakers, least)), reverse=True)


def _directions(prints: Reals) -> Reals:
    # The halves of a recording show how one voice varies, with no need to trust any name.
    within = ledoit_wolf(prints[:, 0] - prints[:, 1], assume_centered=True)[0]
    variances, axes = np.linalg.eigh(within)
    centred = prints.mean(axis=1) - prints.mean(axis=(0, 1))
    whitened = centred @ axes / np.sqrt(np.maximum(variances, 1e-9))
    places, spreads, _ = np.linalg.svd(whitened, full_matrices=False)
    places *= np.minimum(spreads, spreads[min(LEVELLED_DIRECTIONS, len(prints) // 10)])
    return np.asarray(places / np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-9))


def _pairs(directions: Reals, speakers: Indices, least: float) -> Iterator[Likeness]:
    for start in range(0, len(directions), BLOCK_RECORDINGS):
        block = directions[start : start + BLOCK_RECORDINGS] @ directions.T
        for one, similarity in enumerate(block, start):
            others = np.flatnonzero((similarity >= least) & (speakers != speakers[one]))
            for other in others[np.argsort(-similarity[others])[:NEIGHBOURS]].tolist():
                yield Likeness(round(float(similarity[other]), 6), *sorted((one, other)))
