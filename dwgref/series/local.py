"""Columns that each touch only one owner's rows, such as a trial's, and so are fitted owner by owner.

Held as a dense matrix, they would cost the square of their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.blocks import row_blocks

TERM_CUTOFF = 1e-11  # terms are redundant along an axis with this share of their largest eigenvalue
AtRows = Callable[[Ints], Floats]


@dataclass(frozen=True, eq=False)
class Local:
    """Each row belongs to one of the `owners`, and has `width` columns there, whose values `shapes` gives.

    Coefficients and sums are indexed [owner, column, series].
    """

    owners: Ints
    n_owners: int
    width: int
    shapes: AtRows

    def fitted(self, rows: Ints, coefficients: Floats) -> Floats:
        matrix, present = self._matrix(rows)
        return np.asarray(matrix @ coefficients[present].reshape(matrix.shape[1], -1))

    def dense(self, rows: Ints) -> Floats:
        """Every owner's columns side by side."""
        columns = np.zeros((len(rows), self.n_owners, self.width))
        columns[np.arange(len(rows)), self.owners[rows]] = self.shapes(rows)
        return columns.reshape(len(rows), -1)

    def sums(self, rows: Ints, values: AtRows) -> Floats:
        """Of each column times the `values`, over each owner's share of the `rows`."""
        n_values = values(rows[:1]).shape[1]
        total = np.zeros((self.n_owners, self.width, n_values))
        for block in row_blocks(rows, n_values):
            matrix, present = self._matrix(block)
            total[present] += (matrix.T @ values(block)).reshape(len(present), self.width, n_values)
        return total

    def weighted(self, gains: Floats | None) -> "Local":
        """With each row times its entry in `gains`."""
        if gains is None:
            return self
        return Local(
            self.owners, self.n_owners, self.width, lambda rows: self.shapes(rows) * gains[rows, None]
        )

    def _matrix(self, rows: Ints) -> tuple[Any, Ints]:
        """The sparse columns of the owners that are present among these `rows`, and those owners."""
        present, positions = np.unique(self.owners[rows], return_inverse=True)
        columns = positions[:, None] * self.width + np.arange(self.width)
        starts, shape = self.width * np.arange(len(rows) + 1), (len(rows), len(present) * self.width)
        return sparse.csr_array((self.shapes(rows).ravel(), columns.ravel(), starts), shape), present


@dataclass(frozen=True, eq=False)
class Absorbed:
    """Least squares on the `local` columns over these `rows`."""

    local: Local
    rows: Ints

    @cached_property
    def rank(self) -> int:
        return int(np.count_nonzero(self._whitening.any(axis=2)))

    def coordinates(self, values: AtRows) -> Floats:
        """Of the `values`, along orthonormal columns."""
        return self._whitening @ self.local.sums(self.rows, values)

    def coefficients(self, coordinates: Floats) -> Floats:
        """The same fit in the local columns themselves."""
        return self._whitening.swapaxes(1, 2) @ coordinates

    def net(self, values: Floats) -> Floats:
        """What is left of `values`, which are given at the `rows`."""
        coordinates = self.coordinates(lambda rows: values[np.searchsorted(self.rows, rows)])
        return values - self.local.fitted(self.rows, self.coefficients(coordinates))

    def basis(self) -> Floats:
        """At each of the `rows`, its owner's orthonormal columns."""
        return self.local.fitted(self.rows, self._whitening.swapaxes(1, 2))

    @cached_property
    def _whitening(self) -> Floats:
        values, vectors = np.linalg.eigh(self.local.sums(self.rows, self.local.shapes))
        kept = values > TERM_CUTOFF * values[:, -1:]
        return (vectors / np.sqrt(np.where(kept, values, np.inf))[:, None]).swapaxes(1, 2)
