"""Choosing one graph for several data sets, each of which is standardised and refitted by itself."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dwgref.design.design import Design
from dwgref.design.equations import Equations
from dwgref.penalties import Joint
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.evidence import evidence
from dwgref.selection.graph import ChosenGraph, Request, certified_selection
from dwgref.selection.order import largest_order
from dwgref.selection.probability.pooled import pooled_probabilities
from dwgref.selection.proposer import Proposer, Refits, refit_residuals
from dwgref.series.cohorts import Cohorts
from dwgref.series.standardised import Standardised
from dwgref.solvers.traces import Traces

_PATIENCE = 2
# With fewer rows to spare, a needless coefficient gains more by chance than BIC charges for it.
_FEWEST_SPARE_ROWS = 10


@dataclass(frozen=True, eq=False)
class JointProposer(Proposer):
    """Proposes graphs for all the `data_sets`, each of which has a proposer of its own at this order."""

    data_sets: tuple[Proposer, ...] = ()

    @classmethod
    def of(cls, data_sets: list[Proposer]) -> "JointProposer":
        """An edge is allowed if any of them allows it."""
        first = data_sets[0]
        penalty = replace(first.penalty, weights=np.min([one.penalty.weights for one in data_sets], axis=0))
        return cls(first.series, penalty, first.tol, first.n_jobs, first.order, data_sets=tuple(data_sets))

    def with_order(self, order: int, rows_of: int) -> "JointProposer":
        """On the rows that the order `rows_of` allows."""
        return self.of([one.at(order, one.at(rows_of).rows, solves=False) for one in self.data_sets])

    @cached_property
    def rows(self) -> Ints:
        return np.arange(sum(len(one.rows) for one in self.data_sets))

    @cached_property
    def problem(self) -> Problem:
        problems = [one.problem for one in self.data_sets]
        penalty = Joint(lengths=tuple(len(one.rows) for one in self.data_sets))
        past, future = np.vstack([one.past for one in problems]), np.vstack([one.future for one in problems])
        return Problem.from_regression(
            past, future, self.penalty.l2_ratio, weights=self.penalty.weights, penalty=penalty
        )

    @cached_property
    def design(self) -> Design:
        return self.problem.design

    @cached_property
    def equations(self) -> Equations:
        return Equations(self.design, Cohorts.whole(len(self.rows), self.n_series))

    @property
    def spare_rows(self) -> int:
        return min(one.spare_rows for one in self.data_sets)

    def follow(self, lams: Floats, limit: int | None, targets: Ints) -> tuple[Traces, Refits]:
        """Each data set's errors have their own size, so the likelihood is that of the geometric mean."""
        traces, _ = super().follow(lams, limit, targets)
        logs, n_rows = np.zeros(traces.counts.shape), np.zeros(len(targets), np.int64)
        for one in self.data_sets:
            moments = one.equations.moments
            fitted = np.flatnonzero((moments.power[targets] > 0) & (moments.n_rows[targets] > 0))
            residuals = refit_residuals(moments, traces, np.zeros(1, np.uint8))
            logs[fitted] += moments.n_rows[targets[fitted], None] * np.log(residuals[fitted])
            n_rows[fitted] += moments.n_rows[targets[fitted]]
        coefficients = self.sizes(traces) * self.problem.width
        return traces, Refits(np.exp(logs / np.maximum(n_rows, 1)[:, None]), coefficients, n_rows)


def rows_needed(series: Standardised, order: int) -> int:
    """By one data set."""
    return series.n_free + 2 * order + _FEWEST_SPARE_ROWS


def _largest_order(proposer: Proposer) -> int:
    series = proposer.series
    orders = range(1, largest_order(series) + 1)
    return sum(len(series.panel.rows(order)) >= rows_needed(series, order) for order in orders)


def choose_jointly(request: Request, data_sets: list[Proposer]) -> list[ChosenGraph]:
    """The same graph, scores and selection for each, with its own equations to refit in."""
    joint, orders = JointProposer.of(data_sets), None
    if (order := request.order) is None:
        largest = request.max_order or max(min(map(_largest_order, data_sets)), 1)
        orders = _criteria(request, joint, largest)
        order = int(orders.idxmin())
    joint = joint.with_order(order, order)
    choice = request.rule.choose(joint)
    selection = certified_selection(request, joint, choice, orders)
    supports = [choice.support & ~one.penalty.forbidden for one in joint.data_sets]
    scores = (
        np.sum([*map(evidence, joint.data_sets, supports)], axis=0)
        if choice.scores is None
        else choice.scores
    )
    probabilities = pooled_probabilities(joint, joint.data_sets, choice.support)
    return [
        ChosenGraph(support, support, scores.copy(), probabilities.copy(), selection, one.background, one)
        for one, support in zip(joint.data_sets, supports)
    ]


def _criteria(request: Request, joint: JointProposer, largest: int) -> pd.Series:
    """At each order, on the same rows, until two in a row do not help."""
    rule, criteria = request.order_rule, dict[int, float]()
    for order in range(1, largest + 1):
        criteria[order] = rule.choose(joint.with_order(order, largest)).criterion
        if order - min(criteria, key=criteria.__getitem__) >= _PATIENCE:
            break
    return pd.Series(criteria, name=rule.name).rename_axis("order")
