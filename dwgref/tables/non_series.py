"""Columns and rows that are left over once time and trials are taken, and are no data."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from dwgref.runtime.wording import option
from dwgref.tables.column_names import suggests_counter
from dwgref.tables.counters import evenly_stepping, is_counter
from dwgref.tables.draft import Draft

_NAMELESS = re.compile(r"column \d+")
_MOST_SUMMARIES = 4  # rows


def leave_out_counters(draft: Draft, names: list[Hashable], trials: pd.Series | None, is_timed: bool) -> None:
    frame = draft.frame[names]
    suspects = {*evenly_stepping(frame), *filter(suggests_counter, frame.columns), *names[:1]}
    suspects |= {name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"}
    counters = [name for name in frame.columns if name in suspects and is_counter(frame[name], trials)]
    for name in [] if is_timed else counters:
        steps = frame[name].diff()
        if (steps < 0).sum() > 2 * (steps > 0).sum():  # the rows may be newest first
            raise ValueError(
                f"Column {name!r} counts down. If it gives the time, use {option('time', name)}. "
                f"If the rows are oldest first, use {option('time', False)}."
            )
    draft.leave_out(counters, "dates and counters are not series")


def leave_out_labels(draft: Draft, names: list[Hashable], trials: pd.Series | None) -> None:
    """Columns that describe the table or its trials, such as a subject's age, and notes in its margin."""
    frame = draft.frame[names]
    nameless = [name for name in names if _NAMELESS.fullmatch(str(name))]
    margin = [
        name for name in nameless if len(nameless) < len(names) and frame[name].count() < len(frame) / 10
    ]
    texts = [name for name in draft.text_columns if name in names and name not in margin]
    draft.leave_out(margin, "a few cells without a heading")
    draft.leave_out([name for name in texts if frame[name].nunique() == 1], "the same text in every row")
    if trials is None:
        _refuse_blocks_of_text(draft, [name for name in texts if name in draft.frame.columns])
    elif trials.max() > 0:
        frame = frame.drop(columns=margin).loc[:, lambda rest: rest[(trials == 0).to_numpy()].nunique() <= 1]
        is_label = (frame.groupby(trials).nunique().max() <= 1) & (frame.nunique() > 1)
        draft.leave_out(list(frame.columns[is_label]), "the same throughout each trial")


def _refuse_blocks_of_text(draft: Draft, names: list[Hashable]) -> None:
    for name in names:
        codes, labels = pd.factorize(draft.frame[name].ffill())
        if codes[0] == 0 and np.count_nonzero(np.diff(codes)) < len(labels) <= len(codes) / 3:
            raise ValueError(
                f"Column {name!r} holds text, the same for each block of rows. "
                f"If it names the trials, use {option('trial', name)}. "
                f"If all rows are one recording, use {option('exclude', [*draft.excluded, name])}."
            )


def settle_unread_times(draft: Draft, takes_rows_as_given: bool) -> None:
    """Labels that all differ and hold numbers may be times, without which the rows may be reversed."""
    for name in draft.text_columns:
        labels = draft.frame[name].dropna().astype(str)
        numbers = labels.str.extract(r"(\d{4}|\d+$)")[0].dropna().astype(float)
        if min(len(numbers), labels.nunique()) < 0.9 * len(draft.frame):
            continue
        if takes_rows_as_given:
            draft.leave_out([name], "rows are taken in the order given")
            continue
        advice = f"If the rows are oldest first and evenly spaced, use {option('time', False)}."
        if numbers.iloc[0] > numbers.iloc[-1]:
            advice = "The rows seem to be newest first."
        raise ValueError(
            f"Column {name!r} holds text, such as {labels.iloc[0]!r}, that cannot be read as a time. "
            f"Write times like 2024-01-31. {advice}"
        )


def refuse_summaries(draft: Draft, values: pd.DataFrame) -> None:
    """With no time column, only their values give away last rows of totals or means."""
    for n_last in range(_MOST_SUMMARIES, 0, -1) if len(values) > 8 + _MOST_SUMMARIES else []:
        row, rest = values.iloc[-n_last], values.iloc[:-n_last]
        is_total = np.isclose(row, rest.sum(), rtol=1e-4) & (row.abs() > rest.abs().max())
        is_mean = (row - rest.mean()).abs() < 0.005 * rest.std()
        if is_total.mean() > 0.5 or (is_mean.all() and np.count_nonzero(row) > 2):
            what = "total" if is_total.mean() > 0.5 else "mean"
            raise draft.stray(range(len(rest), len(values)), f"each value is the {what} of its column")
