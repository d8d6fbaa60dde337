"""Applying a rule: the order, then the graph, then the certificate."""

from dataclasses import dataclass

import pandas as pd

from dwgref.selection.errors import Errors
from dwgref.selection.background import Background
from dwgref.selection.explanations.search import adapted, first_look, second_look
from dwgref.design.design import Design
from dwgref.problem.certificate import Certificate
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.errors import SolverError
from dwgref.selection.choice import Selection
from dwgref.selection.evidence import evidence
from dwgref.selection.order import largest_order, select_order
from dwgref.selection.proposer import Point, Proposer
from dwgref.selection.rule import Rule
from dwgref.selection.rules.extended_bic import ExtendedBIC
from dwgref.solvers.solution import polished


@dataclass(frozen=True, eq=False)
class ChosenGraph:
    """`support` and `scores` are indexed [target, source]. `design` has every row that the order can use."""

    design: Design
    support: Bools
    scores: Floats
    selection: Selection
    proposer: Proposer


def choose_graph(rule: Rule, proposer: Proposer, order: int | None, max_order: int | None, adjust: bool) -> ChosenGraph:
    order_rule = rule if rule.criterion_name else ExtendedBIC()

    def at_best_order(proposer: Proposer) -> tuple[Proposer, pd.Series | None]:
        if order is not None:
            return proposer.at(order), None
        best, criteria = select_order(proposer, order_rule, max_order or largest_order(proposer.series))
        return proposer.at(best), criteria

    if adjust:
        proposer = proposer.against(first_look(proposer.at(order or 1)))
    proposer, orders = at_best_order(proposer)
    choice = rule.choose(proposer)
    errors = Errors.of(proposer, choice.support) if adjust else None
    if errors and (revised := second_look(proposer, choice.support, errors)):
        background, support = revised
        proposer, orders = at_best_order(proposer.against(background))
        proposer = proposer.against(adapted(proposer, support))
        choice = rule.choose(proposer)
    if not choice.points:
        raise SolverError(f"The rule {rule.name!r} gave no solution to certify its graph by.")
    certificates = [_certificate(point, proposer.tol) for point in choice.points]
    worst = max(certificates, key=lambda certificate: certificate.gap)
    selection = Selection(
        rule=rule.name,
        table=choice.table,
        gap=worst.gap,
        lam=choice.lam,
        threshold=choice.threshold,
        fdr=choice.fdr,
        burst_rows=len(proposer.background.bursts),
        at_grid_end=choice.at_grid_end,
        l2_ratio=proposer.penalty.l2_ratio,
        orders=orders,
        cause=worst.cause,
        description=rule.describe(choice),
        order_criterion=order_rule.criterion_name,
        curve=rule.curve(choice),
        score_name=rule.score_name,
    )
    scores = evidence(proposer, choice.support) if choice.scores is None else choice.scores
    return ChosenGraph(proposer.problem.design, choice.support, scores, selection, proposer)


def _certificate(point: Point, tol: float) -> Certificate:
    """Only rounding error excuses a gap above `tol`, and the summary then says so."""
    _, certificate = polished(point.problem, point.lams, point.filters, tol)
    if certificate.gap > tol and certificate.cause is None:
        raise SolverError(
            f"The chosen solution is certified only to a gap of {certificate.gap:.1e}; tol is {tol:g}."
        )
    return certificate
