"""Applying a rule: the order, the background and the graph, and then the certificate."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dwgref.penalties.names import is_euclidean, name_of
from dwgref.problem.certificate import Certificate
from dwgref.runtime.arguments import flag, whole_number
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.errors import SolverError
from dwgref.selection.background import Background
from dwgref.selection.choice import Selection
from dwgref.selection.errors import Errors
from dwgref.selection.evidence import evidence, settle
from dwgref.selection.explanations.hidden_factors import have_made_edges
from dwgref.selection.explanations.search import adapted, first_look, for_refit, second_look
from dwgref.selection.general_path import used_columns
from dwgref.selection.misfit import misfits
from dwgref.selection.missing_sources import where_sources_are_known
from dwgref.selection.nonlinear.widening import Widened, widen, with_curves_refitted
from dwgref.selection.order import largest_order, select_order
from dwgref.selection.probability.chances import edge_probabilities
from dwgref.selection.probability.ratios import Ratios
from dwgref.selection.proposer import Point, Proposer
from dwgref.selection.rule import Choice, Rule
from dwgref.selection.rules.extended_bic import ExtendedBIC
from dwgref.selection.rules.stepwise import Stepwise
from dwgref.solvers.solution import polished


@dataclass(frozen=True, eq=False)
class ChosenGraph:
    """`support`, `scores` and `probabilities` are indexed [target, source].

    It was chosen against `background`, and is to be refitted in the equations of `refitting`, on the groups
    or single columns that are `refitted`.
    """

    support: Bools
    refitted: Bools
    scores: Floats
    probabilities: Floats
    selection: Selection
    background: Background
    refitting: Proposer


@dataclass(frozen=True)
class Request:
    """What the user asked for. `order` excludes `max_order`."""

    rule: Rule
    order: int | None
    max_order: int | None
    adjust: bool
    nonlinear: bool = False

    @classmethod
    def checked(
        cls, rule: Rule, order: int | None, max_order: int | None, adjust: bool, nonlinear: bool = False
    ) -> "Request":
        if order is not None and max_order is not None:
            raise ValueError("Give order or max_order, not both.")
        order = None if order is None else whole_number("order", order)
        max_order = None if max_order is None else whole_number("max_order", max_order)
        return cls(rule, order, max_order, flag("adjust", adjust) and rule.adjusts, nonlinear)

    @property
    def order_rule(self) -> Rule:
        return self.rule if self.rule.criterion_name else ExtendedBIC()

    def at_best_order(self, proposer: Proposer) -> tuple[Proposer, pd.Series | None]:
        if self.order is not None:
            return proposer.at(self.order), None
        largest = self.max_order or largest_order(proposer.series)
        if not is_euclidean(proposer.penalty):  # it chooses each edge's lags itself
            return proposer.at(largest), None
        order, criteria = select_order(proposer, self.order_rule, largest)
        return proposer.at(order), criteria


def choose_graph(request: Request, proposer: Proposer, smoothed: Ints) -> ChosenGraph:
    """`smoothed` holds the series that look so."""
    proposer, orders, choice = _choose(request, proposer, smoothed)
    selection = certified_selection(request, proposer, choice, orders)
    scores = evidence(proposer, choice.support) if choice.scores is None else choice.scores
    probabilities = _probabilities(request.rule, proposer, choice)
    refitting = for_refit(proposer, choice.support, request.order or request.max_order)
    if refitting.background.curves and refitting is not proposer:
        refitting = with_curves_refitted(refitting, choice.support)
    refitted = choice.support
    if not is_euclidean(proposer.penalty):
        used = np.any([used_columns(point.problem, point.filters) for point in choice.points], axis=0)
        refitted = used & choice.support.repeat(proposer.order, axis=1)
    return ChosenGraph(
        choice.support, refitted, scores, probabilities, selection, proposer.background, refitting
    )


def _probabilities(rule: Rule, proposer: Proposer, choice: Choice) -> Floats:
    """They start from the default rule's kind of graph. Another's may hold far more than the data support."""
    if isinstance(rule, Stepwise):
        ratios = Ratios.of(proposer, choice.support, choice)
    else:
        ratios = Ratios.of(proposer, settle(proposer, proposer.penalty.free)[0])
    for target, found in choice.curved_evidence.items():
        ratios.overrule(target, found)
    return edge_probabilities(proposer, ratios)


def certified_selection(
    request: Request, proposer: Proposer, choice: Choice, orders: pd.Series | None
) -> Selection:
    """The record of a `choice`, once every solution that it came from is certified."""
    rule = request.rule
    if not choice.points:
        raise SolverError(f"The rule {rule.name!r} gave no solution to certify its graph by.")
    certificates = [_certificate(point, proposer.tol) for point in choice.points]
    worst = max(certificates, key=lambda certificate: certificate.gap)
    return Selection(
        rule=rule.name,
        table=choice.table,
        gap=worst.gap,
        order=proposer.order,
        lam=choice.lam,
        threshold=choice.threshold,
        fdr=choice.fdr,
        misfits=choice.misfits,
        burst_rows=len(proposer.background.bursts),
        at_grid_end=choice.at_grid_end,
        penalty=name_of(choice.points[0].problem.penalty),
        l2_ratio=proposer.penalty.l2_ratio,
        orders=orders,
        cause=worst.cause,
        description=rule.describe(choice),
        order_criterion=request.order_rule.criterion_name,
        curve=rule.curve(choice),
        score_name=rule.score_name,
    )


def _choose(
    request: Request, proposer: Proposer, smoothed: Ints
) -> tuple[Proposer, pd.Series | None, Choice]:
    """The graph is chosen again only if the errors of the first call for a richer background."""
    rule = request.rule
    if request.adjust:
        proposer = proposer.against(first_look(proposer.at(request.order or 1), smoothed))
    if proposer.series.panel.has_gaps:
        proposer = where_sources_are_known(request.at_best_order(proposer)[0])
    proposer, orders = request.at_best_order(proposer)
    choice = rule.choose(proposer)
    if not rule.adjusts:
        return proposer, orders, choice

    errors, doubt = Errors.of(proposer, choice.support), None
    if request.adjust:
        first_graph = choice.support
        findings = second_look(proposer, choice.support, errors)
        doubt = findings.doubt
        if findings.background is not proposer.background:
            del choice  # which frees the first moments
            proposer = where_sources_are_known(proposer.against(findings.background), findings.support)
            proposer, orders = request.at_best_order(proposer)
            proposer = proposer.against(adapted(proposer, findings.support))
            choice = rule.choose(proposer)
            errors = Errors.of(proposer, choice.support)
        if have_made_edges(proposer, first_graph, choice.support, errors):
            without = replace(proposer.background, factors=None)
            proposer, orders = request.at_best_order(proposer.against(without))
            choice = rule.choose(proposer)
            errors = Errors.of(proposer, choice.support)
    if request.nonlinear:
        longest = request.order or request.max_order or largest_order(proposer.series)
        proposer, choice, doubt = widen(Widened(proposer, choice, doubt), rule, longest)
        errors = Errors.of(proposer, choice.support)
    found = misfits(proposer, choice.support, errors, request.adjust, doubt)
    return proposer, orders, replace(choice, misfits=found)


def _certificate(point: Point, tol: float) -> Certificate:
    """Only rounding error excuses a gap above `tol`, and the summary then says so."""
    _, certificate = polished(point.problem, point.lams, point.filters, tol)
    if certificate.gap > tol and certificate.cause is None:
        raise SolverError(
            f"The chosen solution is certified only to a gap of {certificate.gap:.1e}; tol is {tol:g}."
        )
    return certificate
