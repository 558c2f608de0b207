"""The room's noise: a tracked floor, and an estimate of what lay under one take."""

import math
from collections import deque
from collections.abc import Sequence

from voxbooth.listening.levels import CONSTANT_DB, middle

_FLOOR_HOPS = 80  # 5 s
_SETTLED_HOPS = 16
_NEARBY_HOPS = 24
_STEADY_HOPS = 8
_STEADY_RANGE_DB = 4
_FEWEST_HOPS = 3
# Sound that comes this near to the take's level, and also falls this far, is somebody's talk.
_TALK_DB = 12
# The take's level holds the noise too, so the noise cannot be much nearer to it than this.
_OWN_VOICE_DB = 3


class NoiseFloor:
    """Follows the level of the hops that belong to no take."""

    def __init__(self) -> None:
        self._hops_db: deque[float] = deque(maxlen=_FLOOR_HOPS)
        self.db: float | None = None
        """A low percentile, so that talk does not raise it. None until a second was heard."""

    def add(self, hop_db: float) -> None:
        if hop_db < CONSTANT_DB:
            # Nothing says that the room is the same once a dead input comes back.
            self._hops_db.clear()
        else:
            self._hops_db.append(hop_db)
        count = len(self._hops_db)
        self.db = sorted(self._hops_db)[count // 8] if count >= _SETTLED_HOPS else None

    def nearby(self) -> list[float]:
        """Return the latest hop levels, oldest first."""
        return list(self._hops_db)[-_NEARBY_HOPS:]


def noise_under(
    before: Sequence[float], after: Sequence[float], voice_db: float, *, paused: bool
) -> float | None:
    """Estimate the noise during a take from the hop levels on each side of it.

    Talk or a breath on one side was not there during the take, so the quieter side counts. A
    steady sound right next to the take probably was, so it counts from either side. `paused`
    says that the take ended in a pause, and not in other sound or at the end of a file.
    Returns None for a clip that is cut tight, or that lies in digital silence.
    """
    if any(level < CONSTANT_DB for level in after):
        after = after[: [level < CONSTANT_DB for level in after].index(True)]
        paused = False
    sides = [
        _pause_in(before, voice_db) if _is_talk(before, voice_db) else side_level(before),
        middle(after[-_FEWEST_HOPS:]) if paused and after else _pause_in(after, voice_db),
    ]
    # The hops that touch the take hold its attack and its echo.
    steady = [_steady(before[:-2][-_STEADY_HOPS:]), _steady(after[1:])]
    known, lasting = (
        [level for level in levels if level is not None and level < voice_db - _OWN_VOICE_DB]
        for levels in (sides, steady)
    )
    return max([min(known), *lasting]) if known else None


def _is_talk(hops_db: Sequence[float], voice_db: float) -> bool:
    loudest_db = max(hops_db, default=CONSTANT_DB)
    return loudest_db > voice_db - _TALK_DB and min(hops_db) < loudest_db - _TALK_DB


def _pause_in(hops_db: Sequence[float], voice_db: float) -> float | None:
    """Return the level between the words, if there are any. Only their very lowest is a pause."""
    if not _is_talk(hops_db, voice_db):
        return _plateau(hops_db)
    for start in range(len(hops_db) - _FEWEST_HOPS + 1):
        stretch = hops_db[start : start + _FEWEST_HOPS]
        if max(stretch) < min(min(hops_db) + _STEADY_RANGE_DB, voice_db - 2 * _TALK_DB):
            return middle(stretch)
    return None


def side_level(hops_db: Sequence[float]) -> float | None:
    """Return the level of what came before a take, if there was enough to tell."""
    return middle(hops_db) if len(hops_db) >= _SETTLED_HOPS else _plateau(hops_db)


def _plateau(hops_db: Sequence[float]) -> float | None:
    """Return the lowest level that lasted. A voice that fades in or out has none."""
    ordered = sorted(hops_db)
    for lowest in ordered[: len(ordered) // 3 + 1]:
        alike = [level for level in ordered if lowest <= level < lowest + _STEADY_RANGE_DB]
        if len(alike) >= _FEWEST_HOPS:
            return middle(alike)
    return None


def _steady(hops_db: Sequence[float]) -> float | None:
    if len(hops_db) > _FEWEST_HOPS and max(hops_db) - min(hops_db) < _STEADY_RANGE_DB:
        return middle(hops_db)
    return None


def snr_db(level_db: float, noise_db: float | None) -> float | None:
    """The take's level holds the noise too, which is taken out first."""
    if noise_db is None:
        return None
    return round(10 * math.log10(max(10 ** ((level_db - noise_db) / 10) - 1, 0.1)), 1)
