"""Regressors that are made from others: with other targets, weights, parts, terms or stored moments."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from dwgref.design.moments import Moments
from dwgref.design.regressors import Regressors
from dwgref.runtime.arrays import EPS, Floats, Ints
from dwgref.series.blocks import row_blocks
from dwgref.series.local import Absorbed


class Retargeted(Regressors):
    """The same Z, with the columns of `values` in place of some `targets`."""

    def __init__(self, base: Regressors, targets: Ints, values: Floats) -> None:
        self._base, self._targets, self._values = base, targets, values
        self.width, self.n_targets, self.n_groups = base.shape

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        past, future = self._base.block(rows)
        future[:, self._targets] = self._values[rows]
        return past, future

    def products(self, rows: Ints, columns: Floats) -> tuple[Floats, Floats]:
        with_past, with_future = self._base.products(rows, columns)
        with_future[:, self._targets] = columns.T @ self._values[rows]
        return with_past, with_future

    def moments(self, rows: Ints) -> Moments:
        moments, targets = self._base.moments(rows), self._targets
        moments.cross[targets] = moments.power[targets] = 0
        for block in row_blocks(rows, self.n_groups):
            values = self._values[block]
            moments.cross[targets] += self._base.products(block, values)[0] / len(rows)
            moments.power[targets] += (values**2).sum(axis=0) / len(rows)
        return replace(moments, future_size=np.sqrt(moments.power))


class Weighted(Regressors):
    """Each row of Z and Y times its entry in `gains`, which is the root of its weight."""

    def __init__(self, base: Regressors, gains: Floats) -> None:
        self._base, self._gains = base, gains
        self.width, self.n_targets, self.n_groups = base.shape

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        past, future = self._base.block(rows)
        return past * self._gains[rows, None], future * self._gains[rows, None]

    def products(self, rows: Ints, columns: Floats) -> tuple[Floats, Floats]:
        return self._base.products(rows, columns * self._gains[rows, None])


class InParts(Regressors):
    """Each group once for every part, times that part's `reach` in the row, which is [row, part]."""

    def __init__(self, base: Regressors, reach: Floats) -> None:
        self._base, self._reach = base, reach
        self.width, self.n_targets, self.n_groups = base.width * reach.shape[1], base.n_targets, base.n_groups

    @property
    def undivided(self) -> Regressors:
        return self._base

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        past, future = self._base.block(rows)
        by_part = past.reshape(len(rows), self.n_groups, 1, -1) * self._reach[rows, None, :, None]
        return by_part.reshape(len(rows), -1), future


class Within(Regressors):
    """Z and Y net of the terms that each trial has to itself, as those were fitted at their own rows."""

    def __init__(self, base: Regressors, absorbed: Absorbed) -> None:
        self._base, self._absorbed = base, absorbed
        self.width, self.n_targets, self.n_groups = base.shape
        self._coordinates = absorbed.coordinates(lambda rows: np.hstack(base.block(rows)))
        self._coefficients = absorbed.coefficients(self._coordinates)

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        past, future = self._base.block(rows)
        fitted = self._absorbed.local.fitted(rows, self._coefficients)
        return past - fitted[:, : self.n_columns], future - fitted[:, self.n_columns :]

    def moments(self, rows: Ints) -> Moments:
        if not np.array_equal(rows, self._absorbed.rows):
            return super().moments(rows)
        moments = self._base.moments(rows)
        coordinates = self._coordinates.reshape(-1, self._coordinates.shape[2]) / np.sqrt(len(rows))
        past, future = np.hsplit(coordinates, [self.n_columns])
        moments.gram[...] -= past.T @ past
        moments.cross[...] -= future.T @ past
        moments.power[...] -= (future**2).sum(axis=0)
        return replace(moments, rounding=3 * moments.rounding + EPS * len(coordinates))


class Remembered(Regressors):
    """For many designs that differ only in their free columns. The moments at `rows` are formed once."""

    def __init__(self, base: Regressors, rows: Ints) -> None:
        self._base, self._rows, self._moments = base, rows, base.moments(rows)
        self.width, self.n_targets, self.n_groups = base.shape

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        return self._base.block(rows)

    def products(self, rows: Ints, columns: Floats) -> tuple[Floats, Floats]:
        return self._base.products(rows, columns)

    def moments(self, rows: Ints) -> Moments:
        return deepcopy(self._moments) if np.array_equal(rows, self._rows) else self._base.moments(rows)
