"""Rooms, microphones and noise: what a booth does to a voice that a studio does not."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.signal import fftconvolve, lfilter

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import Sound
from voxbooth_trainer.corpora.vowels import held_vowel

_STEADY_RANGE_DB = 12
_LONGEST_AMBIENCE_S = 30
_CROWD_S = 10


def load_ambience(sounds: Sequence[Sound]) -> list[Floats]:
    """Return the sounds that are steady enough to be a room's background, and crowds of others."""
    paths = [sound.path for sound in sounds if not held_vowel(sound)]
    signals = [load_signal(path)[0][: _LONGEST_AMBIENCE_S * RATE_HZ] for path in paths]
    steady = [signal for signal in signals if is_background(signal)]
    long = [at for at in signals if len(at) >= _CROWD_S * RATE_HZ and not is_background(at)]
    rng = np.random.default_rng(0)
    return steady + [babble(long, rng) for _ in range(len(steady) // 4 if long else 0)]


def is_background(signal: Floats) -> bool:
    frame = RATE_HZ // 10
    if len(signal) < 3 * RATE_HZ:
        return False
    power = signal[: len(signal) // frame * frame].reshape(-1, frame).var(axis=1)
    low, high = np.percentile(power, [5, 95])
    return bool(high < low * 10 ** (_STEADY_RANGE_DB / 10))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def reverberate(signal: Floats, rng: Generator, decay_s: float, direct_db: float) -> Floats:
    """Add a diffuse tail that falls 60 dB in `decay_s`, `direct_db` under the direct sound."""
    time_s = np.arange(int(decay_s * RATE_HZ), dtype=np.float32) / RATE_HZ
    response = rng.standard_normal(len(time_s), np.float32) * np.exp(-6.91 * time_s / decay_s)
    response *= time_s > 0.003
    if rng.random() < 0.5:  # Most walls swallow the highs first.
        pole = rng.uniform(0, 0.8)
        response = lfilter([1 - pole], [1, -pole], response).astype(np.float32)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(fftconvolve(signal, response)[: len(signal)], np.float32)


def reflected(signal: Floats, delay_s: float, strength: float) -> Floats:
    """Add the reflection from a desk or a screen, which cuts a comb into the spectrum."""
    delay = max(1, round(delay_s * RATE_HZ))
    return signal + np.float32(strength) * np.pad(signal, (delay, 0))[: len(signal)]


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
    """Colour a signal as a thin, dull, boomy or notched microphone does, perhaps on a desk."""
    hz = np.geomspace(25, 12_500, 120)
    high_pass = -10 * np.log10(1 + (log_uniform(rng, 30, 300) / hz) ** (2 * rng.integers(1, 5)))
    ripple = np.interp(np.linspace(0, 9, len(hz)), np.arange(10), rng.normal(0, 2.5, 10))
    gain_db = np.maximum(high_pass, -50) + ripple + rng.normal(0, 1.2) * np.log2(hz / 1000)
    if rng.random() < 0.3:
        fall_db = -10 * np.log10(1 + (hz / log_uniform(rng, 1200, 6000)) ** rng.choice([2, 2, 4]))
        gain_db += fall_db * rng.choice([1, 1, 1.5])
    if rng.random() < 0.2:
        gain_db += rng.uniform(4, 15) / (1 + (hz / log_uniform(rng, 120, 500)) ** 2)
    if rng.random() < 0.25:
        octaves = np.log2(hz / log_uniform(rng, 500, 5000)) / rng.uniform(0.1, 0.5)
        gain_db += rng.uniform(-20, 10) * np.exp(-np.square(octaves))
    if rng.random() < 0.2:
        signal = reflected(signal, log_uniform(rng, 0.0002, 0.005), rng.uniform(0.2, 0.8))
    return filtered(signal, hz.tolist(), gain_db.tolist())


def muffled(signal: Floats, rng: Generator) -> Floats:
    """Sink the breath in a voice's upper bands under whatever noise comes later."""
    hz = np.geomspace(200, 12_500, 24)
    fall_db = -10 * np.log10(1 + (hz / log_uniform(rng, 1000, 3000)) ** rng.choice([2, 4, 4]))
    return filtered(signal, hz.tolist(), fall_db.tolist())


def odd_microphone(signal: Floats, rng: Generator) -> Floats:
    """Colour a voice as wildly as any machine is coloured, so that colour tells neither apart."""
    hz = np.geomspace(60, 12_500, int(rng.integers(8, 30)))
    gain_db = rng.normal(0, rng.uniform(3, 7), len(hz)) + rng.normal(0, 2) * np.log2(hz / 1000)
    if rng.random() < 0.4:
        gain_db -= rng.uniform(10, 35) * (hz > log_uniform(rng, 2500, 6500))
    return filtered(signal, hz.tolist(), gain_db.tolist())


def coloured_noise(length: int, rng: Generator, slope: float) -> Floats:
    """Return noise whose power goes as 1 / f ** slope above 20 Hz: 0 is white and 1 is pink."""
    size = fft.next_fast_len(length, real=True)
    hz = np.maximum(np.fft.rfftfreq(size, 1 / RATE_HZ), 20).astype(np.float32)
    white = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64)
    noise = fft.irfft(white * hz ** np.float32(-slope / 2), size)
    return np.asarray(noise[:length] / noise.std(), np.float32)


def some_noise(length: int, rng: Generator, ambience: Sequence[Floats]) -> Floats:
    if not ambience or rng.random() < 0.6:
        return coloured_noise(length, rng, rng.uniform(-0.2, 1.4))
    source = ambience[int(rng.integers(len(ambience)))]
    return source.take(rng.integers(len(source)) + np.arange(length), mode="wrap")


def babble(sentences: Sequence[Floats], rng: Generator, duration_s: float = _CROWD_S) -> Floats:
    """Return a crowd's talk across a hall."""
    places = np.arange(int(duration_s * RATE_HZ))
    talkers = (sentences[at] for at in rng.integers(len(sentences), size=rng.integers(5, 16)))
    crowd = [at.take(places + rng.integers(len(at)), mode="wrap") / at.std() for at in talkers]
    return reverberate(np.sum(crowd, axis=0), rng, rng.uniform(0.5, 1.2), -6)


def add_noise(signal: Floats, noise: Floats, snr_db: float) -> Floats:
    gain = signal.std() / (noise.std() + 1e-12) * 10 ** (-snr_db / 20)
    return np.asarray(signal + gain * noise, np.float32)
