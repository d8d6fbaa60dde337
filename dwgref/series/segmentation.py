"""Where steps would fit series best, by least squares. Whether they are real is decided elsewhere."""

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import ROUNDING, net_of

SHORTEST_LEVEL = 5  # rows; anything briefer is an event
_SPANNED = 1e-7  # a step with no more of its squares left is among the columns already


class Segmentation:
    """Greedy binary segmentation of many series at once, with the orthonormal `basis` partialled out.

    A step at position t is 0 before t and 1 from then on. So its products with anything are tail sums,
    and one pass gives the gain of every position.
    """

    def __init__(self, values: Floats, basis: Floats) -> None:
        self.remainder = net_of(basis, values)
        self._basis = basis
        self._positions = np.arange(len(basis))
        self._directions: list[Floats] = []
        rows_after = len(basis) - self._positions
        squares = rows_after - (_tail_sums(basis.T) ** 2).sum(axis=0)
        squares[np.minimum(self._positions, rows_after) < SHORTEST_LEVEL] = 0
        self._squares = np.tile(squares, (len(values), 1))  # what is left of each step's; 0 bars it

    def best(self) -> tuple[Ints, Floats]:
        """Each series' likeliest position for a step, and how much that would lower its sum of squares.

        If the remainder r follows one lag with coefficient a, its errors' squares sum to
        ``(1 - a)^2 sum r^2 + a sum (diff r)^2``. So the more persistent a series is, the more its jump counts
        beside its levels, which alone would place a step only roughly.
        """
        allowed = self._squares > _SPANNED * len(self._basis)
        squares = np.where(allowed, self._squares, np.inf)
        products = _tail_sums(self.remainder)
        changes = np.diff(self.remainder, axis=1, prepend=self.remainder[:, :1])

        reversion = _dot(changes, changes) / (2 * _dot(self.remainder, self.remainder) + ROUNDING)  # 1 - a
        of_levels, of_jump = reversion**2 + ROUNDING, np.maximum(1 - reversion, 0)
        likelihoods = (of_levels * products + of_jump * changes) ** 2 / (of_levels * squares + of_jump)
        starts = likelihoods.argmax(axis=1)
        chosen = np.arange(len(starts)), starts
        return starts, products[chosen] ** 2 / squares[chosen]

    def add(self, starts: Ints) -> None:
        """Give each series a step at its position in `starts`."""
        direction = net_of(self._basis, steps_at(starts, self._positions))
        for earlier in self._directions:
            direction -= earlier * _dot(earlier, direction)
        direction /= np.sqrt(np.maximum(_dot(direction, direction), _SPANNED))
        self._directions.append(direction)
        self.remainder = self.remainder - direction * _dot(direction, self.remainder)
        self._squares -= _tail_sums(direction) ** 2
        self._squares[np.abs(self._positions - starts[:, None]) < SHORTEST_LEVEL] = 0

    def keep(self, series: Bools) -> None:
        """Go on with only these."""
        self.remainder, self._squares = self.remainder[series], self._squares[series]
        self._directions = [direction[series] for direction in self._directions]


def steps_at(starts: Ints, positions: Ints) -> Floats:
    """A unit step for each of `starts`, along a new last axis."""
    return (positions >= starts[..., None]).astype(float)


def _tail_sums(values: Floats) -> Floats:
    return values[:, ::-1].cumsum(axis=1)[:, ::-1]


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("st,st->s", first, second)[:, None]
