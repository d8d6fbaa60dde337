"""Least-squares tests of Granger causality: one hypothesis, or every pair."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.classical.criteria import classical_order
from dwgref.classical.estimate import CORRECTIONS, Estimate, adjusted
from dwgref.classical.sample import LeastSquares, Sample, standardise
from dwgref.classical.statistics import Statistic
from dwgref.design.layouts import from_standard
from dwgref.process.interaction import roles
from dwgref.runtime.arguments import Names, flag, number_in, position_of, whole_number
from dwgref.runtime.arrays import Ints
from dwgref.runtime.wording import counted, listing, option, printable
from dwgref.series.collinear import find_collinearity, notes_on_series
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.terms import describe
from dwgref.series.usage import notes_at, notes_on_bridges


@dataclass(frozen=True)
class GrangerTest:
    """The result of :func:`dwgref.granger_test`; printing it gives the hypothesis in words.

    Attributes
    ----------
    statistic, pvalue
        Infinity and 0 if the source predicts the target exactly.
    df
        The number of restrictions, and the residual degrees of freedom, which only the F test uses.
    null, method
        In words.
    """

    statistic: float
    pvalue: float
    df: tuple[int, int]
    null: str
    method: str
    order: int
    n_rows: int
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        lines = [
            f"Null hypothesis: {self.null}.",
            f"{self.method}; {self.n_rows:,} rows.",
            f"statistic = {self.statistic:.4g}, df = {self.df}, p = {self.pvalue:.4g}",
        ]
        return printable("\n".join(lines + self.notes))


def granger_test(
    data: Any,
    *,
    source: Names,
    target: Names,
    order: int | None = None,
    given: Names | None = None,
    kind: str = "f",
    robust: bool | str = False,
    df: str = "equation",
    augment: int = 0,
    terms: Terms = None,
    exog: Any = None,
    exog_lags: bool = False,
    bridge: bool = False,
    **options: Unpack[DataOptions],
) -> GrangerTest:
    """Test whether the past of `source` helps to predict `target`, by least squares with an intercept.

    Parameters
    ----------
    source, target
        A series, or a list of them.
    order
        The number of lags tested. By default AIC chooses it.
    given
        The series conditioned on: all the others by default, and ``[]`` for a pairwise test.
    kind
        ``"f"``, ``"wald"`` or ``"lr"``.
    robust
        Allow for errors whose variance changes. ``"HC0"`` is the sandwich of 3.13 and 3.14, and True
        is ``"HC3"``, which corrects it for small samples.
    df
        The F test's denominator: ``"equation"`` for T - np - 1 as in R's lmtest, or ``"system"`` for
        n times that, as in R's vars and statsmodels' ``test_causality``.
    augment
        Further lags that are fitted but not tested (Toda and Yamamoto): 1 for random walks.
    exog_lags
        Control for as many lags of `exog` as of the series, and not only for its present value. A nuisance
        that is added to the measurements needs this, since it is in their lags too.
    bridge
        By default only complete lag windows are used, and the test is exact. True bridges gaps of up to
        three steps as :func:`dwgref.fit` does, and the test is then approximate.
    terms, exog, **options
        As for :func:`dwgref.fit`, except that no terms are looked for unless ``terms="auto"``.
        Each trial has its own intercept.

    Examples
    --------
    >>> import dwgref
    >>> data = dwgref.VARProcess([[0.5, 0.0], [0.4, 0.2]], names=["x", "y"]).simulate(300, seed=0)
    >>> result = dwgref.granger_test(data, source="x", target="y", order=1)
    >>> result.df, result.pvalue < 0.001
    ((1, 296), True)
    """
    statistic, panel = Statistic.named(kind, robust, df), _panel(data, exog, bridge, options)
    x, y, z = roles(panel.names, source, target, given, panel.set_aside)
    sources, targets, others = (list(panel.names[group]) for group in (x, y, z))
    standardised = standardise(panel.among(x + y + z), terms)
    x, y = list(range(len(x))), list(range(len(x), len(x) + len(y)))
    if idle := [name for name, active in zip(sources + targets, standardised.active) if not active]:
        raise ValueError(
            f"{listing(idle)} is constant, or explained fully by the terms, so there is nothing to test."
        )
    order, sample = _sampled(standardised, order, augment, exog_lags)
    sample = sample.for_targets(np.array(y))
    if (fit := _fit(sample)) is None:
        raise ValueError(f"Gaps leave {len(sample.rows):,} rows, too few for the test.")
    directions = fit.own_directions(sample.columns(x, order))
    if not directions.size or np.linalg.matrix_rank(sample.future[:, y], tol=1e-6) < len(y):
        related = fit.dependent_on(sample.columns(y if directions.size else x, order))
        tied = standardised.panel.names[
            np.unique(related[related < sample.past.shape[1]] % len(standardised.active))
        ]
        raise ValueError(
            f"The test is not identifiable: the pasts of {listing(tied)} determine each other exactly. "
            "Leave out the redundant series, or test them together as the source."
        )
    values, pvalues, degrees = statistic.evaluate(fit, directions, np.array([y]))
    condition = f", given the past of {listing(others)}" if others else ""
    null = f"the past of {listing(sources)} does not help to predict {listing(targets)}{condition}"
    _, notes = _notes(sample, np.full(len(x + y + z), len(sample.rows)))
    if np.isinf(values[0]):
        notes.append("The source predicts the target exactly.")
    method = _method(statistic, sample, order, exog_lags)
    return GrangerTest(
        float(values[0]), float(pvalues[0]), degrees, null, method, order, len(sample.rows), notes
    )


@dataclass(frozen=True, eq=False, repr=False)
class GrangerTests(Estimate):
    """The result of :func:`dwgref.granger_tests`: a graph whose `scores` are the test statistics.

    Attributes
    ----------
    table
        A row for each ordered pair, smallest p-value first. A pair that cannot be tested has NaN.
    not_identifiable
        Groups of series that are exact multiples or combinations of each other.
    """

    table: pd.DataFrame
    not_identifiable: list[list[Hashable]]

    def __str__(self) -> str:
        found = self.table[self.table.edge].drop(columns="edge")
        lines = [
            f"{self.method}.",
            *self.notes,
            f"{len(found):,} of {counted(len(self.table), 'pair')} are edges.",
        ]
        if len(found):
            lines.append(found.to_string(index=False, max_rows=40, float_format="{:.4g}".format))
        return printable("\n".join(lines))


def granger_tests(
    data: Any,
    order: int | None = None,
    *,
    level: float = 0.05,
    correction: str = "bh",
    kind: str = "f",
    robust: bool | str = False,
    df: str = "equation",
    augment: int = 0,
    terms: Terms = None,
    exog: Any = None,
    exog_lags: bool = False,
    bridge: bool = False,
    **options: Unpack[DataOptions],
) -> GrangerTests:
    """Test every ordered pair given all the other series, from one factorisation.

    Parameters
    ----------
    level, correction
        A pair is an edge if its p-value is below `level` after ``"bh"`` (Benjamini-Hochberg),
        ``"bonferroni"`` or ``"none"``.
    order, kind, robust, df, augment, terms, exog, exog_lags, bridge, **options
        As for :func:`granger_test`.
    """
    statistic, level = Statistic.named(kind, robust, df), number_in("level", level, 0, 1, closed=False)
    correction = list(CORRECTIONS)[position_of(correction, CORRECTIONS, "correction")]
    standardised = standardise(_panel(data, exog, bridge, options), terms)
    order, sample = _sampled(standardised, order, augment, exog_lags)
    names, n = standardised.panel.names, len(standardised.active)
    values, pvalues, degrees = np.full((n, n), np.nan), np.full((n, n), np.nan), np.zeros((n, n, 2), int)
    B, errors, rows_used = np.zeros((n * sample.order, n)), np.zeros(sample.future.shape), np.zeros(n, int)
    for _, members in standardised.counted.split(np.arange(n)):
        own = sample.for_targets(members)
        if (fit := _fit(own)) is None:
            continue
        B[:, members], rows_used[members] = fit.coefficients[: len(B), members], len(own.rows)
        at = np.ix_(np.searchsorted(sample.rows, own.rows), members)
        errors[at] = fit.residuals[:, members] / np.sqrt(fit.spare_rows)
        for source in range(n):
            targets = members[standardised.active[members] & (members != source)]
            if (directions := fit.own_directions(sample.columns([source], order))).size and len(targets):
                values[targets, source], pvalues[targets, source], degrees[members, source] = (
                    statistic.evaluate(fit, directions, targets[:, None])
                )

    corrected = adjusted(pvalues, correction)
    targets, sources = pairs = np.nonzero(~np.eye(n, dtype=bool))
    table = pd.DataFrame({"source": names[sources], "target": names[targets], "statistic": values[pairs]})
    table[["df_num", "df_denom"]] = degrees[pairs]
    table = table.assign(pvalue=pvalues[pairs], adjusted=corrected[pairs], edge=corrected[pairs] < level)
    table = table.sort_values(["pvalue", "statistic"], ascending=[True, False], ignore_index=True)
    groups, notes = _notes(sample, rows_used)
    method = f"{_method(statistic, sample, order, exog_lags)}; level {level:g}, {CORRECTIONS[correction][1]}"
    coefs = from_standard(B)
    scores = np.where(np.isnan(values), 0, values)
    noise = errors.T @ errors
    return GrangerTests.of(
        sample, coefs, noise, corrected < level, scores, method, notes, table=table, not_identifiable=groups
    )


def _panel(data: Any, exog: Any, bridge: bool, options: DataOptions) -> Panel:
    return replace(as_panel(data, exog, **options), bridges=flag("bridge", bridge))


def _sampled(
    standardised: Standardised, order: int | None, augment: int, exog_lags: bool
) -> tuple[int, Sample]:
    if flag("exog_lags", exog_lags) and not standardised.panel.exog_names:
        raise ValueError(f"{option('exog_lags', True)} has no effect without exog.")
    order = classical_order(standardised, order, exog_lags)
    sample = Sample.of(standardised, order + whole_number("augment", augment, least=0), exog_lags=exog_lags)
    return order, sample


def _fit(sample: Sample) -> LeastSquares | None:
    """None if gaps leave no row to spare."""
    fit = sample.regress(sample.past, sample.future) if len(sample.rows) else None
    return fit if fit and fit.spare_rows > 0 else None


def _method(statistic: Statistic, sample: Sample, order: int, exog_lags: bool) -> str:
    extra = f" and {sample.order - order} untested" if sample.order > order else ""
    terms = ", ".join(["constant", *describe(sample.standardised.terms)])
    if exog_lags:
        terms += ", exog and its lags"
    return f"{statistic}, with {counted(order, 'lag')}{extra} ({terms})"


def _notes(sample: Sample, rows_used: Ints) -> tuple[list[list[Hashable]], list[str]]:
    panel = sample.standardised.panel
    groups = [list(panel.names[group]) for group in find_collinearity(sample.standardised).groups]
    of_rows = notes_at(panel, sample.order) + notes_on_bridges(panel, len(sample.rows), rows_used)
    return groups, of_rows + notes_on_series(sample.standardised, groups)
