"""The level of the stream every 16 ms. In a quiet room this is all that is computed."""

import math
from collections.abc import Sequence

import numpy as np

from voxbooth.audio.ring import RingBuffer
from voxbooth.core.clock import HOP, RATE_HZ, WINDOW

TICK = 400
TICK_S = TICK / RATE_HZ
TICKS_PER_HOP = HOP // TICK
TICKS_PER_WINDOW = WINDOW // TICK
# Ticks start this far into the stream, so that a window's last tick ends with it.
LEAD = WINDOW % TICK
CONSTANT_DB = -125.0
"""Under this lie constant samples: a muted or unwired input, which is not a quiet room."""

_HISTORY_TICKS = 512
_CENTRE = np.full(TICK, 1 / TICK, np.float32)


class Levels:
    """Levels in dB of full scale without DC, addressed by tick number."""

    def __init__(self) -> None:
        self._db: list[float] = []
        self._first = 0
        self.ticks = 0
        self.constant_ticks = 0
        """How many of the latest ticks were constant samples."""

    def catch_up(self, ring: RingBuffer) -> None:
        """Measure every whole hop that has arrived."""
        ticks = max(0, ring.written - LEAD) // HOP * TICKS_PER_HOP
        if ticks == self.ticks:
            return
        if len(self._db) > 2 * _HISTORY_TICKS:
            self._first += len(self._db) - _HISTORY_TICKS
            del self._db[:-_HISTORY_TICKS]
        samples = ring.span(LEAD + self.ticks * TICK, LEAD + ticks * TICK).reshape(-1, TICK)
        # Taking the first sample out beforehand leaves constant samples at exactly zero.
        centred = samples - samples[:, :1]
        centred -= np.vecdot(centred, _CENTRE)[:, None]
        energies = np.vecdot(centred, centred).tolist()
        for energy in energies:
            level = 10 * math.log10(energy / TICK + 1e-16)
            self._db.append(level)
            self.constant_ticks = self.constant_ticks + 1 if level < CONSTANT_DB else 0
        self.ticks = ticks

    def between(self, start: int, stop: int) -> list[float]:
        return self._db[max(0, start - self._first) : max(0, stop - self._first)]

    def window(self, index: int) -> list[float]:
        start = index * TICKS_PER_HOP - self._first
        return self._db[start : start + TICKS_PER_WINDOW]

    def hops(self, start: int, stop: int) -> list[float]:
        """Return the level of each whole hop from tick `start` on."""
        ticks = self.between(start, stop)
        starts = range(0, len(ticks) - TICKS_PER_HOP + 1, TICKS_PER_HOP)
        return [mean_db(ticks[at : at + TICKS_PER_HOP]) for at in starts]


def mean_db(levels_db: Sequence[float]) -> float:
    """Return the level of the mean power."""
    return 10 * math.log10(sum([10 ** (0.1 * level) for level in levels_db]) / len(levels_db))


def middle(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2]
