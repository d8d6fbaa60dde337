"""Double selection: the controls of a test are the series that predict its target, or its source's lags.

A series that is left out then has little to do with both, so its bias is a product of two small things
(Belloni, Chernozhukov and Hansen, 2014).
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from dwgref.classical.products import DEPENDENT, RIDGE, Products
from dwgref.runtime.arrays import Bools, Floats, Ints

NEEDLESS_CONTROLS = 0.3  # that chance adds to a selection. A needless one costs less than one that is missed.
_SHARE_OF_ROWS = 0.25  # that the controls of one series may take


class Selected(NamedTuple):
    """A mask of `series`, and whether more would have passed but for the rows."""

    series: Bools
    cut_short: bool


class Controls:
    """Each selection is made once, when it is first asked for. A series is always among its own controls."""

    def __init__(self, products: Products, order: int) -> None:
        self._products, self._order = products, order
        self.of_target, self.of_source = cache(self._of_target), cache(self._of_source)

    def _of_target(self, series: int) -> Selected:
        products = self._products
        return forward(products, products.targets[series], products.lags[series], self._alone(series))

    def _of_source(self, series: int) -> Selected:
        """Each lag is predicted given the others, so that a random walk draws in no series by chance."""
        lags, selected = self._products.lags, Selected(self._alone(series), False)
        for lag in lags[series, : self._order]:
            given = np.setdiff1d(lags[selected.series], lag)
            series_so_far, cut_short = forward(self._products, lag, given, selected.series)
            selected = Selected(series_so_far, cut_short or selected.cut_short)
        return selected

    def _alone(self, series: int) -> Bools:
        return np.arange(len(self._products.lags)) == series


def union(selections: Iterable[Selected]) -> Selected:
    masks, cut_short = zip(*selections)
    return Selected(np.any(masks, axis=0), any(cut_short))


def forward(
    products: Products, response: int, given: Ints, start: Bools, needless: float = NEEDLESS_CONTROLS
) -> Selected:
    """Add the series that best predicts a column, with all its lags, for as long as one passes.

    It passes by all its lags together or by its best one. The series in `start` are not tried.
    """
    (n, width), chosen = products.lags.shape, start.copy()
    level = needless / n / min(width, 2)
    of_all, of_one = special.chdtri([width, 1], [level, level / width])
    most = max(int(_SHARE_OF_ROWS * products.spare_rows / width), 1)
    remainders = _Remainders(products, response)
    remainders.take_out(given)
    while remainders.left > DEPENDENT and not chosen.all():
        by_all, by_one = remainders.ratios()
        margins = np.where(chosen, -np.inf, np.maximum(by_all - of_all, by_one - of_one))
        if margins.max() <= 0:
            break
        if chosen.sum() > most:
            return Selected(chosen, True)
        chosen[margins.argmax()] = True
        remainders.take_out(products.lags[margins.argmax()])
    return Selected(chosen, False)


def neighbourhoods(products: Products, needless: float = NEEDLESS_CONTROLS) -> Bools:
    """For products `among` series at one time: a row for each, of the others that predict it."""
    alone = np.eye(len(products.gram), dtype=bool)
    selected = [
        forward(products, series, np.arange(0), start, needless) for series, start in enumerate(alone)
    ]
    return np.array([one.series for one in selected]) & ~alone


def residual_square(products: Products, target: int, series: Bools) -> float:
    """The mean square that the lags of these `series` leave."""
    remainders = _Remainders(products, products.targets[target])
    remainders.take_out(products.lags[series].ravel())
    return max(remainders.left, DEPENDENT)


class _Remainders:
    """The products among each series' lags and the response, net of the columns that have been taken out."""

    def __init__(self, products: Products, response: int) -> None:
        self._gram, self._lags, self._response = products.gram, products.lags, response
        self._whitened = np.zeros((0, len(self._gram)))
        self._blocks = self._gram[self._lags[:, :, None], self._lags[:, None]]
        self._cross, self._spare_rows = self._gram[response].copy(), products.spare_rows

    @property
    def left(self) -> float:
        return float(self._cross[self._response])

    def take_out(self, columns: Ints) -> None:
        rows = self._gram[columns] - self._whitened[:, columns].T @ self._whitened
        variances, axes = np.linalg.eigh(rows[:, columns])
        kept = variances > DEPENDENT
        rows = (axes[:, kept] / np.sqrt(variances[kept])).T @ rows
        by_series = rows.T[self._lags]
        self._whitened = np.vstack([self._whitened, rows])
        self._blocks -= by_series @ by_series.swapaxes(1, 2)
        self._cross -= rows[:, self._response] @ rows
        self._spare_rows -= len(rows)

    def ratios(self) -> tuple[Floats, Floats]:
        """Each series' likelihood ratio for all its lags, and for its best one."""
        width, cross = self._lags.shape[1], self._cross[self._lags]
        blocks = self._blocks + DEPENDENT * np.eye(width)
        by_all = (cross * np.linalg.solve(blocks, cross[:, :, None])[:, :, 0]).sum(axis=1)
        by_one = (cross**2 / np.einsum("sll->sl", blocks)).max(axis=1)
        return self._ratio(by_all, width), self._ratio(by_one, 1)

    def _ratio(self, gains: Floats, n_columns: int) -> Floats:
        """With Bartlett's correction."""
        unexplained = np.maximum(1 - gains / self.left, RIDGE)
        return -max(self._spare_rows - n_columns / 2 - 1, 0) * np.log(unexplained)
