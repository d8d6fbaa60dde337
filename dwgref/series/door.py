"""The one door for data: from whatever a caller holds to a `Panel`."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import as_list, checked_options
from dwgref.runtime.wording import listing, option
from dwgref.series.calendars import holiday_notes, infer_cadence
from dwgref.series.glitches import without_glitches
from dwgref.series.panel import Panel
from dwgref.series.preparation import Transform, fill_forward, transformed, transformed_names
from dwgref.series.stray_rows import without_closed_days, without_far_dates
from dwgref.tables.frames import frames_of, native_times
from dwgref.tables.sideways import doubt_channels_first
from dwgref.tables.table import Table, Trial
from dwgref.tables.tidy import TableOptions, tidy
from dwgref.tables.trials import distinct


class DataOptions(TableOptions, total=False):
    """How data are to be prepared; :func:`dwgref.fit` describes each."""

    transform: Transform | Mapping[Hashable, Transform] | None
    fill: int
    keep_glitches: bool


def as_panel(data: Any, exog: Any = None, **options: Unpack[DataOptions]) -> Panel:
    """Tidy, align and prepare `data`. `exog` is a table beside it, or names some of its columns."""
    options = checked_options(options, DataOptions)
    exog = list(exog) if isinstance(exog, Iterator) else exog
    transform, fill = options.pop("transform", None), options.pop("fill", 0)
    keep_glitches = options.pop("keep_glitches", False)
    frames, exog_names = _with_exog(frames_of(data), exog)
    trials = _tidied(frames, exog_names, options)
    trial_names = distinct([trial.name or str(number) for number, trial in enumerate(trials)])
    notes = list(dict.fromkeys(note for trial in trials for note in trial.notes))
    if options.get("transpose") is None and not isinstance(frames[0], Table):  # which the reader has settled
        notes += doubt_channels_first([trial.frame for trial in trials])

    tables = _same_columns([trial.frame for trial in trials], trial_names)
    columns = tables[0].columns
    is_exog = columns.map(str).isin([*map(str, exog_names)]) if exog_names else np.zeros(len(columns), bool)
    tables = without_closed_days(without_far_dates(tables, notes), ~is_exog)
    cadence = infer_cadence([table.index for table in tables])
    notes += holiday_notes(cadence, [table.index for table in tables])
    if not keep_glitches:
        tables = without_glitches(tables, notes)
    if fill:
        tables = fill_forward(tables, cadence, fill, notes)
    clocks = [cadence.clock(table.index) for table in tables]
    if isinstance(transform, pd.Series) and not isinstance(transform.index, pd.RangeIndex):
        transform = transform.to_dict()
    if as_list(transform):
        tables, clocks = transformed(tables, clocks, transform, list(columns[is_exog]), notes)

    values = np.vstack([table.to_numpy() for table in tables]) if len(tables) > 1 else tables[0].to_numpy()
    empty = _empty_columns(values) & ~is_exog
    if empty.any():
        notes.append(f"Left out {listing(columns[empty])}: every value is missing.")
    is_series = ~is_exog & ~empty
    if not is_series.any():
        raise ValueError("There is no series to fit. " + " ".join(notes))
    return Panel(
        values=values if is_series.all() else values[:, is_series],
        names=columns if is_series.all() else columns[is_series],
        exog=values[:, is_exog],
        exog_names=list(columns[is_exog]),
        times=[table.index for table in tables],
        trial_names=trial_names,
        cadence=cadence,
        clock=np.concatenate(clocks),
        trial=np.repeat(np.arange(len(tables)), [len(table) for table in tables]),
        notes=notes,
        transformed_names=transformed_names(transform, columns),
        set_aside={**trials[0].set_aside, **dict.fromkeys(columns[empty], "every value is missing")},
    )


def _tidied(frames: list[pd.DataFrame], exog_names: list[Hashable], options: Any) -> list[Trial]:
    trials = []
    for number, frame in enumerate(frames):
        try:
            trials += tidy(frame, keep=exog_names, **options)
        except ValueError as error:
            raise ValueError(f"Trial {number}: {error}" if len(frames) > 1 else str(error)) from None
    return trials


def _empty_columns(values: Any) -> Any:
    empty = np.isnan(values[0])  # only these need a closer look
    empty[empty] = np.isnan(values[:, empty]).all(axis=0)
    return empty


def _with_exog(frames: list[pd.DataFrame], exog: Any) -> tuple[list[pd.DataFrame], list[Hashable]]:
    """The frames with a column for each exogenous regressor, and those columns' names."""
    if _names_columns(exog, frames[0]):
        return frames, as_list(exog)
    extras = frames_of(exog)
    if [len(extra) for extra in extras] != [len(frame) for frame in frames]:
        raise ValueError(
            "exog must name columns of data, or have a row for each row of data, trial by trial."
        )
    joined = []
    for frame, extra in zip(frames, extras):
        extra = _on_the_rows_of(frame, extra)
        names: list[Hashable] = [exog_label(name) for name in extra.columns]
        frame, extra = frame.copy(deep=False), extra.set_axis(names, axis=1)
        frame.attrs, extra.attrs = {}, {}  # which pandas would compare
        joined.append(pd.concat([frame, extra], axis=1))
    return joined, names


def exog_label(name: Hashable) -> str:
    """What a column of a table of regressors is called, so that its number cannot clash with a series'."""
    return name if isinstance(name, str) else f"exog {name}"


def _on_the_rows_of(frame: pd.DataFrame, extra: pd.DataFrame) -> pd.DataFrame:
    """By label. Rows that only count from 0, or that count and do not match, go by position."""
    wanted, given = native_times(frame.index), native_times(extra.index)
    unlabelled = given.equals(pd.RangeIndex(len(extra))) or given.equals(wanted)
    if not unlabelled and given.is_unique and wanted.isin(given).all():
        extra = extra.set_axis(given).loc[wanted]
    elif not unlabelled and not isinstance(given, pd.RangeIndex):
        raise ValueError("exog and data have different row labels; give them the same index.")
    return extra.set_axis(frame.index)


def _names_columns(exog: Any, frame: pd.DataFrame) -> bool:
    """Whether `exog` holds labels. Values would be as many as the rows, or a table."""
    if isinstance(exog, Mapping) or getattr(exog, "ndim", len(getattr(exog, "shape", ()))) > 1:
        return False
    items = as_list(exog)
    if np.isscalar(exog) or all(isinstance(item, str) for item in items):
        return True
    return len(items) != len(frame) and all(
        isinstance(item, Hashable) and item in frame.columns for item in items
    )


def _same_columns(tables: list[pd.DataFrame], names: list[str]) -> list[pd.DataFrame]:
    columns = tables[0].columns
    for table, name in zip(tables[1:], names[1:]):
        if table.columns.equals(columns):
            continue
        if len(odd := columns.symmetric_difference(table.columns, sort=False)):
            common = [column for column in columns if all(column in other.columns for other in tables)]
            advice = f" Choose the common ones with {option('columns', common)}." if len(common) > 1 else ""
            raise ValueError(
                f"Trials {names[0]!r} and {name!r} do not hold the same series: {listing(odd)} is in "
                f"only one.{advice}"
            )
    return [table if table.columns.equals(columns) else table[columns] for table in tables]
