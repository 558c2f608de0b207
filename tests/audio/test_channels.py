import numpy as np
import pytest

from tests.support.audio_files import tone
from voxbooth.audio.channels import ChannelPicker
from voxbooth.audio.files.opening import AudioError

RATE_HZ = 48_000
either_block = pytest.mark.parametrize("block", [3072, 96_000], ids=["live", "file"])


def voice(duration_s=3.0, level_dbfs=-25, hz=200):
    return tone(duration_s, RATE_HZ, hz, level_dbfs)


def hiss(duration_s, level_dbfs, seed=0):
    noise = np.random.default_rng(seed).standard_normal(round(duration_s * RATE_HZ))
    return (noise * 10 ** (level_dbfs / 20)).astype(np.float32)


def pick(channels, block, channel=None):
    picker = ChannelPicker(channel)
    frames = np.stack(channels, axis=1).astype(np.float32)
    blocks = [picker.pick(frames[i : i + block]) for i in range(0, len(frames), block)]
    return np.concatenate(blocks), picker


DEAD = {
    "zeros": np.zeros(3 * RATE_HZ),
    "dc": np.full(3 * RATE_HZ, 0.3),
    "faint noise": hiss(3, -80),
    "dc and hiss": hiss(3, -62) - 0.1,
    "hum": voice(3, -70, hz=50),
}


@either_block
@pytest.mark.parametrize("dead", DEAD)
@pytest.mark.parametrize("level_dbfs", [-15, -48])
def test_takes_the_live_channel_from_its_first_sample(block, dead, level_dbfs):
    live = voice(level_dbfs=level_dbfs)
    mono, picker = pick([DEAD[dead], live], block)
    assert np.array_equal(mono, live)
    assert picker.channel == 2
    assert "channel 2" in picker.note
    mono, picker = pick([live, DEAD[dead]], block)
    assert np.array_equal(mono, live)
    assert picker.note is None


@either_block
def test_takes_the_first_of_two_live_channels_although_the_second_is_louder(block):
    microphone = voice(level_dbfs=-45)
    mono, picker = pick([microphone, voice(level_dbfs=-10, hz=100)], block)
    assert np.array_equal(mono, microphone)
    assert "differ" in picker.note


@either_block
def test_a_quiet_voice_is_preferred_to_hiss_that_is_as_loud(block):
    quiet = voice(level_dbfs=-55)
    assert np.array_equal(pick([hiss(3, -55), quiet], block)[0], quiet)


def test_equal_channels_need_no_note_and_opposite_ones_do_not_cancel():
    assert pick([voice(), voice()], 3072)[1].note is None
    assert np.array_equal(pick([voice(), -voice()], 3072)[0], voice())


@either_block
def test_a_vowel_comes_from_the_microphone_when_the_other_channel_is_louder_in_pauses(block):
    microphone = np.concatenate([hiss(1, -85), voice(2), hiss(4, -85), voice(2)])
    mono, _ = pick([microphone, voice(9, -35, hz=30)], block)
    assert np.array_equal(mono[RATE_HZ : 3 * RATE_HZ], voice(2))
    assert np.array_equal(mono[7 * RATE_HZ :], voice(2))


@either_block
def test_keeps_the_channel_through_a_pause_in_which_the_dead_one_is_louder(block):
    live = np.concatenate([voice(1), hiss(5, -80), voice(1)])
    assert np.array_equal(pick([hiss(7, -60, seed=1), live], block)[0], live)


def test_a_dropout_within_a_vowel_does_not_let_the_other_channel_in():
    microphone = np.concatenate([voice(1), np.zeros(RATE_HZ // 2, np.float32), voice(1.5)])
    assert np.array_equal(pick([microphone, voice(hz=100)], 3072)[0], microphone)


@either_block
def test_a_pop_does_not_make_a_dead_channel_live(block):
    dead = hiss(3, -80)
    dead[:1000] = voice(level_dbfs=-6)[:1000]
    assert np.array_equal(pick([dead, voice()], block)[0][3072:], voice()[3072:])


def test_follows_a_microphone_that_is_moved_to_the_other_input():
    first = np.concatenate([voice(1), np.zeros(5 * RATE_HZ)])
    second = np.concatenate([np.zeros(RATE_HZ), voice(5)])
    assert pick([first, second], 3072)[1].channel == 2


def test_a_channel_that_is_asked_for_is_used_even_if_dead():
    mono, picker = pick([voice(), DEAD["zeros"]], 3072, channel=2)
    assert not mono.any()
    assert picker.note is None


@pytest.mark.parametrize("channel", [0, 3])
def test_a_channel_that_does_not_exist_is_refused(channel):
    with pytest.raises(AudioError, match=f"no channel {channel}: the audio has 2"):
        pick([voice(), voice()], 3072, channel)
