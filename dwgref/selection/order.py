"""Choosing the number of lags."""

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools
from dwgref.runtime.memory import memory_needed, usable_memory
from dwgref.selection.evidence import surplus
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Rule
from dwgref.series.standardised import Standardised

_LONGEST = 12
_PROBED_COLUMNS = 2500  # up to this many regressors, late lags are looked for
_LATE_EDGE_LEVEL = 0.01  # the chance that some target's gain at some order is a fluke


def largest_order(series: Standardised) -> int:
    """The most lags worth trying: the cube root of the length of a typical unbroken run of rows.

    That is the usual rate for a long autoregression, and every run loses its first rows to the lags.
    """
    panel = series.panel
    run_length = 2 * panel.history[panel.complete].mean() + 1
    longest = min(_LONGEST, round(float(np.cbrt(run_length))))

    def fits(order: int) -> bool:
        enough_rows = len(panel.rows(order)) >= series.rows_needed(order) + 2 * order
        return enough_rows and memory_needed(panel.n_series, order) <= usable_memory() / 2

    return max(filter(fits, range(2, longest + 1)), default=1)


def select_order(proposer: Proposer, rule: Rule, largest: int) -> tuple[int, pd.Series]:
    """The order at which `rule` reaches its lowest criterion, with all orders fitted to the same rows.

    The search ends after the first order that does not help, unless a look at all the lags finds that
    later ones may. One late edge among many series cannot outweigh the cost of more lags for all of
    them. So a higher order is also taken if it more than doubles what some target gains from its edges.
    """
    rows, n = proposer.series.panel.rows(largest), proposer.n_series
    longest_probe = min(largest, _PROBED_COLUMNS // n)
    chance_gain = 2 * np.log(n * largest / _LATE_EDGE_LEVEL)
    criteria, gains_so_far = dict[int, float](), np.zeros(n)
    best, probed_to = 1, 0
    for order in range(1, largest + 1):
        if order > max(best + 1, probed_to):
            break
        candidate = proposer.at(order, rows)
        choice = rule.choose(candidate)
        gains = np.zeros(n) if choice.edge_gains is None else choice.edge_gains
        lowest_so_far = choice.criterion < min(criteria.values(), default=np.inf)
        reveals_a_late_edge = (gains > 2 * gains_so_far + chance_gain).any()
        if lowest_so_far or reveals_a_late_edge:
            best = order
        criteria[order] = choice.criterion
        gains_so_far = np.maximum(gains_so_far, gains)

        about_to_stop = order == best + 1 and not probed_to
        if (
            about_to_stop
            and order < longest_probe
            and _later_lags_help(candidate, choice.support, longest_probe)
        ):
            probed_to = longest_probe
        del candidate, choice  # before the next order's moments are formed
    return best, pd.Series(criteria, name=rule.name).rename_axis("order")


def _later_lags_help(proposer: Proposer, support: Bools, longest: int) -> bool:
    """Whether `longest` lags add much to the evidence for one pair, or some to that for many.

    It scores the graph in hand and solves no path, so it costs a fraction of trying each order.
    """
    most_sources = max(1, int(support.sum(axis=1).max()))
    refittable = proposer.problem.design.spare_rows // (2 * most_sources)
    longer = proposer.at(max(proposer.order, min(longest, refittable)), proposer.rows, solves=False)
    now, later = surplus(proposer, support), surplus(longer, support)
    price = np.log(len(proposer.rows))  # BIC's, for one coefficient
    much_for_one = (later > 2 * now + price).any()
    some_for_many = (later - now).sum() > len(support) * price / 2
    return bool(much_for_one or some_for_many)
