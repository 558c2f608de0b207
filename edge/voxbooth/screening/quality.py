"""Fixed checks of a recording's quality, for models that have no learned judge of it."""

from voxbooth.core.clock import Floats
from voxbooth.features.waveform import cliff_db, crowding, spread_blocks

_MOST_CROWDING = (0.028, 0.40, 0.02)
_CLIFF_DB = 30


def is_clipped(signal: Floats) -> bool:
    shares = crowding(spread_blocks(signal))
    return any(share > most for share, most in zip(shares, _MOST_CROWDING, strict=True))


def is_narrowband(signal: Floats, bandwidth_hz: float) -> bool:
    """Say whether the spectrum falls off a cliff below `bandwidth_hz`, as after upsampling."""
    return cliff_db(spread_blocks(signal), bandwidth_hz) > _CLIFF_DB
