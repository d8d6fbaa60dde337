"""The sums of products by which each series is regressed on terms, over the rows that it has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.blocks import row_blocks
from dwgref.series.cohorts import Cohorts
from dwgref.series.local import Absorbed, AtRows, Local


@dataclass(frozen=True, eq=False)
class Regressions:
    """Each series' own columns, on the `shared` ones, at those `rows` that its cohort has.

    `own` gives the columns of some series at some rows, as [series, column, row].
    """

    own: Callable[[Ints, Ints], Floats]
    shared: AtRows
    rows: Ints
    cohorts: Cohorts

    def products(self) -> "Products":
        series, first = np.arange(len(self.cohorts.labels)), self.rows[:1]
        n_own, n_shared = self.own(first, series[:1]).shape[1], self.shared(first).shape[1]
        gram = np.zeros((len(self.cohorts), n_shared, n_shared))
        cross, own = np.zeros((len(series), n_own, n_shared)), np.zeros((len(series), n_own, n_own))
        for block in row_blocks(self.rows, len(series) * n_own + n_shared, least=64):
            shared, columns = self.shared(block), self.own(block, series)
            gram += shared.T @ shared
            lacks = ~self.cohorts.has[block]
            for cohort in np.flatnonzero(lacks.any(axis=0)):
                lost = shared[lacks[:, cohort]]
                gram[cohort] -= lost.T @ lost
            if lacks.any():
                columns = columns * self.cohorts.mask(block).T[:, None]
            cross += (columns.reshape(-1, len(block)) @ shared).reshape(cross.shape)
            own += columns @ columns.swapaxes(1, 2)
        return Products(gram, cross, own, self.cohorts.counts(self.rows))

    def net_of(self, local: Local, products: "Products") -> "Products":
        """The `products` once `local` columns are fitted too."""
        gram, cross, own = products.gram.copy(), products.cross.copy(), products.own.copy()
        spare_rows = products.spare_rows.copy()
        for cohort, series, absorbed in self.absorbing(local):
            shared = absorbed.coordinates(self.shared).reshape(-1, gram.shape[1])
            columns = self.coordinates(absorbed, series).reshape(len(shared), len(series), -1)
            by_series = columns.transpose(1, 2, 0)
            gram[cohort] -= shared.T @ shared
            cross[series] -= by_series @ shared
            own[series] -= by_series @ by_series.swapaxes(1, 2)
            spare_rows[series] -= absorbed.rank
        return Products(gram, cross, own, spare_rows)

    def absorbing(self, local: Local) -> list[tuple[int, Ints, Absorbed]]:
        """Each cohort that has rows, its series, and the `local` columns over those rows."""
        groups = self.cohorts.split(np.flatnonzero(self.cohorts.counts(self.rows)))
        return [(at, series, Absorbed(local, self.cohorts.rows_of(at, self.rows))) for at, series in groups]

    def coordinates(self, absorbed: Absorbed, series: Ints) -> Floats:
        """Of the own columns of these `series`, side by side."""
        return absorbed.coordinates(lambda rows: self.own(rows, series).reshape(-1, len(rows)).T)


@dataclass(frozen=True, eq=False)
class Products:
    """The shared columns' `gram` for each cohort. For each series: its own columns' `cross` with those,
    their `own` Gram matrix, and its rows less any that local columns took.
    """

    gram: Floats
    cross: Floats
    own: Floats
    spare_rows: Ints
