"""What only trials can show: a course that each repeats from its start, and levels that differ slightly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, special

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.own_errors import OwnErrors
from dwgref.series.own_past import enough_lags
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import Term

FEWEST_TRIALS = 3  # that reach a step of a response. Their mean takes one trial's worth of the data.
_WIDER = 4  # times the last, each window in which a response is looked for
_LOUD_TRIAL = 2.0  # times the usual variance. A short trial's own is too rough to use below that.
_WORTHWHILE = (
    1.1  # times what chance gives, on average: a smaller spread of levels harms less than fitting them
)
_FEWEST_LAGS = 2  # a rhythm that was left in the errors would hide a level
_DENSE_CELLS, _ROWS_PER_COLUMN = 2**21, 10  # of the dense autoregression
_DEPENDENT = 1e-6  # a standardised direction with less spread than this is rounding error
_TINY = 1e-20


@dataclass(frozen=True, eq=False)
class _Anova:
    """Each group's squared mean error over its variance, as [group, series], and each series' `df`.

    `tested` is 1 where a group has enough errors, and the ratio is 0 elsewhere.
    """

    ratios: Floats
    tested: Floats
    df: Floats

    @classmethod
    def of(cls, series: Standardised, rows: Ints, lags: int, groups: Ints, unusual: float) -> "_Anova":
        """A group whose variance is `unusual` times the pooled one, or more, is judged by its own."""
        counts, means, squares = OwnErrors(series, rows, lags).moments_by(groups)
        df = np.maximum(counts - 1, 0)
        pooled_df = np.maximum(df.sum(axis=0), 1)
        variances = np.maximum(squares.sum(axis=0) / pooled_df, squares / np.maximum(df, 1) / unusual)
        return cls(np.sign(df) * counts * means**2 / (variances + _TINY), np.sign(df), pooled_df)

    def over(self, window: int) -> tuple[Floats, Floats]:
        """The F ratio of each run of so many groups, and its chance times the number of series."""
        counts = np.maximum(_moving_sums(self.tested, window), 1)
        ratios = _moving_sums(self.ratios, window) / counts
        return ratios, special.fdtrc(counts, self.df, ratios) * len(self.df)


def response_term(panel: Panel) -> Term | None:
    """As long as enough trials last, if that is two steps or more."""
    reached_by = np.bincount(panel.step[panel.step < len(panel.step)])
    well_reached = np.flatnonzero(reached_by >= FEWEST_TRIALS)
    return Term("response", float(well_reached[-1] + 1)) if len(well_reached) > 1 else None


def shows_response(series: Standardised, response: Term, level: float) -> bool:
    """Whether, in some window of steps, the trials of some series agree more than chance would have it.

    Its errors are independent, so they can be summed over a window. The first steps lack the lags, so
    the errors of one lag are tried as well, a step at a time.
    """
    panel, length = series.panel, response.width
    windows = [_WIDER**power for power in range(int(np.log(length) / np.log(_WIDER)) + 2)]
    chances = [1.0]
    for lags, tried in [(enough_lags(series), windows), (1, [1])]:
        rows = panel.rows(lags)
        if len(rows := rows[panel.step[rows] < length]) and series.active.any():
            anova = _Anova.of(series, rows, lags, np.minimum(panel.step, length - 1), unusual=1)
            chances += [anova.over(window)[1].min() * _n_places(window, length) for window in tried]
    return min(chances) < level / (len(windows) + 1)


def shows_levels(series: Standardised, level: float) -> bool:
    """Whether trials differ in level, by two tests that random walks pass. The first works for wide data."""
    panel, lags = series.panel, enough_lags(series)
    if not len(panel.rows(lags)) or not series.active.any():
        return False
    anova = _Anova.of(series, panel.rows(lags), lags, panel.recording, _LOUD_TRIAL)
    ratios, chances = anova.over(panel.n_recordings)
    mean_errors_differ = ratios.mean() > _WORTHWHILE and chances.min() < level
    return bool(mean_errors_differ) or _earlier_mean_predicts(series, max(lags, _FEWEST_LAGS), level)


def _earlier_mean_predicts(series: Standardised, lags: int, level: float) -> bool:
    """Whether a trial's mean so far adds to all the series' lags, which only a level explains.

    It is tried in each series, in their first principal component, and over all of them together.
    """
    panel, active = series.panel, np.flatnonzero(series.active)
    rows = panel.rows(lags + 1)[-_DENSE_CELLS // (lags * len(active)) :]
    if len(rows) < _ROWS_PER_COLUMN * (lags * len(active) + series.n_free):
        return False
    values = pd.DataFrame(series.read(slice(None), active) * panel.usable[:, None])
    counts = pd.Series(panel.usable).groupby(panel.recording).cumsum().to_numpy()
    means = values.groupby(panel.recording).cumsum().to_numpy()[rows - 1] / counts[rows - 1, None]
    lagged = np.hstack(
        [series.free_columns(rows), *(series.read(rows - k, active) for k in range(1, lags + 1))]
    )
    both = np.hstack([series.read(rows, active), means])
    errors, means = np.hsplit(both - lagged @ linalg.lstsq(lagged, both, _DEPENDENT)[0], 2)
    errors = errors * series.counted.mask(rows, active)

    component = np.linalg.eigh(means.T @ means).eigenvectors[:, -1]
    products = errors * means
    products = np.c_[products, products.sum(axis=1), (errors @ component) * (means @ component)]
    scores = products.sum(axis=0) / np.sqrt((products**2).sum(axis=0) + _DEPENDENT**2 * len(rows))
    return bool(scores.max() > -special.ndtri(level / len(scores)))


def _n_places(window: int, length: int) -> float:
    """How many windows count as separate tests."""
    return max(1, min(length - window + 1, _WIDER * length / window))


def _moving_sums(values: Floats, window: int) -> Floats:
    sums = np.cumsum(np.pad(values, [(1, 0), (0, 0)]), axis=0)
    window = min(window, len(values))
    return np.maximum(sums[window:] - sums[:-window], 0)
