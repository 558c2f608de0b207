"""The classifiers and the regressor. A positive decision means the second class."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC, SVR

from voxbooth.core.clock import Indices
from voxbooth_trainer.arrays import Reals

KERNEL_ROWS = 1024
# Features are scaled to about 1; without a floor a component can shrink onto a single speaker.
VARIANCE_FLOOR = 1e-3


class HalfPrecisionVectors:
    """Learns from rows rounded to float16, so that a model file holds them exactly in 2 bytes."""

    def fit(self, X: Reals, y: Any, sample_weight: Reals | None = None) -> Self:
        largest = np.finfo(np.float16).max
        rounded = np.clip(X, -largest, largest).astype(np.float16).astype(np.float64)
        super().fit(rounded, y, sample_weight)  # type: ignore[misc]
        return self


class RbfClassifier(HalfPrecisionVectors, SVC):
    pass


class RbfRegressor(HalfPrecisionVectors, SVR):
    pass


def fast_output(estimator: Any, X: Reals) -> Reals:
    """Return decisions or predictions. Matrix products beat libsvm's loop several times over."""
    if not isinstance(estimator, RbfClassifier | RbfRegressor):
        return np.asarray(estimator.decision_function(X), np.float64)
    vectors, weights = estimator.support_vectors_, estimator.dual_coef_[0]
    output = np.full(len(X), estimator.intercept_[0])
    # A regression whose ratings all lie within epsilon of each other has no support vectors.
    for first in range(0, len(X) if len(vectors) else 0, KERNEL_ROWS):
        rows = slice(first, first + KERNEL_ROWS)
        output[rows] += rbf_kernel(X[rows].astype(np.float64), vectors, estimator.gamma) @ weights
    return output


class SphericalNormaliser(TransformerMixin, BaseEstimator):
    """Maps x to `(x, d) / |(x, d)|`, on a sphere of one more dimension (Wan and Renals).

    d is the training rows' root mean square length, so the rows cover much of a hemisphere.
    """

    def fit(self, X: Reals, y: object = None) -> Self:
        self.height_ = float(np.sqrt(np.mean(np.sum(X**2, axis=1)))) or 1.0
        return self

    def transform(self, X: Reals) -> Reals:
        lifted = np.hstack([X, np.full((len(X), 1), self.height_, X.dtype)])
        return np.asarray(lifted / np.linalg.norm(lifted, axis=1, keepdims=True))


class MixtureClassifier(ClassifierMixin, BaseEstimator):
    """One diagonal Gaussian mixture for each class; the decision is their log likelihood ratio."""

    def __init__(self, components: int = 16, seed: int = 0) -> None:
        self.components = components
        self.seed = seed

    def fit(self, X: Reals, y: Indices, sample_weight: Reals | None = None) -> Self:
        """Weights that balance the classes are not needed: a likelihood ratio has no prior."""
        self.classes_ = np.array([0, 1])
        self.mixtures_ = [self._mixture(X[y == label]) for label in self.classes_]
        return self

    def decision_function(self, X: Reals) -> Reals:
        first, second = (mixture.score_samples(X.astype(np.float64)) for mixture in self.mixtures_)
        return np.asarray(second - first)

    def predict(self, X: Reals) -> Indices:
        return (self.decision_function(X) > 0).astype(np.intp)

    def _mixture(self, X: Reals) -> GaussianMixture:
        return GaussianMixture(
            min(self.components, len(X)),
            covariance_type="diag",
            reg_covar=VARIANCE_FLOOR,
            init_params="k-means++",
            max_iter=500,
            random_state=self.seed,
        ).fit(X.astype(np.float64))
