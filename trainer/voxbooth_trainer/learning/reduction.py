"""Replacing an RBF machine's thousands of support vectors by a few made-up ones (Burges 1996)."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import rbf_kernel

from voxbooth_trainer.arrays import Reals

ITERATIONS = 150
# Keeps the weights small, so that single precision can sum them.
RIDGE = 1e-4


class ReducedSet(BaseEstimator):
    """The `size` vectors and weights that come closest to a fitted machine in its kernel's space.

    That distance bounds the difference for every input, also for those unlike any in training.
    """

    def __init__(self, size: int, seed: int = 0) -> None:
        self.size = size
        self.seed = seed

    def fit(self, machine: Any, y: object = None) -> Self:
        vectors, weights = machine.support_vectors_, machine.dual_coef_[0]
        self.gamma, self.intercept_ = machine.gamma, machine.intercept_
        self.n_features_in_ = machine.n_features_in_

        def solve(few: Reals) -> tuple[Reals, Reals, Reals]:
            across = rbf_kernel(few, vectors, self.gamma) * weights
            among = rbf_kernel(few, gamma=self.gamma) + RIDGE * np.eye(self.size)
            return across, among, np.linalg.solve(among, across.sum(axis=1))

        def distance(flat: Reals) -> tuple[float, Reals]:
            """Return the squared distance, less the machine's own constant norm, and its slope."""
            few = flat.reshape(self.size, -1)
            across, among, fitted = solve(few)
            # The pulls on each vector sum to zero where the weights are the best ones.
            pull = across @ vectors - (among * fitted) @ few
            slope = -4 * self.gamma * fitted[:, None] * pull
            return float(-fitted @ across.sum(axis=1)), slope.ravel()

        start = np.random.default_rng(self.seed).choice(vectors, self.size, replace=False)
        options = {"maxiter": ITERATIONS, "ftol": 0, "gtol": 0}
        best = minimize(distance, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        # Half precision is how a model file holds them.
        self.support_vectors_ = best.x.reshape(self.size, -1).astype(np.float16).astype(np.float64)
        self.dual_coef_ = solve(self.support_vectors_)[2][None]
        return self

    def decision_function(self, X: Reals) -> Reals:
        kernel = rbf_kernel(X.astype(np.float64), self.support_vectors_, self.gamma)
        return np.asarray(kernel @ self.dual_coef_[0] + self.intercept_[0])

    # As a regression machine names it.
    predict = decision_function


def reduced(machine: Any, size: int | None, seed: int) -> Any:
    """Return an RBF machine with at most `size` vectors, and any other estimator as it is."""
    if size is None or len(getattr(machine, "support_vectors_", ())) <= size:
        return machine
    return ReducedSet(size, seed).fit(machine)
