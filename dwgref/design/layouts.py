"""Coefficients as ``coefs[lag - 1, target, source]``, in the thesis's two matrices, and sparse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from dwgref.runtime.arrays import Bools, Floats, Ints

Array = TypeVar("Array", Floats, Bools)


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


def to_rows(coefs: Array) -> Array:
    """The alternate form transposed: a row for each target, like the moments' `cross`."""
    return coefs.transpose(1, 2, 0).reshape(coefs.shape[1], -1)


def from_rows(rows: Floats, width: int) -> Floats:
    """`coefs` from such rows, for any number of targets and of groups."""
    return np.ascontiguousarray(rows.reshape(len(rows), -1, width).transpose(2, 0, 1))


@dataclass(frozen=True, eq=False)
class Filters:
    """Sparse coefficients: row k of `values` holds the lags from ``sources[k]`` to ``targets[k]``."""

    targets: Ints
    sources: Ints
    values: Floats
    n_series: int
    n_sources: int

    @classmethod
    def from_dense(cls, coefs: Floats) -> "Filters":
        targets, sources = np.nonzero(coefs.any(axis=0))
        return cls(targets, sources, coefs[:, targets, sources].T, *coefs.shape[1:])

    @classmethod
    def joined(cls, parts: Sequence["Filters"]) -> "Filters":
        """From parts that hold different targets."""
        return cls(
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.sources for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].n_series,
            parts[0].n_sources,
        )

    @property
    def order(self) -> int:
        return self.values.shape[1]

    def where(self, kept: Bools | Ints) -> "Filters":
        """Only the groups that are `kept`."""
        return replace(self, targets=self.targets[kept], sources=self.sources[kept], values=self.values[kept])

    def dense(self) -> Floats:
        """``coefs[lag - 1, target, source]``."""
        coefs = np.zeros((self.order, self.n_series, self.n_sources))
        coefs[:, self.targets, self.sources] = self.values.T
        return coefs

    def rows(self, targets: slice) -> Floats:
        """These consecutive targets' coefficients, as `to_rows` lays them out."""
        first, end, _ = targets.indices(self.n_series)
        part = self.where((first <= self.targets) & (self.targets < end))
        rows = np.zeros((end - first, self.n_sources, self.order))
        rows[part.targets - first, part.sources] = part.values
        return rows.reshape(end - first, -1)

    def support(self) -> Bools:
        """Which ``[target, source]`` groups are present."""
        present = np.zeros((self.n_series, self.n_sources), bool)
        present[self.targets, self.sources] = True
        return present

    def by_target(self) -> Any:
        """All the `rows`, as a sparse matrix."""
        return self._sparse(self.sources[:, None] * self.order + np.arange(self.order))

    def stacked(self) -> Any:
        """The sparse matrix ``[A_1 ... A_p]``, which is the standard form's B transposed."""
        return self._sparse(self.sources[:, None] + self.n_sources * np.arange(self.order))

    def _sparse(self, columns: Ints) -> Any:
        from scipy import sparse

        places = np.repeat(self.targets, self.order), columns.ravel()
        return sparse.csr_array((self.values.ravel(), places), (self.n_series, self.n_sources * self.order))
