"""Choosing the number of lags."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dwgref.runtime.memory import memory_needed, usable_memory
from dwgref.selection.choice import Choice
from dwgref.selection.search import Search, Setting
from dwgref.selection.stepwise import surplus

_LONGEST = 12
_PROBED_COLUMNS = 2500  # up to this many regressors, late lags are looked for


def largest_order(setting: Setting) -> int:
    """The most lags worth trying: the cube root of the length of a typical unbroken run of rows.

    That is the usual rate for a long autoregression, and every run loses its first rows to the lags.
    """
    history = setting.regression.panel.history
    run_length = 2 * history[history >= 0].mean() + 1
    orders = range(2, min(_LONGEST, round(float(np.cbrt(run_length)))) + 1)
    n, panel = len(setting.weights), setting.regression.panel
    roomy = [p for p in orders if len(panel.rows(p)) >= setting.regression.rows_needed(p) + 2 * p]
    return max((p for p in roomy if memory_needed(n, p) <= usable_memory() / 2), default=1)


def select_order(setting: Setting, rule: Callable[[Search], Choice], largest: int) -> tuple[int, pd.Series]:
    """The order at which `rule` reaches its lowest criterion, with all orders fitted to the same rows.

    The search ends after the first order that does not help, unless a look at all the lags finds that
    later ones may. One late edge among many series cannot outweigh the cost of more lags for all of
    them. So a higher order is also taken if it more than doubles what some target gains from its edges.
    """
    rows, n = setting.regression.panel.rows(largest), len(setting.weights)
    criteria, best, gains_so_far = dict[int, float](), 1, np.zeros(n)
    probed, reach = min(largest, _PROBED_COLUMNS // n), 0
    chance = 2 * np.log(n * largest / 0.01)
    for order in range(1, largest + 1):
        if order > max(best + 1, reach):
            break
        choice = rule(search := Search(setting, rows, order))
        gains = np.zeros(n) if choice.edge_gains is None else choice.edge_gains
        if (
            choice.criterion < min(criteria.values(), default=np.inf)
            or (gains > 2 * gains_so_far + chance).any()
        ):
            best = order
        criteria[order], gains_so_far = choice.criterion, np.maximum(gains_so_far, gains)
        if order == best + 1 and order < probed and not reach and _later_lags_help(search, choice, probed):
            reach = probed
        del search  # before the next order's moments are formed
    return best, pd.Series(criteria, name=choice.selection.rule).rename_axis("order")


def _later_lags_help(search: Search, choice: Choice, longest: int) -> bool:
    """Whether `longest` lags add much to the evidence for one pair, or some to that for many.

    It scores the graph in hand and solves no path, so it costs a fraction of trying each order.
    """
    refittable = int(search.rules.spare_rows / 2 / max(1, choice.support.sum(axis=1).max()))
    longest = max(search.order, min(longest, refittable))
    longer = Search(search.setting, search.rows, longest, solving=False)
    now, later, price = (
        surplus(search, choice.support),
        surplus(longer, choice.support),
        np.log(len(search.rows)),
    )
    return bool((later > 2 * now + price).any() or (later - now).sum() > len(now) * price / 2)
