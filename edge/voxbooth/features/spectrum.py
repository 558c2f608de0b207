"""The short-time power spectrum that pitch, harmonicity, CPPS and the gate all share."""

import numpy as np

from voxbooth.features.clock import HOP, RATE_HZ, Floats
from voxbooth.features.strides import overlapping

# Praat's frame for a 60 Hz pitch floor: 0.1 s, Gaussian. At this FFT size the bins up to 5 kHz
# are the very bins that Praat gets from resampling to 10 kHz.
FRAME = 2500
STEP = HOP // 2
FRAMES_PER_WINDOW = 6
FFT_SIZE = 2560
TAPER_SIGMA = FRAME / np.sqrt(96)
BINS = 718
BIN_HZ = np.arange(BINS) * RATE_HZ / FFT_SIZE

_TAPER = np.exp(-0.5 * ((np.arange(FRAME) - (FRAME - 1) / 2) / TAPER_SIGMA) ** 2) - np.exp(-12)
_TAPER = (_TAPER / _TAPER.sum()).astype(np.float32)


def power_spectra(signal: Floats) -> Floats:
    """Return spectra of a 25 kHz signal without its DC, shape (frames 32 ms apart, BINS)."""
    frames = overlapping(signal, FRAME, STEP)
    tapered = frames - frames.sum(axis=1, keepdims=True) / np.float32(FRAME)
    tapered *= _TAPER
    power: Floats = np.abs(np.fft.rfft(tapered, FFT_SIZE)[:, :BINS])
    power *= power
    power += np.float32(1e-24)
    return power


def band_sums(edges_hz: list[int]) -> Floats:
    """Return the matrix, shape (BINS, bands), that adds up the bins between these edges."""
    edges = np.array(edges_hz)
    inside = (BIN_HZ[:, None] >= edges[:-1]) & (BIN_HZ[:, None] < edges[1:])
    return inside.astype(np.float32)
