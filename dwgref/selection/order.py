"""Choosing the number of lags."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dwgref.runtime.memory import memory_needed, usable_memory
from dwgref.selection.choice import Choice
from dwgref.selection.search import Search, Setting

_LONGEST = 12
_CHEAP_COLUMNS = 600  # up to this many regressors, every order is tried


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

    One late edge among many series cannot outweigh the cost of more lags for all of them. So a
    higher order is also taken if it more than doubles what some target gains from its edges.
    """
    rows, n = setting.regression.panel.rows(largest), len(setting.weights)
    criteria, best, gains_so_far = dict[int, float](), 1, np.zeros(n)
    chance = 2 * np.log(n * largest / 0.01)
    for order in range(1, largest + 1):
        if order > best + 1 and n * order > _CHEAP_COLUMNS:
            break
        choice = rule(Search(setting, rows, order))
        gains = np.zeros(n) if choice.edge_gains is None else choice.edge_gains
        if (
            choice.criterion < min(criteria.values(), default=np.inf)
            or (gains > 2 * gains_so_far + chance).any()
        ):
            best = order
        criteria[order], gains_so_far = choice.criterion, np.maximum(gains_so_far, gains)
    return best, pd.Series(criteria, name=choice.selection.rule).rename_axis("order")
