"""The room's noise: a tracked floor, and an estimate of what lay under one take."""

from collections import deque
from collections.abc import Sequence

from voxbooth.screening.levels import CONSTANT_DB, middle

_FLOOR_HOPS = 80  # 5 s
_SETTLED_HOPS = 16
_NEARBY_HOPS = 24
_STEADY_HOPS = 8
_STEADY_RANGE_DB = 4
_FEWEST_HOPS = 3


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


def noise_under(before: Sequence[float], after: Sequence[float], *, paused: bool) -> float | None:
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
        side_level(before),
        middle(after[-_FEWEST_HOPS:]) if paused and after else _plateau(after),
    ]
    known = [level for level in sides if level is not None]
    if not known:
        return None
    # The hops that touch the take hold its attack and its echo.
    steady = [_steady(before[:-2][-_STEADY_HOPS:]), _steady(after[1:])]
    return max([min(known), *(level for level in steady if level is not None)])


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
