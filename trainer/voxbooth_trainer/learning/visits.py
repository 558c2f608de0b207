"""Learning to score whole visits: heads on each take, and their fusion with the windows' score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from voxbooth.core.clock import Indices
from voxbooth.core.records import TaskName
from voxbooth.features import summary
from voxbooth.features.measures import Measures
from voxbooth.model.card import Range
from voxbooth.model.hearing import HEAD_WIDTH, RATINGS, Head, evidence
from voxbooth.model.policy import Fusion, Limits, SentenceScoring
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.dataset.takes import WholeTake
from voxbooth_trainer.judge.network import Judge
from voxbooth_trainer.learning import fusion
from voxbooth_trainer.learning.heads import Heads, TaskTakes, fit_heads, predict
from voxbooth_trainer.learning.learner import Problem
from voxbooth_trainer.learning.training import MIN_SPEAKERS, Trained
from voxbooth_trainer.recipes.recipe import Takes

_FEWEST_FOR_A_RANGE = 10
_WITHIN = 0.9


class OutOfFold(NamedTuple):
    """Visits of one kind, out of fold. Voices that are always referred have their raised score."""

    cases: fusion.Cases
    scores: Reals
    highest_threshold: float
    ratings: Reals
    true_ratings: Reals

    @property
    def lines(self) -> dict[str, Any]:
        """The fields of a `Scoring`, besides its threshold."""
        patients = self.scores[self.cases.labels == 1]
        return {
            "highest_threshold": self.highest_threshold,
            "plain_threshold": fusion.plain_threshold(self.scores, self.cases),
            "patient_percentiles": tuple(np.percentile(patients, range(101)).round(4).tolist()),
        }


@dataclass(frozen=True)
class TrainedVisits:
    heads: dict[TaskName, Heads]
    of_card: dict[str, Any]
    """The fields that whole takes give a card."""
    vowel: OutOfFold
    both: OutOfFold | None
    heard: Indices
    """The recordings in which a take was found."""


@dataclass(frozen=True)
class _Learned:
    """One task's takes, its final heads, and what each take read as out of fold."""

    takes: TaskTakes
    recordings: Indices
    measures: list[Measures]
    heads: Heads
    out_of_fold: Reals


def train_visits(
    problem: Problem, trained: Trained, takes: Sequence[WholeTake], judge: Judge, recordings: Mask
) -> TrainedVisits:
    """Learn from these recordings alone, in the folds that gave the windows' honest scores."""
    settings, limits = problem.recipe.takes, judge.limits
    assert settings
    vowels, sentences = (
        _learn(
            problem,
            trained,
            task,
            [at for at in takes if at.task == task and recordings[at.recording]],
            judge,
        )
        for task in ("vowel", "sentence")
    )
    window_scores = trained.out_of_fold[vowels.recordings]
    usable = ~np.isnan(window_scores) & ~np.isnan(vowels.out_of_fold[:, 0])
    usual = [
        at for at in np.flatnonzero(usable).tolist() if vowels.takes.entries[at].at_usual_pitch
    ]
    alone = [(at,) for at in usual or np.flatnonzero(usable).tolist()]
    scored, fusions = _fuse([vowels], alone, window_scores, limits, settings)
    errors = {"vowel": _errors(scored.ratings, scored.true_ratings)}
    both = together = None
    pairs = _pairs(vowels, [at for (at,) in alone], sentences)
    if _enough(
        [vowels.takes.entries[at] for at, _ in pairs], vowels.takes.labels[[at for at, _ in pairs]]
    ):
        both, languages = _fuse([vowels, sentences], pairs, window_scores, limits, settings)
        errors["sentence"] = _errors(sentences.out_of_fold[:, 1:], sentences.takes.ratings)
        errors["both"] = _errors(both.ratings, both.true_ratings)
        together = SentenceScoring(
            languages={name: line for name, line in languages.items() if name},
            threshold=fusion.THRESHOLD,
            **both.lines,
        )
    of_card = {
        "threshold": fusion.THRESHOLD,
        **scored.lines,
        "fusion": fusions[""],
        "sentence": together,
        "limits": limits,
        "following": judge.following,
        "summary_version": summary.VERSION,
        "rating_errors": errors,
        "healthy": _ranges(vowels, "") | _ranges(sentences, "speech_"),
    }
    heard = np.union1d(vowels.recordings, sentences.recordings)
    return TrainedVisits(
        {"vowel": vowels.heads, "sentence": sentences.heads}, of_card, scored, both, heard
    )


def _learn(
    problem: Problem, trained: Trained, task: TaskName, whole: list[WholeTake], judge: Judge
) -> _Learned:
    table, settings = problem.table, problem.recipe.takes
    assert settings
    recordings = np.array([take.recording for take in whole], np.intp)
    takes = TaskTakes(
        [table.entries[at] for at in recordings.tolist()],
        problem.task.labels[recordings],
        [take.examples.descriptions[_answered(take, judge)] for take in whole],
        [take.shifts for take in whole],
        settings.blindness if task == "vowel" else settings.speech_blindness,
    )
    out_of_fold = np.full((len(whole), HEAD_WIDTH), np.nan)
    for fold in trained.search.folds:
        held_out = np.isin(
            table.speaker[recordings], table.speaker[table.recording[fold.held_out_rows]]
        )
        heads = fit_heads(takes, ~held_out, settings)
        out_of_fold[held_out] = predict(heads, takes.as_recorded[held_out])
    heads = fit_heads(takes, np.ones(len(whole), bool), settings)
    for column, truth in enumerate(takes.ratings.T, 1):
        known, head = ~np.isnan(truth + out_of_fold[:, column]), heads[column]
        if head and known.sum() > 1:
            # A regression pulls every voice towards the mean, and so reads severe ones too low.
            read = out_of_fold[known, column]
            slope = min(truth[known].std() / (read.std() + 1e-9), settings.most_stretch)
            offset = truth[known].mean() - slope * read.mean()
            out_of_fold[:, column] = slope * out_of_fold[:, column] + offset
            head.coef_, head.intercept_ = slope * head.coef_, slope * head.intercept_ + offset
    return _Learned(takes, recordings, [take.measures for take in whole], heads, out_of_fold)


