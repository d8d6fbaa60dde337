"""From the default rule's linear graph to one whose sources may act through curves and products."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dwgref.design.curves import Curves, Piece, Reading, is_linear
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag, Workers
from dwgref.selection.errors import Errors
from dwgref.selection.evidence import level_for
from dwgref.selection.explanations.hidden_factors import find_factors
from dwgref.selection.nonlinear.equation import Equation, Form, Lags, Sample
from dwgref.selection.nonlinear.probe import strongest_sign
from dwgref.selection.nonlinear.search import Outcome, best_outcome, evidence_of_bending, search
from dwgref.selection.nonlinear.views import views_of
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Choice, Rule

_FIRST_DEPTH = 5  # lags at which curves are tried at once. Later ones must show in the errors.
_ROWS_KEPT = 0.93  # the share of the rows that those lags must leave
_LATE_LEVEL = 0.01
_BENDING_LEVEL = 0.05  # the chance that any target is taken for nonlinear, where all are linear
_ROUNDS = 3
_SAME_LEVEL = 1.2  # a factor between two levels that would change little


class Widened(NamedTuple):
    """A `choice`, the `proposer` whose background holds its curves, and any `doubt` about factors."""

    proposer: Proposer
    choice: Choice
    doubt: str | None = None


@dataclass(frozen=True, eq=False)
class _Finding:
    """A target's best `outcome`, its sources' `mean_evidence` over all lags, and whether it `bends`."""

    outcome: Outcome
    mean_evidence: Floats
    bends: bool


def widen(linear: Widened, rule: Rule, longest: int) -> Widened:
    """With lags up to `longest`.

    What a linear model leaves of a nonlinear system can pass for hidden factors. So any that it found must
    also show in what the curves leave.
    """
    proposer, factors = linear.proposer, linear.proposer.background.factors
    if factors:
        plain = proposer.against(replace(proposer.background, factors=None))
        wider = _with_curves(plain, rule.choose(plain), longest)
    else:
        wider = _with_curves(proposer, linear.choice, longest)
    curves, support = wider.proposer.background.curves, wider.choice.support
    doubt, factors_stand = linear.doubt, bool(factors)
    if curves and curves.depth and (factors or doubt):
        verdict = find_factors(wider.proposer, support, Errors.of(wider.proposer, support))
        doubt, factors_stand = verdict.doubt, bool(factors and verdict.account)
    if factors_stand:
        wider = _with_curves(proposer, linear.choice, longest)
    return wider._replace(doubt=doubt)


def with_curves_refitted(proposer: Proposer, support: Bools) -> Proposer:
    """With its curves' coefficients fitted along with the graph, against the rest of its background."""
    curves = proposer.background.curves
    assert curves is not None
    straight = proposer.against(replace(proposer.background, curves=None))
    sample = Sample.of(straight, _reach(straight, curves.depth))
    forms = {}
    for target in np.unique(curves.targets).tolist():
        forms[target] = Form(tuple(np.flatnonzero(support[target]).tolist()), tuple(curves.pieces(target)))
    return _fitted(straight, sample, forms)


def _with_curves(proposer: Proposer, choice: Choice, longest: int) -> Widened:
    proposer = proposer.against(replace(proposer.background, views=views_of(proposer)))
    affordable = int(np.quantile(proposer.series.panel.history[proposer.rows], 1 - _ROWS_KEPT))
    depth = max(proposer.order, min(_FIRST_DEPTH, affordable, longest))
    while True:
        wider = _at_depth(proposer, choice, depth)
        errors = Errors.of(wider.proposer, wider.choice.support)
        sign = strongest_sign(wider.proposer, errors, range(depth + 1, longest + 1), _LATE_LEVEL)
        if sign is None:
            return wider
        depth = sign.lag


