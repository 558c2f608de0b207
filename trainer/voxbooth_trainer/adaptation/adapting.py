"""From a card and a site's visits to the adapted card, with the measure of what was gained."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from voxbooth.core.errors import VoxboothError
from voxbooth.model.card import Card
from voxbooth.model.comparison import Compared
from voxbooth_trainer.adaptation.learning import FOLDS, Lesson, Teacher
from voxbooth_trainer.adaptation.visits import HeardVisit, Kind, kinds_of
from voxbooth_trainer.arrays import Reals
from voxbooth_trainer.evaluation.old_and_new import People, compare
from voxbooth_trainer.learning.sampling import speaker_folds

FEWEST_PEOPLE = 5
"""The fewest people of each class to learn from, so that every fold holds both."""


class Taught(NamedTuple):
    kind: Kind
    lesson: Lesson
    compared: Compared
    patients_scores: Reals
    """The patients' new scores, each from the folds that left that patient out."""


def require_enough_people(visits: Sequence[HeardVisit]) -> None:
    usable = Kind(None, [visit for visit in visits if visit.entry.label and visit.vowels])
    if min(usable.people(0), usable.people(1)) < FEWEST_PEOPLE:
        raise VoxboothError(
            f"Too few speakers: {usable.people(0)} healthy and {usable.people(1)} pathological "
            f"have a finding and a usable vowel. It takes at least {FEWEST_PEOPLE} of each, and "
            "about 50 people to gain anything. Findings go in the column `label`. With healthy "
            "people alone, use `voxbooth calibrate`."
        )


def teachable(visits: Sequence[HeardVisit], card: Card) -> list[Kind]:
    """Return the kinds of visit that the model can hear, and that have enough people."""
    kinds = kinds_of(visits, FEWEST_PEOPLE)
    hears_sentences = bool(card.sentence and card.sentence.languages)
    return [kind for kind in kinds if hears_sentences or kind.language is None]


def teach(kind: Kind, card: Card, specificity: float, seed: int) -> Taught:
    """Learn from one kind of visit, and compare the result with the old model.

    The comparison repeats every choice without the people whom it then scores.
    """
    teacher = Teacher(kind, card, specificity, seed)
    folds = speaker_folds(kind.speakers, kind.labels, FOLDS, seed)
    lesson = teacher.learn(np.ones(len(folds), bool))
    old = teacher.old_results
    ranks, scores, referred = old[0].copy(), old[0].copy(), old[1].copy()
    for fold in np.unique(folds) if lesson.fusion else ():
        its, held_out = teacher.learn(folds != fold), kind.only(folds == fold)
        # Each fold has a line of its own, which would blur a ranking across the folds.
        ranks[folds == fold], _ = held_out.results(its.taught(card, kind.language, shifted=False))
        scores[folds == fold], referred[folds == fold] = held_out.results(
            its.taught(card, kind.language)
        )
    people = People(kind.speakers, kind.labels, kind.weights)
    compared = compare(kind.name, people, old, (ranks, referred), seed)
    return Taught(kind, lesson, compared, scores[kind.labels == 1])


def adapted(card: Card, taught: Sequence[Taught]) -> Card:
    """Return the card with each lesson in it. What was not taught stays as it was."""
    repeatability = dict(card.repeatability)
    for kind, lesson, _, scores in taught:
        card = lesson.taught(card, kind.language)
        if lesson.fusion:  # A calibration reads the sensitivity to expect from these.
            patients = tuple(np.percentile(scores, range(101)).round(4).tolist())
            if kind.language and card.sentence:
                card = replace(card, sentence=replace(card.sentence, patient_percentiles=patients))
            else:
                card = replace(card, patient_percentiles=patients)
        if lesson.trust:  # It was measured on another score.
            repeatability.pop("score/both" if kind.language else "score/vowel", None)
    results = card.results
    if any(at.lesson.fusion for at in taught):
        results = {"before it was adapted": results}
    return replace(card, repeatability=repeatability, results=results)
