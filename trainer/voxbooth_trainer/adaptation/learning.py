"""A site's own regression, how far to trust it beside the model's score, and the site's line."""

from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
from msgspec.structs import replace
from scipy.special import logit
from sklearn.linear_model import Ridge

from voxbooth.model.hearing import Head
from voxbooth.model.policy import Fusion, Policy, Scoring
from voxbooth.site.threshold import people_needed
from voxbooth.visit.assessment import assess, pooled
from voxbooth.visit.tasks.sentence import SENTENCE
from voxbooth.visit.tasks.vowel import VOWEL
from voxbooth_trainer.adaptation.visits import Kind
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.evaluation.intervals import speaker_draws
from voxbooth_trainer.judge import network
from voxbooth_trainer.learning.heads import read_columns
from voxbooth_trainer.learning.sampling import speaker_folds
from voxbooth_trainer.metrics import Ranking

P = TypeVar("P", bound=Policy)

FOLDS = 5
TRUSTS = (0.0, 0.25, 0.5, 0.75)
PENALTY = 2.0
MEASURE_WEIGHT = 2.0
_REPEATS = 2
_DRAWS = 100
SURE_GAIN = 0.5
"""A gain counts by what is left of it after so many standard errors."""
_BEYOND_CHANCE = 2.5
"""Standard errors by which the AUC must pass a coin's, for the labels to be believed at all."""
_NEAR_ENOUGH = 0.03
"""A share of the healthy that is this near to the one asked for is left alone."""


@dataclass(frozen=True)
class Lesson:
    """What a kind of visit teaches. With no `fusion`, nothing."""

    fusion: Fusion | None = None
    trust: float = 0.0
    shift: float = 0.0
    """Is added to the fusion's offset, to refer the share of the healthy that was asked for."""

    def taught(self, policy: P, language: str | None, *, shifted: bool = True) -> P:
        if self.fusion is None:
            return policy
        fusion = replace(self.fusion, offset=self.fusion.offset + self.shift * shifted)
        if language is None:
            return replace(policy, fusion=fusion)
        assert policy.sentence
        languages = policy.sentence.languages | {language: fusion}
        return replace(policy, sentence=replace(policy.sentence, languages=languages))


