"""Coefficients as ``coefs[lag - 1, target, source]``, in the thesis's two matrices, and sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dwgref.runtime.arrays import Bools, Floats, Ints


def to_standard(coefs: ArrayLike) -> Floats:
    """The standard form's B (Def. 3.1), such that ``problem.past @ B`` predicts ``problem.future``."""
    coefs = np.asarray(coefs, dtype=float)
    return coefs.transpose(0, 2, 1).reshape(-1, coefs.shape[1])


def from_standard(matrix: ArrayLike) -> Floats:
    """`coefs` from the standard form's B, of shape ``(n * order, n)`` with lag 1's rows first."""
    matrix = np.asarray(matrix, dtype=float)
    return matrix.reshape(-1, matrix.shape[1], matrix.shape[1]).transpose(0, 2, 1)


def to_alternate(coefs: ArrayLike) -> Floats:
    """The alternate form's matrix (Def. 3.2): a column per target, each source's lags adjacent."""
    coefs = np.asarray(coefs, dtype=float)
    return coefs.transpose(2, 0, 1).reshape(-1, coefs.shape[1])


def from_alternate(matrix: ArrayLike) -> Floats:
    """`coefs` from the alternate form's matrix, of shape ``(n * order, n)``."""
    matrix = np.asarray(matrix, dtype=float)
    return matrix.reshape(matrix.shape[1], -1, matrix.shape[1]).transpose(1, 2, 0)


@dataclass(frozen=True, eq=False)
class Filters:
    """Sparse coefficients: row k of `values` holds the lags from ``sources[k]`` to ``targets[k]``."""

    targets: Ints
    sources: Ints
    values: Floats
    n_series: int

    @classmethod
    def from_dense(cls, coefs: Floats) -> "Filters":
        targets, sources = np.nonzero((coefs != 0).any(axis=0))
        return cls(targets, sources, coefs[:, targets, sources].T, coefs.shape[1])

    @property
    def order(self) -> int:
        return self.values.shape[1]

    def dense(self) -> Floats:
        """``coefs[lag - 1, target, source]``."""
        coefs = np.zeros((self.order, self.n_series, self.n_series))
        coefs[:, self.targets, self.sources] = self.values.T
        return coefs

    def support(self) -> Bools:
        """Which ``[target, source]`` groups are present."""
        present = np.zeros((self.n_series, self.n_series), bool)
        present[self.targets, self.sources] = True
        return present

    def stacked(self) -> Any:
        """The sparse matrix ``[A_1 ... A_p]``, which is the standard form's B transposed."""
        from scipy import sparse

        n, p = self.n_series, self.order
        columns = self.sources[:, None] + n * np.arange(p)
        entries = self.values.ravel(), (np.repeat(self.targets, p), columns.ravel())
        return sparse.csr_array(entries, shape=(n, n * p))
