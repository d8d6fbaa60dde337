"""Preparation that uses only the past: forward filling, logs and differences."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import position_of, whole_number
from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import counted, listing, option
from dwgref.series.cadence import Cadence

Transform = str | Sequence[str]
TRANSFORMS = {"log": ["log"], "diff": ["diff"], "logdiff": ["log", "diff"]}


def fill_forward(
    trials: list[pd.DataFrame], cadence: Cadence, longest: int, notes: list[str]
) -> list[pd.DataFrame]:
    """Repeat the last value across each gap of at most `longest` steps; longer gaps stay whole."""
    longest, filled, count = whole_number("fill", longest, least=0), [], 0
    for trial in trials:
        skipped = np.diff(cadence.clock(trial.index)) - 1
        added = [
            cadence.after(trial.index[row : row + 1], int(skipped[row]))
            for row in np.flatnonzero((skipped > 0) & (skipped <= longest))
        ]
        trial = trial.reindex(trial.index.append(added).unique().sort_values()) if added else trial
        seen = trial.notna().mul(cadence.clock(trial.index), axis=0).where(trial.notna())
        following = seen.bfill().fillna(cadence.clock(trial.index)[-1] + 1)
        short = trial.isna() & (following - seen.ffill() <= longest + 1)
        filled.append(trial.mask(short, trial.ffill()))
        count += int(short.to_numpy().sum())
    notes.append(
        f"Filled {counted(count, 'missing value')} forward, in gaps of at most {counted(longest, 'step')}."
    )
    return filled


def transformed(
    trials: list[pd.DataFrame],
    clocks: list[Ints],
    transform: Transform | Mapping[Hashable, Transform],
    untouched: list[Hashable],
    notes: list[str],
) -> list[pd.DataFrame]:
    """Transform all series, or each that a mapping names. Nothing is differenced across a gap."""
    columns = trials[0].columns
    if isinstance(transform, Mapping):
        plans = [([columns[position_of(name, columns)]], steps) for name, steps in transform.items()]
    else:
        plans = [([name for name in columns if name not in untouched], transform)]
    trials, lost = [trial.copy() for trial in trials], 0
    for names, plan in plans:
        words = [plan] if isinstance(plan, str) else list(plan)
        steps = [
            step
            for word in words
            for step in list(TRANSFORMS.values())[position_of(word, TRANSFORMS, "transform")]
        ]
        for trial, clock in zip(trials, clocks):
            for step in steps:
                trial[names] = _log(trial[names]) if step == "log" else _difference(trial[names], clock)
        lost = max(lost, steps.count("diff"))
        which = listing(names) if isinstance(transform, Mapping) else "every series"
        notes.append(f"Took {', then '.join(steps)} of {which}; results are in those units.")
    for k, trial in enumerate(trials):  # the first rows are now empty, which is no gap
        start = min(lost, len(trial) - 1)
        trials[k], clocks[k] = trial.iloc[start:], clocks[k][start:] - clocks[k][start]
    return trials


def _log(table: pd.DataFrame) -> pd.DataFrame:
    if (table <= 0).any(axis=None):
        row, column = np.argwhere((table <= 0).to_numpy())[0]
        culprits = list(table.columns[(table <= 0).any()])
        raise ValueError(
            f"Series {table.columns[column]!r} is {table.iat[row, column]:g} at {table.index[row]}, "
            f"so it has no log. Leave such series out with {option('exclude', culprits)}."
        )
    return np.log(table)


def _difference(table: pd.DataFrame, clock: Ints) -> pd.DataFrame:
    return table.diff().mul(np.where(np.diff(clock, prepend=clock[0]) == 1, 1, np.nan), axis=0)
