"""What the vowel gate sees of a window: spectral shape, steadiness and modulation bands.

None of it needs a clear pitch, which the sickest voices lack, and none of it depends on gain.
"""

import numpy as np
from numpy.typing import ArrayLike

from voxbooth.core.clock import Floats
from voxbooth.features import frames, modulation
from voxbooth.features.analysis import Windows

VERSION = 1

_ACOUSTIC_EDGES_HZ = [0, 700, 1600, 2600, 3700, 7000]
_MODULATION_EDGES_HZ = [2, 10, 18, 34, 60, 100, 160, 260, 501]
# Changes span orders of magnitude, so they are taken as logarithms above a floor.
_CHANGE_FLOOR = np.full(frames.COLUMNS, 0.1, np.float32)
_CHANGE_FLOOR[frames.PITCH_OCTAVES] = 0.0005
_CHANGE_FLOOR[frames.ENERGY_DB] = 0.02
_DRIFT_FLOOR = 15 * _CHANGE_FLOOR
_GAIN_FREE = np.delete(np.arange(frames.COLUMNS), frames.ENERGY_DB)


def _averages(centres_hz: ArrayLike, edges_hz: list[int]) -> Floats:
    inside = np.digitize(np.asarray(centres_hz), edges_hz)[:, None] == np.arange(1, len(edges_hz))
    return np.asarray(inside / inside.sum(axis=0), np.float32)


_ACOUSTIC = _averages(modulation.BAND_HZ, _ACOUSTIC_EDGES_HZ).T.copy()
_MODULATION = _averages(modulation.MODULATION_HZ, _MODULATION_EDGES_HZ)
WIDTH = 3 * frames.COLUMNS - 1 + len(_ACOUSTIC) * _MODULATION.shape[1]


def gate_features(windows: Windows) -> Floats:
    """Return shape (windows, WIDTH)."""
    halves = windows.frames[:, 3:] - windows.frames[:, :3]
    drift = np.abs(halves.sum(axis=1))
    bands = _ACOUSTIC @ windows.log_depth @ _MODULATION
    return np.concatenate(
        [
            windows.typical.take(_GAIN_FREE, axis=1),
            np.log(windows.flutter + _CHANGE_FLOOR),
            np.log(drift + _DRIFT_FLOOR),
            bands.reshape(windows.count, -1),
        ],
        axis=1,
    )
