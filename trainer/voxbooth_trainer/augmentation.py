"""Rooms, microphones and noise: what a booth does to a voice that a studio does not."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft
from scipy.signal import fftconvolve

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import Sound
from voxbooth_trainer.corpora.vowels import held_vowel

_STEADY_RANGE_DB = 12
_LONGEST_AMBIENCE_S = 30


def degrade(signal: Floats, rng: Generator, ambience: Sequence[Floats]) -> Floats:
    """Return a 25 kHz signal as some booth might have recorded it, with its timing kept."""
    if rng.random() < 0.6:
        signal = reverberate(signal, rng, rng.uniform(0.2, 0.7), rng.uniform(5, 15))
    if rng.random() < 0.15:
        # Noise after a narrowband link hides it from the bandwidth check, so it must be learned.
        hiss = coloured_noise(len(signal), rng, rng.uniform(0, 1))
        signal = add_noise(through_rate(signal, 8000), hiss, rng.uniform(28, 65))
    elif rng.random() < 0.75:
        # Around the booth's SNR limit, where noise does harm and the take is still answered.
        signal = add_noise(signal, some_noise(len(signal), rng, ambience), rng.uniform(24, 37))
    if rng.random() < 0.7:
        signal = random_microphone(signal, rng)
    return signal


def load_ambience(sounds: Sequence[Sound]) -> list[Floats]:
    """Return those of the sounds that are steady enough to be a room's background."""
    paths = (sound.path for sound in sounds if not held_vowel(sound))
    signals = (load_signal(path)[0][: _LONGEST_AMBIENCE_S * RATE_HZ] for path in paths)
    return [signal for signal in signals if is_background(signal)]


def is_background(signal: Floats) -> bool:
    frame = RATE_HZ // 10
    if len(signal) < 3 * RATE_HZ:
        return False
    power = signal[: len(signal) // frame * frame].reshape(-1, frame).var(axis=1)
    low, high = np.percentile(power, [5, 95])
    return bool(high < low * 10 ** (_STEADY_RANGE_DB / 10))


def reverberate(signal: Floats, rng: Generator, decay_s: float, direct_db: float) -> Floats:
    """Add a diffuse tail that falls 60 dB in `decay_s`, `direct_db` under the direct sound."""
    time_s = np.arange(int(decay_s * RATE_HZ)) / RATE_HZ
    response = rng.standard_normal(len(time_s)) * 10 ** (-3 * time_s / decay_s) * (time_s > 0.003)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(fftconvolve(signal, response.astype(np.float32))[: len(signal)], np.float32)


def filtered(signal: Floats, hz: Sequence[float], gain_db: Sequence[float]) -> Floats:
    """Apply a causal filter whose response runs through these points, on a log frequency axis."""
    size = 1024
    log_hz = np.log(np.maximum(np.fft.rfftfreq(size, 1 / RATE_HZ), 1))
    cepstrum = np.fft.irfft(np.interp(log_hz, np.log(hz), gain_db) * np.log(10) / 20)
    # Folding the cepstrum gives the minimum-phase filter, which is what a real microphone is.
    cepstrum[1 : size // 2] *= 2
    cepstrum[size // 2 + 1 :] = 0
    response = np.fft.irfft(np.exp(np.fft.rfft(cepstrum))).astype(np.float32)
    return np.asarray(fftconvolve(signal, response)[: len(signal)], np.float32)


def random_microphone(signal: Floats, rng: Generator) -> Floats:
    hz = np.geomspace(25, 12_500, 28)
    corner_hz = np.exp(rng.uniform(np.log(40), np.log(300)))
    high_pass = -10 * np.log10(1 + (corner_hz / hz) ** (2 * rng.integers(1, 5)))
    ripple = np.interp(np.arange(28), np.linspace(0, 27, 10), rng.normal(0, 2.5, 10))
    tilt = rng.normal(0, 1.2) * np.log2(hz / 1000)
    return filtered(signal, hz.tolist(), (np.maximum(high_pass, -50) + ripple + tilt).tolist())


def coloured_noise(length: int, rng: Generator, slope: float) -> Floats:
    """Return noise whose power goes as 1 / f ** slope above 20 Hz: 0 is white and 1 is pink."""
    size = fft.next_fast_len(length, real=True)
    hz = np.maximum(np.fft.rfftfreq(size, 1 / RATE_HZ), 20)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * hz ** (-slope / 2), size)
    return np.asarray(noise[:length] / noise.std(), np.float32)


def some_noise(length: int, rng: Generator, ambience: Sequence[Floats]) -> Floats:
    if not ambience or rng.random() < 0.7:
        return coloured_noise(length, rng, rng.uniform(-0.2, 1.3))
    source = ambience[int(rng.integers(len(ambience)))]
    return source.take(rng.integers(len(source)) + np.arange(length), mode="wrap")


def add_noise(signal: Floats, noise: Floats, snr_db: float) -> Floats:
    gain = signal.std() / (noise.std() + 1e-12) * 10 ** (-snr_db / 20)
    return np.asarray(signal + gain * noise, np.float32)


def clip(signal: Floats, share: float) -> Floats:
    """Flatten this share of the samples, as an overdriven input does."""
    limit = np.float32(np.quantile(np.abs(signal), 1 - share))
    return np.clip(signal, -limit, limit)


def through_rate(signal: Floats, rate_hz: int) -> Floats:
    """Return a 25 kHz signal after a detour through a lower sample rate."""
    narrowed = soxr.resample(soxr.resample(signal, RATE_HZ, rate_hz), rate_hz, RATE_HZ)
    return np.resize(narrowed, len(signal)).astype(np.float32)
