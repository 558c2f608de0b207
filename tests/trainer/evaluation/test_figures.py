from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.made_up_corpus import entry
from voxbooth_trainer.evaluation.confounds import confounds, matched_auc, subgroups
from voxbooth_trainer.evaluation.intervals import repeat_interval, speaker_draws
from voxbooth_trainer.evaluation.outcomes import Cases
from voxbooth_trainer.evaluation.performance import measure, predictive_values
from voxbooth_trainer.metrics import Ranking


def cases_of(scores, threshold=0.5):
    scores = np.asarray(scores, float)
    return Cases(np.arange(len(scores)), scores, scores >= threshold)


def test_auc_agrees_with_scikit_learn_with_ties_and_weights():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(2, size=500), rng.integers(3, size=500)
    scores = rng.normal(y).round(1)
    expected = roc_auc_score(y, scores, sample_weight=weights)
    assert Ranking(scores, y).curve(weights).auc == pytest.approx(expected)


def test_the_eer_of_two_gaussians():
    y = np.repeat([0, 1], [40_000, 10_000])
    curve = Ranking(np.random.default_rng(0).normal(2 * y), y).curve()
    assert curve.eer == pytest.approx(0.1587, abs=0.005)


def test_a_worked_example():
    labels = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    found = measure([cases_of([0.1, 0.2, 0.3, 0.6, 0.4, 0.45, 0.8, 0.9])], labels, [np.ones(8)])
    assert (found.auc, found.eer, found.dcf_opt) == (14 / 16, 0.25, 7 / 8)
    assert (found.accuracy, found.sensitivity, found.specificity) == (5 / 8, 0.5, 0.75)
    assert (found.confusion.false_positives, found.confusion.false_negatives) == (1, 2)


def test_more_recordings_of_the_same_speakers_do_not_narrow_the_interval():
    scores = np.random.default_rng(0).normal(np.arange(60) % 2)

    def interval(copies):
        speakers = np.repeat(np.arange(60), copies)
        draws = speaker_draws(speakers, speakers % 2, np.ones(len(speakers), bool), 0)
        return measure([cases_of(scores[speakers])], speakers % 2, draws).intervals["auc"].speakers

    low, high = interval(1)
    wins = scores[1::2, None] > scores[::2]
    delong_error = np.sqrt((wins.mean(axis=0).var() + wins.mean(axis=1).var()) / 30)
    assert high - low == pytest.approx(2 * 1.96 * delong_error, rel=0.1)
    assert interval(10) == pytest.approx((low, high))


def test_no_errors_among_a_few_speakers_is_not_shown_as_certainty():
    labels = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    draws = speaker_draws(np.arange(8), labels, np.ones(8, bool), 0)
    found = measure([cases_of([0.1, 0.2, 0.3, 0.4, 0.3, 0.6, 0.8, 0.9])], labels, draws)
    assert (found.specificity, found.intervals["specificity"].speakers) == (1, None)
    assert found.intervals["sensitivity"].speakers[0] < found.sensitivity


def test_the_interval_over_repeats_is_students():
    assert repeat_interval(np.array([0.8, 0.82, 0.84])) == pytest.approx((0.7703, 0.8697), abs=1e-4)
    assert repeat_interval(np.array([0.8])) is None


def test_predictive_values():
    rare, common = predictive_values(0.9, 0.8)
    assert (rare.prevalence, rare.positive) == (0.05, pytest.approx(0.045 / 0.235))
    assert (common.prevalence, common.negative) == (0.2, pytest.approx(0.64 / 0.66))


def test_only_pairs_of_one_sex_and_like_age_are_matched():
    people = [("f", 30), ("f", 50), ("m", 30), ("f", None), ("f", 35), ("f", 45), ("m", 36)]
    entries = [entry(str(n), sex=sex, age=age) for n, (sex, age) in enumerate(people)]
    labels = np.array([0, 0, 0, 0, 1, 1, 1])
    cases = [cases_of([0.1, 0.7, 0.0, 0.0, 0.2, 0.6, 0.9])]
    matched = matched_auc(entries, labels, cases)
    assert (matched.auc, matched.pairs) == (0.5, 2)
    groups = subgroups(entries, labels, np.ones(7, bool), cases)
    assert list(groups["age_band"]) == ["30 to 44", "45 to 59", "unknown"]
    women = groups["sex"]["f"]
    assert (women.recordings, women.sensitivity) == ((3, 2), 0.5)
    assert women.specificity == pytest.approx(2 / 3)
    assert "site" not in groups


def test_by_patient_the_one_with_many_partners_does_not_outweigh_the_other():
    entries = [entry(str(n), sex="f", age=age) for n, age in enumerate([20, 20, 20, 60, 20, 60])]
    labels, cases = np.array([0, 0, 0, 0, 1, 1]), [cases_of([0.1, 0.2, 0.3, 0.9, 0.5, 0.5])]
    draws = [np.array([1, 1, 1, 1, *patients]) for patients in [(2, 0), (0, 2)] * 20]
    matched = matched_auc(entries, labels, cases, draws)
    assert (matched.auc, matched.auc_by_patient, matched.interval_by_patient) == (0.75, 0.5, (0, 1))


def test_one_class_gives_its_own_rate_and_no_other_figure():
    found = measure([cases_of([0.1, 0.2, 0.3, 0.6])], np.zeros(4, int), [np.ones(4)])
    assert found.specificity == 0.75
    assert np.isnan([found.auc, found.accuracy, found.sensitivity]).all()


def test_confounds_are_flagged_in_either_direction_and_only_where_real():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    entries = [
        entry(str(n), age=rng.uniform(20, 70), sex="fm"[n // 2 % 2], site="AB"[label and n > 40])
        for n, label in enumerate(labels.tolist())
    ]
    table = SimpleNamespace(entries=entries, level_dbfs=rng.normal(-labels), rate_hz=[8000] * 200)
    found = confounds(table, labels, np.ones(200, bool))
    flags = {name: confound.predicts_label for name, confound in found.items()}
    assert flags == {"age": False, "level": True, "sex": False, "site": True}
    assert found["site"].auc == pytest.approx(0.9)
