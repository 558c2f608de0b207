"""The lowest and the highest note of a voice that slides."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.features import pitch

HIGHEST_HZ = 1500
_LEAST_STRENGTH = 0.6
_LARGEST_STEP_OCTAVES = 1.5 / 12
_NOTE_FRAMES = 3
_PIECE_FRAMES = 10
"""A note counts only in 0.15 s of unbroken voice, which leaves out squeaks and creak."""
_MULTIPLES = np.log2([1 / 3, 1 / 2, 1, 2, 3])
_MULTIPLE_OCTAVES = 1.5 / 12
_JOINED_FRAMES = 10
_TRUSTED_SHARE = 0.15


class Slide(NamedTuple):
    lowest_hz: float
    highest_hz: float
    slid_semitones: float
    """The most that the pitch moves without a break."""
    voiced_s: float


def slide(signal: Floats) -> Slide | None:
    """Measure a sound at 25 kHz. None if it has no pitch."""
    periods, strengths = pitch.track(signal, RATE_HZ, highest_hz=HIGHEST_HZ)
    octaves = np.where(strengths > _LEAST_STRENGTH, np.log2(RATE_HZ / periods), np.nan)
    leaps = ~(np.abs(np.diff(octaves)) < _LARGEST_STEP_OCTAVES)
    pieces = [
        (start, stop + 1) for start, stop in pitch.runs(~leaps) if stop - start >= _PIECE_FRAMES
    ]
    if not pieces:
        return None
    # Pieces that follow each other closely are one stretch of voice.
    gaps = [
        at + 1
        for at, (one, other) in enumerate(pairwise(pieces))
        if other[0] - one[1] > _JOINED_FRAMES
    ]
    stretches = [
        without_multiples(
            np.concatenate([octaves[start:stop] for start, stop in pieces[first:last]])
        )
        for first, last in pairwise([0, *gaps, len(pieces)])
    ]
    notes = [np.median(sliding_window_view(at, _NOTE_FRAMES), axis=1) for at in stretches]
    steps = (np.diff(at) for at in notes)
    slid = max(np.ptp(np.cumsum(at * (np.abs(at) < _LARGEST_STEP_OCTAVES))) for at in steps)
    every = np.concatenate(notes)
    return Slide(
        float(2 ** every.min()),
        float(2 ** every.max()),
        12 * float(slid),
        len(every) * pitch.STEP_S,
    )


def without_multiples(octaves: Floats) -> Floats:
    """Undo each leap to a half or a third of the pitch, and each leap back.

    A rough voice repeats only every second or third cycle for a while, which is no lower note. A
    break into another register is smaller, and stays.
    """
    misses = np.abs(np.diff(octaves, prepend=octaves[0])[:, None] - _MULTIPLES)
    leaps = np.where(misses.min(axis=1) < _MULTIPLE_OCTAVES, _MULTIPLES[misses.argmin(axis=1)], 0)
    shifts = np.cumsum(leaps)
    # A pitch is misread downwards, so the highest reading that lasts is the true one.
    true = np.sort(shifts)[-1 - int(_TRUSTED_SHARE * len(shifts))]
    return np.asarray(octaves - shifts + true, np.float32)