class Teacher:
    """Reads a kind of visit once, and learns from any part of it."""

    def __init__(self, kind: Kind, policy: Policy, specificity: float, seed: int) -> None:
        self._kind, self._specificity, self._seed = kind, specificity, seed
        self._scoring, self._start = _starting_point(policy, kind.language)
        tasks = (VOWEL, SENTENCE) if kind.language else (VOWEL,)
        self._heads: list[list[Head]] = []
        logits, signs = [], []
        for takes in kind.takes:
            voices = [pooled([at for at in takes if at.task is task]) for task in tasks]
            self._heads.append([voice.head for voice in voices if voice])
            assert voices[0]
            logits.append(self._start.logit(voices[0].window_score, *self._heads[-1]))
            signs.append(bool(set(assess(takes, policy, kind.language).grounds) - {"score"}))
        self._logits, self._has_sign = np.array(logits), np.array(signs)
        self._descriptions = np.array([[at.description for at in its] for its in self._heads])
        self.old_results = kind.results(policy)
        self._is_new = policy.sentence is not None and kind.language not in (
            None,
            *policy.sentence.languages,
        )

    def learn(self, among: Mask) -> Lesson:
        kind, logits = self._kind.only(among), self._logits[among]
        local = np.mean([self._out_of_fold(among, repeat) for repeat in range(_REPEATS)], axis=0)
        centre, spread = logits.mean(), logits.std() + 1e-9
        standard = (logits - centre) / spread, local / (local.std() + 1e-9)
        mixes = [(1 - trust) * standard[0] + trust * standard[1] for trust in TRUSTS]
        # Each keeps the old spread, so that the card's other lines keep their meaning.
        stretches = [spread / (mix.std() + 1e-9) for mix in mixes]
        candidates = [centre + by * mix for by, mix in zip(stretches, mixes, strict=True)]
        best = self._surest(among, candidates)
        if best is None:
            return Lesson()
        trust, fusion = TRUSTS[best], self._start
        if trust:
            weights, offset = self._regression(among)
            of_old = stretches[best] * (1 - trust) / spread
            of_local = stretches[best] * trust / (local.std() + 1e-9)
            kept = np.array(fusion.local or np.zeros_like(weights))
            fusion = Fusion(
                weights=tuple((of_old * np.array(fusion.weights)).tolist()),
                offset=float(centre + of_old * (fusion.offset - centre) + of_local * offset),
                local=tuple(float(f"{at:.6g}") for at in of_old * kept + of_local * weights),
            )
        shift = self._shift(kind, candidates[best], self._has_sign[among], needed=bool(trust))
        if self._is_new and not shift:  # Nothing says where a new language's line should lie.
            return Lesson()
        return Lesson(fusion, trust, shift) if trust or shift else Lesson()

    def _surest(self, among: Mask, candidates: list[Reals]) -> int | None:
        """Return the candidate with the surest gain, or None if even that may be guesswork."""
        kind = self._kind.only(among)
        lifted = [
            np.where(self._has_sign[among], np.maximum(at, self._highest), at) for at in candidates
        ]
        rankings = [Ranking(at, kind.labels) for at in (*lifted, self.old_results[0][among])]
        draws = speaker_draws(
            kind.speakers, kind.labels, np.ones(len(kind.labels), bool), self._seed
        )
        aucs = np.array(
            [
                [at.curve(drawn * kind.weights).auc for at in rankings]
                for drawn in islice(draws, _DRAWS)
            ]
        )
        gains = aucs[:, :-1] - aucs[:, -1:] if self._is_new else aucs[:, :-1] - aucs[:, :1]
        sure = gains.mean(axis=0) - SURE_GAIN * gains.std(axis=0)
        healthy, patients = kind.people(0), kind.people(1)
        variance = (healthy + patients + 1) / (12 * healthy * patients)
        # Out of fold, any two people help to predict each other, so a chance likeness counts
        # twice. The learned part of a score therefore varies twice as much as a fixed one.
        learned = np.array([trust**2 / (trust**2 + (1 - trust) ** 2) for trust in TRUSTS])
        by_chance = np.sqrt(variance * (1 + learned))
        believed = aucs[:, :-1].mean(axis=0) > 0.5 + _BEYOND_CHANCE * by_chance
        best = int(np.where(believed, sure, -np.inf).argmax())
        return best if believed[best] and sure[best] >= 0 else None

    @property
    def _highest(self) -> float:
        return float(logit(min(self._scoring.highest_threshold, 0.9999)))

    def _out_of_fold(self, among: Mask, repeat: int) -> Reals:
        kind, places = self._kind.only(among), np.flatnonzero(among)
        folds = speaker_folds(kind.speakers, kind.labels, FOLDS, [self._seed, repeat])
        local = np.zeros(len(places))
        for fold in np.unique(folds):
            training = among.copy()
            training[places[folds == fold]] = False
            weights, offset = self._regression(training)
            rows = self._descriptions[places[folds == fold]]
            local[folds == fold] = rows.reshape(len(rows), -1) @ weights + offset
        return local

    def _regression(self, among: Mask) -> tuple[Reals, float]:
        """Return the weights of the descriptions, and the offset that centres the two classes."""
        labels, weights = self._kind.labels[among], self._kind.weights[among]
        weights = weights / np.bincount(labels, weights)[labels] * len(labels) / 2
        heads = self._descriptions[among].transpose(1, 0, 2)
        scales = np.concatenate([read_columns(rows, MEASURE_WEIGHT) for rows in heads])
        rows = np.hstack(list(heads)) * scales
        ridge = Ridge(PENALTY * network.WIDTH).fit(rows, labels - 0.5, weights)
        return ridge.coef_ * scales, float(ridge.intercept_)

    def _shift(self, kind: Kind, logits: Reals, has_sign: Mask, *, needed: bool) -> float:
        """Return how far to move the scores. Too few healthy people leave them where they are."""
        # The whole site is counted, or the folds would measure a line that the model lacks.
        if self._kind.people(0) < people_needed(self._specificity):
            return 0.0
        line = float(logit(self._scoring.threshold))
        lifted = np.where(has_sign, max(logits.max(), line) + 1, logits)
        healthy, patients = (kind.labels == label for label in (0, 1))
        cleared = np.average(lifted[healthy] < line, weights=kind.weights[healthy])
        if abs(cleared - self._specificity) <= _NEAR_ENOUGH and not (needed or self._is_new):
            return 0.0
        cut = _quantile(lifted[healthy], kind.weights[healthy], self._specificity)
        # Whatever share is asked for, a site must find half of its patients.
        most = _quantile(lifted[patients], kind.weights[patients], 0.5)
        return line - min(cut, max(line, most), float(logits.max()))


def _starting_point(policy: Policy, language: str | None) -> tuple[Scoring, Fusion]:
    """Return the scoring and the fusion that a kind of visit starts from.

    A language that the model does not know starts with the weights of one that it does.
    """
    assert policy.fusion
    if language is None:
        return policy, policy.fusion
    assert policy.sentence
    known = policy.sentence.languages
    return policy.sentence, known.get(language) or next(iter(known.values()))


def _quantile(values: Reals, weights: Reals, share: float) -> float:
    """Return the value that this share of new people's values should stay under, by weight.

    On new people, the k-th smallest of n is exceeded by a share of 1 - k / (n + 1).
    """
    order = np.argsort(values)
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) / weights.mean() + 0.5
    return float(np.interp(share * (len(values) + 1), ranks, values[order]))
