"""The data as the classical methods see them: one dense regression on all lags."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dwgref.classical.products import Products
from dwgref.design.lags import lagged
from dwgref.runtime.arguments import as_list, whole_number
from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.memory import require_bytes
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.local import Absorbed
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.usage import require_rows

_DEPENDENT = 3e-6  # a standardised direction with less spread than this is rounding error
_INVOLVED = 1e-4  # a column with less weight than this in a dependence has no part in it


def standardise(panel: Panel, terms: Terms) -> Standardised:
    """The series net of `terms`, and of a level for each trial."""
    require_rows(panel, 1, 2)
    return choose_terms(panel, ["levels", *as_list(terms)])


@dataclass(frozen=True, eq=False)
class Sample:
    """The standardised Y and Z (3.6) over the usable lag windows, and the free regressors beside them.

    The terms that each trial has to itself are not among those, and are fitted by `regress`.
    """

    standardised: Standardised
    order: int
    rows: Ints
    future: Floats
    past: Floats
    free: Floats

    @classmethod
    def of(
        cls, standardised: Standardised, order: int, *, overdetermined: bool = True, exog_lags: bool = False
    ) -> "Sample":
        """With `exog_lags`, the free regressors include `order` lags of each exogenous one."""
        panel, order = standardised.panel, whole_number("order", order)
        n_free = standardised.n_free + (order * len(panel.exog_names) if exog_lags else 0)
        if overdetermined:
            advice = "Least squares needs more rows than coefficients. dwgref.fit does not: try that."
            require_rows(panel, order, int(standardised.active.sum()) * order + n_free + 1, advice)
        else:
            require_rows(panel, order, standardised.rows_needed(order))
        rows = panel.rows(order)
        width = panel.n_series * order + n_free - standardised.n_free + standardised.n_free_columns
        advice = "dwgref.fit never forms that matrix."
        require_bytes(
            32 * width * max(len(rows), width), f"{len(rows):,} rows of {width:,} regressors", advice
        )
        values = standardised.read(slice(None))
        free = standardised.free_columns(rows)
        if exog_lags:
            free = np.hstack([free, lagged(standardised.read_exog(slice(None)), rows, order)])
        return cls(standardised, order, rows, values[rows], lagged(values, rows, order), free)

    def for_targets(self, targets: Ints) -> "Sample":
        """The rows that count for all of these, and that lie in no series' long gap."""
        series = self.standardised
        if not series.panel.has_gaps:
            return self
        kept = series.counted.mask(self.rows, targets).all(axis=1)
        for lag in range(1, self.order + 1):
            kept &= series.bridges.long_variances[self.rows - lag].sum(axis=1) == 0
        return replace(
            self, rows=self.rows[kept], future=self.future[kept], past=self.past[kept], free=self.free[kept]
        )

    def regress(self, design: Floats, future: Floats) -> "LeastSquares":
        """On the `design` and on the free regressors, whose coefficients come last."""
        absorbed, taken = (
            self.standardised.by_trial(self.rows),
            self.standardised.taken_by_response(self.rows),
        )
        return LeastSquares(np.hstack([design, self.free]), future, absorbed, taken)

    @cached_property
    def products(self) -> Products:
        """Of the past and then the future, net of the free regressors."""
        n_rows, n = self.future.shape
        free = self.regress(self.past[:, :0], np.hstack([self.past, self.future]))
        values = np.ascontiguousarray(free.residuals.T)
        lags, targets = np.arange(n * self.order).reshape(self.order, n).T, n * self.order + np.arange(n)
        return Products(
            values @ values.T / n_rows, lags, targets, n_rows, free.spare_rows, values, free.leverage
        )

    def columns(self, series: list[int], order: int | None = None) -> Ints:
        """Where the first `order` lags of `series` stand in `past`."""
        lags = np.arange(self.order if order is None else order)
        return (lags[:, None] * self.future.shape[1] + np.array(series, dtype=int)).ravel()


class LeastSquares:
    """All targets regressed on one design, by a singular value decomposition that every test then shares.

    Any `absorbed` columns are fitted too, and `taken` more rows count as used up.
    """

    def __init__(
        self, design: Floats, future: Floats, absorbed: Absorbed | None = None, taken: int = 0
    ) -> None:
        self._absorbed = absorbed
        if absorbed:
            design, future, taken = absorbed.net(design), absorbed.net(future), taken + absorbed.rank
        left, spread, right = np.linalg.svd(design, full_matrices=len(design) < design.shape[1])
        rank = int((spread > _DEPENDENT * np.sqrt(len(design))).sum())
        self.basis: Floats = left[:, :rank]
        self.to_coefs, self._null = right[:rank].T / spread[:rank], right[rank:].T
        self.explained: Floats = self.basis.T @ future
        self.residuals: Floats = future - self.basis @ self.explained
        self.spare_rows = len(design) - rank - taken

    @property
    def coefficients(self) -> Floats:
        """A column for each target; the shortest solution if regressors are collinear."""
        return self.to_coefs @ self.explained

    @cached_property
    def leverage(self) -> Floats:
        basis = np.hstack([self.basis, self._absorbed.basis()]) if self._absorbed else self.basis
        return (basis**2).sum(axis=1)

    def own_directions(self, columns: Ints) -> Floats:
        """Orthonormal directions, in the coordinates of `basis`, that only these columns span."""
        contrasts = np.eye(len(columns))
        if self._null.size:
            axes, weights, _ = np.linalg.svd(self._null[columns])
            contrasts = axes[:, int((weights > _INVOLVED).sum()) :]
        return np.linalg.qr(self.to_coefs[columns].T @ contrasts)[0]

    def dependent_on(self, columns: Ints) -> Ints:
        """The columns of the design that share an exact linear relation with these."""
        return np.flatnonzero(np.abs(self._null @ self._null[columns].T).max(axis=1) > _INVOLVED**2)
