"""The record of how a graph was chosen."""

from dataclasses import dataclass, field

import pandas as pd

from dwgref.runtime.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Selection:
    """How a network's graph and order were chosen.

    Attributes
    ----------
    rule
        The value of `select`.
    table
        What was compared. For one lambda: a row for each distinct graph, with its `lam`, `edges` and
        criterion. For ``"intensity"``: a row for each lambda. For ``"ebic"`` and ``"stepwise"``: a row
        for each target, with the point of its path that extended BIC chose.
    gap
        The largest relative duality gap among the DWGLASSO solutions that the graph came from.
    lam
        The lambda chosen, for the standardised series, where the rule has a single one.
    threshold
        The score that an edge needed, under ``"stepwise"`` and ``"intensity"``.
    fdr
        The share of false edges aimed at, under ``"stepwise"``.
    burst_rows
        How many rows ``"stepwise"`` chose the graph without, because most series jump in them.
    at_grid_end
        Whether the choice fell at the ``"largest"`` or ``"smallest"`` lambda tried.
    orders
        The criterion at each order tried; None if the order was given.
    """

    rule: str
    table: pd.DataFrame = field(repr=False)
    gap: float
    lam: float | None = None
    threshold: float | None = None
    fdr: float | None = None
    burst_rows: int = 0
    at_grid_end: str | None = None
    l2_ratio: float = 0.0
    orders: pd.Series | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Choice:
    """A rule's answer. `support` is indexed [target, source], with own lags.

    `criterion` compares orders. `edge_gains` is how much each target's edges lowered it, and
    `scores` is set by a rule that has its own.
    """

    support: Bools
    selection: Selection
    criterion: float = float("nan")
    edge_gains: Floats | None = None
    scores: Floats | None = None
