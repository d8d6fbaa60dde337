"""Series that have the same rows, and so can share the work of a regression."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Cohorts:
    """Each series' cohort is its entry in `labels`, and `has` marks each cohort's rows as [row, cohort]."""

    labels: Ints
    has: Bools

    @classmethod
    def of(cls, has: Bools) -> "Cohorts":
        """From a mask indexed [row, series]."""
        seen: dict[bytes, int] = {}
        patterns = np.packbits(has, axis=0).T
        labels = np.array([seen.setdefault(pattern.tobytes(), len(seen)) for pattern in patterns])
        return cls(labels, has[:, np.unique(labels, return_index=True)[1]])

    @classmethod
    def whole(cls, n_rows: int, n_series: int) -> "Cohorts":
        """Every series has every row."""
        return cls(np.zeros(n_series, dtype=np.int64), np.ones((n_rows, 1), dtype=bool))

    def __len__(self) -> int:
        return self.has.shape[1]

    def split(self, series: Ints) -> list[tuple[int, Ints]]:
        """The cohorts that these `series` are in, each with its share of them."""
        labels = self.labels[series]
        return [(int(cohort), series[labels == cohort]) for cohort in np.unique(labels)]

    def rows_of(self, cohort: int, rows: Ints) -> Ints:
        return rows[self.has[rows, cohort]]

    def mask(self, rows: slice | Ints, series: slice | Ints = slice(None)) -> Bools:
        """As [row, series], or one column that serves all."""
        return self.has[rows] if len(self) == 1 else self.has[rows][:, self.labels[series]]

    def counts(self, rows: Ints) -> Ints:
        """How many of these `rows` each series has."""
        return np.asarray(self.has[rows].sum(axis=0)[self.labels])
