"""How long a visitor waits on this board, from their last sound to the verdict."""

import time
from statistics import median
from typing import NamedTuple

import numpy as np

from voxbooth.audio.synthetic import clear_voice, room_noise
from voxbooth.core.clock import Floats
from voxbooth.doctor.headroom import HOP, RATE_HZ
from voxbooth.model.loading import Model
from voxbooth.screening.screener import Screener
from voxbooth.visit.tasks.sentence import SENTENCE

VOWEL_S = 4.0
SENTENCE_S = 5.0
_SYLLABLE_S = 0.25
_LONGEST_PAUSE_S = 3.0


class Waits(NamedTuple):
    """The seconds from a visitor's last sound to their verdict, after a vowel and a sentence.

    Each is the pause that shows the take to be over, and then the time to judge it.
    """

    vowel_wait_s: float
    sentence_wait_s: float | None
    """None with a model that asks for no sentence."""


def measure_waits(model: Model, visits: int = 3) -> Waits:
    screener = Screener(model, RATE_HZ)
    screener.feed(room_noise(2, RATE_HZ))
    vowel = clear_voice(VOWEL_S, RATE_HZ)
    # It need not pass for speech: the model hears all of it before it says so.
    swell = np.sin(np.pi * np.arange(round(SENTENCE_S * RATE_HZ)) / (_SYLLABLE_S * RATE_HZ)) ** 4
    talk = clear_voice(SENTENCE_S, RATE_HZ) * swell.astype(np.float32)
    vowels_s, sentences_s = [], []
    for _ in range(visits):
        vowels_s.append(_wait_s(screener, vowel))
        if model.card.sentence:
            # A model may refuse a synthetic vowel, and would then expect no sentence after it.
            listener = Screener(model, RATE_HZ)
            listener.ear.listen_for(SENTENCE)
            listener.feed(room_noise(2, RATE_HZ))
            sentences_s.append(_wait_s(listener, talk))
    return Waits(median(vowels_s), median(sentences_s) if sentences_s else None)


def _wait_s(screener: Screener, sound: Floats) -> float:
    heard = room_noise(len(sound) / RATE_HZ + _LONGEST_PAUSE_S, RATE_HZ)
    heard[: len(sound)] += sound
    for stop in range(HOP, len(heard), HOP):
        began_s = time.perf_counter()
        screener.feed(heard[stop - HOP : stop])
        judging_s, live = time.perf_counter() - began_s, screener.live
        if stop > len(sound) and not (live.holding or live.speaking):
            break
    return (stop - len(sound)) / RATE_HZ + judging_s
