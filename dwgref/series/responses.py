"""A course that every trial repeats from its start, such as the response to a stimulus."""

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Floats
from dwgref.series.own_errors import OwnErrors
from dwgref.series.own_past import enough_lags
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import Term

FEWEST_TRIALS = 3  # that reach a step. Their mean takes one trial's worth of the data.
_WIDER = 4  # times the last, each window in which a response is looked for
_UNUSUAL = 2.0  # times the pooled variance, beyond which a step is judged by its own
_TINY = 1e-20


def response_term(panel: Panel) -> Term | None:
    """As long as enough trials last, if that is two steps or more."""
    reached_by = np.bincount(panel.step[panel.step < len(panel.step)])
    well_reached = np.flatnonzero(reached_by >= FEWEST_TRIALS)
    return Term("response", float(well_reached[-1] + 1)) if len(well_reached) > 1 else None


def shows_response(series: Standardised, response: Term, level: float) -> bool:
    """Whether, in some window of steps, the trials of some series agree more than chance would have it.

    Its errors are independent, so they can be summed over a window. The first steps have none, so the
    values themselves are tried as well, a step at a time.
    """
    windows = [_WIDER**power for power in range(int(np.log(response.scale) / np.log(_WIDER)) + 2)]
    chances = [_chance(series, response, enough_lags(series), windows), _chance(series, response, 0, [1])]
    return min(chances) < level / len(chances)


def _chance(series: Standardised, response: Term, lags: int, windows: list[int]) -> float:
    """An analysis of variance between steps in each of the `windows`, with Bonferroni's correction."""
    rows = series.panel.rows(lags)
    rows = rows[series.panel.step[rows] < response.scale]
    if not len(rows) or not series.active.any():
        return 1.0
    steps = np.minimum(series.panel.step, response.width - 1)
    counts, means, squares = OwnErrors(series, rows, lags).moments_by(steps)
    df = np.maximum(counts - 1, 0)
    pooled_df = np.maximum(df.sum(axis=0), 1)
    variances = np.maximum(squares.sum(axis=0) / pooled_df, squares / np.maximum(df, 1) / _UNUSUAL)
    ratios = np.where(df > 0, counts * means**2 / (variances + _TINY), 0)

    chances = []
    for window in windows:
        n_ratios = np.maximum(_moving_sums(df > 0, window), 1)
        by_place = special.fdtrc(n_ratios, pooled_df, _moving_sums(ratios, window) / n_ratios)
        chances.append(by_place.min() * min(len(by_place), _WIDER * response.width / window))
    return float(min(chances) * len(windows) * len(pooled_df))


def _moving_sums(values: Floats, window: int) -> Floats:
    sums = np.cumsum(np.pad(values, [(1, 0), (0, 0)]), axis=0)
    window = min(window, len(values))
    return np.maximum(sums[window:] - sums[:-window], 0)
