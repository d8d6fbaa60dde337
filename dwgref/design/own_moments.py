"""Each target's moments over its own rows, without a Gram matrix for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dwgref.design.least_squares import batches
from dwgref.design.lost_rows import LostRows
from dwgref.design.moments import Moments
from dwgref.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class OwnMoments:
    """A target's Gram matrix is the `shared` one less what its cohort has `lost`.

    Every sum is divided by the shared number of rows.

    Attributes
    ----------
    cross, power
        As in `Moments`.
    n_rows, spare_rows
        Each target's rows, and those less what the free columns take.
    """

    shared: Moments
    cross: Floats
    power: Floats
    n_rows: Ints
    spare_rows: Ints
    cohorts: Ints
    lost: LostRows

    @property
    def shares(self) -> Floats:
        """Of the shared rows, that each target has. One that has none counts as having one."""
        return np.maximum(self.n_rows, 1) / self.shared.n_rows

    def runs(self, targets: Ints) -> Iterator[tuple[slice, Floats]]:
        """Neighbours among the `targets` that have one Gram matrix, and L such that it is ``gram - L L'``."""
        changes = np.flatnonzero(np.diff(self.cohorts[targets])) + 1
        for first, end in pairwise([0, *changes, len(targets)]):
            factor = self._factor(targets[first], slice(None)) if end > first else self.lost.past[:0]
            yield slice(first, end), np.ascontiguousarray(factor.T)

    def batches(self, support: Bools) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The stacks of :func:`batches`, each with the Gram matrices of its sets of columns."""
        width = len(self.shared.gram) // support.shape[1]  # 1 if it speaks of single columns
        for targets, columns in batches(support, width, self.cohorts):
            grams = self.shared.gram[columns[:, :, None], columns[:, None]]
            for at in range(len(grams) if self.lost.losses else 0):
                factor = self._factor(targets[at, 0], columns[at])
                grams[at] -= factor.T @ factor
            yield targets, columns, grams

    def single_batches(self, support: Bools) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The same, with an entry for each target."""
        for sharers, columns, grams in self.batches(support):
            copies = sharers.shape[1]
            yield sharers.ravel(), np.repeat(columns, copies, axis=0), np.repeat(grams, copies, axis=0)

    def _factor(self, target: int, columns: slice | Ints) -> Floats:
        past, loss = self.lost.past, self.lost.losses.get(self.cohorts[target])
        if loss is None:
            return past[:0, columns]
        rows = loss.positions if isinstance(columns, slice) else loss.positions[:, None]
        return loss.factor(past[rows, columns]) / np.sqrt(self.shared.n_rows)
