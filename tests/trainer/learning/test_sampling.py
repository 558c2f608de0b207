import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voxbooth_trainer.learning.sampling import cap_evenly, speaker_folds


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 6), st.integers(0, 9))
def test_folds_keep_speakers_whole_and_spread_each_class(speakers, count, seed):
    speakers = np.array(speakers)
    labels = speakers % 3 == 0
    folds = speaker_folds(speakers, labels, count, seed)
    assert all(len(set(folds[speakers == speaker])) == 1 for speaker in speakers)
    for label in (False, True):
        sizes = [len(set(speakers[(folds == k) & (labels == label)])) for k in range(count)]
        assert max(sizes) - min(sizes) <= 1
    np.testing.assert_array_equal(
        speaker_folds(speakers[::-1], labels[::-1], count, seed)[::-1], folds
    )


def test_another_seed_gives_other_folds():
    first, second = (speaker_folds(range(40), [0] * 40, 4, seed) for seed in (0, 1))
    assert len(set(zip(first, second, strict=True))) > 4


def test_a_talkative_speaker_does_not_crowd_out_the_others():
    speakers = np.repeat([0, 1, 2, 3], [1000, 30, 30, 2])
    rng = np.random.default_rng(0)
    assert np.bincount(speakers[cap_evenly(speakers, 32, rng)]).tolist() == [10, 10, 10, 2]
    assert speakers[cap_evenly(speakers, 2, rng)].tolist() == [0, 1, 2, 3]
