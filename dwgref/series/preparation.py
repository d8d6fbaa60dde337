"""Preparation that uses only the past: forward filling, logs and differences."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import as_list, position_of, whole_number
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
    trials: list[pd.DataFrame], clocks: list[Ints], transform: Any, exog: list[Hashable], notes: list[str]
) -> tuple[list[pd.DataFrame], list[Ints]]:
    """Transform all columns, or each that a mapping names. Nothing is differenced across a gap."""
    columns = trials[0].columns
    if isinstance(transform, Mapping):
        plans = [([columns[position_of(name, columns)]], _steps(words)) for name, words in transform.items()]
        notes += [_took(steps, listing(names)) for names, steps in plans if steps]
    else:
        steps = _steps(transform)
        spared = [name for name in exog if _is_spared(trials, clocks, name, steps)]
        plans = [([name for name in columns if name not in spared], steps)]
        covered = [name for name in exog if name not in spared]
        notes.append(_took(steps, "every series" + (f" and of {listing(covered)}" if covered else "")))
        if spared:
            notes.append(f"Did not transform {listing(spared)}: an indicator, or a regressor without a log.")

    trials = [trial.copy() for trial in trials]
    for names, steps in plans:
        for trial, clock in zip(trials, clocks):
            trial[names] = _apply(steps, trial[names], clock)
    emptied = max(steps.count("diff") for _, steps in plans)  # these first rows are no gap
    starts = [min(emptied, len(trial) - 1) for trial in trials]
    return (
        [trial.iloc[start:] for trial, start in zip(trials, starts)],
        [clock[start:] - clock[start] for clock, start in zip(clocks, starts)],
    )


def transformed_names(transform: Any, columns: pd.Index) -> frozenset[Hashable]:
    """The columns whose scale `transform` sets."""
    if isinstance(transform, Mapping):
        return frozenset(columns[position_of(name, columns)] for name in transform if _steps(transform[name]))
    return frozenset(columns if as_list(transform) else ())


def _steps(words: Transform) -> list[str]:
    known = list(TRANSFORMS)
    return [
        step for word in as_list(words) for step in TRANSFORMS[known[position_of(word, known, "transform")]]
    ]


def _took(steps: list[str], which: str) -> str:
    return f"Took {', then '.join(steps)} of {which}; results are in those units."


def _is_spared(trials: list[pd.DataFrame], clocks: list[Ints], name: Hashable, steps: list[str]) -> bool:
    """Whether an exogenous regressor is an indicator, such as of holidays, or cannot take these steps."""
    if all(trial[name].dropna().isin([0, 1]).all() for trial in trials):
        return True
    try:
        for trial, clock in zip(trials, clocks):
            _apply(steps, trial[[name]], clock)
    except ValueError:
        return True
    return False


def _apply(steps: list[str], table: pd.DataFrame, clock: Ints) -> pd.DataFrame:
    for step in steps:
        table = _log(table) if step == "log" else _difference(table, clock)
    return table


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
