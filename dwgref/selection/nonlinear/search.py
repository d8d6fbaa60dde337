"""Adding and dropping one target's sources and pieces."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from dwgref.design.curves import LINE, Piece, Reading, is_linear, sources_of
from dwgref.runtime.arrays import Floats
from dwgref.selection.nonlinear.equation import Equation, Fit, Form, Lags, Sample
from dwgref.selection.nonlinear.offers import PRODUCT_LAGS, offers
from dwgref.selection.nonlinear.probe import score_statistics

_PIECE_LEVEL = 0.02  # the chance that a target's sources get further pieces that they do not need
_WEAKEST_PIECE = 8.0  # the likelihood ratio below which one that has been overtaken goes
_MOST_MOVES = 60
_MOST_REFINEMENTS = 30
_SHORTLIST = 6  # outsiders that are tried again after each move, before all of them are
_PAIR_SHARE = 0.2  # of the level, for two sources that show only in their product
_PAIRS_TRIED = 100
_PAIR_CLIP = 4.0  # standard deviations
_LAG_PRICE, _PIECE_PRICE = 3.0, 10.0  # in deviance. Too few lags make false edges, and too many cost little.
_STRONG = 20.0  # evidence, beyond which one set of lags would outvote the others in a mean


@dataclass(frozen=True, eq=False)
class Outcome:
    """The `form` at which a search at these `lags` ended, and each source's `evidence` given the others.

    `cost` compares outcomes at different lags.
    """

    lags: Lags
    form: Form
    evidence: Floats
    cost: float


def best_outcome(sample: Sample, target: int, longest: Lags, level: float) -> tuple[Outcome, Floats]:
    """The best at ever more lags, and each source's mean evidence over them.

    Many linear lags imitate a smooth law well enough to hide its sources. So the search starts from one lag,
    and takes what it found there along.
    """
    short = [Lags(lag, lag, lag) for lag in (1, 2) if lag <= longest.order]
    ladder = sorted({*short, longest._replace(own=longest.order), longest})
    outcomes: list[Outcome] = []
    for lags in ladder:
        equation = Equation(sample, target, lags)
        bent = min(outcomes, key=lambda outcome: outcome.cost).form.bent if outcomes else ()
        start = equation.required.having(*(source for piece in bent for source in sources_of(piece)))
        outcomes.append(search(equation, start.adding(*bent), level))
    mean_evidence = np.mean([np.minimum(outcome.evidence, _STRONG) for outcome in outcomes], axis=0)
    return min(outcomes, key=lambda outcome: outcome.cost), mean_evidence


def search(equation: Equation, start: Form, level: float) -> Outcome:
    """Move until every source passes `level` given the others, and no outsider does, alone or in a pair."""
    evidence, needed = np.full(len(equation.sample.weights), -np.inf), -np.log(level)
    fit, visited = _refined(equation, start), set[tuple[int, ...]]()
    for _ in range(_MOST_MOVES):
        may_grow = fit.form.sources not in visited and equation.has_room(fit.form)
        visited.add(fit.form.sources)
        form = _with_the_strongest(equation, fit, evidence, needed if may_grow else np.inf)
        form = form or _without_the_weakest(equation, fit.form, evidence, needed)
        form = form or (_with_a_pair(equation, fit, level) if may_grow else None)
        if form is None:
            break
        fit = _refined(equation, form)
    n_pieces, n_edges = len(fit.form.pieces), len(fit.form.sources) - 1
    prices = _LAG_PRICE * (equation.n_coefficients(fit.form) - n_pieces) + _PIECE_PRICE * n_pieces
    cost = equation.spare_rows * np.log(fit.squares) + prices + 2 * needed * n_edges
    return Outcome(equation.lags, fit.form, evidence, float(cost))


def evidence_of_bending(equation: Equation, form: Form) -> float:
    """That any of the form's sources needs more than its linear lags."""
    straight = Form(form.sources, tuple(filter(is_linear, form.pieces)))
    offered = offers(equation, equation.fit(straight), np.array(form.sources))
    return max(offer.evidence_for_pieces for offer in offered) - float(np.log(len(offered)))


