"""What the errors show that the model still misses. Any of it can make more false edges than the aim."""

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools
from dwgref.runtime.wording import counted, listing, option
from dwgref.selection.errors import Errors
from dwgref.selection.explanations.own_past import unwhite_series
from dwgref.selection.late_lags import late_effects
from dwgref.selection.nonlinear.probe import strongest_sign
from dwgref.selection.proposer import Proposer
from dwgref.series.autoregression import deepest
from dwgref.series.blocks import BLOCK_CELLS

_LEVEL = 0.001  # the chance of each false alarm
_LATE_LAGS = 24  # at least; twice the order if that is more
_LATE_COLUMNS = 5000  # series times lags
_LATE_CELLS = 200_000  # series times rows
_FEWEST_LATE_ROWS = 1000
_CURVED_LAGS = 2
_MOST_PAIRS = 2000  # that are watched for a change
_UNEVEN = 1.3  # times a series' usual variance, where its response moves
_FILTERED = 0.05  # the share of its error on one lag that many lags leave of a filtered series


def misfits(
    proposer: Proposer, support: Bools, errors: Errors, adjusted: bool, doubt: str | None
) -> tuple[str, ...]:
    """A sentence for each, among them any `doubt` that the search for factors left."""
    found = [
        _late_edges(proposer, errors),
        _autocorrelation(proposer, errors),
        _curvature(proposer, errors),
        _shared_movement(proposer, errors, adjusted),
        doubt,
        _change(proposer, support, errors),
        _uneven_response(proposer, errors),
        _filtering(proposer),
    ]
    return tuple(sentence for sentence in found if sentence)


def _late_edges(proposer: Proposer, errors: Errors) -> str | None:
    panel, n, order = proposer.series.panel, proposer.n_series, proposer.order
    latest = slice(-max(_LATE_CELLS // n, _FEWEST_LATE_ROWS), None)
    values, rows = errors.values[latest], errors.rows[latest]
    reached_by_most_rows = int(np.quantile(panel.history[rows], 0.25))
    longest = min(max(_LATE_LAGS, 2 * order), _LATE_COLUMNS // n, reached_by_most_rows)
    if longest <= order or proposer.leak.misleads:
        return None

    usable = panel.history[rows] >= longest
    effects = late_effects(
        values[usable], rows[usable], proposer.series, range(order + 1, longest + 1), _LEVEL
    )
    effects = effects.among(~np.eye(n, dtype=bool) & ~proposer.penalty.forbidden)
    if not (lag := effects.strongest_lag):
        return None
    effects = effects.at(lag)
    best = effects.statistics.argmax()
    pair = f"{panel.names[effects.sources[best]]} -> {panel.names[effects.targets[best]]}"
    others = f" and {counted(len(effects.lags) - 1, 'more pair')}" if len(effects.lags) > 1 else ""
    return (
        f"There is evidence at lag {lag}, beyond the order, for {pair}{others}. Try {option('order', lag)}."
    )


def _autocorrelation(proposer: Proposer, errors: Errors) -> str | None:
    unwhite = unwhite_series(errors, deepest(proposer.series), proposer.leak, _LEVEL)
    if not len(unwhite):
        return None
    return f"The errors of {listing(proposer.series.panel.names[unwhite])} still depend on their own past."


def _curvature(proposer: Proposer, errors: Errors) -> str | None:
    if proposer.background.curves:
        return None
    sign = strongest_sign(proposer, errors, range(1, _CURVED_LAGS + 1), _LEVEL)
    if sign is None:
        return None
    names = proposer.series.panel.names
    sources = " times ".join(str(names[source]) for source in sign.sources)
    return (
        f"The errors of {names[sign.target]} depend on {sources} at lag {sign.lag} in a way that is not "
        f"linear. Try {option('nonlinear', True)}."
    )


def _shared_movement(proposer: Proposer, errors: Errors, adjusted: bool) -> str | None:
    """Where factors were tried and lost, that search has said whether any doubt remains."""
    factors = proposer.background.factors
    if (adjusted and not factors) or not errors.move_together:
        return None
    if factors:
        found = counted(factors.model.count, "hidden factor")
        return f"The errors move together even after {found}, so there may be more."
    return "The errors move together, and no hidden factor was looked for."


def _change(proposer: Proposer, support: Bools, errors: Errors) -> str | None:
    """If an effect is constant, the running sum of its source times the error is a Brownian bridge."""
    pairs = np.argwhere(support)
    pairs = pairs[:: -(-len(pairs) // _MOST_PAIRS) or 1]
    rows, statistics = errors.rows, [np.zeros(0)]
    past = proposer.series.read(rows - 1) * proposer.background.gains_at(rows)[:, None]
    step = max(1, BLOCK_CELLS // len(rows))
    for targets, sources in (pairs[first : first + step].T for first in range(0, len(pairs), step)):
        products = errors.values[:, targets] * past[:, sources]
        variances, sums = np.cumsum(products**2, axis=0) + np.finfo(float).tiny, np.cumsum(products, axis=0)
        bridge = sums - variances / variances[-1] * sums[-1]
        statistics.append(np.abs(bridge).max(axis=0) / np.sqrt(variances[-1]))
    chances = special.kolmogorov(np.concatenate(statistics))
    changing = np.unique(pairs[chances < _LEVEL / max(1, len(pairs)), 0])
    if not len(changing):
        return None
    names = listing(proposer.series.panel.names[changing])
    return f"The effects on {names} change over time. Try fitting shorter periods apart."


def _uneven_response(proposer: Proposer, errors: Errors) -> str | None:
    """If it is the same in every trial, what it leaves of the series is no larger where it moves."""
    series, by_step = proposer.series, proposer.series.columns.by_step
    if by_step is None:
        return None
    now, before = (by_step.fitted(errors.rows - lag, series.levels.step) for lag in (0, 1))
    weights = (now - before) ** 2 * errors.counted
    weights /= weights.sum(axis=0) + np.finfo(float).tiny
    sizes, spreads = (
        (weights * series.read(errors.rows) ** 2).sum(axis=0),
        np.sqrt(2 * (weights**2).sum(axis=0)),
    )
    uneven = sizes > _UNEVEN - special.ndtri(_LEVEL / len(sizes)) * spreads
    if uneven.sum() < 2:
        return None
    return f"The response of {listing(series.panel.names[uneven])} differs from trial to trial."


def _filtering(proposer: Proposer) -> str | None:
    own = proposer.background.own_past
    if own is None:
        return None
    counted = proposer.series.counted.mask(proposer.rows, own.series)
    filtered = own.remainders[proposer.rows].var(axis=0, where=counted) < _FILTERED * (
        1 - own.autocorrelation**2
    )
    if not filtered.any():
        return None
    names = listing(proposer.series.panel.names[own.series[filtered]])
    return (
        f"A filter seems to have smoothed {names}, which hides edges or turns them. Fit the raw data, or "
        f"compare with {option('adjust', False)} if they are smooth by nature."
    )
