"""What a model with no encoder makes of a whole take: its gate and fixed checks stand in."""

import math
from typing import NamedTuple

from voxbooth.core.clock import Floats
from voxbooth.features.waveform import cliff_db, crowding, spread_blocks
from voxbooth.model.card import Card
from voxbooth.model.hearing import CONDITIONS, RATINGS, Head, Hearing, Sound

_MOST_CROWDING = (0.028, 0.40, 0.02)
_CLIFF_DB = 30


class WindowsHeard(NamedTuple):
    """The gate's mean probabilities over a take's windows, and their median severity."""

    open_vowel: float = 0.0
    other_vowel: float = 0.0
    drowned_vowel: float = 0.0
    severity: float = math.nan


def hear_by_rule(signal: Floats, windows: WindowsHeard, card: Card) -> Hearing:
    open_vowel, other_vowel, drowned, severity = windows
    is_open = open_vowel > max(other_vowel, drowned)
    # The gate takes the breathiest voices' own breath for the room's noise. Research needs them.
    breath = drowned if is_open and card.purpose == "research" else 0.0
    sounds: dict[Sound, float] = {
        "open_vowel": open_vowel + breath,
        "other_vowel": other_vowel + drowned - breath,
        "speech": 1 - open_vowel - other_vowel - drowned,
        "other": 0.0,
    }
    conditions = dict.fromkeys(CONDITIONS, 0.0)
    conditions["clipped"] = float(open_vowel > other_vowel and is_clipped(signal))
    conditions["narrowband"] = float(is_open and is_narrowband(signal, card.bandwidth_hz))
    doubted = sounds["open_vowel"] < card.limits.least_open_vowel
    conditions["noisy"] = float(doubted and drowned > other_vowel)
    head = Head(0.0, (severity, *[math.nan] * (len(RATINGS) - 1)))
    return Hearing(sounds, conditions, (), (), head, head)


def is_clipped(signal: Floats) -> bool:
    shares = crowding(spread_blocks(signal))
    return any(share > most for share, most in zip(shares, _MOST_CROWDING, strict=True))


def is_narrowband(signal: Floats, bandwidth_hz: float) -> bool:
    """Say whether the spectrum falls off a cliff below `bandwidth_hz`, as after upsampling."""
    return cliff_db(spread_blocks(signal), bandwidth_hz) > _CLIFF_DB
