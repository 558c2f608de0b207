"""What the demo's visitors sound like, and how they answer."""

import random
from collections.abc import Callable

import numpy as np

from voxbooth.audio.synthetic import clear_voice, hoarse_voice
from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.core.snapshot import Wording

VOWEL_S = 3.0
_HARMLESS = "no"


def _too_loud(duration_s: float, rate_hz: int, seed: int) -> Floats:
    return np.clip(12 * clear_voice(duration_s, rate_hz, seed), -1, 1)


_SYNTHESISERS: dict[str, Callable[[float, int, int], Floats]] = {
    "clear": clear_voice,
    "hoarse": hoarse_voice,
    "spoilt": _too_loud,
}
VOICES = tuple(_SYNTHESISERS)


def held_vowel(voice: str, seed: int) -> Floats:
    return _SYNTHESISERS[voice](VOWEL_S, RATE_HZ, seed)


def some_answer(question: Wording, chance: random.Random) -> str:
    """Pick a synthetic visitor's answer to a question. Most have nothing to complain of."""
    names = [name for name, _ in question.choices]
    return _HARMLESS if _HARMLESS in names and chance.random() < 0.94 else chance.choice(names)
