"""Where steps would fit series best, by least squares. Whether they are real is decided elsewhere."""

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import net_of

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
        squares = len(basis) - self._positions - (_tail_sums(basis.T) ** 2).sum(axis=0)
        squares[:SHORTEST_LEVEL] = squares[len(basis) - SHORTEST_LEVEL + 1 :] = 0
        self._squares = np.tile(squares, (len(values), 1))  # what is left of each step's; 0 bars it

    def gains(self) -> Floats:
        """How much a step at each position would lower each series' sum of squares."""
        allowed = self._squares > _SPANNED * len(self._basis)
        return _tail_sums(self.remainder) ** 2 / np.where(allowed, self._squares, np.inf)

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