def _answered(take: WholeTake, judge: Judge) -> Mask:
    """The heads must be right about whatever the judge lets through, faults included."""
    passed = take.examples.same_voice & judge.passes(take.task, take.examples.descriptions)
    passed[0] = True
    return passed


def _pairs(vowels: _Learned, usable: list[int], sentences: _Learned) -> list[tuple[int, ...]]:
    """Pair each vowel with a sentence of its visit or, if none is named, of its speaker."""
    spoken = {
        entry.occasion: at
        for at, entry in enumerate(sentences.takes.entries)
        if not np.isnan(sentences.out_of_fold[at, 0])
    }
    found = ((at, spoken.get(vowels.takes.entries[at].occasion)) for at in usable)
    return [(vowel, sentence) for vowel, sentence in found if sentence is not None]


def _enough(entries: Sequence[Entry], labels: Indices) -> bool:
    sides = (
        {entries[at].speaker for at in np.flatnonzero(labels == label).tolist()} for label in (0, 1)
    )
    return min(map(len, sides)) >= MIN_SPEAKERS


def _fuse(
    tasks: list[_Learned],
    visits: Sequence[tuple[int, ...]],
    window_scores: Reals,
    limits: Limits,
    settings: Takes,
) -> tuple[OutOfFold, dict[str, Fusion]]:
    """Return the visits' scores, and a fusion for each language and, under "", for any."""
    places = np.array(visits).T
    read = [task.out_of_fold[at] for task, at in zip(tasks, places, strict=True)]
    shares = [1.0] if len(tasks) == 1 else [1 - limits.sentence_share, limits.sentence_share]
    ratings = np.clip(np.tensordot(shares, read, 1)[:, 1:], 0, 100)
    truth = tasks[-1].takes.ratings[places[-1]]
    has_sign = [
        [not set(limits.referring_findings).isdisjoint(task.measures[at].findings) for at in column]
        for task, column in zip(tasks, places, strict=True)
    ]
    clues = [
        evidence(window_scores[at], *(Head(row[0], tuple(row[1:])) for row in rows))
        for at, *rows in zip(places[0], *read, strict=True)
    ]
    cases = fusion.Cases(
        entries=[tasks[-1].takes.entries[at] for at in places[-1]],
        labels=tasks[0].takes.labels[places[0]],
        evidence=np.array(clues),
        always_referred=np.any(has_sign, axis=0) | (ratings[:, 0] >= limits.severe_rating),
        rated_severe=truth[:, 0] >= limits.severe_rating,
    )
    of_windows, *others = fusion.fit_weights(cases, settings.age_fairness)
    # The weights are fitted on clean takes, and noise moves the windows' score most.
    weights = (settings.window_trust * of_windows, *others)
    fusions = {"": fusion.placed(weights, cases, np.ones(len(visits), bool), settings.specificity)}
    scores = cases.scores(fusions[""])
    # The words, and so the typical score, differ between languages. A held vowel has none.
    languages = np.array([(len(tasks) > 1 and entry.language) or "" for entry in cases.entries])
    for language in sorted(set(languages.tolist()) - {""}):
        among = languages == language
        if _enough(
            [cases.entries[at] for at in np.flatnonzero(among).tolist()], cases.labels[among]
        ):
            fusions[language] = fusion.placed(weights, cases, among, settings.specificity)
            scores[among] = cases.scores(fusions[language])[among]
    highest = fusion.highest_threshold(scores, cases)
    scores = np.where(cases.always_referred, np.maximum(scores, highest), scores)
    return OutOfFold(cases, scores, highest, ratings, truth), fusions


def _errors(read: Reals, truth: Reals) -> dict[str, float]:
    errors = zip(RATINGS, np.abs(np.clip(read, 0, 100) - truth).T, strict=True)
    return {
        name: round(float(np.nanquantile(error, _WITHIN)), 1)
        for name, error in errors
        if not np.isnan(error).all()
    }


def _ranges(task: _Learned, prefix: str) -> dict[str, dict[str, Range]]:
    """Return the healthy speakers' ranges, each from the first of their takes at usual pitch."""
    first: dict[str, int] = {}
    for at, entry in enumerate(task.takes.entries):
        if task.takes.labels[at] == 0 and entry.at_usual_pitch:
            first.setdefault(entry.speaker, at)
    found: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for at in first.values():
        for name, value in task.measures[at]._asdict().items():
            for group in {"all", task.takes.entries[at].sex} & {"all", "f", "m"}:
                found[prefix + name, str(group)] += [value] if isinstance(value, float) else []
    ranges: defaultdict[str, dict[str, Range]] = defaultdict(dict)
    for (name, group), values in sorted(found.items()):
        if len(values) >= _FEWEST_FOR_A_RANGE:
            low, middle, high = np.percentile(values, [5, 50, 95]).round(2).tolist()
            ranges[name][group] = Range(low=low, middle=middle, high=high, speakers=len(values))
    return dict(ranges)
