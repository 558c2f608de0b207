"""A recorded vowel as various booths would deliver it."""

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

from voxbooth.core.clock import RATE_HZ
from voxbooth_trainer.augmentation.acoustics import coloured_noise, reverberate
from voxbooth_trainer.augmentation.recorders import through_rate

QUIET_SNR_DB = 50
_HIGH_PASS = butter(2, 200, "highpass", fs=RATE_HZ, output="sos")


class Booth:
    """One vowel with a pause on each side. Every SNR is against the vowel alone."""

    def __init__(self, vowel, rng, ambience=()):
        self.vowel, self.rng, self.ambience = vowel - vowel.mean(), rng, ambience
        self.dry = np.pad(self.vowel, (3 * RATE_HZ // 2, RATE_HZ))
        self.room = self.noise("pink", QUIET_SNR_DB)
        self.quiet = self.dry + self.room

    def noise(self, kind, snr_db):
        if kind == "real":
            source = self.ambience[self.rng.integers(len(self.ambience))]
            places = self.rng.integers(len(source)) + np.arange(len(self.dry))
            noise = source.take(places, mode="wrap")
        else:
            noise = coloured_noise(len(self.dry), self.rng, {"white": 0, "pink": 1}[kind])
        return noise * np.float32(self.vowel.std() / noise.std() * 10 ** (-snr_db / 20))

    def noisy(self, kind, snr_db):
        return self.dry + self.noise(kind, snr_db)

    def reverberant(self, decay_s, direct_db):
        return reverberate(self.dry, self.rng, decay_s, direct_db) + self.room

    def clipped(self, share):
        """Clip at a microphone's rate, so that the pipeline's resampler rounds the corners."""
        limit = np.quantile(np.abs(self.vowel), 1 - share)
        native = np.clip(soxr.resample(self.quiet, RATE_HZ, 48_000), -limit, limit)
        return soxr.resample(native, 48_000, RATE_HZ)


def _high_pass(signal):
    return sosfilt(_HIGH_PASS, signal)


def _noises(kinds, snrs_db):
    return {
        f"{kind} noise, {snr_db} dB": lambda booth, how=(kind, snr_db): booth.noisy(*how)
        for snr_db in snrs_db
        for kind in kinds
    }


CONDITIONS = {
    "quiet": lambda booth: booth.quiet,
    **_noises(("white", "pink", "real"), (30, 20, 10)),
    "room: 0.4 s, 10 dB under": lambda booth: booth.reverberant(0.4, 10),
    "200 Hz high-pass": lambda booth: _high_pass(booth.quiet),
    "that room and high-pass": lambda booth: _high_pass(booth.reverberant(0.4, 10)),
    "10% clipped": lambda booth: booth.clipped(0.1),
    "50% clipped": lambda booth: booth.clipped(0.5),
    "through 8 kHz": lambda booth: through_rate(booth.quiet, 8000),
    "8 kHz, then white noise, 40 dB": lambda booth: (
        through_rate(booth.quiet, 8000) + booth.noise("white", 40)
    ),
    "room: 0.8 s, 10 dB under": lambda booth: booth.reverberant(0.8, 10),
    "room: 0.8 s, 5 dB under": lambda booth: booth.reverberant(0.8, 5),
    "room: 0.8 s, as loud": lambda booth: booth.reverberant(0.8, 0),
}
# Heard with the model's SNR limit lifted, to show where that limit belongs.
NOISE_CURVE = _noises(("white", "pink"), (35, 27, 24, 20))


def same_voices(signal, rate_hz):
    """Return (frames, rate) for versions of a file that must all score alike."""
    return {
        "20 dB quieter": (0.1 * signal, rate_hz),
        "inverted": (-signal, rate_hz),
        "with DC": (0.8 * signal + 0.1, rate_hz),
        "second channel of two": (np.column_stack([0 * signal, signal]), rate_hz),
        **{
            f"at {rate / 1000:g} kHz": (soxr.resample(signal, rate_hz, rate), rate)
            for rate in (16_000, 44_100, 96_000)
        },
    }
