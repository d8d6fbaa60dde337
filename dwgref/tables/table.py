"""A tidied trial, and the frame in which `read_table` hands one out."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

Labels = tuple[tuple[Hashable, Hashable], ...]  # each column that names the trials, with its value in one


@dataclass(frozen=True, eq=False)
class Trial:
    """Floats indexed by time, oldest first, with what was done to get them."""

    frame: pd.DataFrame
    name: str | None
    notes: list[str]
    set_aside: Mapping[Hashable, str] = field(default_factory=dict)  # why a column is no series
    labels: Labels = ()


@dataclass(frozen=True)
class Reading:
    """What the reader settled: which columns are series whatever they look like, and what it left out."""

    series: tuple[Hashable, ...] = ()
    notes: tuple[str, ...] = ()
    trial: str | None = None
    set_aside: tuple[tuple[Hashable, str], ...] = ()
    labels: Labels = ()

    @classmethod
    def merged(cls, readings: list["Reading"]) -> "Reading":
        trials = {reading.trial for reading in readings} - {None}
        labels = {reading.labels for reading in readings} - {()}
        return cls(
            tuple(dict.fromkeys(name for reading in readings for name in reading.series)),
            tuple(dict.fromkeys(note for reading in readings for note in reading.notes)),
            trials.pop() if len(trials) == 1 else None,
            tuple(dict.fromkeys(pair for reading in readings for pair in reading.set_aside)),
            labels.pop() if len(labels) == 1 else (),
        )


class Table(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that remembers its `Reading`, so that `fit` need not guess the columns' roles again.

    A frame's `attrs` are its owner's, and are never read.
    """

    _metadata: ClassVar[list[str]] = ["_reading"]  # what pandas pickles besides the data
    _reading = Reading()

    @classmethod
    def of(cls, trial: Trial) -> "Table":
        table = cls(trial.frame, copy=False)
        table._reading = Reading(
            tuple(table.columns), tuple(trial.notes), trial.name, tuple(trial.set_aside.items()), trial.labels
        )
        table.attrs["notes"] = list(trial.notes)
        return table

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> "Table":
        """pandas' hook for a result of `other`, which for a concatenation lists its inputs."""
        if isinstance(other, pd.DataFrame | pd.Series):
            inputs = [other]
        else:  # the attribute was renamed in pandas 3
            inputs = getattr(other, "input_objs", None) or getattr(other, "objs", [])
        readings = [frame._reading for frame in (self, *inputs) if isinstance(frame, Table)]
        super().__finalize__(other, method, **options)
        self._reading = Reading.merged(readings)
        return self


def reading_of(frame: pd.DataFrame) -> Reading:
    return frame._reading if isinstance(frame, Table) else Reading()
