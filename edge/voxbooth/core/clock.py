"""The one clock that every recipe runs on: 262 ms windows, 64 ms apart, at 25 kHz."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

RATE_HZ = 25_000
WINDOW = 6550
HOP = 1600
WINDOW_S = WINDOW / RATE_HZ
HOP_S = HOP / RATE_HZ


def count_windows(samples: int) -> int:
    """Return how many whole windows a signal of this length holds."""
    return max(0, (samples - WINDOW) // HOP + 1)
