"""The equations without the factors, as the estimation of those reads them again and again."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dwgref.design.design import Block, Design
from dwgref.design.equations import Equations
from dwgref.design.layouts import Filters
from dwgref.design.lost_rows import Loss
from dwgref.runtime.arrays import Bools, Floats, Ints

_HELD_CELLS = 2**25  # up to 256 MiB of Z stay in memory between iterations


@dataclass(frozen=True, eq=False)
class Sparse:
    """A graph's `filters`, and the free columns' `offsets` for the targets that have their own rows."""

    filters: Filters
    offsets: Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """`equations` without the factors, and the `gains` by which their rows were multiplied.

    Only the `distinct` series are evidence of the factors, but all may load on them.
    """

    equations: Equations
    gains: Floats
    distinct: Bools

    @property
    def design(self) -> Design:
        return self.equations.design

    @cached_property
    def counted(self) -> Bools:
        return self.equations.mask(self.design.rows)

    @cached_property
    def uncounted(self) -> Any:
        """As a sparse matrix, or None if every row counts."""
        return sparse.coo_array(~self.counted) if self.equations.has_gaps else None

    @cached_property
    def held_positions(self) -> Ints:
        """Those of the lost rows among the design's."""
        return np.searchsorted(self.design.rows, self.equations.lost.rows)

    def loss_of(self, target: int) -> Loss | None:
        return self.equations.lost.losses.get(self.equations.counted.labels[target])

    def blocks(self) -> Iterable[Block]:
        return self._held or self.design.labelled()

    def products(self, columns: Floats) -> list[Floats]:
        """``Z'columns / T``, ``Y'columns / T`` and ``D'columns / T``, over all the rows."""
        totals: list[Any] = [0.0] * 3
        start = 0
        for rows, *matrices in self.blocks():
            part = columns[start : start + len(rows)] / len(columns)
            totals = [total + matrix.T @ part for total, matrix in zip(totals, matrices)]
            start += len(rows)
        return totals

    def remainders(self, part: Sparse, mixing: Any) -> Floats:
        """``(Y - ZB) @ mixing`` over the rows that count, without their gains."""
        coefs = part.filters.by_target()
        if self.equations.has_gaps:
            left = [b.future - (coefs @ b.past.T).T - b.free @ part.offsets for b in self.blocks()]
            mixed = (np.vstack(left) * self.counted) @ mixing
        else:
            past_mixing = coefs.T @ mixing
            mixed = np.vstack([block.future @ mixing - block.past @ past_mixing for block in self.blocks()])
        return mixed / self.gains[:, None]

    @cached_property
    def _held(self) -> list[Block]:
        small = len(self.design.rows) * self.design.regressors.n_columns <= _HELD_CELLS
        return list(self.design.labelled()) if small else []
