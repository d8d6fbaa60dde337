"""The order in which the explanations are tried."""

from dataclasses import replace

import numpy as np

from dwgref.runtime.arrays import Bools
from dwgref.selection.background import Background
from dwgref.selection.errors import Errors
from dwgref.selection.evidence import settle
from dwgref.selection.explanations.hidden_factors import find_factors, refined, refitted
from dwgref.selection.explanations.own_past import fit_own_past, smoothed_series, unwhite_series
from dwgref.selection.explanations.volatility import with_steady_scale
from dwgref.selection.proposer import Proposer
from dwgref.series.autoregression import deepest


def first_look(proposer: Proposer) -> Background:
    """What shows without any graph: series that were smoothed, and times at which all are loud."""
    series, empty = proposer.series, proposer.penalty.free
    smoothed = smoothed_series(series)
    background = Background(own_past=fit_own_past(proposer, empty, smoothed, deepest(series)))
    background = with_steady_scale(series, background)
    if background.own_past and (background.gains is not None or len(background.bursts)):
        own_past = fit_own_past(proposer.against(background), empty, smoothed, deepest(series))
        background = with_steady_scale(series, replace(background, own_past=own_past))
    return background


def second_look(proposer: Proposer, support: Bools, errors: Errors) -> tuple[Background, Bools] | None:
    """What the `errors` of a first graph call for, with the graph that goes with it; None if nothing."""
    first = proposer.background
    background = _with_own_past(proposer, support, errors)
    if background is not first:
        proposer = proposer.at(proposer.order, solves=False).against(background)
        support = settle(proposer, support)[0]
        errors = Errors.of(proposer, support)
    if account := find_factors(proposer, support, errors):
        proposer, support = proposer.against(replace(background, factors=account.factors)), account.support
        background = _with_own_past(proposer, support, Errors.of(proposer, support))
    return None if background is first else (background, support)


def adapted(proposer: Proposer, support: Bools) -> Background:
    """The background of `proposer`, refitted along with the graph at its order."""
    proposer = proposer.at(proposer.order, solves=False)
    if proposer.background.factors:
        account = refined(proposer, support)
        proposer = proposer.against(replace(proposer.background, factors=account.factors))
        support = account.support
    else:
        support = settle(proposer, support)[0]
    return _with_own_past(proposer, support, Errors.of(proposer, support))


def for_refit(proposer: Proposer, support: Bools, longest: int | None) -> Proposer:
    """The equations that give the coefficients: with the bursts, and with at most `longest` own lags."""
    background = proposer.background
    if not (background.own_past or background.factors or len(background.bursts)):
        return proposer
    proposer = proposer.at(proposer.order, solves=False)
    if background.own_past:
        depth = min(deepest(proposer.series), longest or background.own_past.depth)
        background = replace(
            background, own_past=fit_own_past(proposer, support, background.own_past.series, depth)
        )
    if background.factors:
        background = replace(background, factors=refitted(proposer.against(background), support))
    return proposer.against(replace(background, bursts=background.bursts[:0]))


def _with_own_past(proposer: Proposer, support: Bools, errors: Errors) -> Background:
    background, depth = proposer.background, deepest(proposer.series)
    candidates = unwhite_series(errors, depth)
    if background.own_past:
        candidates = np.union1d(candidates, background.own_past.series)
    own_past = fit_own_past(proposer, support, candidates, depth)
    return background if own_past is background.own_past else replace(background, own_past=own_past)
