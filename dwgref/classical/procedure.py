"""What one Granger test and the test of every pair share: their options, their rows, and their words."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from dwgref.classical.criteria import classical_order, selecting_order
from dwgref.classical.sample import Sample
from dwgref.classical.statistics import Statistic
from dwgref.classical.testers import Dense, Selecting, rows_to_select
from dwgref.runtime.arguments import flag, whole_number
from dwgref.runtime.arrays import Bools, Ints
from dwgref.runtime.wording import ON_COMMAND_LINE, counted, listing, option
from dwgref.series.collinear import find_collinearity, notes_on_series
from dwgref.series.standardised import Standardised
from dwgref.series.terms import describe
from dwgref.series.usage import notes_at, notes_on_bridges, require_rows

_SEVERAL_TRIALS = 3
# With less of its variance unexplained, and fewer rows' worth, a source's tests reject 8% or more at 5%.
_LEAST_UNEXPLAINED, _FEWEST_SURPRISES = 0.4, 60


@dataclass(frozen=True, eq=False)
class Procedure:
    """The `sample` has the lags that are tested, and any that are only fitted."""

    statistic: Statistic
    sample: Sample
    tester: Dense | Selecting
    exog_lags: bool

    @classmethod
    def of(
        cls,
        series: Standardised,
        statistic: Statistic,
        order: int | None,
        augment: int,
        exog_lags: bool,
        double_selection: bool,
    ) -> "Procedure":
        if flag("exog_lags", exog_lags) and not series.panel.exog_names:
            raise ValueError(f"{option('exog_lags', True)} has no effect without exog.")
        selects = flag("double_selection", double_selection)
        order = (selecting_order if selects else classical_order)(series, order, exog_lags)
        lags = order + whole_number("augment", augment, least=0)
        n_free = series.n_free + lags * len(series.panel.exog_names) * exog_lags
        if selects:
            require_rows(series.panel, lags, n_free + rows_to_select(lags), "A lower order needs fewer.")
        else:
            remedy = option("double_selection", True)
            advice = f"Least squares needs more rows than coefficients. With {remedy}, a test does not."
            require_rows(series.panel, lags, n_free + int(series.active.sum()) * lags + 1, advice)
        sample = Sample.of(series, lags, overdetermined=not selects, exog_lags=exog_lags)
        if selects:
            return cls(statistic, sample, Selecting.of(sample.products, order, statistic.sandwich), exog_lags)
        return cls(statistic, sample, Dense(sample, order, statistic.sandwich), exog_lags)

    @property
    def order(self) -> int:
        return self.tester.order

    @property
    def method(self) -> str:
        untested = self.sample.order - self.order
        lags = counted(self.order, "lag") + (f" and {untested} untested" if untested else "")
        terms = ["constant", *describe(self.sample.standardised.terms)]
        if self.exog_lags:
            terms.append("exog and its lags")
        selection = " after double selection" if isinstance(self.tester, Selecting) else ""
        return f"{self.statistic}{selection}, with {lags} ({', '.join(terms)})"

    def for_targets(self, targets: Ints) -> tuple[Sample, Dense | Selecting | None]:
        """Their rows, and the tester on those, unless gaps leave too few."""
        sample = self.sample.for_targets(targets)
        if not len(sample.rows):
            return sample, None
        tester = self.tester if sample is self.sample else self.tester.on(sample)
        return sample, tester if tester.has_room else None

    def notes(self, sources: Ints, n_rows: int, rows_used: Ints) -> tuple[list[list[Hashable]], list[str]]:
        """The groups of series that determine each other, and what was done to the data."""
        series, panel = self.sample.standardised, self.sample.standardised.panel
        groups = [list(panel.names[group]) for group in find_collinearity(series).groups]
        notes = notes_at(panel, self.sample.order) + notes_on_bridges(panel, n_rows, rows_used)
        notes += notes_on_series(series, groups)
        if len(panel.times) >= _SEVERAL_TRIALS:
            study = "dwgref subjects" if ON_COMMAND_LINE.get() else "dwgref.fit_subjects"
            notes.append(
                f"The {len(panel.times):,} trials are pooled. If they are subjects, one of them can make "
                f"an edge: use {study}."
            )
        persistent = panel.names[sources[_persistent(self.sample)[sources]]]
        if len(persistent) and self.sample.order == self.order:
            notes.append(
                f"For so few rows, the past of {listing(persistent)} lasts long, which makes p-values "
                f"too small. {option('augment', 1)} allows for that."
            )
        if crowded := sorted(self.tester.cut_short):
            notes.append(
                f"The rows could not hold all the controls of {listing(panel.names[crowded])}, so p-values "
                "that involve them may be too small. A lower order leaves room for more."
            )
        return groups, notes


def _persistent(sample: Sample) -> Bools:
    """The series whose own first lags leave too little of them to chance."""
    n_rows, n = sample.future.shape
    own = sample.past.reshape(n_rows, -1, n)[:, :2]
    cross = np.einsum("tls,ts->sl", own, sample.future)
    explained = np.einsum("sl,slm,sm->s", cross, np.linalg.pinv(np.einsum("tls,tms->slm", own, own)), cross)
    squares = (sample.future**2).sum(axis=0)
    unexplained = 1 - explained / np.maximum(squares, np.finfo(float).tiny)
    return (unexplained < _LEAST_UNEXPLAINED) & (n_rows * unexplained < _FEWEST_SURPRISES)
