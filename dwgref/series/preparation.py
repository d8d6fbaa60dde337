"""Preparation that uses only the past: forward filling, logs and differences."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import as_list, position_of, whole_number
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import counted, listing, option
from dwgref.series.cadence import Cadence

Transform = str | Sequence[str]
TRANSFORMS = {"log": ["log"], "diff": ["diff"], "logdiff": ["log", "diff"], "growth": ["growth"]}
CODED_TRANSFORMS: dict[int, list[str]] = {  # McCracken and Ng's, in FRED-MD
    1: [],
    2: ["diff"],
    3: ["diff", "diff"],
    4: ["log"],
    5: ["log", "diff"],
    6: ["log", "diff", "diff"],
    7: ["growth", "diff"],
}
_ALWAYS_ADDED = 100_000  # rows that `fill` may add to any data
_MOST_ADDED_PER_ROW = 10


def fill_forward(
    trials: list[pd.DataFrame], cadence: Cadence, longest: int, notes: list[str]
) -> list[pd.DataFrame]:
    """Repeat the last value across each gap of at most `longest` steps; longer gaps stay whole."""
    longest = whole_number("fill", longest, least=0)
    clocks = [cadence.clock(trial.index) for trial in trials]
    n_added = sum(int(_rows_to_add(clock, longest).sum()) for clock in clocks)
    n_rows = sum(map(len, trials))
    if n_added > max(_ALWAYS_ADDED, _MOST_ADDED_PER_ROW * n_rows):
        raise ValueError(
            f"{option('fill', longest)} would add {counted(n_added, 'row')} to the {n_rows:,} given. "
            "Fill only shorter gaps, or check the times for a mistake."
        )
    filled, count = [], 0
    for trial, clock in zip(trials, clocks):
        trial, clock = _with_short_gaps_as_rows(trial, clock, cadence, longest)
        given = trial.to_numpy()
        values = _carried_forward(given, clock, longest)
        count += int(np.isnan(given).sum() - np.isnan(values).sum())
        filled.append(pd.DataFrame(values, trial.index, trial.columns, copy=False))
    notes.append(
        f"Filled {counted(count, 'missing value')} forward, in gaps of at most {counted(longest, 'step')}."
    )
    return filled


def _rows_to_add(clock: Ints, longest: int) -> Ints:
    """After each row but the last."""
    skipped = np.diff(clock) - 1
    return np.where(skipped <= min(longest, int(clock[-1])), skipped, 0)


def _with_short_gaps_as_rows(
    trial: pd.DataFrame, clock: Ints, cadence: Cadence, longest: int
) -> tuple[pd.DataFrame, Ints]:
    counts = _rows_to_add(clock, longest)
    added = [
        cadence.after(trial.index[row : row + 2], int(counts[row]), row=0) for row in np.flatnonzero(counts)
    ]
    if not added:
        return trial, clock
    trial = trial.reindex(trial.index.append(added).unique().sort_values())
    return trial, cadence.clock(trial.index)


def _carried_forward(values: Floats, clock: Ints, longest: int) -> Floats:
    missing = np.isnan(values)
    if not missing.any():
        return values
    n_rows = len(values)
    rows = np.arange(n_rows)[:, None]
    previous = np.maximum.accumulate(np.where(missing, -1, rows))
    following = np.minimum.accumulate(np.where(missing, n_rows, rows)[::-1])[::-1]
    steps = np.append(clock, clock[-1] + 1)  # a gap at the end closes just after it
    short = (previous >= 0) & (steps[following] - steps[previous] - 1 <= min(longest, int(clock[-1])))
    return np.where(short, np.take_along_axis(values, previous, axis=0), values)


def transformed(
    trials: list[pd.DataFrame], clocks: list[Ints], transform: Any, exog: list[Hashable], notes: list[str]
) -> tuple[list[pd.DataFrame], list[Ints]]:
    """Transform all columns, or each that a mapping names. Nothing is differenced across a gap."""
    columns = trials[0].columns
    values = np.vstack([trial.to_numpy() for trial in trials])
    follows = np.concatenate([np.diff(clock, prepend=clock[0]) == 1 for clock in clocks])
    if isinstance(transform, Mapping):
        plans = [([columns[position_of(name, columns)]], _steps(words)) for name, words in transform.items()]
        alike: dict[tuple[str, ...], list[Hashable]] = {}
        for names, steps in plans:
            alike.setdefault(tuple(steps), []).extend(names)
        if phrases := [_of(steps, listing(names, 3)) for steps, names in alike.items() if steps]:
            notes.append(_took(phrases))
    else:
        steps = _steps(transform)
        spared = [name for name in exog if _is_spared(values[:, [columns.get_loc(name)]], follows, steps)]
        plans = [([name for name in columns if name not in spared], steps)]
        covered = [name for name in exog if name not in spared]
        notes.append(_took([_of(steps, "every series" + (f" and of {listing(covered)}" if covered else ""))]))
        if spared:
            notes.append(f"Did not transform {listing(spared)}: an indicator, or a regressor without a log.")

    for names, steps in plans:
        at = columns.get_indexer(pd.Index(names, tupleize_cols=False))
        try:
            values[:, at] = _apply(steps, values[:, at], follows)
        except _NoLog as error:
            raise ValueError(_why_no_log(error.values, names, trials)) from None
    emptied = max(len(steps) - steps.count("log") for _, steps in plans)  # these first rows are no gap
    tables, new_clocks = [], []
    for trial, clock, part in zip(trials, clocks, np.split(values, np.cumsum([*map(len, trials)]))):
        start = min(emptied, len(trial) - 1)
        tables.append(pd.DataFrame(part[start:], trial.index[start:], columns, copy=False))
        new_clocks.append(clock[start:] - clock[start])
    return tables, new_clocks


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


def _of(steps: Sequence[str], which: str) -> str:
    return f"{', then '.join(steps)} of {which}"


def _took(phrases: list[str]) -> str:
    return f"Took {'; '.join(phrases)}; results are in those units."


class _NoLog(Exception):
    """Some of `values` are not positive."""

    def __init__(self, values: Floats) -> None:
        self.values = values


def _is_spared(values: Floats, follows: Bools, steps: list[str]) -> bool:
    """Whether an exogenous regressor is an indicator, such as of holidays, or cannot take these steps."""
    if np.isin(values[~np.isnan(values)], [0, 1]).all():
        return True
    try:
        _apply(steps, values, follows)
    except _NoLog:
        return True
    return False


def _apply(steps: list[str], values: Floats, follows: Bools) -> Floats:
    """`follows` marks the rows that are one step after the row above."""
    for step in steps:
        if step == "diff":
            values = values - _step_before(values, follows)
        elif step == "growth":
            before = _step_before(values, follows)
            values = values / np.where(before == 0, np.nan, before) - 1
        elif (values <= 0).any():
            raise _NoLog(values)
        else:
            values = np.log(values)
    return values


def _step_before(values: Floats, follows: Bools) -> Floats:
    return np.where(follows[:, None], np.roll(values, 1, axis=0), np.nan)


def _why_no_log(values: Floats, names: list[Hashable], trials: list[pd.DataFrame]) -> str:
    row, column = np.argwhere(values <= 0)[0]
    time = trials[0].index.append([trial.index for trial in trials[1:]])[row]
    culprits = [names[at] for at in np.flatnonzero((values <= 0).any(axis=0))]
    has_others = trials[0].shape[1] - len(culprits) > 1
    advice = f" Leave such series out with {option('exclude', culprits)}." if has_others else ""
    return f"Series {names[column]!r} is {values[row, column]:g} at {time}, so it has no log.{advice}"
