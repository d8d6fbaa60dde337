"""The products of the regressors and targets, which stand in for the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dwgref.convex.prox import LossProx
from dwgref.design.accurate import exact_sums, rounded_once, rounded_once_error
from dwgref.runtime.arrays import EPS, Floats

_SWAMPED = 1e6  # times a mean square: the most that may be added to it and taken off again


@dataclass(frozen=True, eq=False)
class Moments:
    """All that least squares needs of the data, in the layout of the thesis's alternate form.

    Attributes
    ----------
    gram
        ``Z'Z/T``, with each group's `width` columns adjacent.
    cross
        ``Y'Z/T``: a row for each target.
    power
        ``diag(Y'Y)/T``.
    n_rows
        T.
    past_size, future_size, rounding
        The entry for two columns is within `rounding` times both their sizes of the exact one. A
        column's size is at least its root mean square.
    """

    gram: Floats
    cross: Floats
    power: Floats
    n_rows: int
    width: int
    past_size: Floats
    future_size: Floats
    rounding: float

    @classmethod
    def of_blocks(
        cls,
        blocks: Iterable[tuple[Floats, Floats]],
        shape: tuple[int, int, int],
        n_rows: int,
        *,
        accurately: bool = False,
    ) -> "Moments":
        """From Z and Y, a few rows at a time, for coefficients of that `shape`.

        Formed `accurately`, they cost a few times more, and their error does not grow with a block's length.
        """
        width, n_targets, n_groups = shape
        product = rounded_once if accurately else np.matmul
        gram = np.zeros((n_groups * width, n_groups * width))
        cross = np.zeros((n_targets, n_groups * width))
        power = np.zeros(n_targets)
        lengths = []
        for past, future in blocks:
            gram += product(past.T, past)
            cross += product(future.T, past)
            power += exact_sums(future**2) if accurately else (future**2).sum(axis=0)
            lengths.append(len(future))
        for total in (gram, cross, power):
            total /= n_rows
        within_a_block = rounded_once_error(max(lengths)) if accurately else EPS * max(lengths)
        rounding = within_a_block + EPS * (len(lengths) + 1)
        return cls(gram, cross, power, n_rows, width, np.sqrt(gram.diagonal()), np.sqrt(power), rounding)

    @cached_property
    def loss_prox(self) -> LossProx:
        """The prox of the loss, whose factorisation serves every penalty and lambda."""
        return LossProx(self.gram, self.cross.T)

    @property
    def swamped(self) -> bool:
        """Whether some column's products came out as the difference of far larger numbers."""
        past = self.past_size**2 > _SWAMPED * self.gram.diagonal()
        future = self.future_size**2 > _SWAMPED * self.power
        return bool(past.any() or future.any())
