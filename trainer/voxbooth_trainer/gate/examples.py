"""The gate's training examples: each recording and sound as several booths would hear it."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from voxbooth.core.clock import HOP, WINDOW, Floats
from voxbooth.features import gate
from voxbooth.features.front_end import window_batches
from voxbooth.features.strides import overlapping
from voxbooth.listening.levels import (
    CONSTANT_DB,
    LEAD,
    TICK,
    TICKS_PER_HOP,
    TICKS_PER_WINDOW,
    middle,
)
from voxbooth.listening.tracker import is_unbroken
from voxbooth.model.hearing import FAULTS
from voxbooth_trainer.arrays import Mask
from voxbooth_trainer.augmentation import acoustics, booths, throats
from voxbooth_trainer.gate.network import DROWNED_VOWEL, NO_VOWEL, OPEN_VOWEL, OTHER_VOWEL
from voxbooth_trainer.policy import LISTENING

Example = tuple[int, Floats]
"""A class and a 25 kHz signal."""

EXCERPT = WINDOW + 7 * HOP
_VOWEL_COPIES = 6
_MOST_SOUND_COPIES = 30
_MOST_SENTENCE_COPIES = 2
_CLIP_SHARE = 0.75
_QUIETEST_HOLD_DB = 15
_FAULTS = [fault for fault in FAULTS if fault != "noisy"]


def unbroken(signal: Floats) -> Mask:
    """Say for each window whether the tracker would ask the gate about it."""
    ticks_db = 10 * np.log10(overlapping(signal[LEAD:], TICK, TICK).var(axis=1) + 1e-16)
    windows = overlapping(ticks_db, TICKS_PER_WINDOW, TICKS_PER_HOP).tolist()
    return np.array(
        [min(at) > CONSTANT_DB and is_unbroken(at, middle(at), LISTENING) for at in windows]
    )


def unbroken_features(signal: Floats) -> Floats:
    if len(signal) < WINDOW:
        return np.empty((0, gate.WIDTH), np.float32)
    features = np.concatenate([gate.gate_features(batch) for batch in window_batches(signal)])
    return features[unbroken(signal)]


def longest_unbroken(signal: Floats) -> Floats:
    """Return a clip as it is, and of a whole take with pauses or talk only its longest hold."""
    if len(signal) < WINDOW or np.mean(held := unbroken(signal)) >= _CLIP_SHARE:
        return signal
    ticks_db = 10 * np.log10(overlapping(signal, WINDOW, HOP).var(axis=1) + 1e-16)
    held &= ticks_db > np.percentile(ticks_db, 95) - _QUIETEST_HOLD_DB
    starts, stops = np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts):
        return signal[:0]
    longest = np.argmax(stops - starts)
    return signal[starts[longest] * HOP : (stops[longest] - 1) * HOP + WINDOW]


def vowel_examples(
    vowel: Floats, kind: int, rng: Generator, ambience: Sequence[Floats]
) -> Iterator[Example]:
    """Yield a held vowel in other throats and booths, and sounds made of it that are no /a/."""
    if len(vowel) < WINDOW:
        return

    def copy() -> Floats:
        return throats.any_vowel(throats.excerpt(vowel, rng, EXCERPT), rng, is_open=not kind)

    yield kind, throats.excerpt(vowel, rng, EXCERPT)
    for _ in range(_VOWEL_COPIES):
        yield kind, in_any_booth(copy(), rng, ambience)
    yield DROWNED_VOWEL, in_any_booth(drowned(copy(), rng, ambience), rng, ambience)
    if kind == OPEN_VOWEL and rng.random() < 0.6:
        closed = throats.closed(throats.excerpt(vowel, rng, EXCERPT), rng)
        yield OTHER_VOWEL, in_any_booth(closed, rng, ambience)
        yield NO_VOWEL, in_any_booth(throats.unhuman(vowel, rng, EXCERPT), rng, ambience)
    if kind == OPEN_VOWEL and rng.random() < 0.15:
        whisper = throats.voiceless(throats.excerpt(vowel, rng, EXCERPT), rng)
        yield kind, in_any_booth(whisper, rng, ambience)
    if kind == OPEN_VOWEL and rng.random() < 0.2:
        laughter = throats.laughing(throats.excerpt(vowel, rng, EXCERPT), rng)
        yield NO_VOWEL, in_any_booth(laughter, rng, ambience)


def sound_examples(sound: Floats, rng: Generator, *, spoken: bool = False) -> Iterator[Example]:
    if len(sound) < WINDOW:
        return
    yield NO_VOWEL, sound
    most = _MOST_SENTENCE_COPIES if spoken else _MOST_SOUND_COPIES
    for _ in range(min(most, len(sound) // EXCERPT + 1)):
        copy = throats.faster(throats.excerpt(sound, rng, 2 * EXCERPT), 2 ** rng.uniform(-0.5, 0.5))
        yield NO_VOWEL, in_any_room(copy, rng)


def drowned(signal: Floats, rng: Generator, ambience: Sequence[Floats] = ()) -> Floats:
    noise = acoustics.some_noise(len(signal), rng, ambience)
    return acoustics.add_noise(signal, noise, rng.uniform(0, 12))


def in_any_booth(signal: Floats, rng: Generator, ambience: Sequence[Floats] = ()) -> Floats:
    """Degrade further than a score could bear, since a bad take must be heard to be refused."""
    chance = rng.random()
    if chance < 0.15:
        return signal
    fault = _FAULTS[rng.integers(len(_FAULTS))] if chance > 0.7 else None
    return booths.record(signal, rng, ambience, fault).signal


def in_any_room(signal: Floats, rng: Generator) -> Floats:
    """As `in_any_booth`, and at times in loud noise, in which a sound is still no vowel."""
    return in_any_booth(drowned(signal, rng) if rng.random() < 0.12 else signal, rng)
