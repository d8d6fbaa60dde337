"""What an experiment is given, and what it gives back."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from tqdm import tqdm

Size = TypeVar("Size")


@dataclass(frozen=True)
class Plan:
    """The choices made on the command line."""

    seed: int
    quick: bool

    def size(self, *, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def runs(self, count: int, label: str) -> Iterator[tuple[int, np.random.Generator]]:
        """Numbered random streams, with a progress bar on a terminal.

        A stream depends on the label and not on what ran before, so an experiment run alone gives the
        same numbers as in the whole set.
        """
        for run in tqdm(range(2 if self.quick else count), label, unit=" runs", leave=False, disable=None):
            yield run, np.random.default_rng([self.seed, zlib.crc32(label.encode()), run])


@dataclass(frozen=True, eq=False)
class Outcome:
    """A figure, and the tables that its verdict rests on, by caption."""

    figure: Figure
    tables: dict[str, pd.DataFrame]
