"""The default front end: log modulation depth, followed by periodicity measures."""

from typing import ClassVar

import numpy as np

from voxbooth.features import frames, modulation, periodicity
from voxbooth.features.analysis import Windows
from voxbooth.features.front_end import Rows

_LEVELS = slice(frames.CPPS_DB, frames.HNR_DB + 1)
_CHANGES = slice(frames.PITCH_OCTAVES, frames.ENERGY_DB + 1)
# Octaves and decibels. The ceiling keeps one octave jump from outweighing a whole window.
_CHANGE_FLOOR = np.array([0.001, 0.05], np.float32)
_CHANGE_CEILING = np.array([0.1, 6], np.float32)


class BoothFrontEnd:
    version: ClassVar[int] = 1
    bandwidth_hz: ClassVar[float] = 7000
    matrix_shape: ClassVar[tuple[int, int] | None] = modulation.SHAPE
    width: ClassVar[int] = modulation.SHAPE[0] * modulation.SHAPE[1] + periodicity.BANDS + 4

    def rows(self, windows: Windows) -> Rows:
        changes = np.minimum(windows.steps[:, :, _CHANGES], _CHANGE_CEILING).sum(axis=1)
        values = np.concatenate(
            [
                windows.log_depth.reshape(windows.count, -1),
                windows.typical[:, _LEVELS],
                np.log(changes + 5 * _CHANGE_FLOOR),
            ],
            axis=1,
        )
        return Rows(values, np.arange(windows.first, windows.first + windows.count))
