import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from voxbooth_trainer.learning.calibration import Sigmoid, balanced_threshold, highest_threshold
from voxbooth_trainer.learning.classifiers import RbfClassifier, SphericalNormaliser, fast_output
from voxbooth_trainer.learning.hosvd import Hosvd
from voxbooth_trainer.learning.pooling import group_quantile
from voxbooth_trainer.learning.selection import (
    MaxContribution,
    MaxRelevance,
    bins_by_shuffle_test,
    mutual_information_bits,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_hosvd_is_the_svd_of_each_unfolding(rng):
    stack = 5 + rng.normal(size=(300, 6, 8)) * 0.6 ** np.add.outer(range(6), range(8))
    extra = rng.normal(size=(300, 2))
    rows = np.hstack([stack.reshape(300, -1), extra]).astype(np.float32)
    hosvd = Hosvd((6, 8), min_contribution=0.05).fit(rows)
    centred = stack - stack.mean(axis=0)
    for axis, basis in ((1, hosvd.acoustic_), (2, hosvd.modulation_)):
        unfolding = np.moveaxis(centred, axis, 0).reshape(stack.shape[axis], -1)
        vectors, singular, _ = np.linalg.svd(unfolding, full_matrices=False)
        kept = singular / singular.sum() > 0.05
        assert 1 < kept.sum() < len(kept)
        np.testing.assert_allclose(np.abs(basis), np.abs(vectors[:, kept]), atol=1e-4)
    core = np.einsum("ai,nam,mj->nij", hosvd.acoustic_, centred, hosvd.modulation_)
    expected = np.hstack([core.reshape(300, -1), extra])
    np.testing.assert_allclose(hosvd.transform(rows), expected, atol=1e-4)


def test_hosvd_does_not_hold_its_rows(rng):
    rows = np.broadcast_to(rng.random(64 * 64, np.float32), (8000, 64 * 64))
    tracemalloc.start()
    Hosvd((64, 64)).fit(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 4


def test_mutual_information_agrees_with_scikit_learn(rng):
    y = rng.integers(2, size=800)
    columns = rng.normal(size=(800, 200)) + np.outer(y, np.linspace(0, 3, 200))
    bins = (rankdata(columns, axis=0) - 1) // 100
    expected = [mutual_info_score(y, column) / np.log(2) for column in bins.astype(int).T[::20]]
    np.testing.assert_allclose(mutual_information_bits(columns, y, 8)[::20], expected, atol=1e-9)


def test_a_constant_column_says_nothing_about_sorted_labels():
    assert mutual_information_bits(np.ones((100, 1)), np.repeat([0, 1], 50), 8) == 0


def test_the_shuffle_test_allows_more_bins_for_more_rows(rng):
    def bins(rows):
        y = np.arange(rows) % 2
        return bins_by_shuffle_test(rng.normal(size=(rows, 64)) + y[:, None], y, rng)

    assert [bins(300), bins(3000), bins(12_000)] == [2, 8, 32]


def test_maxrel_keeps_what_tells_the_class_and_the_columns_after_z(rng):
    y = np.arange(600) % 2
    rows = rng.normal(size=(600, 13))
    rows[:, 7] += 2 * y
    rows[:, 3] *= 1 + 4 * y  # Only its spread tells the class, which a correlation would miss.
    selected = MaxRelevance((3, 4), 2, bins=8).fit_transform(rows, y)
    np.testing.assert_array_equal(selected, rows[:, [3, 7, 12]])


def test_maxcontrib_keeps_the_leading_block():
    selector = MaxContribution(np.array([0.6, 0.3, 0.1]), np.array([0.4, 0.3, 0.25, 0.05]), 0.2)
    assert selector.chosen().tolist() == [0, 1, 2, 4, 5, 6]
    assert selector.resized(0.9).chosen().tolist() == [0]


def test_the_steps_can_be_cloned_and_refitted_as_a_pipeline(rng):
    y = np.arange(200) % 2
    rows = rng.normal(size=(200, 12)) + 2 * y[:, None]
    steps = Hosvd((3, 4)), MaxRelevance((3, 4), 3), StandardScaler(), SphericalNormaliser()
    pipeline = clone(make_pipeline(*steps, RbfClassifier(gamma=0.5))).fit(rows[:100], y[:100])
    assert pipeline.score(rows[100:], y[100:]) > 0.95
    on_sphere = pipeline[:-1].transform(rows)
    np.testing.assert_allclose(np.linalg.norm(on_sphere, axis=1), 1)
    decisions = fast_output(pipeline[-1], on_sphere)
    np.testing.assert_allclose(decisions, pipeline.decision_function(rows), atol=1e-9)


def test_the_sigmoid_ignores_how_common_the_classes_are(rng):
    y = np.repeat([0, 1], [20_000, 2000])
    sigmoid = Sigmoid().fit(rng.normal(2 * y - 1), y)
    # For unit Gaussians at -1 and 1 the log likelihood ratio is 2x.
    assert (sigmoid.slope_, sigmoid.offset_) == pytest.approx((2, 0), abs=0.1)


def test_the_sigmoid_never_inverts_a_useless_classifier(rng):
    y = np.arange(200) % 2
    low, high = Sigmoid().fit(rng.normal(-y), y).predict(np.array([-2, 2]))
    assert 0.45 < low < high < 0.55


def test_the_threshold_balances_sensitivity_and_specificity(rng):
    y = np.repeat([0, 1], [300, 100])
    scores = rng.normal(y, 1 + y)
    called = scores >= balanced_threshold(scores, y)
    assert called[y == 1].mean() == pytest.approx(1 - called[y == 0].mean(), abs=0.01)
    assert balanced_threshold(np.array([0.1, 0.2, 0.8, 0.9]), np.array([0, 0, 1, 1])) == 0.5


def test_the_highest_threshold_protects_patients_and_severe_voices():
    scores, y = np.arange(20) / 20, np.ones(20, int)
    assert highest_threshold(scores, y, np.full(20, np.nan)) == scores[6]
    assert highest_threshold(scores, y, np.full(20, 59)) == scores[6]
    assert highest_threshold(scores, y, np.full(20, 60)) == scores[2]


@given(st.lists(st.tuples(st.integers(0, 4), st.floats(-9, 9)), min_size=1), st.floats(0, 1))
def test_pooling_is_numpys_quantile(pairs, quantile):
    groups, values = map(np.array, zip(*pairs, strict=True))
    names, pooled = group_quantile(values, groups, quantile)
    expected = [np.quantile(values[groups == name], quantile) for name in names]
    np.testing.assert_allclose(pooled, expected, atol=1e-9)
