"""Each series regressed on its own lags and on terms: the yardstick by which a term is judged."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.products import Products, Regressions
from dwgref.series.standardised import Standardised
from dwgref.series.terms import Term, TermColumns

_MOST_LAGS = 8
_ROWS_KEPT = 0.85
_ROWS_PER_LAG = 20
_NEGLIGIBLE = 1e-10  # a mean square, where columns and series are about 1 in size


def enough_lags(series: Standardised) -> int:
    """Enough to absorb a stochastic rhythm, while keeping most of the rows."""
    panel = series.panel
    least_rows = _ROWS_KEPT * panel.usable.sum()
    depths = range(2, _MOST_LAGS + 1)
    return max((p for p in depths if len(panel.rows(p)) >= max(least_rows, _ROWS_PER_LAG * p)), default=1)


def lag_windows(series: Standardised, rows: Ints, lags: int, chosen: slice | Ints = slice(None)) -> Floats:
    """As [series, lag, row], from the oldest lag to the present, at `rows` that lie close together."""
    values = np.ascontiguousarray(series.read(slice(rows[0] - lags, rows[-1] + 1), chosen).T)
    return values.take(rows - rows[0] + np.arange(lags + 1)[:, None], axis=1)


@dataclass(frozen=True, eq=False)
class OwnFit:
    """For each series: its log residual sum of squares, and the rows that the terms leave to spare."""

    log_squares: Floats
    spare_rows: Ints


class OwnPast:
    """Fits on `lags` own lags, exog and any of the `terms`, from one pass over the data."""

    def __init__(self, series: Standardised, terms: list[Term], lags: int) -> None:
        self._timeline, self.lags = series.timeline, lags
        columns, rows = TermColumns(terms, series.timeline), series.panel.rows(lags)
        self._regressions = Regressions(
            own=lambda rows, chosen: lag_windows(series, rows, lags, chosen),
            shared=lambda rows: np.hstack([series.read_exog(rows), columns.shared(rows)]),
            rows=rows,
            cohorts=series.counted,
        )
        shared = [term for term in terms if term.scope == "shared"]
        ends = np.cumsum([len(series.panel.exog_names)] + [term.width for term in shared])
        self._exog = np.arange(ends[0])
        self._where = {term: np.arange(first, end) for term, first, end in zip(shared, ends, ends[1:])}
        self._negligible = _NEGLIGIBLE * len(rows)
        self._net_of_trials: dict[tuple[Term, ...], Products] = {(): self._regressions.products()}
        self._latest: dict[tuple[Term, ...], Products] = {}
        self.n_rows = series.counted.counts(rows)

    def fit(self, terms: list[Term]) -> OwnFit:
        """Fits that differ only in their last term share most of the work."""
        *others, last = terms
        if last.scope == "shared":
            products = self._given(self._fitted(tuple(others)), self._where[last], keep=False)
        else:
            products = self._fitted(tuple(terms))
        precisions = np.linalg.inv(products.own + self._negligible * np.eye(self.lags + 1))[:, -1, -1]
        return OwnFit(-np.log(np.abs(precisions)), products.spare_rows)

    def _fitted(self, terms: tuple[Term, ...]) -> Products:
        if terms not in self._latest:
            by_trial = tuple(term for term in terms if term.scope == "trial")
            if by_trial not in self._net_of_trials:
                local = TermColumns(by_trial, self._timeline).by_trial
                assert local is not None
                self._net_of_trials[by_trial] = self._regressions.net_of(local, self._net_of_trials[()])
            columns = np.concatenate([self._exog, *(self._where[one] for one in terms if one in self._where)])
            self._latest = {terms: self._given(self._net_of_trials[by_trial], columns, keep=True)}
        return self._latest[terms]

    def _given(self, products: Products, columns: Ints, *, keep: bool) -> Products:
        """What these shared `columns` leave of the series and, to `keep` them, of all the shared columns."""
        labels, block = self._regressions.cohorts.labels, products.gram[:, columns[:, None], columns]
        values, axes = np.linalg.eigh(block)
        kept = values > self._negligible
        whitening = (axes / np.sqrt(np.where(kept, values, np.inf))[:, None]).swapaxes(1, 2)
        explained = products.cross[:, :, columns] @ whitening[labels].swapaxes(1, 2)
        gram, cross = products.gram, products.cross
        if keep:
            others = whitening @ gram[:, columns]
            gram = gram - others.swapaxes(1, 2) @ others
            cross = cross - explained @ (others[labels] if len(others) > 1 else others)
        own = products.own - explained @ explained.swapaxes(1, 2)
        return Products(gram, cross, own, products.spare_rows - kept.sum(axis=1)[labels])
