"""What the operator's live page shows."""

import base64
from collections import deque

import numpy as np

from voxbooth.core.clock import Floats
from voxbooth.core.records import Record, short_id
from voxbooth.core.snapshot import hears
from voxbooth.features.modulation import DEPTH_FLOOR
from voxbooth.outputs.base import Booth
from voxbooth.outputs.metrics import free_bytes

RECENT_TAKES = 6
DEEPEST = 0.3
"""The modulation depth at the top of the colour scale."""
_TAKE_FIELDS = ("id", "time", "verdict", "reason", "score", "participant")


class Desk:
    def __init__(self, booth: Booth) -> None:
        self._booth = booth
        self._takes: deque[Record] = deque(maxlen=RECENT_TAKES)

    def note(self, phonation: Record) -> None:
        take = {name: phonation.get(name) for name in _TAKE_FIELDS}
        self._takes.appendleft(take | {"short_id": short_id(phonation["id"])})

    def view(self) -> Record:
        snapshot = self._booth.snapshot
        state = snapshot.state if hears(snapshot) else "deaf"
        spectrum = snapshot.spectrum if state == "holding" else None
        free = free_bytes(self._booth.log_dir)
        return {
            "state": state,
            "microphone": snapshot.microphone,
            "model": snapshot.model,
            "threshold": snapshot.threshold,
            "level_dbfs": None if state == "deaf" else _whole(snapshot.level_dbfs),
            "noise_floor_dbfs": _whole(snapshot.noise_floor_dbfs),
            "held_s": snapshot.held_s,
            "rolling": snapshot.rolling if state == "holding" else None,
            "spectrum": None if spectrum is None else _as_shades(spectrum),
            "faults": snapshot.faults,
            "logged": self._booth.log_dir is not None,
            "free_mb": None if free is None else free // 10**6,
            "overflows": snapshot.counters["overflows"],
            "participant": self._booth.participant,
            "takes": list(self._takes),
        }


def _whole(level_dbfs: float | None) -> int | None:
    return None if level_dbfs is None else round(max(level_dbfs, -200))


def _as_shades(log_depth: Floats) -> str:
    """Return one byte for each cell, in base64, on a fixed scale so that voices compare."""
    shades = np.interp(log_depth, np.log([DEPTH_FLOOR, DEEPEST]), [0, 255])
    return base64.b64encode(shades.astype(np.uint8).tobytes()).decode()
