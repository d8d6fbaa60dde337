"""The record of how a graph was chosen."""

from dataclasses import dataclass, field

import pandas as pd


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
        The relative duality gap that :func:`dwgref.certify` gives the DWGLASSO solution that the graph came
        from, or the largest if there are several.
    cause
        None if `gap` is within `tol`. Otherwise, how rounding error keeps it above.
    lam
        The lambda chosen, for the standardised series, where the rule has a single one.
    threshold
        The score that an edge needed, under ``"stepwise"`` and ``"intensity"``.
    fdr
        The share of false edges aimed at, under ``"stepwise"``.
    misfits
        Under ``"stepwise"``, what the errors show that the model misses. With any, `fdr` may not hold.
    burst_rows
        How many rows ``"stepwise"`` chose the graph without, because most series jump in them.
    at_grid_end
        Whether the choice fell at the ``"largest"`` or ``"smallest"`` lambda tried.
    penalty
        The name of the penalty that proposed the graph.
    order
        The number of lags at which sources were tried.
    orders
        The criterion at each order tried; None if the order was given.
    description, order_criterion, curve, score_name
        The rule's own words and numbers, for the summary and for :func:`dwgref.plots.selection`.
    """

    rule: str
    table: pd.DataFrame = field(repr=False)
    gap: float
    order: int
    lam: float | None = None
    threshold: float | None = None
    fdr: float | None = None
    misfits: tuple[str, ...] = ()
    burst_rows: int = 0
    at_grid_end: str | None = None
    penalty: str = "dwglasso"
    l2_ratio: float = 0.0
    orders: pd.Series | None = field(default=None, repr=False)
    cause: str | None = None
    description: str = field(default="", repr=False)
    order_criterion: str | None = field(default=None, repr=False)
    curve: pd.Series | None = field(default=None, repr=False)
    score_name: str = field(default="score", repr=False)

    @property
    def chooses_lags(self) -> bool:
        """Whether the penalty chose each edge's lags, up to the `order`."""
        return self.penalty not in ("dwglasso", "joint")
