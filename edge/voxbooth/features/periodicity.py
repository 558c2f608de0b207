"""Pitch and harmonics-to-noise ratios from the autocorrelation (Boersma 1993)."""

import numpy as np

from voxbooth.features.clock import RATE_HZ, Floats
from voxbooth.features.spectrum import BIN_HZ, BINS, FFT_SIZE, TAPER_SIGMA, band_sums

LOWEST_F0_HZ = 60
HIGHEST_F0_HZ = 700
HARMONICITY_EDGES_HZ = [60, 500, 1000, 1500, 2200, 3000, 3800, 5200, 7000]
BANDS = len(HARMONICITY_EDGES_HZ) - 1

# The period is sought in the autocorrelation of the magnitude spectrum under 3 kHz. Magnitudes
# keep one formant from ruling it, and so little bandwidth needs only every second lag.
_SEARCH_BINS = 308
_LAG_STEP = 2
_LAGS = np.arange(RATE_HZ // HIGHEST_F0_HZ - 1, RATE_HZ // LOWEST_F0_HZ + 4, _LAG_STEP)
# A period's multiples correlate as well as it does, so longer lags pay for each octave.
_OCTAVE_COST = 0.06


def _search_matrix() -> Floats:
    hz = BIN_HZ[:_SEARCH_BINS, None]
    weight = np.clip((hz - 30) / 50, 0, 1) * np.cos(0.5 * np.pi * hz / hz[-1]) ** 2
    # A magnitude spectrum has wider peaks than a power spectrum, so its taper is narrower.
    taper = np.exp(-0.5 * (_LAGS / TAPER_SIGMA) ** 2)
    penalty = 1 - _OCTAVE_COST * np.log2(_LAGS / _LAGS[0])
    waves = np.cos(2 * np.pi * hz * _LAGS / RATE_HZ)
    return np.asarray(weight * waves * penalty / taper**0.7, np.float32)


_SEARCH = _search_matrix()
_RADIANS = (2 * np.pi * np.arange(BINS) / FFT_SIZE).astype(np.float32)
_BANDS = band_sums(HARMONICITY_EDGES_HZ)
_ALL = _BANDS.sum(axis=1, keepdims=True)
_SUMS = np.hstack([_BANDS, _ALL])
_NEIGHBOURS = np.array([-1, 0, 1])


def period(power: Floats) -> Floats:
    """Return each spectrum's likeliest period in samples, whether or not it is voiced."""
    correlation = np.sqrt(power[:, :_SEARCH_BINS]) @ _SEARCH
    best = correlation[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = correlation[np.arange(len(best)), best + _NEIGHBOURS[:, None]]
    curvature = np.maximum(2 * peak - before - after, np.abs(after - before) + 1e-20)
    lag: Floats = (_LAGS[best] + _LAG_STEP * 0.5 * (after - before) / curvature).astype(np.float32)
    return lag


def harmonicity_db(power: Floats, period: Floats) -> Floats:
    """Return the HNR of each band and, last, of all together; shape (frames, BANDS + 1).

    A band's correlation is the height of its autocorrelation's envelope at the period, so a
    small error in the period is not mistaken for noise.
    """
    phase = period[:, None] * _RADIANS
    real = (power * np.cos(phase)) @ _SUMS
    imaginary = (power * np.sin(phase)) @ _SUMS
    taper = np.exp(np.square(period[:, None] * np.float32(0.5 / TAPER_SIGMA)))
    correlation = np.hypot(real, imaginary) * taper / (power @ _SUMS)
    np.clip(correlation, 0.1, 0.9999, out=correlation)
    ratio_db: Floats = 10 * np.log10(correlation / (1 - correlation))
    return ratio_db
