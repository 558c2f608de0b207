import numpy as np
import pytest

from tests.support.made_up_corpus import entry
from voxbooth.features.summary import VOICE_COLUMNS
from voxbooth_trainer.judge import network
from voxbooth_trainer.learning.heads import TaskTakes, fit_heads, predict
from voxbooth_trainer.learning.tasks import NEITHER
from voxbooth_trainer.metrics import auc
from voxbooth_trainer.recipes.recipe import Takes

PEOPLE = 120
LABELS = np.arange(PEOPLE) % 2
TRAINING = np.arange(PEOPLE) < 80
VOICE, ROOM = slice(0, 20), slice(20, 40)


def takes(labels=LABELS, rated=PEOPLE, copies=0):
    """As recorded, the room tells the label as well as the voice does, but not in the copies."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(PEOPLE, 1, network.WIDTH)).repeat(1 + copies, axis=1)
    rows[:, :, VOICE] += LABELS[:, None, None]
    rows[:, 0, ROOM] += LABELS[:, None]
    rows[:, 1:, ROOM] += rng.normal(0, 2, (PEOPLE, copies, 1))
    entries = [
        entry(f"s{n}", strain=20 + 50 * LABELS[n] if n < rated else None) for n in range(PEOPLE)
    ]
    return TaskTakes(entries, labels, list(rows.astype(np.float32)))


def test_heads_read_new_voices_and_give_only_the_ratings_that_were_taught():
    made = takes()
    disorder, *others, strain = predict(fit_heads(made, TRAINING, Takes()), made.as_recorded).T
    assert auc(disorder[~TRAINING], LABELS[~TRAINING]) > 0.95
    assert np.abs(strain - made.ratings[:, 3])[~TRAINING].mean() < 15
    assert np.isnan(others).all()


def test_held_out_takes_teach_nothing():
    made = takes()
    other = TaskTakes(
        made.entries,
        np.where(TRAINING, LABELS, 1 - LABELS),
        [
            rows if kept else 50 * rows
            for rows, kept in zip(made.descriptions, TRAINING, strict=True)
        ],
    )
    read = (predict(fit_heads(at, TRAINING, Takes()), made.as_recorded) for at in (made, other))
    np.testing.assert_array_equal(*read)


def test_degraded_copies_teach_a_head_to_ignore_the_room():
    def room_over_voice(copies):
        weights = fit_heads(takes(copies=copies), TRAINING, Takes())[0].coef_
        assert not weights[network.SUMMARY][VOICE_COLUMNS:].any()
        return weights[ROOM].sum() / weights[VOICE].sum()

    assert room_over_voice(0) > 0.7
    assert abs(room_over_voice(6)) < 0.25


@pytest.mark.parametrize(
    ("made", "among", "learned"),
    [
        (takes(rated=2), TRAINING, [0]),
        (takes(rated=3), TRAINING, [0, 4]),
        (takes(labels=np.where(LABELS, 1, NEITHER)), TRAINING, [4]),
        (takes(), np.zeros(PEOPLE, bool), []),
    ],
    ids=["two rated", "three rated", "one class", "nobody"],
)
def test_a_head_with_too_little_to_learn_from_is_absent(made, among, learned):
    assert [at for at, head in enumerate(fit_heads(made, among, Takes())) if head] == learned
