"""The same voice through another gain, polarity, offset or sample rate scores the same."""

import numpy as np
import pytest
import soxr

from tests.support.scenes import real_sounds, recording, scene
from voxbooth.audio.synthetic import vowel

TOLERANCE = 0.05


def at_rate(new_hz):
    return lambda signal, rate_hz: (soxr.resample(signal, rate_hz, new_hz), new_hz)


CHANGES = {
    "20 dB quieter": lambda signal, rate_hz: (signal / 10, rate_hz),
    "inverted": lambda signal, rate_hz: (-signal, rate_hz),
    "with DC": lambda signal, rate_hz: (signal + 0.1, rate_hz),
    "quiet with DC": lambda signal, rate_hz: (signal / 10 - 0.2, rate_hz),
    **{f"at {rate_hz} Hz": at_rate(rate_hz) for rate_hz in (16_000, 44_100, 96_000, 192_000)},
}


def assert_unchanged(model, signal, rate_hz, name):
    """Return the score, which is None for a retry."""
    before = recording(model, signal, rate_hz, min_duration_s=0.3)
    for change, apply in CHANGES.items():
        after = recording(model, *apply(signal, rate_hz), min_duration_s=0.3)
        assert after.reason == before.reason, f"{name}, {change}"
        assert after.score == pytest.approx(before.score, abs=TOLERANCE), f"{name}, {change}"
    return before.score


def test_synthetic_voices_from_clear_to_hoarse(bundled_model):
    scores = []
    for rough in (1, 2, 3, 6):
        flaws = {"jitter_percent": rough / 4, "shimmer_percent": 1.5 * rough, "drift_percent": 0.5}
        voice = vowel(1.3, 48_000, f0_hz=190, hnr_db=30 - 4 * rough, **flaws)
        signal = scene(voice, rate_hz=48_000)
        scores.append(assert_unchanged(bundled_model, signal, 48_000, f"roughness {rough}"))
    assert scores == sorted(scores)
    # Scores near 0 or 1 would hide any change.
    assert any(0.2 < score < 0.8 for score in scores)


@pytest.mark.parametrize(("corpus", "every"), [("svd", 20), ("pvqd", 15)])
def test_real_voices(bundled_model, data_dir, corpus, every):
    scores = [
        assert_unchanged(bundled_model, signal, rate_hz, row["file"])
        for row, signal, rate_hz in real_sounds(data_dir / corpus / "manifest.csv", every)
    ]
    assert np.mean([score is not None for score in scores]) >= 0.9