def _with_the_strongest(equation: Equation, fit: Fit, evidence: Floats, needed: float) -> Form | None:
    """If an outsider passes. Otherwise, `evidence` is brought up to date for them all."""
    outsiders = equation.outsiders(fit.form)
    passed_before = outsiders[evidence[outsiders] > needed]
    shortlist = passed_before[np.argsort(-evidence[passed_before])[:_SHORTLIST]]
    for tried in (shortlist, np.setdiff1d(outsiders, shortlist)):
        evidence[tried] = [offer.evidence for offer in offers(equation, fit, tried)]
        if evidence[tried].max(initial=-np.inf) > needed:
            return fit.form.having(int(tried[evidence[tried].argmax()]))
    return None


def _without_the_weakest(equation: Equation, form: Form, evidence: Floats, needed: float) -> Form | None:
    """If it fails. Each source is judged afresh, as an outsider would be, and `evidence` records that."""
    for source in set(form.sources) - {equation.target}:
        (offer,) = offers(equation, equation.fit(form.without(source)), np.array([source]))
        evidence[source] = offer.evidence
    optional = [source for source in form.sources if source not in equation.required.sources]
    failing = [source for source in optional if evidence[source] <= needed]
    return form.without(min(failing, key=evidence.__getitem__)) if failing else None


def _with_a_pair(equation: Equation, fit: Fit, level: float) -> Form | None:
    """If the product of two outsiders passes a robust test, with the number of pairs allowed for."""
    lags = range(1, min(PRODUCT_LAGS, equation.lags.depth) + 1)
    outsiders, views = equation.outsiders(fit.form).tolist(), equation.sample.multiplied_views
    readings = [Reading(source, lag, LINE, view) for source, lag, view in product(outsiders, lags, views)]
    sources, _, _, view = np.array(readings, dtype=np.int64).reshape(-1, len(Reading._fields)).T
    firsts, seconds = np.nonzero((sources[:, None] < sources) & (view[:, None] == view))
    if not len(firsts):
        return None

    lines = np.clip([*map(equation.read, readings)], -_PAIR_CLIP, _PAIR_CLIP)
    roughly = score_statistics(lines * (fit.errors * equation.gains), lines.T)[firsts, seconds]
    tried = np.argsort(-roughly)[:_PAIRS_TRIED]
    products = equation.weighted(lines[firsts[tried]] * lines[seconds[tried]])
    products -= products @ fit.basis.T @ fit.basis
    statistics = score_statistics(products, fit.errors[:, None])
    if special.chdtrc(1, statistics.max()) * len(firsts) > _PAIR_SHARE * level * len(outsiders):
        return None
    best = tried[statistics.argmax()]
    piece: Piece = readings[firsts[best]], readings[seconds[best]]
    return fit.form.having(*sources_of(piece)).adding(piece)


def _refined(equation: Equation, form: Form) -> Fit:
    """With the pieces that its sources need, and no others."""
    visited = set[Form]()
    for _ in range(_MOST_REFINEMENTS):
        fit = _pruned(equation, form)
        if fit.form in visited or not equation.has_room(fit.form):
            break
        visited.add(fit.form)
        offered = offers(equation, fit, np.array(form.sources))
        best = max(offered, key=lambda offer: offer.evidence_for_pieces)
        if best.evidence_for_pieces <= -np.log(_PIECE_LEVEL / len(offered)):
            break
        form = fit.form.adding(*best.pieces)
    return fit


def _pruned(equation: Equation, form: Form) -> Fit:
    fit = equation.fit(form)
    while fit.ratios.min(initial=np.inf) < _WEAKEST_PIECE:
        weakest = fit.form.pieces[int(fit.ratios.argmin())]
        fit = equation.fit(Form(form.sources, tuple(piece for piece in fit.form.pieces if piece != weakest)))
    return fit
