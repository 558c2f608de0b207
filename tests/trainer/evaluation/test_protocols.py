from dataclasses import replace

import numpy as np
import pytest

from tests.support.made_up_corpus import entry
from voxbooth_trainer.evaluation.protocols import RepeatedFolds, SeventyThirty
from voxbooth_trainer.learning.tasks import detection_task

SPEAKERS = np.arange(400) // 2
ENTRIES = [entry(f"s{n}", "pathological" if n % 4 else "healthy") for n in SPEAKERS]
TASK = detection_task(ENTRIES)
DURATION_S = np.where(TASK.labels == 0, 2.0, 1.0)


def splits_of(protocol):
    [splits] = protocol.splits(ENTRIES, [TASK], DURATION_S, seed=0)
    assert splits
    assert all(s.training.any() and s.test.any() for s in splits)
    assert not any(set(SPEAKERS[s.training]) & set(SPEAKERS[s.test]) for s in splits)
    assert len({split.test.tobytes() for split in splits}) == len(splits)
    return splits


def test_each_repeat_tests_everyone_once():
    splits = splits_of(RepeatedFolds(4, 40))
    assert len(splits) == 160
    assert (np.sum([split.test for split in splits[4:8]], axis=0) == 1).all()


def test_seventy_thirty_has_nine_repeats_with_equally_long_classes():
    splits = splits_of(SeventyThirty())
    assert len(splits) == 9
    for split in splits:
        training, test = (np.bincount(TASK.labels[s], DURATION_S[s]) for s in split[2:])
        assert [*training, *test] == pytest.approx([140, 140, 60, 60], abs=4)


@pytest.mark.parametrize("protocol", [RepeatedFolds(), SeventyThirty(2)], ids=str)
def test_sentences_follow_their_speakers_and_move_no_vowel(protocol):
    sentences = [replace(row, task="sentence") for row in ENTRIES[::2]]
    entries = [*ENTRIES, *sentences, entry("only reads", "healthy", task="sentence")]
    duration_s = np.r_[DURATION_S, np.zeros(len(sentences) + 1)]
    [splits] = protocol.splits(entries, [detection_task(entries)], duration_s, seed=0)
    for split, plain in zip(splits, splits_of(protocol), strict=True):
        assert split.training.tolist() == [*plain.training, *plain.training[::2], True]
        assert split.test.tolist() == [*plain.test, *plain.test[::2], False]
