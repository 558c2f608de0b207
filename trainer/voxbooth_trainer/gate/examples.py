"""The gate's training examples: each recording and sound as several booths would hear it."""

from collections.abc import Iterator

import numpy as np
import soxr
from numpy.random import Generator
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from voxbooth.core.clock import HOP, RATE_HZ, WINDOW, Floats
from voxbooth.features import gate
from voxbooth.features.front_end import window_batches
from voxbooth.features.strides import overlapping
from voxbooth.screening.levels import (
    CONSTANT_DB,
    LEAD,
    TICK,
    TICKS_PER_HOP,
    TICKS_PER_WINDOW,
    middle,
)
from voxbooth.screening.tracker import is_unbroken
from voxbooth_trainer import augmentation as booth
from voxbooth_trainer.gate.network import DROWNED_VOWEL, NO_VOWEL, OPEN_VOWEL, OTHER_VOWEL

Example = tuple[int, Floats]
"""A class and a 25 kHz signal."""

EXCERPT = WINDOW + 7 * HOP
_VOWEL_COPIES = 8
_DROWNED_COPIES = 2
_MOST_SOUND_COPIES = 30
# Gains in dB that move the formants of an /a/ to those of an /i/ and of a /u/.
_RESHAPE_HZ = [150, 300, 450, 700, 1300, 1800, 2400, 3200, 5000]
_RESHAPE_DB = np.array(
    [[12, 14, 0, -24, -28, -6, 10, 10, 4], [12, 14, 4, -10, -26, -20, -18, -18, -14]]
)


def unbroken(signal: Floats) -> list[bool]:
    """Say for each window whether the tracker would ask the gate about it."""
    ticks_db = 10 * np.log10(overlapping(signal[LEAD:], TICK, TICK).var(axis=1) + 1e-16)
    windows = overlapping(ticks_db, TICKS_PER_WINDOW, TICKS_PER_HOP).tolist()
    return [min(ticks) > CONSTANT_DB and is_unbroken(ticks, middle(ticks)) for ticks in windows]


def unbroken_features(signal: Floats) -> Floats:
    if len(signal) < WINDOW:
        return np.empty((0, gate.WIDTH), np.float32)
    features = np.concatenate([gate.gate_features(batch) for batch in window_batches(signal)])
    return features[unbroken(signal)]


def vowel_examples(vowel: Floats, kind: int, rng: Generator) -> Iterator[Example]:
    """Yield a held vowel in other throats and booths, and sounds made of it that are no /a/."""
    if len(vowel) < WINDOW:
        return
    yield kind, excerpt(vowel, rng)
    for _ in range(_VOWEL_COPIES):
        copy = faster(excerpt(vowel, rng), rng.uniform(0.88, 1.14))
        if rng.random() < 0.15:
            copy = breathy(copy, rng)
        yield kind, in_any_booth(copy, rng)
    for _ in range(_DROWNED_COPIES):
        yield DROWNED_VOWEL, in_any_booth(drowned(excerpt(vowel, rng), rng), rng)
    if kind == OPEN_VOWEL:
        gain_db = _RESHAPE_DB[rng.integers(2)] + rng.normal(0, 2, len(_RESHAPE_HZ))
        closed = booth.filtered(excerpt(vowel, rng), _RESHAPE_HZ, gain_db.tolist())
        yield OTHER_VOWEL, in_any_booth(closed, rng)
        # No human throat is twice as long as an adult's, and only an infant's is half as long.
        factor = rng.choice([rng.uniform(0.3, 0.5), rng.uniform(1.8, 2.6)])
        unhuman = faster(excerpt(vowel, rng, int(factor * EXCERPT)), factor)
        yield NO_VOWEL, in_any_booth(unhuman, rng)


def sound_examples(sound: Floats, rng: Generator) -> Iterator[Example]:
    if len(sound) < WINDOW:
        return
    yield NO_VOWEL, sound
    for _ in range(min(_MOST_SOUND_COPIES, len(sound) // EXCERPT + 1)):
        copy = faster(excerpt(sound, rng, 2 * EXCERPT), 2 ** rng.uniform(-0.5, 0.5))
        yield NO_VOWEL, in_any_room(copy, rng)


def excerpt(signal: Floats, rng: Generator, length: int = EXCERPT) -> Floats:
    start = rng.integers(max(1, len(signal) - length + 1))
    return signal[start : start + length]


def faster(signal: Floats, factor: float) -> Floats:
    """Raise pitch and formants together, as a smaller throat does."""
    return np.asarray(soxr.resample(signal, RATE_HZ * factor, RATE_HZ, "MQ"), np.float32)


def breathy(vowel: Floats, rng: Generator) -> Floats:
    """Drown the voice, partly or wholly, in breath through the same formants."""
    order = 26
    emphasised = np.diff(vowel.astype(np.float64)) * np.hanning(len(vowel) - 1)
    correlation = np.array(
        [emphasised[lag:] @ emphasised[: -lag or None] for lag in range(order + 1)]
    )
    # Widening the peaks keeps the filter on formants, where it would lock on to harmonics.
    correlation *= np.exp(-0.5 * (2 * np.pi * 60 * np.arange(order + 1) / RATE_HZ) ** 2)
    correlation[0] = correlation[0] * 1.0001 + 1e-20
    tract = np.r_[1, -solve_toeplitz(correlation[:-1], correlation[1:])]
    breath = lfilter([1], tract, booth.coloured_noise(len(vowel), rng, rng.uniform(0, 1.2)))
    return booth.add_noise(vowel, breath.astype(np.float32), rng.uniform(-12, 6))


def drowned(signal: Floats, rng: Generator) -> Floats:
    noise = booth.coloured_noise(len(signal), rng, rng.uniform(-0.2, 1.1))
    return booth.add_noise(signal, noise, rng.uniform(0, 14))


def in_any_booth(signal: Floats, rng: Generator) -> Floats:
    """Degrade further than a score could bear, since a bad take must be heard to be refused."""
    fault = rng.random()
    if fault < 0.1:
        signal = booth.reverberate(signal, rng, rng.uniform(0.4, 1.0), rng.uniform(-3, 4))
    elif fault < 0.17:
        signal = booth.clip(signal, rng.uniform(0.02, 0.6))
    elif fault < 0.25:
        signal = booth.through_rate(signal, 8000)
    return booth.degrade(signal, rng, ()) if rng.random() < 0.8 else signal


def in_any_room(signal: Floats, rng: Generator) -> Floats:
    """As `in_any_booth`, and at times in loud noise, in which a sound is still no vowel."""
    return in_any_booth(drowned(signal, rng) if rng.random() < 0.12 else signal, rng)
