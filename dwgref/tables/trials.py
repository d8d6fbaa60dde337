"""Which rows of a table form each trial, and what the trials are called."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import option
from dwgref.tables.column_names import names_period, names_time, suggests_trials
from dwgref.tables.counters import LIKELY_YEARS, counts_in_runs, evenly_stepping, holds_years, is_whole
from dwgref.tables.dates import is_temporal
from dwgref.tables.draft import Draft
from dwgref.tables.frames import filled_down, written
from dwgref.tables.table import Labels

OUTER_COLUMNS = 4  # at either side, where an identifier may stand
_FEWEST_ROWS = 3  # in a trial
_FEWEST_EQUAL_BLOCKS, _FEWEST_UNEQUAL_BLOCKS = 3, 4  # fewer are more like a policy that changed


def find_trial_columns(frame: pd.DataFrame) -> list[Hashable]:
    """Those named like trials, such as the subject and then the session; or else one that acts like it."""
    return further_trial_columns(frame, []) or _identifier(frame)


def further_trial_columns(frame: pd.DataFrame, known: list[Hashable]) -> list[Hashable]:
    """The `known` ones, and any that are named like trials and divide them further."""
    found = list(known)
    for name in filter(suggests_trials, frame.columns):
        groups = _numbered(frame, [*found, name])
        divides_them = not found or (_is_in_blocks(groups) and groups.max() > _numbered(frame, found).max())
        if frame[name].count() and _forms_groups(groups) and divides_them:
            found.append(name)
    return found


def take_trials(draft: Draft, names: list[Hashable]) -> tuple[pd.Series | None, list[str], list[Labels]]:
    """Each row's trial, numbered in the order of first appearance, and the trials' names and labels."""
    if not names:
        return None, [], []
    for name in names:
        draft.frame[name] = filled_down(draft.frame[name])
        if draft.frame[name].hasnans:
            raise draft.stray(np.flatnonzero(draft.frame[name].isna()), f"the trial column {name!r} is empty")
    numbers = _numbered(draft.frame, names)
    first_rows = np.unique(numbers, return_index=True)[1]
    columns = [draft.take(name, "it names the trials").iloc[first_rows] for name in dict.fromkeys(names)]
    values = list(zip(*columns))
    return pd.Series(numbers), _names(values), [tuple(zip(dict.fromkeys(names), row)) for row in values]


def rows_of_each(trials: pd.Series) -> list[Ints]:
    by_trial = np.argsort(trials.to_numpy(), kind="stable")
    return np.split(by_trial, np.cumsum(np.bincount(trials))[:-1])


def distinct(names: list[str]) -> list[str]:
    """The second trial called x becomes "x (2)", and so on."""
    taken, copies, result = set(names), Counter[str](), []
    for name in names:
        copies[name] += 1
        if copies[name] > 1:
            while f"{name} ({copies[name]})" in taken:
                copies[name] += 1
            name = f"{name} ({copies[name]})"
        result.append(name)
    return result


def trials_by_restart(stamps: pd.Series) -> pd.Series | None:
    """Each row's trial, if a count of time keeps starting again from the same number; else None."""
    if stamps.dtype.kind not in "iufm" or holds_years(stamps):
        return None
    starts = ~(stamps > stamps.shift())
    is_epochs = stamps[starts].nunique() == 1 and 1 < starts.sum() <= len(stamps) / _FEWEST_ROWS
    return starts.cumsum() - 1 if is_epochs else None


def _numbered(frame: pd.DataFrame, names: list[Hashable]) -> Ints:
    numbers = np.zeros(len(frame), np.int64)
    for name in names:
        codes, values = pd.factorize(filled_down(frame[name]), use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(values) + codes)[0]
    return numbers


def _is_in_blocks(groups: Ints) -> bool:
    return bool(np.count_nonzero(np.diff(groups)) == groups.max())


def _forms_groups(groups: Ints) -> bool:
    """Whether each value has one block of rows, or about as many as the others; a series' values do not."""
    sizes = np.bincount(groups)
    return _FEWEST_ROWS * len(sizes) <= len(groups) and (
        _is_in_blocks(groups) or sizes.max() <= 1.25 * sizes.min()
    )


def _identifier(frame: pd.DataFrame) -> list[Hashable]:
    """Whole numbers in blocks, at whose joins a counter starts again, or in a table without times."""
    outer = dict.fromkeys([*frame.columns[:OUTER_COLUMNS], *frame.columns[-OUTER_COLUMNS:]])
    for name in outer:
        if names_period(name) or not is_whole(frame[name]) or frame[name].between(*LIKELY_YEARS).all():
            continue
        groups = _numbered(frame, [name])
        sizes = np.bincount(groups)
        if len(sizes) < 2 or sizes.min() < _FEWEST_ROWS or not _is_in_blocks(groups):
            continue
        stepping = evenly_stepping(frame)
        varying = frame.drop(columns=stepping).select_dtypes("number").groupby(groups).nunique().max() > 1
        if varying.sum() < 2:  # a table in long format
            continue
        joins = sizes.cumsum()[:-1]
        if any(_starts_again_at(joins, frame[other]) for other in stepping):
            return [name]
        has_time = any(names_time(other) or is_temporal(frame[other]) for other in outer if other != name)
        if has_time or stepping:
            continue
        if len(sizes) >= _FEWEST_EQUAL_BLOCKS and sizes.max() == sizes.min():
            return [name]
        if len(sizes) >= _FEWEST_UNEQUAL_BLOCKS and sizes.min() > sizes.max() / 4:
            raise ValueError(
                f"Column {name!r} numbers blocks of rows. If each is a subject or a trial, use "
                f"{option('trial', name)}. If it is a series, use {option('trial', False)}."
            )
    return []


def _starts_again_at(joins: Ints, counter: pd.Series) -> bool:
    """Years do so too, but their blocks may as well be series as trials."""
    return not holds_years(counter) and counts_in_runs(counter) and (counter.diff().iloc[joins] < 0).all()


def _names(labels: list[tuple[Hashable, ...]]) -> list[str]:
    """The parts side by side, with text in quotes where two trials would otherwise read alike."""
    bare = [" ".join(map(written, label)) for label in labels]
    counts = Counter(bare)
    quoted = (
        " ".join(repr(part) if isinstance(part, str) else written(part) for part in label) for label in labels
    )
    return [name if counts[name] == 1 else in_quotes for name, in_quotes in zip(bare, quoted)]
