"""The adjustments that need no graph: logs, trials' gains, steps, and the lags of exogenous regressors."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.amplitudes import at_one_gain
from dwgref.series.autoregression import has_many_trial_terms
from dwgref.series.collinear import Collinearity, find_collinearity
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.logs import series_to_log, to_logs
from dwgref.series.panel import Panel
from dwgref.series.pegs import find_pegs
from dwgref.series.response_sizes import at_one_response
from dwgref.series.smoothness import Smoothed
from dwgref.series.standardised import Standardised
from dwgref.series.step_context import beyond_the_others
from dwgref.series.steps import Staircase, find_steps
from dwgref.series.stimuli import given_stimuli, slow_stimuli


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


@dataclass(frozen=True)
class Gain:
    """This trial was recorded at `factor` times the usual gain."""

    trial: str
    factor: float


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The series as they are to be fitted, the exact relations among them, and what was done to them."""

    series: Standardised
    ties: Collinearity
    logs: tuple[Log, ...] = ()
    steps: tuple[Step, ...] = ()
    smoothed: tuple[int, ...] = ()
    rounded: tuple[int, ...] = ()
    gains: tuple[Gain, ...] = ()
    response_sizes: bool = False

    @property
    def stepped(self) -> Bools:
        """The series that had steps."""
        return np.isin(np.arange(self.series.panel.n_series), [step.series for step in self.steps])


def unadjusted(series: Standardised) -> Adjusted:
    return Adjusted(series, find_collinearity(series))


def adjusted(series: Standardised, terms: Terms) -> Adjusted:
    """Take logs, even out trials and remove steps where the data support it, choosing the `terms` anew."""
    ties, stimuli = find_collinearity(series), slow_stimuli(series.panel)
    tied = _members(ties.groups, series)  # logs of these would blur their exact relation
    may_be_logged = series.active & ~tied & ~series.panel.transformed
    panel, logs = _in_logs(series.panel, series_to_log(series, may_be_logged))
    if logs:
        series = choose_terms(panel, terms)
    series, factors = at_one_gain(series, terms)
    gains = _named_gains(series.panel, factors)
    resized = at_one_response(series, terms)
    series, responses_differ = resized, resized is not series
    steady = stimuli | has_many_trial_terms(series)  # among many levels, a step is only one more

    # Steps would blur a combination too. Mere twins get the same steps, and so stay twins.
    combinations = [group for group in ties.groups if np.ptp(ties.twin_of[group]) > 0]
    pegs = _sparing(combinations, find_pegs(given_stimuli(series, stimuli), series.active & ~steady))
    series = _without(pegs, series, terms)

    # Without its jumps, a pegged series may yet show smaller steps.
    may_step = series.active & ~steady & ~_members(combinations, series)
    staircases = beyond_the_others(series, find_steps(given_stimuli(series, stimuli), may_step))
    series = _without(staircases, series, terms)

    by_series = sorted(pegs + staircases, key=lambda staircase: staircase.series)
    steps = tuple(step for staircase in by_series for step in _dated(panel, staircase))
    if logs or steps:
        ties = find_collinearity(series)

    smoothed = Smoothed.among(series)
    coarser, rounded = smoothed.rounded(series)
    if len(rounded):
        series = Standardised(coarser, series.terms)
    return Adjusted(
        series.with_exog_lags(),
        ties,
        logs,
        steps,
        tuple(smoothed.series),
        tuple(rounded),
        gains,
        responses_differ,
    )


def _members(groups: list[Ints], series: Standardised) -> Bools:
    members = np.zeros(series.panel.n_series, dtype=bool)
    for group in groups:
        members[group] = True
    return members


def _sparing(combinations: list[Ints], pegs: list[Staircase]) -> list[Staircase]:
    """The `pegs` in no combination with other series. Those that jump together combine with each other."""
    pegged = {peg.series for peg in pegs}
    spared = {one for group in combinations if not pegged.issuperset(group) for one in group}
    return [peg for peg in pegs if peg.series not in spared]


def _without(staircases: list[Staircase], series: Standardised, terms: Terms) -> Standardised:
    return choose_terms(_at_the_last_level(series.panel, staircases), terms) if staircases else series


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
    values, steps = panel.values.copy(), list(panel.steps)
    for staircase in staircases:
        column = values[:, staircase.series]
        for row, size in zip(staircase.rows, staircase.sizes):
            column[:row] += size
            steps.append((staircase.series, row, size))
        if staircase.flat:  # what is left is rounding error, which must not be scaled up and fitted
            column[~np.isnan(column)] = column[staircase.rows[-1]]
    return replace(panel, values=values, steps=tuple(steps))


def _dated(panel: Panel, staircase: Staircase) -> list[Step]:
    steps = []
    for row, size in zip(staircase.rows, staircase.sizes):
        name = panel.trial_names[panel.trial[row]] if len(panel.times) > 1 else None
        steps.append(Step(staircase.series, _time_of(panel, row), name, float(size)))
    return steps


def _named_gains(panel: Panel, factors: Floats) -> tuple[Gain, ...]:
    unusual = np.flatnonzero(factors != 1).tolist()
    return tuple(Gain(_recording_name(panel, at), float(factors[at])) for at in unusual)


def _recording_name(panel: Panel, recording: int) -> str:
    first = int(np.searchsorted(panel.recording, recording))
    name = panel.trial_names[panel.trial[first]]
    if panel.n_recordings == len(panel.times):
        return name
    return (f"{name} " if len(panel.times) > 1 else "") + f"from {_time_of(panel, first)}"


def _time_of(panel: Panel, row: int) -> Hashable:
    trial = panel.trial[row]
    time: Hashable = panel.times[trial][row - np.searchsorted(panel.trial, trial)]
    return time
