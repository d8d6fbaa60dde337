"""A step's last test: against the other series, whose slow swings a series may only be following."""

import numpy as np
from scipy import linalg

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import LAGS, ROUNDING
from dwgref.series.segmentation import SHORTEST_LEVEL, steps_at
from dwgref.series.standardised import Standardised
from dwgref.series.steps import Staircase, without_trends

_NEIGHBOURS = 6
_PRICE = 4.0  # of a step, whose time has been paid for already
_ROWS_PER_COLUMN = 4
_MOST_CELLS = 2**22  # that are read to find the neighbours


def beyond_the_others(series: Standardised, staircases: list[Staircase]) -> list[Staircase]:
    """Those whose removal, along with all the rest, makes their series easier to predict from its likes.

    Series that step at one time stand in for each other's steps, so they are judged together.
    """
    if not staircases:
        return staircases
    series, panel = without_trends(series), series.panel
    by_series = {staircase.series: staircase for staircase in staircases}
    rows = panel.rows(LAGS)
    n_neighbours = int(np.clip(len(rows) // (_ROWS_PER_COLUMN * LAGS) - 1, 0, _NEIGHBOURS))
    sample = series.read(rows[:: -(-len(rows) * panel.n_series // _MOST_CELLS)])

    gains = []
    for one in by_series:
        likeness = np.abs(sample[:, one] @ sample)
        likeness[one] = np.inf
        chosen = np.argsort(-likeness)[: n_neighbours + 1]
        values = series.read(slice(None), chosen)
        levels = [_level(by_series.get(other), len(values)) / series.scale[other] for other in chosen]
        own_rows = series.counted.rows_of(series.counted.labels[one], rows)
        gains.append(_deviance(values, own_rows) - _deviance(values - np.transpose(levels), own_rows))

    step_rows = np.concatenate([staircase.rows for staircase in staircases])
    step_gains = np.repeat(gains, [len(staircase.rows) for staircase in staircases])

    def gain_around(row: int) -> float:
        return float(step_gains[np.abs(step_rows - row) < SHORTEST_LEVEL].sum())

    return [staircase for staircase in staircases if max(map(gain_around, staircase.rows)) > _PRICE]


def _level(staircase: Staircase | None, n_rows: int) -> Floats:
    if staircase is None:
        return np.zeros(n_rows)
    return staircase.sizes @ steps_at(staircase.rows, np.arange(n_rows))


def _deviance(values: Floats, rows: Ints) -> float:
    """Of the first series on a trend and the lags of all."""
    trend = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(rows)), 1)
    regressors = np.hstack([trend, *(values[rows - lag] for lag in range(1, LAGS + 1))])
    errors = values[rows, 0] - regressors @ linalg.lstsq(regressors, values[rows, 0])[0]
    return float(len(rows) * np.log(np.mean(errors**2) + ROUNDING))
