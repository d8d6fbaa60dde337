"""Each series against its own past: the yardstick by which an adjustment is judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import EPS, Floats, Ints
from dwgref.series.blocks import BLOCK_CELLS
from dwgref.series.local import TERM_CUTOFF, Absorbed
from dwgref.series.standardised import Standardised

LEVEL = 0.01  # the chance of making a needless adjustment of one kind to any series
LAGS = 2  # enough for a rhythm; many more would mimic a step as well as a step does
DEEPEST = 24
ROUNDING = 1e-16  # a mean square that is nothing beside a standardised series
_ROWS_KEPT = 0.85  # every run of rows loses its first ones to the lags
_ROWS_PER_LAG = 8
_FEWEST_ROWS = 40  # fewer cannot tell one account of a series from another
_MOST_CELLS = 2**24  # 128 MiB of free columns
_MOST_TRIAL_COLUMNS = 32
_RIDGE = 1e-11  # of each sum of squares: well above the rounding error in a long sum
_TINY = 1e-200


def deepest(series: Standardised) -> int:
    """The most own lags that the data can afford."""
    panel = series.panel
    n_rows = len(panel.rows(1))

    def affordable(depth: int) -> bool:
        left = len(panel.rows(depth))
        return left >= _ROWS_KEPT * n_rows and left - series.n_free >= _ROWS_PER_LAG * depth

    return max(filter(affordable, range(1, DEEPEST + 1)), default=0)


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Regressions on `LAGS` own lags and on free columns. Arrays hold one series in each row.

    Attributes
    ----------
    rows
        The usable rows that these series have, at which they are given.
    predicted
        The positions in `rows` that have all their lags.
    basis, predicted_basis
        Orthonormal columns that span the free ones, at `rows` and at the predicted among them.
    absorbed
        Terms of each trial or step that are too many to be among those, at the predicted rows.
    """

    rows: Ints
    predicted: Ints
    basis: Floats
    predicted_basis: Floats
    absorbed: list[Absorbed]

    @classmethod
    def of(cls, series: Standardised, degree: int, cohort: int) -> "Autoregression | None":
        """With the free columns of `series`, and a polynomial of time of this `degree`.

        It is for one `cohort` of the observed series, and None if those have too few rows.
        """
        panel, terms = series.panel, series.columns
        has = panel.usable & panel.observed.has[:, cohort]
        rows = np.flatnonzero(has)
        predicted = np.flatnonzero(panel.history_of(has)[rows] >= LAGS)
        if len(predicted) < _FEWEST_ROWS:
            return None
        clock = panel.clock[rows] - panel.clock[rows].min()
        columns = [np.polynomial.legendre.legvander(2 * clock / clock.max() - 1, degree)]
        # Over so many rows it matters little that `series.read` took these out beforehand, and not jointly.
        if len(rows) * series.n_free_columns <= _MOST_CELLS:
            columns.append(series.free_columns(rows))
        absorbed = [terms.by_step] if terms.by_step else []
        if terms.by_trial and has_many_trial_terms(series):
            absorbed.append(terms.by_trial)
        elif terms.by_trial:
            columns.append(terms.by_trial.dense(rows))
        free = np.hstack(columns)
        at_predicted = [Absorbed(local, rows[predicted]) for local in absorbed]
        model = cls(rows, predicted, _orthonormal(free), _orthonormal(free[predicted]), at_predicted)
        return model if model.spare_rows >= _FEWEST_ROWS else None

    @property
    def spare_rows(self) -> int:
        return (
            len(self.predicted)
            - self.predicted_basis.shape[1]
            - LAGS
            - sum(one.rank for one in self.absorbed)
        )

    def blocks(self, series: Ints, copies: int) -> Iterator[Ints]:
        """Split `series` so that this many `copies` of a block stay small."""
        width = max(1, BLOCK_CELLS // (copies * len(self.rows)))
        return (series[start : start + width] for start in range(0, len(series), width))

    def lagged(self, values: Floats) -> Floats:
        """As [series, column, predicted row]: the lags, and last the values themselves."""
        return values.take(self.predicted - np.arange(LAGS, -1, -1)[:, None], axis=1)

    def errors(self, values: Floats) -> Floats:
        """The one-step errors at the predicted rows."""
        columns = self.lagged(values)
        for absorbed in self.absorbed:
            columns = absorbed.net(columns.reshape(-1, len(self.predicted)).T).T.reshape(columns.shape)
        columns = net_of(self.predicted_basis, columns)
        coefs, _ = regress_last(columns @ columns.transpose(0, 2, 1))
        return columns[:, -1] - np.einsum("sl,slt->st", coefs, columns[:, :-1])

    def deviance(self, errors: Floats) -> Floats:
        """Minus twice the Gaussian log-likelihood, up to a constant."""
        return self.spare_rows * np.log((errors**2).sum(axis=1) + _TINY)


def autoregressions(series: Standardised, chosen: Ints, degree: int) -> Iterator[tuple[Autoregression, Ints]]:
    """Those of the `chosen` series that have the same rows, and enough of them, each with their model."""
    for cohort, members in series.panel.observed.split(chosen):
        if model := Autoregression.of(series, degree, cohort):
            yield model, members


def has_many_trial_terms(series: Standardised) -> bool:
    """Too many to hold as columns."""
    local = series.columns.by_trial
    return local is not None and local.n_owners * local.width > _MOST_TRIAL_COLUMNS


def net_of(basis: Floats, values: Floats) -> Floats:
    """What the orthonormal `basis` leaves of `values`, whose last axis is time."""
    flat = values.reshape(-1, len(basis))
    return (flat - (flat @ basis) @ basis.T).reshape(values.shape)


def regress_last(grams: Floats) -> tuple[Floats, Floats]:
    """From a stack of Gram matrices, the last column's coefficients on the others and its error squares."""
    last = np.linalg.inv(ridged(grams))[:, -1]  # proportional to (-coefficients, 1)
    return -last[:, :-1] / last[:, -1:], 1 / np.abs(last[:, -1])


def ridged(grams: Floats) -> Floats:
    """Gram matrices made positive definite, so that an exact fit can still be solved for."""
    largest = np.abs(grams).max(axis=(-2, -1), keepdims=True)
    return grams + np.eye(grams.shape[-1]) * (_RIDGE * np.abs(grams) + EPS * largest + _TINY)


def _orthonormal(columns: Floats) -> Floats:
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > TERM_CUTOFF * values[-1]
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))
