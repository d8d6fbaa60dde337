"""The adjustments that each series gets on its own: logs, steps, and the lags of exogenous regressors."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.collinear import Collinearity, find_collinearity
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.logs import series_to_log, to_logs
from dwgref.series.panel import Panel
from dwgref.series.smoothness import Smoothed
from dwgref.series.standardised import Standardised
from dwgref.series.steps import Staircase, find_steps


@dataclass(frozen=True)
class Log:
    """The series at this position was fitted as ``typical * log(x / typical)``."""

    series: int
    typical: float


@dataclass(frozen=True)
class Step:
    """The series at this position rose by `size`, on the scale that was fitted, at `time`.

    `trial` is named only if there are several.
    """

    series: int
    time: Hashable
    trial: str | None
    size: float


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The series as they are to be fitted, the exact relations among them, and what was done to them."""

    series: Standardised
    ties: Collinearity
    logs: tuple[Log, ...] = ()
    steps: tuple[Step, ...] = ()
    smoothed: tuple[int, ...] = ()
    rounded: tuple[int, ...] = ()

    @property
    def stepped(self) -> Bools:
        """The series that had steps."""
        return np.isin(np.arange(self.series.panel.n_series), [step.series for step in self.steps])


def unadjusted(series: Standardised) -> Adjusted:
    return Adjusted(series, find_collinearity(series))


def adjusted(series: Standardised, terms: Terms) -> Adjusted:
    """Take logs and then remove steps where the data support it, choosing the `terms` again after each."""
    ties = find_collinearity(series)
    tied = np.zeros(series.panel.n_series, dtype=bool)  # adjusting these would blur their exact relation
    for group in ties.groups:
        tied[group] = True

    untouched = ~tied & series.active & ~series.panel.transformed
    panel, logs = _in_logs(series.panel, series_to_log(series, untouched))
    if logs:
        series = choose_terms(panel, terms)
    staircases = find_steps(series, series.active & ~_in_combinations(ties))
    if staircases:
        series = choose_terms(_at_the_last_level(panel, staircases), terms)
    if logs or staircases:
        ties = find_collinearity(series)
    steps = tuple(step for staircase in staircases for step in _dated(panel, staircase))
    smoothed = Smoothed.among(series)
    coarser, rounded = smoothed.rounded(series)
    if len(rounded):
        series = Standardised(coarser, series.terms)
    return Adjusted(series.with_exog_lags(), ties, logs, steps, tuple(smoothed.series), tuple(rounded))


def _in_combinations(ties: Collinearity) -> Bools:
    """Tied series other than mere twins, which get the same steps and so stay twins."""
    combined = np.zeros(len(ties.twin_of), dtype=bool)
    for group in ties.groups:
        combined[group] = np.ptp(ties.twin_of[group]) > 0
    return combined


def _in_logs(panel: Panel, chosen: Ints) -> tuple[Panel, tuple[Log, ...]]:
    if not len(chosen):
        return panel, ()
    values, logs = panel.values.copy(), []
    for series in chosen:
        geometric_mean: Floats = np.exp(np.nanmean(np.log(values[:, series])))
        values[:, series] = to_logs(values[:, series], geometric_mean)
        logs.append(Log(int(series), float(geometric_mean)))
    return replace(panel, values=values), tuple(logs)


def _at_the_last_level(panel: Panel, staircases: list[Staircase]) -> Panel:
    """Move what came before each step to the level after it, so that forecasts need no correction."""
    values = panel.values.copy()
    for staircase in staircases:
        column = values[:, staircase.series]
        for row, size in zip(staircase.rows, staircase.sizes):
            column[:row] += size
        if staircase.flat:  # what is left is rounding error, which must not be scaled up and fitted
            column[~np.isnan(column)] = column[staircase.rows[-1]]
    return replace(panel, values=values)


def _dated(panel: Panel, staircase: Staircase) -> list[Step]:
    steps = []
    for row, size in zip(staircase.rows, staircase.sizes):
        trial = panel.trial[row]
        time = panel.times[trial][row - np.searchsorted(panel.trial, trial)]
        name = panel.trial_names[trial] if len(panel.times) > 1 else None
        steps.append(Step(staircase.series, time, name, float(size)))
    return steps
