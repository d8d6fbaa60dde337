"""Where a design's columns come from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from dwgref.design.moments import Moments
from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.blocks import row_blocks


class Regressors(ABC):
    """Targets Y and regressors Z, whose columns come in adjacent groups of `width`.

    A subclass need only give their rows. It may also form the products in a quicker way.
    """

    n_targets: int
    n_groups: int
    width: int

    @property
    def n_columns(self) -> int:
        return self.n_groups * self.width

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of the coefficients."""
        return self.width, self.n_targets, self.n_groups

    @property
    def undivided(self) -> "Regressors":
        """Themselves, unless they repeat others for each of several parts."""
        return self

    @abstractmethod
    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        """New arrays of Z and Y at sorted `rows` that lie close together."""

    def products(self, rows: Ints, columns: Floats) -> tuple[Floats, Floats]:
        """``D'Z`` and ``D'Y`` over such a block, for other `columns` D."""
        past, future = self.block(rows)
        return columns.T @ past, columns.T @ future

    def moments(self, rows: Ints) -> Moments:
        return Moments.of_blocks(map(self.block, row_blocks(rows, self.n_columns)), self.shape, len(rows))


class Groups(Regressors):
    """Any matrices as the groups. Narrow ones are padded with columns of zeros, which no fit uses."""

    def __init__(self, groups: Sequence[Floats], future: Floats) -> None:
        n_rows, self.n_targets = future.shape
        self.n_groups = len(groups)
        self.width = max(group.shape[1] for group in groups)
        past = np.zeros((n_rows, self.n_groups, self.width))
        for position, group in enumerate(groups):
            past[:, position, : group.shape[1]] = group
        self._past = past.reshape(n_rows, -1)
        self._future = future.copy()

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        return self._past[rows], self._future[rows]
