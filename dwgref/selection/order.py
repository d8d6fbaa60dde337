"""Choosing the number of lags."""

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools
from dwgref.runtime.memory import memory_needed, usable_memory
from dwgref.selection.errors import Errors, latest_rows
from dwgref.selection.late_lags import LateEffects, late_effects
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Rule
from dwgref.series.standardised import Standardised

_LONGEST = 12
_PROBED_COLUMNS = 2500  # up to this many regressors, late lags are looked for
_LATE_LEVEL = 0.01  # the chance of finding anything at a later lag, where there is nothing
_SEEN_SHARE = 0.25  # single effects that stand out are only a part of what a lag adds
_NEW_SHARE = 0.05  # of the edges in hand: this many new ones are worth more lags
_EXOG_PRICE = 2.0  # AIC's, for a lag of exog: a rule leaves it free, so its chance gain would raise the order
_STRONG = 50.0  # a chi-squared statistic: seven standard errors


def largest_order(series: Standardised) -> int:
    """The most lags worth trying: the cube root of the length of a typical unbroken run of rows.

    That is the usual rate for a long autoregression, and every run loses its first rows to the lags.
    """
    panel = series.panel
    run_length = 2 * panel.history[panel.usable].mean() + 1
    longest = min(_LONGEST, round(float(np.cbrt(run_length))))

    def fits(order: int) -> bool:
        enough_rows = len(panel.rows(order)) >= series.rows_needed(order) + 2 * order
        return enough_rows and memory_needed(panel.n_series, order) <= usable_memory() / 2

    return max(filter(fits, range(2, longest + 1)), default=1)


def select_order(proposer: Proposer, rule: Rule, largest: int) -> tuple[int, pd.Series]:
    """The order at which `rule` reaches its lowest criterion, with all orders fitted to the same rows.

    The search ends after the first order that does not help, unless the residuals depend on later lags.
    A criterion charges every series and every edge for all of its lags, which edges that act at a single
    late lag cannot repay. So a rule that `takes_late_edges` also goes on to the lag at which they show.
    """
    rows = proposer.at(largest).rows
    longest_probe = min(largest, _PROBED_COLUMNS // proposer.n_series)
    price_of_a_lag = proposer.n_series * np.log(len(rows))  # BIC's, for each series' own
    criteria, graphs = dict[int, float](), dict[int, Bools]()

    def best_from(order: int, at_least_to: int) -> int:
        """Try the orders up to `at_least_to`, and to one beyond the best. None below `order` is taken."""
        while len(criteria) < min(max(order + 1, at_least_to), largest):
            tried = len(criteria) + 1
            criteria[tried], graphs[tried] = _criterion_and_graph(rule, proposer.at(tried, rows))
            order = max(order, min(criteria, key=criteria.__getitem__))
        return order

    if proposer.at(1, rows).leak.misleads:  # the residuals cannot be probed
        longest_probe, first_tried = 0, longest_probe
    else:
        first_tried = 1
    order = best_from(1, at_least_to=first_tried)
    while order < longest_probe:
        effects = _left_out(proposer.at(order, rows), graphs[order], longest_probe)
        late_edges_at = _lag_of_new_edges(effects, graphs[order], proposer) if rule.takes_late_edges else 0
        higher = best_from(max(order, late_edges_at), _lag_that_may_pay(effects, order, price_of_a_lag))
        if higher == order:
            break
        order = higher
    return order, pd.Series(criteria, name=rule.name).rename_axis("order")


def _lag_that_may_pay(effects: LateEffects, order: int, price: float) -> int:
    """The last at which the evidence so far could come near the `price` of each further lag, or 0."""
    lags = np.unique(effects.lags)
    evidence_up_to = np.bincount(effects.lags, effects.statistics, minlength=1).cumsum()
    may_pay = evidence_up_to[lags] >= _SEEN_SHARE * price * (lags - order)
    return int(lags[may_pay].max(initial=0))


def _lag_of_new_edges(effects: LateEffects, graph: Bools, proposer: Proposer) -> int:
    """Or 0. More lags weaken every test, so the edges that `graph` would gain must be many, or one strong."""
    new = effects.among(~graph & ~proposer.penalty.forbidden)
    gained = new.at(new.strongest_lag)
    n_edges = np.count_nonzero(graph & ~proposer.penalty.free)
    many = len(gained.lags) >= _NEW_SHARE * n_edges
    one_strong = (gained.statistics > _STRONG).any()
    return new.strongest_lag if many or one_strong else 0


def _criterion_and_graph(rule: Rule, proposer: Proposer) -> tuple[float, Bools]:
    """Nothing else is kept, so that one order's moments are freed before the next one's are formed."""
    choice, series = rule.choose(proposer), proposer.series
    lagged = proposer.background.lagged_exog(series, proposer.order)
    n_coefficients = len(lagged) * int(series.active.sum())
    return choice.criterion + _EXOG_PRICE * n_coefficients, choice.support


def _left_out(proposer: Proposer, graph: Bools, longest: int) -> LateEffects:
    """What the refit of `graph` leaves to the lags up to `longest`. It solves no path, and so is cheap."""
    errors = Errors.of(proposer.at(proposer.order, latest_rows(proposer), solves=False), graph)
    return late_effects(
        errors.values, errors.rows, proposer.series, range(proposer.order + 1, longest + 1), _LATE_LEVEL
    )
