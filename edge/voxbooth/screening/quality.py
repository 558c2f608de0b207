"""Faults of the recording that would otherwise read as health."""

import numpy as np

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.features.spectrum import mean_spectrum
from voxbooth.features.strides import overlapping

_BLOCK = 3200
_MOST_BLOCKS = 16
# (Distance from a block's extremes as a share of its amplitude, share of samples that may lie
# there.) The wide pair is for clipping so hard that the wave is nearly square.
_CLIPPING_LIMITS = ((0.04, 0.028), (0.25, 0.40))
_HEIGHTS = 33
_PILE_REACH = 8
_LARGEST_PILE = 0.02

_FFT_SIZE = 256
_BIN_HZ = RATE_HZ / _FFT_SIZE
_TAPER = np.kaiser(_FFT_SIZE, 12).astype(np.float32)
_LOWEST_CUT_HZ = 2400
_SLOPE_BINS = 8
_CLIFF_DB = 30


def is_clipped(signal: Floats) -> bool:
    """Say whether samples crowd at the waveform's extremes, as a voice's own never do.

    The extremes need not be full scale: a later gain stage or resampler does not undo clipping.
    """
    blocks = _blocks(signal)
    low, high = blocks.min(axis=1, keepdims=True), blocks.max(axis=1, keepdims=True)
    gaps = np.minimum(blocks - low, high - blocks) * (2 / (high - low + 1e-12))
    if any(np.count_nonzero(gaps < near) > most * gaps.size for near, most in _CLIPPING_LIMITS):
        return True
    centred = blocks.ravel() - blocks.mean()
    return max(_pile(centred), _pile(-centred)) > _LARGEST_PILE


def _pile(samples: Floats) -> float:
    """Return the share of samples that pile up at one height near the top.

    Resampled clipping rings, so its plateau lies a little under the highest peaks.
    """
    heights = np.maximum(samples, 0) * (_HEIGHTS / (1.0001 * samples.max() + 1e-12))
    counts = np.bincount(heights.astype(np.intp), minlength=_HEIGHTS).tolist()
    outer = range(2 * _HEIGHTS // 3, _HEIGHTS)
    excess = max(counts[at] - 1.5 * min(counts[at - _PILE_REACH : at]) for at in outer)
    return float(excess / len(samples))


def is_narrowband(signal: Floats, bandwidth_hz: float) -> bool:
    """Say whether the spectrum falls off a cliff below `bandwidth_hz`, as after upsampling."""
    return cliff_db(signal, bandwidth_hz) > _CLIFF_DB


def cliff_db(signal: Floats, bandwidth_hz: float) -> float:
    """Return the largest fall from one stretch of the spectrum to everything 800 Hz above it."""
    frames = _blocks(signal)[:, : 4 * _FFT_SIZE].reshape(-1, _FFT_SIZE)
    power = np.square(np.abs(mean_spectrum(frames * _TAPER))).sum(axis=0)
    level_db = 10 * np.log10(power + np.float32(1e-25))
    # The lowest of each stretch, so that the fall from a formant is no cliff.
    below = overlapping(level_db, _SLOPE_BINS, 1).min(axis=1)
    above = np.maximum.accumulate(level_db[::-1])[::-1][2 * _SLOPE_BINS :]
    cuts = slice(
        int(_LOWEST_CUT_HZ / _BIN_HZ) - _SLOPE_BINS, int(bandwidth_hz / _BIN_HZ) - 2 * _SLOPE_BINS
    )
    return float((below[cuts] - above[cuts]).max())


def _blocks(signal: Floats) -> Floats:
    """Return blocks from all over a take, so that a long one costs no more than a short one."""
    blocks = signal[: len(signal) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    return blocks[:: -(-len(blocks) // _MOST_BLOCKS)]
