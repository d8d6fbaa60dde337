"""Smooth functions of the series' lags, and products of two, which widen the linear model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints

LINE, SQUARE, CUBE, STEP, BUMP = range(5)  # STEP and BUMP are the first two of the waves
N_WAVES = 6
N_SHAPES = STEP + N_WAVES
CONSTANT = N_SHAPES  # the second reading of a piece that has only one
# A series net of its terms and steps, as it is modelled; with those; and net of exog and hidden factors too.
NET, MEASURED, OWN = range(N_VIEWS := 3)
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)  # for means over a standard normal variable
_DECILES = 0.1, 0.5, 0.9
_SPREAD = 0.47  # of the distance between the outer deciles: 1.2 standard deviations of a normal series
_LEAST_SPREAD = 0.36  # for a series that is mostly at one value
_DRAWN = 0.005, 0.995  # the quantiles between which a shape is known well enough to be shown


class Reading(NamedTuple):
    """One of the shapes, of one view of one series at one lag."""

    source: int
    lag: int
    shape: int = LINE
    view: int = NET


Piece = tuple[Reading, ...]
"""A regressor: one reading, or the product of two."""


def is_linear(piece: Piece) -> bool:
    return len(piece) == 1 and piece[0].shape == LINE


def sources_of(piece: Piece) -> set[int]:
    return {reading.source for reading in piece}


@dataclass(frozen=True, eq=False)
class Shapes:
    r"""For each view u of each series: its first three powers, and the waves :math:`\cos(k \pi \Phi(v))`.

    v is u less its `middle`, over its `spread`. The powers are exact for polynomial laws. The waves are
    bounded and finest where the data lie, so they follow steps, kinks and heavy tails. Arrays end in
    [view, series], and `extent` holds a low and a high value.
    """

    middle: Floats
    spread: Floats
    extent: Floats

    @classmethod
    def of(cls, views: Floats) -> "Shapes":
        """From values as [view, row, series]."""
        low, middle, high = np.quantile(views, _DECILES, axis=1)
        spread = np.maximum(_SPREAD * (high - low), _LEAST_SPREAD)
        return cls(middle, spread, np.quantile(views, _DRAWN, axis=1))

    def __call__(self, views: Floats, rows: Ints, series: Ints, shapes: Ints, view: Ints) -> Floats:
        """The `shapes` of that `view` of the `series` at the `rows`. The last four broadcast together.

        A shape of the measured series is taken less what its terms and steps alone would make of it. So it
        cannot stand in for a trend, a cycle or a step of the target's.
        """
        values = views[view, rows, series]
        shaped = self._shaped(values, series, shapes, view)
        if not np.any(view == MEASURED):
            return shaped
        course = values - views[NET, rows, series]
        at_nodes = [self._shaped(course + node, series, shapes, view) for node in _NODES]
        expected = np.average(at_nodes, axis=0, weights=_NODE_WEIGHTS)
        return shaped - expected * ((view == MEASURED) & (shapes != CONSTANT))

    def _shaped(self, values: Floats, series: Ints, shapes: Ints, view: Ints) -> Floats:
        angle = np.pi * special.ndtr((values - self.middle[view, series]) / self.spread[view, series])
        powers = values * np.where(shapes >= SQUARE, values, 1) * np.where(shapes >= CUBE, values, 1)
        waves = np.cos(np.where(shapes == CONSTANT, 0, shapes - CUBE) * angle)
        return np.where(shapes < STEP, powers, waves)


@dataclass(frozen=True, eq=False)
class Curves:
    """What the standardised series' equations hold besides their linear lags: a sum of pieces for each.

    Attributes
    ----------
    targets, readings, coefs
        An entry for each piece. `readings` is [piece, which of two, field of `Reading`].
    """

    shapes: Shapes
    targets: Ints
    readings: Ints
    coefs: Floats

    @classmethod
    def of(cls, shapes: Shapes, fitted: Sequence[tuple[int, Piece, float]]) -> "Curves":
        """From each piece's target, readings and coefficient."""
        pairs = [(*piece, piece[0]._replace(shape=CONSTANT))[:2] for _, piece, _ in fitted]
        targets = np.array([target for target, _, _ in fitted], dtype=np.int64)
        readings = np.array(pairs, dtype=np.int64).reshape(-1, 2, len(Reading._fields))
        return cls(shapes, targets, readings, np.array([coef for _, _, coef in fitted], dtype=float))

    @property
    def n_series(self) -> int:
        return self.shapes.middle.shape[1]

    @property
    def depth(self) -> int:
        """The longest lag."""
        return int(self.readings[:, :, 1].max(initial=0))

    def pieces(self, target: int) -> list[Piece]:
        pairs = (
            [Reading(*reading) for reading in pair] for pair in self.readings[self.targets == target].tolist()
        )
        return [tuple(reading for reading in pair if reading.shape != CONSTANT) for pair in pairs]

    def nonlinear(self) -> Bools:
        """Which [target, source] pairs have a piece that is not linear."""
        sources, _, shapes, _ = self.readings.T
        bent = (shapes[0] != LINE) | (shapes[1] != CONSTANT)
        found = np.zeros((self.n_series, self.n_series), bool)
        found[self.targets[bent], sources[:, bent]] = True
        return found

    def parts(self, views: Floats, rows: Ints) -> Floats:
        """What each piece adds at these `rows` of the `views`, or just after their last, as [row, piece]."""
        sources, lags, shapes, view = self.readings.T
        return self.shapes(views, rows[:, None, None] - lags, sources, shapes, view).prod(axis=1) * self.coefs

    def effects(self, views: Floats, rows: Ints) -> Floats:
        """Their sums, as [row, target]."""
        return self.parts(views, rows) @ (self.targets[:, None] == np.arange(self.n_series))