def _at_depth(proposer: Proposer, choice: Choice, depth: int) -> Widened:
    """A target that needs no curve keeps the sources that the linear `choice` gave it."""
    assert choice.fdr is not None
    sample, support = Sample.of(proposer, _reach(proposer, depth)), choice.support.copy()
    targets = np.flatnonzero(sample.counted.any(axis=0) & proposer.penalty.free.diagonal())
    longest = [Lags(proposer.order, own, depth) for own in _own_lags(proposer).tolist()]
    workers, findings, level = Workers(sample, proposer.n_jobs), dict[int, _Finding](), 0.0
    for _ in range(_ROUNDS):
        implied = level_for(proposer, support, choice.fdr)
        if level / _SAME_LEVEL <= implied <= level * _SAME_LEVEL:
            break
        level = implied
        task = partial(_find, longest=longest, level=level, before=findings)
        findings = {
            t: found for block in workers.map(task, targets, label="Curves") for t, found in block.items()
        }
        for target, found in findings.items():
            sources = np.isin(np.arange(len(support)), found.outcome.form.sources)
            support[target] = sources if found.bends else choice.support[target]

    forms = {target: found.outcome.form for target, found in findings.items() if found.bends}
    scores = _scores(choice, support, findings, level)
    curved_evidence = {target: findings[target].outcome.evidence for target in forms}
    choice = replace(choice, support=support, scores=scores, curved_evidence=curved_evidence)
    return Widened(_fitted(proposer, sample, forms), choice)


def _find(
    sample: Sample,
    targets: Ints,
    stop: StopFlag,
    *,
    longest: list[Lags],
    level: float,
    before: dict[int, _Finding],
) -> dict[int, _Finding]:
    findings = {}
    for target in targets.tolist():
        if stop[0]:
            break
        if earlier := before.get(target):
            outcome = search(Equation(sample, target, earlier.outcome.lags), earlier.outcome.form, level)
            mean_evidence = earlier.mean_evidence
        else:
            outcome, mean_evidence = best_outcome(sample, target, longest[target], level)
        equation, needed = Equation(sample, target, outcome.lags), -np.log(_BENDING_LEVEL / len(longest))
        bends = bool(outcome.form.bent) and evidence_of_bending(equation, outcome.form) > needed
        findings[target] = _Finding(outcome, mean_evidence, bends)
    return findings


def _scores(choice: Choice, support: Bools, findings: dict[int, _Finding], level: float) -> Floats:
    """On the linear rule's scale: an edge's is the threshold plus its margin, and other pairs rank below."""
    assert choice.scores is not None
    assert choice.threshold is not None
    scores, threshold = choice.scores.copy(), choice.threshold
    for target, found in findings.items():
        if found.bends:
            margins = 2 * (found.outcome.evidence + np.log(level))
            scores[target] = np.maximum(threshold + margins, 0)
        ranks = 2 * np.logaddexp(0, found.mean_evidence)
        of_the_rest = threshold * ranks / (ranks + threshold)
        if not found.bends:  # the linear ranking still holds, and weak curves can only add to it
            of_the_rest = np.maximum(of_the_rest, scores[target])
        scores[target] = np.where(support[target], scores[target], of_the_rest)
    return scores


def _fitted(proposer: Proposer, sample: Sample, forms: dict[int, Form]) -> Proposer:
    """The curves of these targets. They take over any own lags beyond the order, which they would change."""
    order, own_lags, own_past = proposer.order, _own_lags(proposer), proposer.background.own_past
    fitted: list[tuple[int, Piece, float]] = []
    for target, form in forms.items():
        further = [(Reading(target, lag),) for lag in range(order + 1, own_lags[target] + 1)]
        pieces = [piece for piece in form.pieces if not is_linear(piece) or piece[0].lag > order]
        equation = Equation(sample, target, Lags(order, order, order))
        fit = equation.fit(Form(form.sources).adding(*pieces, *further))
        fitted += [(target, piece, coef) for piece, coef in zip(fit.form.pieces, fit.coefs.tolist())]
    background = replace(
        proposer.background,
        curves=Curves.of(sample.shapes, fitted),
        own_past=own_past and own_past.without(list(forms)),
    )
    return proposer.at(order, solves=False).against(background)


def _own_lags(proposer: Proposer) -> Ints:
    return np.maximum(proposer.background.own_lags(proposer.n_series), proposer.order)


def _reach(proposer: Proposer, depth: int) -> int:
    return max(depth, int(_own_lags(proposer).max()))
