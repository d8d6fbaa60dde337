"""The data as the classical methods see them: one dense regression on all lags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dwgref.design.lags import lagged
from dwgref.runtime.arguments import as_list, whole_number
from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.memory import require_bytes
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised

_DEPENDENT = 3e-6  # a standardised direction with less spread than this is rounding error
_INVOLVED = 1e-4  # a column with less weight than this in a dependence has no part in it


def standardise(panel: Panel, terms: Terms) -> Standardised:
    """The series net of `terms`, and of a level for each trial."""
    panel.require_rows(1, 2)
    return choose_terms(panel, ["levels", *as_list(terms)])


@dataclass(frozen=True, eq=False)
class Sample:
    """The standardised Y and Z (3.6) over the complete lag windows, and the free regressors beside them."""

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
            panel.require_rows(order, int(standardised.active.sum()) * order + n_free + 1, advice)
        else:
            panel.require_rows(order, standardised.rows_needed(order))
        rows = panel.rows(order)
        width = panel.n_series * order + n_free
        advice = "dwgref.fit never forms that matrix."
        require_bytes(
            32 * width * max(len(rows), width), f"{len(rows):,} rows of {width:,} regressors", advice
        )
        values = standardised.read(slice(None))
        free = standardised.free_columns(rows)
        if exog_lags:
            free = np.hstack([free, lagged(standardised.read_exog(slice(None)), rows, order)])
        return cls(standardised, order, rows, values[rows], lagged(values, rows, order), free)

    def columns(self, series: list[int], order: int | None = None) -> Ints:
        """Where the first `order` lags of `series` stand in `past`."""
        lags = np.arange(self.order if order is None else order)
        return (lags[:, None] * self.future.shape[1] + np.array(series, dtype=int)).ravel()


class LeastSquares:
    """All targets regressed on one design, by a singular value decomposition that every test then shares."""

    def __init__(self, design: Floats, future: Floats) -> None:
        left, spread, right = np.linalg.svd(design, full_matrices=len(design) < design.shape[1])
        rank = int((spread > _DEPENDENT * np.sqrt(len(design))).sum())
        self.basis: Floats = left[:, :rank]
        self._to_coefs, self._null = right[:rank].T / spread[:rank], right[rank:].T
        self.explained: Floats = self.basis.T @ future
        self.residuals: Floats = future - self.basis @ self.explained
        self.spare_rows = len(design) - rank

    @property
    def coefficients(self) -> Floats:
        """A column for each target; the shortest solution if regressors are collinear."""
        return self._to_coefs @ self.explained

    @cached_property
    def leverage(self) -> Floats:
        return (self.basis**2).sum(axis=1)

    def own_directions(self, columns: Ints) -> Floats:
        """Orthonormal directions, in the coordinates of `basis`, that only these columns span."""
        contrasts = np.eye(len(columns))
        if self._null.size:
            axes, weights, _ = np.linalg.svd(self._null[columns])
            contrasts = axes[:, int((weights > _INVOLVED).sum()) :]
        return np.linalg.qr(self._to_coefs[columns].T @ contrasts)[0]

    def dependent_on(self, columns: Ints) -> Ints:
        """The columns of the design that share an exact linear relation with these."""
        return np.flatnonzero(np.abs(self._null @ self._null[columns].T).max(axis=1) > _INVOLVED**2)
