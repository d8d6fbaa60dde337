"""One graph for several data sets, or for several periods of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from dwgref.penalties.norms import DWGLASSO
from dwgref.runtime.arguments import as_list, whole_number
from dwgref.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Joint(DWGLASSO):
    r"""Each data set k has coefficients of its own, and an edge's group holds its lags in all of them:

    .. math:: \frac{1}{2T} \sum_k \|Y_k - Z_k B_k\|_F^2
              + \lambda \sum_{ij} w_{ij} \Big(\sum_k \|B_{k,ij}\|_2^2\Big)^{1/2}

    T counts the rows of them all. The data sets are the trials. Their coefficients lie one after another
    along axis 0, and `split` takes them apart.

    Attributes
    ----------
    periods
        Each trial is cut into this many stretches of equal length, which count as data sets. That fits
        coefficients that change over time on a fixed graph (5.1.3).
    lengths
        How many consecutive rows of Z each data set has. A :class:`~dwgref.Problem` sets them unless given.
    """

    periods: int = 1
    lengths: tuple[int, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        lengths = tuple(whole_number("each of lengths", length) for length in as_list(self.lengths))
        object.__setattr__(self, "periods", whole_number("periods", self.periods))
        object.__setattr__(self, "lengths", lengths)

    @property
    def n_parts(self) -> int:
        if not self.lengths:
            raise ValueError("lengths are not known yet. Give them, or take the penalty from a Problem.")
        return len(self.lengths)

    def reach(self, n_rows: int) -> Floats:
        return np.repeat(np.eye(self.n_parts), self.lengths, axis=0)

    def suited_to(self, n_series: int, order: int, lengths: Sequence[int]) -> Self:
        if self.lengths:
            if sum(self.lengths) != sum(lengths):
                raise ValueError(f"lengths must add up to Z's {sum(lengths):,} rows, not {self.lengths}.")
            return self
        if min(lengths) < self.periods:
            raise ValueError(
                f"Data set {int(np.argmin(lengths)) + 1} has {min(lengths)} rows to predict "
                f"at order {order}, and needs {self.periods}."
            )
        stretches = (np.array_split(np.arange(length), self.periods) for length in lengths)
        return replace(self, lengths=tuple(len(rows) for trial in stretches for rows in trial))
