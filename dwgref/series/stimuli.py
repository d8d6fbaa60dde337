"""Series that switch on and off. Their switches are a signal to keep, and so are the responses to them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.series.blocks import row_blocks
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.step_search import MOST_STEPS

_FEWEST_SWITCHES = 3  # a pegged rate may well be moved once and moved back


def slow_stimuli(panel: Panel) -> Bools:
    """The series of two values that switch so seldom that each switch would be taken for a step."""
    rows, (low, high) = panel.rows(0), panel.extremes
    two_valued = ~panel.constant
    for block in row_blocks(rows, panel.n_series):
        values = panel.values[block]
        two_valued &= ((values == low) | (values == high) | np.isnan(values)).all(axis=0)
        if not two_valued.any():
            return two_valued
    switches = np.zeros(panel.n_series, dtype=int)
    switches[two_valued] = np.count_nonzero(np.diff(_held(panel, two_valued), axis=0), axis=0)
    return (switches >= _FEWEST_SWITCHES) & (switches <= MOST_STEPS)


def given_stimuli(series: Standardised, stimuli: Bools) -> Standardised:
    """With the previous values of the `stimuli` as exog, so that a response to them is no step."""
    if not stimuli.any():
        return series
    panel, rows = series.panel, series.panel.rows(0)
    previous = np.zeros((len(panel.values), stimuli.sum()))
    previous[rows] = _held(panel, stimuli)[np.r_[0, : len(rows) - 1]]
    names = [*panel.exog_names, *panel.names[stimuli]]
    return Standardised(
        replace(panel, exog=np.hstack([panel.exog, previous]), exog_names=names), series.terms
    )


def _held(panel: Panel, stimuli: Bools) -> Floats:
    """Their values at the usable rows, held across gaps."""
    return np.asarray(pd.DataFrame(panel.values[np.ix_(panel.rows(0), stimuli)]).ffill().bfill())
