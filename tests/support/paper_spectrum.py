"""Markaki and Stylianou's modulation spectrum, written step by step as the paper gives it.

Plain NumPy in float64, with nothing shared or reused: the yardstick for accuracy and for speed.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def paper_spectrum(segment):
    """Return the (acoustic, modulation) matrix, 257 x 257, of 6550 samples at 25 kHz."""
    frames = sliding_window_view(np.asarray(segment, np.float64), 75)[::25]
    envelopes = np.abs(np.fft.rfft(frames * np.hamming(75), 512)).T
    envelopes = envelopes - envelopes.mean(axis=1, keepdims=True)
    modulation_frames = sliding_window_view(envelopes, 78, axis=1)[:, ::38]
    return np.abs(np.fft.rfft(modulation_frames * np.hamming(78), 512)).mean(axis=1)
