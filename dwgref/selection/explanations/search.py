"""The order in which the explanations are tried."""

from dataclasses import dataclass, replace

import numpy as np

from dwgref.runtime.arrays import Bools, Ints
from dwgref.selection.background import Background
from dwgref.selection.errors import Errors
from dwgref.selection.evidence import settle
from dwgref.selection.explanations.alternation import Account, Alternation
from dwgref.selection.explanations.hidden_factors import find_factors
from dwgref.selection.explanations.late_exog import last_exog_lag
from dwgref.selection.explanations.own_past import fit_own_past, unwhite_series
from dwgref.selection.explanations.short_trials import bias_of, without_level_bias
from dwgref.selection.explanations.volatility import with_steady_scale
from dwgref.selection.proposer import Proposer
from dwgref.series.autoregression import deepest


@dataclass(frozen=True, eq=False)
class Findings:
    """A `background` and the graph that goes with it. `doubt` is as in a verdict on factors."""

    background: Background
    support: Bools
    doubt: str | None


def first_look(proposer: Proposer, smoothed: Ints) -> Background:
    """What is needed before a graph is chosen: the own past of `smoothed` series, times at which all are
    loud, and the bias of short trials.
    """
    series, empty, depth = proposer.series, proposer.penalty.free, deepest(proposer.series)
    own_past = fit_own_past(proposer, empty, smoothed, depth)
    background = with_steady_scale(series, own_past)
    if own_past and (background.gains is not None or len(background.bursts)):
        own_past = fit_own_past(proposer.against(background), empty, smoothed, depth)
        background = with_steady_scale(series, own_past)
    return _debiased(proposer.against(background), empty)[0].background


def second_look(proposer: Proposer, support: Bools, errors: Errors) -> Findings:
    """What the `errors` of a first graph call for. If that is nothing, the background is the same object.

    The bias of short trials and longer lags come first, since factors would imitate them.
    """
    if (bias := proposer.background.level_bias) and bias.filters.order != proposer.order:
        proposer, support = _debiased(proposer, support)
        errors = Errors.of(proposer, support)
    background = _with_longer_lags(proposer, support, errors)
    if background is not proposer.background:
        proposer = proposer.at(proposer.order, solves=False).against(background)
        support, _, _ = settle(proposer, support)
        errors = Errors.of(proposer, support)
    verdict = find_factors(proposer, support, errors)
    if verdict.account:
        proposer, support = proposer.with_factors(verdict.account.factors), verdict.account.support
        proposer, support = _debiased(proposer, support)
        background = _with_longer_lags(proposer, support, Errors.of(proposer, support))
    return Findings(background, support, verdict.doubt)


def adapted(proposer: Proposer, support: Bools) -> Background:
    """The background of `proposer`, refitted along with the graph at its order."""
    proposer = proposer.at(proposer.order, solves=False)
    if factors := proposer.background.factors:
        alternation = Alternation(proposer, factors.model.precisions > 0)
        account = alternation.converge(Account(support, alternation.fit(support, factors.courses)))
        proposer, support = alternation.plain.with_factors(account.factors), account.support
    else:
        support, _, _ = settle(proposer, support)
    proposer, support = _debiased(proposer, support)
    return _with_longer_lags(proposer, support, Errors.of(proposer, support))


def for_refit(proposer: Proposer, support: Bools, longest: int | None) -> Proposer:
    """The equations that give the coefficients: with the bursts, and with at most `longest` own lags."""
    background = proposer.background
    if not (background.own_past or background.factors or background.level_bias or len(background.bursts)):
        return proposer
    proposer = proposer.at(proposer.order, solves=False)
    if background.own_past:
        depth = min(deepest(proposer.series), longest or background.own_past.depth)
        background = replace(
            background, own_past=fit_own_past(proposer, support, background.own_past.series, depth)
        )
    if factors := background.factors:
        alternation = Alternation(proposer.against(background), factors.model.precisions > 0)
        background = replace(background, factors=alternation.fit(support, factors.courses))
    proposer = proposer.against(replace(background, bursts=background.bursts[:0]))
    return proposer.with_level_bias(bias_of(proposer, support)) if background.level_bias else proposer


def _debiased(proposer: Proposer, support: Bools) -> tuple[Proposer, Bools]:
    return without_level_bias(proposer) if proposer.leak.matters else (proposer, support)


def _with_longer_lags(proposer: Proposer, support: Bools, errors: Errors) -> Background:
    """Of exog if the `errors` call for them, and otherwise of the targets themselves."""
    background, depth = proposer.background, deepest(proposer.series)
    if last := last_exog_lag(proposer, errors, depth):
        # A nuisance in the measurements is in the series' lags too, which reach back by the order.
        return replace(background, exog_lags=min(last + proposer.order, depth))
    candidates = unwhite_series(errors, depth, proposer.leak)
    if background.own_past:
        candidates = np.union1d(candidates, background.own_past.series)
    own_past = fit_own_past(proposer, support, candidates, depth)
    return background if own_past is background.own_past else replace(background, own_past=own_past)
