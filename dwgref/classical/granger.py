"""Least-squares tests of Granger causality: one hypothesis, or every pair."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from dwgref.classical.all_pairs import AllPairs
from dwgref.classical.effects import Effects
from dwgref.classical.estimate import CORRECTIONS, Estimate, adjusted
from dwgref.classical.procedure import Procedure
from dwgref.classical.sample import standardise
from dwgref.classical.statistics import Statistic
from dwgref.design.layouts import from_standard
from dwgref.process.interaction import roles
from dwgref.runtime.arguments import Names, flag, number_in, position_of
from dwgref.runtime.wording import counted, listing, printable
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.panel import Panel

_MOST_TIED = 30  # series that a note names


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
    effects
        A row for each source, target and tested lag: its coefficient in the data's units, with its
        `standard_error` and the `lower` and `upper` ends of its confidence interval.
    """

    statistic: float
    pvalue: float
    df: tuple[int, int]
    null: str
    method: str
    order: int
    n_rows: int
    notes: list[str] = field(default_factory=list)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False)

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
    double_selection: bool = False,
    confidence: float = 0.95,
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
    double_selection
        Control only for the series that predict the target or the source's lags. The test then works with
        fewer rows than coefficients, and is valid if few series matter to each. See :doc:`/theory/inference`.
    confidence
        The level of the intervals in `effects`.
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
    confidence = number_in("confidence", confidence, 0, 1, closed=False)
    x, y, z = roles(panel.names, source, target, given, panel.set_aside)
    sources, targets, others = (list(panel.names[group]) for group in (x, y, z))
    standardised = standardise(panel.among(x + y + z), terms)
    x, y = list(range(len(x))), list(range(len(x), len(x) + len(y)))
    if idle := [name for name, active in zip(sources + targets, standardised.active) if not active]:
        raise ValueError(
            f"{listing(idle)} is constant, or explained fully by the terms, so there is nothing to test."
        )
    procedure = Procedure.of(standardised, statistic, order, augment, exog_lags, double_selection)
    sample, tester = procedure.for_targets(np.array(y))
    if tester is None:
        raise ValueError(f"Gaps leave {len(sample.rows):,} rows, too few for the test.")
    contrasts = tester.together(x, y)
    if contrasts.spare_rows[0] < len(y):
        raise ValueError(
            f"{len(sample.rows):,} rows are too few for these series and their controls. Test fewer."
        )
    names, n_directions = standardised.panel.names, contrasts.n_directions[0]
    if not n_directions or np.linalg.matrix_rank(sample.future[:, y], tol=1e-6) < len(y):
        tied = names[tester.tied_to(y if n_directions else x)]
        raise ValueError(
            f"The test is not identifiable: the pasts of {listing(tied)} determine each other exactly. "
            "Leave out the redundant series, or test them together as the source."
        )

    n, order = len(standardised.active), procedure.order
    value, pvalue, degrees = (column[0] for column in statistic.evaluate(contrasts, n))
    effects = Effects.of(contrasts, order, confidence).table(
        standardised, np.repeat(y, len(x)), np.tile(x, len(y))
    )
    condition = f", given the past of {listing(others)}" if others else ""
    null = f"the past of {listing(sources)} does not help to predict {listing(targets)}{condition}"
    n_rows = len(sample.rows)
    _, notes = procedure.notes(np.array(x), n_rows, np.full(n, n_rows))
    if n_directions < order * len(x):
        notes.append(
            f"The pasts of {listing(names[tester.tied_to(x)], _MOST_TIED)} partly determine each other. "
            f"So only {n_directions} of the source's {order * len(x)} lags add anything to test, and their "
            "effects are not identified. Leave out the redundant series to test them all."
        )
    if np.isinf(value):
        notes.append("The source predicts the target exactly.")
    df_pair = int(degrees[0]), int(degrees[1])
    return GrangerTest(
        float(value), float(pvalue), df_pair, null, procedure.method, order, n_rows, notes, effects
    )


