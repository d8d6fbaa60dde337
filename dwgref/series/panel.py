"""The caller's data as one matrix of trials laid end to end, with its gaps known."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import Names, as_list
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.wording import counted, listing, option
from dwgref.series.cadence import Cadence
from dwgref.series.glitches import without_glitches
from dwgref.series.preparation import Transform, fill_forward, transformed
from dwgref.tables.frames import frames_of
from dwgref.tables.tidy import TableOptions, tidy


class DataOptions(TableOptions, total=False):
    """How data are to be prepared; :func:`dwgref.fit` describes each."""

    transform: Transform | Mapping[Hashable, Transform] | None
    fill: int
    keep_glitches: bool


@dataclass(frozen=True, eq=False)
class Panel:
    """Trials laid end to end. `values` may be the caller's own memory, so it is never written to.

    Attributes
    ----------
    values, exog
        A row for each time, with NaN where a value is missing.
    times, trial_names
        An entry for each trial.
    clock, trial
        Each row's step number within its trial, and the trial's position.
    """

    values: Floats
    names: pd.Index
    exog: Floats
    exog_names: list[Hashable]
    times: list[pd.Index]
    trial_names: list[str]
    cadence: Cadence
    clock: Ints
    trial: Ints
    notes: list[str]

    @property
    def n_series(self) -> int:
        return len(self.names)

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        return np.fmin.reduce(self.values), np.fmax.reduce(self.values)

    @cached_property
    def constant(self) -> Bools:
        """Series that never change by more than rounding error."""
        low, high = self.extremes
        return ~(high / 2 - low / 2 > 2 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high)))

    @cached_property
    def complete(self) -> Bools:
        """Rows in which nothing that matters is missing."""
        missing = np.isnan(self.values)
        missing[:, self.constant] = False
        return np.asarray(~missing.any(axis=1) & ~np.isnan(self.exog).any(axis=1))

    @cached_property
    def history(self) -> Ints:
        """How many complete steps lead up to each row without a break; -1 for an incomplete row."""
        return self.history_of(self.complete)

    def history_of(self, complete: Bools) -> Ints:
        continues = np.r_[False, (np.diff(self.clock) == 1) & (np.diff(self.trial) == 0) & complete[:-1]]
        position = np.arange(len(complete))
        return np.where(complete, position - np.maximum.accumulate(np.where(continues, 0, position)), -1)

    def rows(self, order: int) -> Ints:
        """The rows that can be predicted from `order` lags."""
        return np.flatnonzero(self.history >= order)

    def require_rows(self, order: int, needed: int, advice: str = "") -> None:
        """Raise an error that says what is in the way if fewer than `needed` rows can be predicted."""
        if (usable := len(self.rows(order))) >= needed:
            return
        message = f"Too few rows: order {order} leaves {usable} to fit, and at least {needed} are needed."
        if culprits := self._series_to_drop(order, needed):
            message += (
                f" Missing values are the cause. Leave out {listing(culprits)} with "
                f"{option('exclude', culprits)}, or fill short gaps, as in {option('fill', 2)}."
            )
        elif len(self.times) > 1:
            message += f" The longest trial has {max(map(len, self.times))} rows."
        elif self.clock[-1] >= len(self.clock):
            message += f" Time steps are missing; short gaps can be filled, as in {option('fill', 2)}."
        elif self.n_series > 3 * len(self.values):
            message += f" There are {self.n_series:,} columns: rows must be time."
        raise ValueError(f"{message} {advice}".strip())

    def _series_to_drop(self, order: int, needed: int) -> list[Hashable]:
        missing = np.isnan(self.values) & ~self.constant
        worst = np.argsort(-missing.sum(axis=0), kind="stable")[
            : min(missing.any(axis=0).sum(), self.n_series - 1)
        ]
        holes = missing.sum(axis=1)
        for count, series in enumerate(worst, 1):
            holes -= missing[:, series]
            if (self.history_of(holes == 0) >= order).sum() >= needed:
                return list(self.names[worst[:count]])
        return []

    def notes_at(self, order: int) -> list[str]:
        """The `notes`, and what gaps and short trials cost at this order."""
        notes, rows = list(self.notes), self.rows(order)
        if short := [name for name, times in zip(self.trial_names, self.times) if len(times) <= order]:
            notes.append(f"Trial {listing(short)} is too short for order {order}, and was not used.")
        possible = sum(max(0, len(times) - order) for times in self.times)
        if len(rows) < possible:
            note = f"Gaps left {len(rows):,} of {possible:,} rows usable."
            if holes := int(((np.diff(self.clock) > 1) & (np.diff(self.trial) == 0)).sum()):
                note += f" Time steps are missing in {counted(holes, 'place')}."
            counts = pd.Series((np.isnan(self.values) & ~self.constant).sum(axis=0), self.names).nlargest(5)
            if counts.any():
                worst = ", ".join(f"{name!r} ({count:,})" for name, count in counts[counts > 0].items())
                note += f" Most values are missing from {worst}."
            notes.append(note)
        return notes


def as_panel(data: Any, exog: Any = None, **options: Unpack[DataOptions]) -> Panel:
    """Tidy, align and prepare `data`. `exog` is a table beside it, or names some of its columns."""
    if unknown := [name for name in options if name not in DataOptions.__annotations__]:
        raise TypeError(f"Unexpected option {listing(unknown)}.")
    transform, fill = options.pop("transform", None), options.pop("fill", 0)
    keep_glitches = options.pop("keep_glitches", False)
    table_options: Any = options
    frames, exog_names = _with_exog(frames_of(data), exog)
    trials = []
    for number, frame in enumerate(frames):
        try:
            trials += tidy(frame, keep=exog_names, **table_options)
        except ValueError as error:
            raise ValueError(f"Trial {number}: {error}" if len(frames) > 1 else str(error)) from None
    trial_names = [str(trial.attrs.get("trial", number)) for number, trial in enumerate(trials)]
    notes = list(dict.fromkeys(note for trial in trials for note in trial.attrs["notes"]))
    trials = _same_columns(trials, trial_names)
    cadence = Cadence.infer([trial.index for trial in trials])
    if not keep_glitches:
        trials = without_glitches(trials, notes)
    if fill:
        trials = fill_forward(trials, cadence, fill, notes)
    clocks = [cadence.clock(trial.index) for trial in trials]
    if transform:
        trials = transformed(trials, clocks, transform, exog_names, notes)

    columns = trials[0].columns
    values = np.vstack([trial.to_numpy() for trial in trials]) if len(trials) > 1 else trials[0].to_numpy()
    is_exog = columns.map(str).isin([str(name) for name in exog_names])
    empty = np.isnan(np.fmax.reduce(values)) & ~is_exog
    if empty.any():
        notes.append(f"Left out {listing(columns[empty])}: every value is missing.")
    series = ~is_exog & ~empty
    if not series.any():
        raise ValueError("There is no series to fit. " + " ".join(notes))
    return Panel(
        values if series.all() else values[:, series],
        columns if series.all() else columns[series],
        values[:, is_exog],
        list(columns[is_exog]),
        [trial.index for trial in trials],
        trial_names,
        cadence,
        np.concatenate(clocks),
        np.repeat(np.arange(len(trials)), [len(trial) for trial in trials]),
        notes,
    )


def _with_exog(frames: list[pd.DataFrame], exog: Names | Any) -> tuple[list[pd.DataFrame], list[Hashable]]:
    named = isinstance(exog, Sequence) and all(isinstance(name, str) for name in exog)
    if exog is None or named:
        return frames, as_list(exog)
    extras = frames_of(exog)
    if [len(extra) for extra in extras] != [len(frame) for frame in frames]:
        raise ValueError("exog must have a row for each row of data, trial by trial.")
    joined = []
    for frame, extra in zip(frames, extras):
        if not isinstance(extra.index, pd.RangeIndex) and not extra.index.equals(frame.index):
            if not (extra.index.is_unique and frame.index.isin(extra.index).all()):
                raise ValueError("exog and data have different row labels; give them the same index.")
            extra = extra.loc[frame.index]
        extra = extra.set_axis(frame.index).rename(
            columns=lambda name: name if isinstance(name, str) else f"exog {name}"
        )
        both = pd.concat([frame, extra], axis=1)
        both.attrs = frame.attrs
        joined.append(both)
    return joined, list(extra.columns)


def _same_columns(trials: list[pd.DataFrame], names: list[str]) -> list[pd.DataFrame]:
    columns = trials[0].columns
    for trial, name in zip(trials, names):
        if len(odd := columns.symmetric_difference(trial.columns, sort=False)):
            raise ValueError(
                f"Trials {names[0]!r} and {name!r} do not hold the same series: {listing(odd)} is in "
                f"only one. Choose the common ones with {option('columns', ['NAME', '...'])}."
            )
    return [trial if trial.columns.equals(columns) else trial[columns] for trial in trials]
