"""From out-of-fold evidence to a visit's score, whose threshold is 0.5 for every kind of visit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from voxbooth.core.clock import Indices
from voxbooth.model.policy import Fusion
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.learning.heads import fair_weights
from voxbooth_trainer.learning.tasks import NEITHER

THRESHOLD = 0.5
MOST_SEVERE_CLEARED = 0.1
MOST_HEALTHY_PLAIN = 0.03
# Whatever the ratings allow, and where there are none, a site must find half of the patients.
_MOST_PATIENTS_CLEARED = 0.5
_SHRINKAGE = 0.01
_LEAST_WEIGHT = 0.02
_FEWEST_HEALTHY = 20


@dataclass(frozen=True)
class Cases:
    """Visits of one kind, as models that did not hear their speakers read them."""

    entries: Sequence[Entry]
    labels: Indices
    evidence: Reals
    always_referred: Mask
    """Those whose own severity, or a finding, refers them whatever the score."""
    rated_severe: Mask

    def scores(self, fusion: Fusion) -> Reals:
        return np.asarray(expit(self.evidence @ fusion.weights + fusion.offset))


def fit_weights(cases: Cases, age_fairness: float) -> tuple[float, ...]:
    """Fit a logistic regression in which no clue may count against a disorder."""
    labelled = cases.labels != NEITHER
    spread = cases.evidence[labelled].std(axis=0) + 1e-9
    clues = ((cases.evidence - cases.evidence[labelled].mean(axis=0)) / spread)[labelled]
    weights = fair_weights(cases.entries, cases.labels, age_fairness)[labelled]
    weights, signs = weights / weights.sum(), 2 * cases.labels[labelled] - 1

    def loss(line: Reals) -> float:
        fit = weights @ log_expit(signs * (clues @ line[1:] + line[0]))
        return float(_SHRINKAGE * line[1:] @ line[1:] - fit)

    bounds = [(None, None), *[(_LEAST_WEIGHT, None)] * len(spread)]
    best = minimize(loss, np.full(len(bounds), 0.3), bounds=bounds).x
    return tuple(np.where(spread > 1e-6, best[1:] / spread, 0).tolist())


def placed(weights: tuple[float, ...], cases: Cases, among: Mask, specificity: float) -> Fusion:
    """Set the offset for this specificity, or for less if too many severe voices would pass."""
    if np.sum(among & (cases.labels == 0)) < _FEWEST_HEALTHY:
        among = np.ones_like(among)
    logits = cases.evidence @ weights
    lifted = np.where(cases.always_referred, logits.max() + 1, logits)
    healthy = np.sort(lifted[among & (cases.labels == 0)])
    # On new people, the k-th smallest of n is exceeded by a share of 1 - k / (n + 1).
    cut = np.interp(specificity * (len(healthy) + 1), np.arange(len(healthy)) + 1, healthy)
    if (patients := lifted[among & (cases.labels == 1)]).size:
        # Where the classes lie far apart, the middle of the gap errs least on both sides.
        cut = max(cut, (cut + np.quantile(np.minimum(patients, logits.max()), 0.1)) / 2)
    cut = min(cut, _most_cleared(lifted[among & cases.rated_severe], MOST_SEVERE_CLEARED))
    return Fusion(weights=weights, offset=-float(cut))


def plain_threshold(scores: Reals, cases: Cases) -> float:
    """Return the lowest score that at most MOST_HEALTHY_PLAIN of the healthy reach.

    Those whom a sign refers count among them, since they are told the same whatever their score.
    """
    healthy = np.sort(np.where(cases.always_referred, 1, scores)[cases.labels == 0])[::-1]
    first_beyond = float(healthy[int(len(healthy) * MOST_HEALTHY_PLAIN)])
    return min(1.0, max(THRESHOLD, (int(first_beyond * 1e4) + 1) / 1e4))


def highest_threshold(scores: Reals, cases: Cases) -> float:
    """Return the most that a site may raise the threshold to."""
    lifted = np.where(cases.always_referred, scores.max(), scores)
    highest = min(
        _most_cleared(lifted[cases.rated_severe], MOST_SEVERE_CLEARED),
        _most_cleared(lifted[cases.labels == 1], _MOST_PATIENTS_CLEARED),
    )
    return max(THRESHOLD, int(highest * 1e4) / 1e4)


def _most_cleared(values: Reals, share: float) -> float:
    return float(np.sort(values)[int(len(values) * share)]) if len(values) else np.inf