@dataclass(frozen=True, eq=False, repr=False)
class GrangerTests(Estimate):
    """The result of :func:`dwgref.granger_tests`: a graph whose `scores` are the test statistics.

    Attributes
    ----------
    table
        A row for each ordered pair, smallest p-value first. A pair that cannot be tested has NaN.
    effects
        As in :class:`GrangerTest`, for every pair in the order of the `table`.
    not_identifiable
        Groups of series that are exact multiples or combinations of each other.
    process
        After double selection, each equation holds only the series that were selected for its target.
    """

    table: pd.DataFrame
    effects: pd.DataFrame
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
    double_selection: bool = False,
    confidence: float = 0.95,
    terms: Terms = None,
    exog: Any = None,
    exog_lags: bool = False,
    bridge: bool = False,
    **options: Unpack[DataOptions],
) -> GrangerTests:
    """Test every ordered pair given all the other series.

    Parameters
    ----------
    level, correction
        A pair is an edge if its p-value is below `level` after ``"bh"`` (Benjamini-Hochberg),
        ``"bonferroni"`` or ``"none"``.
    order, kind, robust, df, augment, double_selection, confidence, terms, exog, exog_lags, bridge, **options
        As for :func:`granger_test`.
    """
    statistic, level = Statistic.named(kind, robust, df), number_in("level", level, 0, 1, closed=False)
    correction = list(CORRECTIONS)[position_of(correction, CORRECTIONS, "correction")]
    confidence = number_in("confidence", confidence, 0, 1, closed=False)
    standardised = standardise(_panel(data, exog, bridge, options), terms)
    procedure = Procedure.of(standardised, statistic, order, augment, exog_lags, double_selection)
    found = AllPairs.of(procedure, confidence)

    names, corrected = standardised.panel.names, adjusted(found.pvalues, correction)
    targets, sources = np.nonzero(~np.eye(len(names), dtype=bool))
    ranked = np.lexsort((-found.statistics[targets, sources], found.pvalues[targets, sources]))
    targets, sources = pairs = targets[ranked], sources[ranked]
    table = pd.DataFrame(
        {"source": names[sources], "target": names[targets], "statistic": found.statistics[pairs]}
    )
    table[["df_num", "df_denom"]] = found.df[pairs]
    table = table.assign(
        pvalue=found.pvalues[pairs], adjusted=corrected[pairs], edge=corrected[pairs] < level
    )
    groups, notes = procedure.notes(np.arange(len(names)), len(procedure.sample.rows), found.rows_used)
    fitted = standardised.active[sources] & standardised.active[targets] & (found.rows_used[targets] > 0)
    if not groups and len(untested := names[np.unique(sources[fitted & table.pvalue.isna()])]):
        notes.append(f"Other series all but determine the past of {listing(untested)}, so it was not tested.")
    if len(partly := names[np.unique(sources[table.df_num.between(1, procedure.order - 1)])]):
        notes.append(
            f"Other series partly determine the past of {listing(partly)}. Only the rest is tested, on a "
            "lower df_num, and the effects are not identified."
        )
    return GrangerTests.of(
        procedure.sample,
        from_standard(found.coefficients),
        found.errors.T @ found.errors,
        corrected < level,
        np.where(np.isnan(found.statistics), 0, found.statistics),
        f"{procedure.method}; level {level:g}, {CORRECTIONS[correction][1]}",
        notes,
        strengths=np.linalg.norm(found.effects.values, axis=2) if double_selection else None,
        table=table,
        effects=Effects(*(values[pairs] for values in found.effects)).table(standardised, targets, sources),
        not_identifiable=groups,
    )


def _panel(data: Any, exog: Any, bridge: bool, options: DataOptions) -> Panel:
    return replace(as_panel(data, exog, **options), bridges=flag("bridge", bridge))
