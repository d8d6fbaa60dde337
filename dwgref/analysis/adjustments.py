"""The record of what the default rule adjusted, and its wording."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dwgref.analysis.factors import Factors
from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.wording import counted, listing
from dwgref.series.adjustment import Gain, Log, Step
from dwgref.series.logs import from_logs

_MOST_TIMES = 4  # of steps, or trials, that are spelled out


@dataclass(frozen=True, eq=False)
class Adjustments:
    """The simpler explanations that every edge had to beat.

    Attributes
    ----------
    rounded
        The filtered series whose last digits were dropped.
    response_sizes, level_bias
        Whether the response was brought to one size, and whether the bias of short trials was corrected.
    own_lags
        For each series, the length of its long autoregression, or 0 if it needed none.
    weighted, burst_rows
        Whether rows were weighted by the volatility that the series share, and how many were set aside.
    """

    logs: tuple[Log, ...]
    steps: tuple[Step, ...]
    rounded: tuple[int, ...]
    gains: tuple[Gain, ...]
    response_sizes: bool
    level_bias: bool
    exog_lags: int
    own_lags: Ints
    weighted: bool
    burst_rows: int
    factors: Factors

    def describe(self, names: pd.Index) -> list[str]:
        """A phrase for each kind of adjustment that was made."""
        phrases = []
        if self.logs:
            phrases.append(f"logs of {listing(names[[log.series for log in self.logs]])}")
        if self.gains:
            phrases.append(_describe_gains(self.gains))
        if self.response_sizes:
            phrases.append("the size or delay of the response in each trial")
        if self.level_bias:
            phrases.append("the bias from fitting terms to each of many short trials")
        if self.steps:
            phrases.append(_describe_steps(self.steps, names))
        if self.rounded:
            phrases.append(f"{listing(names[list(self.rounded)])} rounded, to drop what a filter left over")
        if self.exog_lags:
            phrases.append(f"{counted(self.exog_lags, 'lag')} of exog")
        if self.own_lags.any():
            phrases.append(f"up to {self.own_lags.max()} own lags of {listing(names[self.own_lags > 0])}")
        if self.weighted:
            phrases.append("less weight for times when all the series are volatile")
        if self.burst_rows:
            phrases.append(
                f"graph chosen without {counted(self.burst_rows, 'row')} in which most series jump at once"
            )
        if len(self.factors):
            phrases.append(counted(len(self.factors), "hidden factor"))
        return phrases

    def in_data_units(self, fitted: pd.DataFrame) -> pd.DataFrame:
        """Values that follow the data, from the scale that was fitted. That is at the last step's level."""
        logged = [log.series for log in self.logs]
        values: Floats = fitted.to_numpy(copy=True)
        values[:, logged] = from_logs(values[:, logged], np.array([log.typical for log in self.logs]))
        return pd.DataFrame(values, fitted.index, fitted.columns)


def _describe_gains(gains: tuple[Gain, ...]) -> str:
    farthest = sorted(gains, key=lambda gain: -abs(np.log(gain.factor)))[:_MOST_TIMES]
    named = [f"{gain.trial!r} at {gain.factor:.2g} times the usual" for gain in farthest]
    rest = f", and {len(gains) - len(named):,} more" if len(gains) > len(named) else ""
    return f"the gain of {counted(len(gains), 'trial')} ({', '.join(named)}{rest})"


def _describe_steps(steps: tuple[Step, ...], names: pd.Index) -> str:
    """The times at which most series step come first."""
    series_at: dict[str, list[int]] = defaultdict(list)
    for step in steps:
        series_at[_when(step)].append(step.series)
    times = sorted(series_at, key=lambda time: -len(series_at[time]))
    places = [f"in {listing(names[series_at[time]], 3)} at {time}" for time in times[:_MOST_TIMES]]
    if rest := [series for time in times[_MOST_TIMES:] for series in series_at[time]]:
        places.append(f"and {len(rest):,} more in {listing(names[np.unique(rest)], 3)}")
    return f"{counted(len(steps), 'step')} in level ({'; '.join(places)})"


def _when(step: Step) -> str:
    time = str(step.time).removesuffix(" 00:00:00")
    return time if step.trial is None else f"{time} of trial {step.trial!r}"
