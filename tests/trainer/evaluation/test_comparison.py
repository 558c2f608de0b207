import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from voxbooth_trainer.evaluation import intervals
from voxbooth_trainer.evaluation.comparison import paired
from voxbooth_trainer.evaluation.outcomes import Cases

LABELS = np.arange(200) % 2
EVERYONE = np.arange(200)
SCORES = np.random.default_rng(0).normal(LABELS)


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 200)


def pairs(labels=LABELS, speakers=EVERYONE, **scores):
    cases = {}
    for name, own in scores.items():
        scored = np.flatnonzero(~np.isnan(own))
        cases[name] = [Cases(scored, own[scored], own[scored] > 0.5)]
    return list(paired("detection", cases, labels, speakers, 0))


def test_a_small_steady_gain_is_shown_though_each_auc_is_far_less_certain():
    same, ahead, behind = pairs(plain=SCORES, copy=SCORES, better=SCORES + 0.1 * LABELS)
    assert (same.differences["auc"].difference, same.higher_auc) == (0, None)
    assert (ahead.recipes, ahead.higher_auc, behind.higher_auc) == (
        ("plain", "better"),
        "better",
        "better",
    )
    gap = roc_auc_score(LABELS, SCORES) - roc_auc_score(LABELS, SCORES + 0.1 * LABELS)
    low, high = ahead.differences["auc"].interval
    assert ahead.differences["auc"].difference == pytest.approx(gap)
    assert -0.04 < low < gap < high < 0


def test_a_recipe_gains_nothing_by_leaving_the_hard_recordings_unscored():
    choosy = np.where(np.abs(SCORES - LABELS) > 1, np.nan, SCORES)
    [pair] = pairs(choosy=choosy, plain=SCORES)
    assert pair.recordings == np.sum(~np.isnan(choosy)) < 160
    assert pair.differences["auc"].difference == 0


def test_more_recordings_of_the_same_speakers_do_not_narrow_the_interval():
    other = np.random.default_rng(1).normal(LABELS)
    [once] = pairs(one=SCORES, other=other)
    labels, speakers, one, other = (np.repeat(x, 5) for x in (LABELS, EVERYONE, SCORES, other))
    [repeated] = pairs(labels, speakers, one=one, other=other)
    assert once.higher_auc is None
    assert repeated.differences["auc"].interval == pytest.approx(once.differences["auc"].interval)


def test_recipes_with_no_class_in_common_have_no_difference():
    [pair] = pairs(one=np.where(LABELS, SCORES, np.nan), other=SCORES)
    assert np.isnan(pair.differences["auc"].difference)
