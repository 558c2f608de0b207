import numpy as np
import pytest

from tests.support.rigs import need_module
from voxbooth.audio.synthetic import clear_voice, hoarse_voice, room_noise, vowel

SOUNDS = [clear_voice, hoarse_voice, room_noise]


@pytest.mark.parametrize("sound", SOUNDS)
@pytest.mark.parametrize("rate_hz", [8000, 25_000, 44_100])
@pytest.mark.parametrize("duration_s", [0, 0.001, 0.73])
def test_length_and_type(sound, rate_hz, duration_s):
    signal = sound(duration_s, rate_hz)
    assert signal.shape == (round(duration_s * rate_hz),)
    assert signal.dtype == np.float32
    assert np.isfinite(signal).all()


@pytest.mark.parametrize("sound", SOUNDS)
def test_the_seed_decides_the_sound(sound):
    assert np.array_equal(sound(0.3, 16_000, 1), sound(0.3, 16_000, 1))
    assert not np.array_equal(sound(0.3, 16_000, 1), sound(0.3, 16_000, 2))


def test_levels():
    voice = clear_voice(1, 48_000)
    assert np.abs(voice).max() == pytest.approx(0.3, abs=0.03)
    assert np.abs(voice[[0, -1]]).max() < 1e-4
    assert 20 * np.log10(room_noise(2, 48_000).std()) == pytest.approx(-65, abs=0.5)


@pytest.mark.parametrize(
    ("signal", "f0_hz", "hnr_db"),
    [
        (clear_voice(1.5, 48_000), 215, 26),
        (hoarse_voice(1.5, 48_000), 150, 6),
        (vowel(1.5, 48_000, f0_hz=117, hnr_db=15), 117, 15),
    ],
    ids=["clear", "hoarse", "known"],
)
def test_praat_hears_the_pitch_and_the_noise(signal, f0_hz, hnr_db):
    parselmouth = need_module("parselmouth")
    call = parselmouth.praat.call
    sound = parselmouth.Sound(signal.astype(float), 48_000)
    median_hz = call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
    assert median_hz == pytest.approx(f0_hz, rel=0.02)
    assert call(sound.to_harmonicity_cc(), "Get mean", 0, 0) == pytest.approx(hnr_db, abs=2)
