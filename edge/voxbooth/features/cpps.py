"""Smoothed cepstral peak prominence (Hillenbrand and Houde 1996), with Praat's settings."""

import numpy as np

from voxbooth.core.clock import Floats
from voxbooth.features.spectrum import BIN_HZ, inverse

_RATE_HZ = 10_000
_BINS = 513
_SMOOTHING = 10  # 1 ms of quefrency
_TREND_STEP = 4  # Smoothed neighbours say nothing new.
_QUEFRENCY = np.arange(_BINS - _SMOOTHING) + (_SMOOTHING + 1) / 2
_PEAK = slice(*np.searchsorted(_QUEFRENCY, [_RATE_HZ / 330, _RATE_HZ / 60]))
_TREND = slice(int(np.searchsorted(_QUEFRENCY, 0.001 * _RATE_HZ)), None, _TREND_STEP)

_PRE_EMPHASIS = np.asarray(
    np.abs(1 - np.exp(-2 * np.pi * (50 + 1j * BIN_HZ[:_BINS]) / _RATE_HZ)) ** 2, np.float32
)
_PEAK_QUEFRENCY = _QUEFRENCY[_PEAK].astype(np.float32)
_TREND_QUEFRENCY = _QUEFRENCY[_TREND].astype(np.float32)


def cpps_db(power: Floats) -> Floats:
    """Return the prominence of each spectrum of `spectrum.power_spectra`, shape (frames,)."""
    cepstrum = inverse(np.log(power[:, :_BINS] * _PRE_EMPHASIS))[:, :_BINS]
    # The first coefficient holds the gain alone, and would swamp the running sum.
    cepstrum[:, 0] = 0
    sums = np.cumsum(np.square(cepstrum), axis=1, dtype=np.float64)
    smoothed = np.log10((sums[:, _SMOOTHING:] - sums[:, :-_SMOOTHING] + 1e-12).astype(np.float32))
    slope, intercept = _robust_line(smoothed[:, _TREND])
    peaks = smoothed[:, _PEAK]
    trend = slope * _PEAK_QUEFRENCY[peaks.argmax(axis=1)] + intercept
    prominence: Floats = 10 * (peaks.max(axis=1) - trend)
    return prominence


def _robust_line(values: Floats) -> tuple[Floats, Floats]:
    """Fit each row by Theil's incomplete method, which the cepstral peaks do not pull upwards."""
    half = len(_TREND_QUEFRENCY) // 2
    rises = values[:, half : 2 * half] - values[:, :half]
    rises.sort(axis=1)
    slope = rises[:, half // 2] / np.float32(half * _TREND_STEP)
    residuals = values - slope[:, None] * _TREND_QUEFRENCY
    residuals.sort(axis=1)
    return slope, np.asarray(residuals[:, half], np.float32)
