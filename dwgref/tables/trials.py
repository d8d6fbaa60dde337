"""Which rows of a table form each trial, and what the trials are called."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, is_flag
from dwgref.runtime.arrays import Ints
from dwgref.tables.frames import Draft
from dwgref.tables.time_columns import plain

_TRIAL_NAMES = {"trial", "run", "subject", "session", "replicate", "episode", "experiment", "participant"}
_TRIAL_NAMES |= {"id", "patient"}


def take_trials(
    draft: Draft, trial: Names | bool | None, protected: set[Hashable]
) -> tuple[pd.Series | None, list[str]]:
    """Each row's trial, numbered in the order of first appearance, and the trials' names."""
    if is_flag(trial) and not trial:
        return None, []
    names = _find_trial_column(draft, protected) if trial is None or is_flag(trial) else draft.resolve(trial)
    columns = [draft.frame.pop(name) for name in dict.fromkeys(names)]
    if not columns:
        return None, []
    numbers = np.zeros(len(draft.frame), np.int64)
    for column in columns:
        codes, values = pd.factorize(column)
        if (codes < 0).any():
            raise draft.stray(int(codes.argmin()), f"the trial column {column.name!r} is empty")
        numbers = pd.factorize(numbers * len(values) + codes)[0]
    first_rows = np.unique(numbers, return_index=True)[1]
    labels = list(zip(*(column.iloc[first_rows] for column in columns)))
    return pd.Series(numbers), _names(labels)


def rows_of_each(trials: pd.Series) -> list[Ints]:
    by_trial = np.argsort(trials.to_numpy(), kind="stable")
    return np.split(by_trial, np.cumsum(np.bincount(trials))[:-1])


def suggests_trials(name: Hashable) -> bool:
    return isinstance(name, str) and (
        plain(name).removesuffix(" number") in _TRIAL_NAMES or plain(name).endswith(" id")
    )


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


def _find_trial_column(draft: Draft, protected: set[Hashable]) -> list[Hashable]:
    for name in draft.frame.columns:
        if suggests_trials(name) and name not in protected and _forms_groups(draft.frame[name]):
            draft.notes.append(f"Trials are taken from {name!r}.")
            return [name]
    return []


def _forms_groups(column: pd.Series) -> bool:
    """Whether each value has one block of rows, or about as many as the others; a series' values do not."""
    sizes, codes = column.value_counts(), pd.factorize(column.dropna())[0]
    in_blocks = np.count_nonzero(np.diff(codes)) < len(sizes)
    return bool(0 < 3 * len(sizes) <= len(column) and (in_blocks or sizes.max() <= 1.25 * sizes.min()))


def _names(labels: list[tuple[Hashable, ...]]) -> list[str]:
    """The parts side by side, with text in quotes where two trials would otherwise read alike."""
    bare = [" ".join(map(_written, label)) for label in labels]
    counts = Counter(bare)
    return [
        name if counts[name] == 1 else " ".join(_written(part, quoted=True) for part in label)
        for name, label in zip(bare, labels)
    ]


def _written(part: Hashable, quoted: bool = False) -> str:
    if isinstance(part, float):
        return str(part).removesuffix(".0")
    return repr(part) if quoted and isinstance(part, str) else str(part)
