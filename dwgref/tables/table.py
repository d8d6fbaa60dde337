"""A tidied trial, and the frame in which `read_table` hands one out."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd


@dataclass(frozen=True, eq=False)
class Trial:
    """Floats indexed by time, oldest first, with what was done to get them."""

    frame: pd.DataFrame
    name: str | None
    notes: list[str]


@dataclass(frozen=True)
class Reading:
    """What the reader settled: which columns are series whatever they look like, and what it left out."""

    series: tuple[Hashable, ...] = ()
    notes: tuple[str, ...] = ()
    trial: str | None = None


class Table(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that remembers its `Reading`, so that `fit` need not guess the columns' roles again.

    A frame's `attrs` are its owner's, and are never read.
    """

    _metadata: ClassVar[list[str]] = ["_reading"]  # pandas carries these through slices and arithmetic
    _reading = Reading()

    @classmethod
    def of(cls, trial: Trial) -> "Table":
        table = cls(trial.frame, copy=False)
        table._reading = Reading(tuple(table.columns), tuple(trial.notes), trial.name)
        table.attrs["notes"] = list(trial.notes)
        return table

    @property
    def _constructor(self) -> type["Table"]:
        return Table


def reading_of(frame: pd.DataFrame) -> Reading:
    return frame._reading if isinstance(frame, Table) else Reading()
