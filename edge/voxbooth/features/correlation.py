"""How well a short stretch of a voice matches what follows it, and the HNR that this gives.

This is the forward cross-correlation of Boersma (1993), by which Praat measures voices. Its
stretch is one period of the lowest voice, so a wavering pitch is not mistaken for noise, as it is
in the 100 ms frames that the models read.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxbooth.core.clock import RATE_HZ, Floats, Indices
from voxbooth.features.spectrum import mean_spectrum

LOWEST_HZ = 75
_WIDTH = RATE_HZ // LOWEST_HZ - 3
REACH = 8
"""A peak is interpolated from this many lags on either side."""
SPAN = 2 * _WIDTH + REACH + 1
"""The samples that one frame needs."""
_FFT_SIZE = 720
_SILENCE = 0.11
"""A frame whose peak is under this share of the highest is a pause."""
_STEP = RATE_HZ // 100
_MOST_FRAMES = 64

_AROUND = np.arange(-REACH, REACH + 1)
_BETWEEN = np.linspace(-0.5, 0.5, 33)[None] - _AROUND[:, None]
_SINC = np.sinc(_BETWEEN) * np.cos(np.pi * _BETWEEN / (2 * REACH + 2)) ** 2
_SINC = (_SINC / _SINC.sum(axis=0)).astype(np.float32)


def centred_frames(signal: Floats, starts: Indices) -> Floats:
    """Return shape (starts, SPAN), each frame without its offset."""
    frames: Floats = sliding_window_view(signal, SPAN)[starts]
    frames -= frames.mean(axis=1, keepdims=True)
    return frames


def correlations(frames: Floats) -> Floats:
    """Return the correlation of each frame's beginning with the frame, for lags from 0."""
    lags = SPAN - _WIDTH + 1
    spectra = mean_spectrum(frames, _FFT_SIZE) * mean_spectrum(frames[:, :_WIDTH], _FFT_SIZE).conj()
    products = np.fft.irfft(spectra, _FFT_SIZE)[:, :lags] * np.float32(_FFT_SIZE**2)
    # Single precision would lose the 0.1% that tells 30 dB from a perfect match.
    sums = np.zeros((len(frames), SPAN + 1))
    np.cumsum(np.square(frames), axis=1, out=sums[:, 1:])
    energies = (sums[:, _WIDTH:] - sums[:, :lags]).astype(np.float32)
    norms = np.sqrt(energies)
    correlation: Floats = products / (norms * norms[:, :1] + np.float32(1e-30))
    return correlation


def peak_heights(correlation: Floats, lags: Indices) -> Floats:
    """Return the height, between samples, of the peak at one lag in each row."""
    around = correlation[np.arange(len(lags))[:, None], np.abs(lags[:, None] + _AROUND)]
    heights: Floats = (around @ _SINC).max(axis=1)
    return heights


def mean_hnr_db(heights: Floats) -> float:
    """Return the mean harmonics-to-noise ratio of frames that correlate so well at their period."""
    periodic = np.clip(heights, 1e-3, 1 - 1e-5)
    return 10 * float(np.log10(periodic / (1 - periodic)).mean())


def hnr_db(signal: Floats) -> float:
    """Return the mean HNR of a held vowel at 25 kHz, as Praat's `To Harmonicity (cc)` does."""
    last = len(signal) - SPAN
    starts = np.linspace(0, last, min(_MOST_FRAMES, last // _STEP + 1)).astype(np.intp)
    frames = centred_frames(signal, starts)
    peaks = np.abs(frames[:, _WIDTH // 2 : -_WIDTH // 2]).max(axis=1)
    correlation = correlations(frames[peaks >= _SILENCE * peaks.max()])
    before, at, after = (correlation[:, shift : _WIDTH - 2 + shift] for shift in (1, 2, 3))
    # A parabola's height is enough to choose between the period and its multiples.
    curvature = np.maximum(2 * at - before - after, np.float32(1e-9))
    rough = np.where((at > before) & (at >= after), at + (after - before) ** 2 / (8 * curvature), 0)
    return mean_hnr_db(peak_heights(correlation, rough.argmax(axis=1) + 2))
