"""Higher-order singular value decomposition of a stack of modulation spectra."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from voxbooth_trainer.arrays import Reals, RowSource, chunks


class Hosvd(TransformerMixin, BaseEstimator):
    """Projects each spectrum B to `Z = Uaf' (B - mean) Umf` (Markaki and Stylianou).

    A row is a flattened (acoustic, modulation) matrix; any further columns pass through, after Z.
    The left singular vectors of an unfolding are the eigenvectors of its Gram matrix, which is
    summed a chunk at a time, so memory does not grow with the number of rows.
    """

    def __init__(
        self,
        matrix_shape: tuple[int, int],
        min_contribution: float = 0.002,
        largest: tuple[int, int] | None = None,
    ) -> None:
        self.matrix_shape = matrix_shape
        self.min_contribution = min_contribution
        self.largest = largest

    def fit(self, X: RowSource, y: object = None) -> Self:
        bands, bins = self.matrix_shape
        self.n_features_in_ = X.shape[1]
        total = sum(self._matrices(chunk).sum(axis=0, dtype=np.float64) for chunk in chunks(X))
        self.mean_ = np.asarray(total / X.shape[0], np.float32)
        acoustic, modulation = np.zeros((bands, bands)), np.zeros((bins, bins))
        for chunk in chunks(X):
            centred = self._matrices(chunk) - self.mean_
            by_bin = centred.reshape(-1, bins)
            modulation += by_bin.T @ by_bin
            acoustic += (centred @ centred.transpose(0, 2, 1)).sum(axis=0)
        most_acoustic, most_modulation = self.largest or self.matrix_shape
        self.acoustic_, self.acoustic_contribution_ = self._basis(acoustic, most_acoustic)
        self.modulation_, self.modulation_contribution_ = self._basis(modulation, most_modulation)
        return self

    def transform(self, X: RowSource) -> Reals:
        """Return the rows of flattened Z, in the precision of X."""
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but the bases were fitted on {self.n_features_in_}."
            )
        return np.concatenate([self._project(chunk) for chunk in chunks(X)])

    @property
    def core_shape(self) -> tuple[int, int]:
        """The shape of Z."""
        return self.acoustic_.shape[1], self.modulation_.shape[1]

    def _matrices(self, chunk: Reals) -> Reals:
        bands, bins = self.matrix_shape
        return chunk[:, : bands * bins].reshape(-1, bands, bins)

    def _project(self, chunk: Reals) -> Reals:
        core = self.acoustic_.T @ (self._matrices(chunk) - self.mean_) @ self.modulation_
        return np.hstack([core.reshape(len(chunk), -1), chunk[:, self.mean_.size :]])

    def _basis(self, gram: Reals, most: int) -> tuple[Reals, Reals]:
        """Return the leading vectors as columns, and each one's share of the singular values."""
        eigenvalues, vectors = np.linalg.eigh(gram)
        singular = np.sqrt(np.maximum(eigenvalues[::-1], np.finfo(float).tiny))
        contribution = singular / singular.sum()
        kept = max(1, int(np.sum(contribution[:most] > self.min_contribution)))
        basis = vectors[:, ::-1][:, :kept]
        # An eigenvector's sign is arbitrary; fixing it makes plots of two runs comparable.
        signs = np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(kept)])
        return np.ascontiguousarray(basis * signs, np.float32), contribution[:kept]
