import numpy as np
import pytest

from tests.support.made_up_corpus import entry
from voxbooth_trainer.learning import fusion
from voxbooth_trainer.learning.heads import fair_weights

PEOPLE = 400
LABELS = np.arange(PEOPLE) % 2
EVERYONE = np.ones(PEOPLE, bool)


def cases(severe=~EVERYONE, always=~EVERYONE):
    """A good clue, a useless one, and one that points the wrong way."""
    evidence = np.random.default_rng(0).normal(np.outer(LABELS, [1.5, 0, -1]))
    entries = [entry(f"s{number}") for number in range(PEOPLE)]
    return fusion.Cases(entries, LABELS, evidence, always, severe)


def scores_of(made):
    return made.scores(fusion.placed(fusion.fit_weights(made, 1), made, EVERYONE, 0.85))


def test_no_clue_counts_against_a_disorder():
    good, useless, wrong = fusion.fit_weights(cases(), 1)
    assert 0 < wrong < good / 10
    assert 0 < useless < good / 5


def test_the_threshold_gives_the_specificity_and_counts_those_who_are_always_referred():
    always = np.arange(PEOPLE) < 20
    referred = (scores_of(cases(always=always)) >= fusion.THRESHOLD) | always
    assert referred[LABELS == 0].mean() == pytest.approx(0.15, abs=0.01)


def test_neither_the_threshold_nor_its_ceiling_clears_over_a_tenth_of_severe_voices():
    made = cases(severe=LABELS == 1)
    scores = scores_of(made)
    assert np.mean(scores[LABELS == 0] >= fusion.THRESHOLD) > 0.2
    for threshold in (fusion.THRESHOLD - 1e-9, fusion.highest_threshold(scores, made) - 1e-9):
        assert 0.08 <= np.mean(scores[LABELS == 1] < threshold) <= 0.1


def test_weighted_patients_are_about_as_old_as_the_healthy():
    ages = np.random.default_rng(0).normal(30 + 22 * LABELS, 13)
    entries = [entry(f"s{number}", age=age, sex="f") for number, age in enumerate(ages)]
    weights = fair_weights(entries, LABELS, 1)
    healthy, patients = (np.average(ages, weights=weights * (at == LABELS)) for at in (0, 1))
    assert patients == pytest.approx(healthy, abs=1.5)
    assert weights @ LABELS == pytest.approx(PEOPLE / 2)
