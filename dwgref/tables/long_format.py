"""Tables with several rows for each time: one for each series, or for each trial."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Ints
from dwgref.runtime.memory import require_bytes
from dwgref.runtime.wording import listing, option
from dwgref.tables.counters import is_counter, is_whole, repeated
from dwgref.tables.draft import Draft
from dwgref.tables.frames import joined_labels

_MOST_LABELS = 12  # columns that are tried as keys
_STRAY_REPEATS = 0.01  # of the rows


def find_keys(draft: Draft, stamps: pd.Series, trials: pd.Series | None) -> list[Hashable]:
    """The fewest columns of labels that tell apart the rows of each time."""
    frame = draft.frame
    labels = [name for name in frame.columns if draft.is_text(name)]
    labels += [name for name in frame.columns[: 4 * _MOST_LABELS] if is_whole(frame[name])]
    labels = [name for name in labels if 1 < frame[name].nunique(dropna=False) <= len(frame) / 3]
    for keys in (keys for size in (1, 2, 3) for keys in combinations(labels[:_MOST_LABELS], size)):
        columns = [frame[name] for name in keys]
        if repeated(columns) > 0.6 and repeated([stamps, trials, *columns]) < _STRAY_REPEATS:
            return list(keys)
    return []


def value_columns(draft: Draft, keys: list[Hashable]) -> list[Hashable]:
    """The columns of numbers that change within a series, unlike a station's latitude."""
    numeric = [
        name
        for name in draft.frame.select_dtypes(["number", "bool"])
        if name not in (*keys, *draft.from_index)
    ]
    groups = draft.frame[numeric].groupby([draft.frame[name] for name in keys], dropna=False, observed=True)
    varying = [name for name, most in groups.nunique().max().items() if most > 1]
    return [name for name in varying if not is_counter(draft.frame[name], groups.ngroup())] or varying


def ask_about(
    keys: list[Hashable], values: list[Hashable], trial_columns: list[Hashable], time: list[Hashable]
) -> ValueError:
    as_time = f" If {listing(keys)} is part of the time, use {option('time', time)}." if time else ""
    return ValueError(
        f"Each time has a row for each {listing(keys)}, with the values {listing(values)}. "
        f"To make a series of each row's label and value, use {option('pivot', keys)}; "
        f"or of one value alone, as with {option('columns', values[:1])}. "
        f"To relate the values within each {listing(keys)}, use {option('trial', [*trial_columns, *keys])}."
        + as_time
    )


def pivoted(
    draft: Draft, keys: list[Hashable], values: list[Hashable], stamps: pd.Series, trials: pd.Series | None
) -> tuple[Draft, pd.Series, pd.Series | None]:
    """A column for each key and value, in the order of first appearance; and the rows' times and trials."""
    numbers = draft.numbers(values).to_numpy()
    times = pd.concat([stamps, trials], axis=1, ignore_index=True)
    rows = times.groupby(list(times.columns), sort=False).ngroup().to_numpy()
    series, names = _series_of_rows(draft, keys, rows)
    again = np.flatnonzero(pd.Index(rows * len(names) + series).duplicated())
    if len(again):
        raise draft.stray(again, f"{names[series[again[0]]]!r} has a second row for {stamps.iloc[again[0]]}")
    require_bytes(16 * (rows.max() + 1) * len(names) * len(values), f"{len(names):,} series", "Use fewer.")
    wide = np.full((rows.max() + 1, len(names), len(values)), np.nan)
    wide[rows, series] = numbers
    if len(values) > 1:
        names = pd.Index([f"{name} {value}" for name in names for value in values])
    draft.leave_out([name for name in draft.frame.columns if name not in (*keys, *values)], "not the values")
    draft.notes.append(f"Made a series of {listing(values)} for each {listing(keys)}.")
    result = Draft.open(pd.DataFrame(wide.reshape(len(wide), -1), columns=names))
    result.notes, result.set_aside = draft.notes, draft.set_aside
    first = np.unique(rows, return_index=True)[1]
    trials = None if trials is None else trials.iloc[first].reset_index(drop=True)
    return result, stamps.iloc[first].reset_index(drop=True), trials


def _series_of_rows(draft: Draft, keys: list[Hashable], rows: Ints) -> tuple[Ints, pd.Index]:
    """Each row's series, and their names. "North" and "north" are one unless they have a time in common."""
    series = draft.frame.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    names = joined_labels(draft.frame[keys].iloc[np.unique(series, return_index=True)[1]])
    if "" in names:
        raise draft.stray(np.flatnonzero(names[series] == ""), f"{listing(keys)} is empty")
    spelling, distinct = pd.factorize(names.str.normalize("NFKC").str.casefold().str.rstrip("."))
    if len(distinct) == len(names) or pd.Index(rows * len(names) + spelling[series]).has_duplicates:
        return series, names
    commonest = pd.Series(np.bincount(series)).groupby(spelling).idxmax()
    draft.notes.append(f"Took {listing(names.delete(commonest))} for other spellings of the same names.")
    return spelling[series], names[commonest]
