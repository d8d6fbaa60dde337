"""What a way of choosing the graph must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.selection.proposer import Point, Proposer


@dataclass(frozen=True, eq=False)
class Choice:
    """A rule's answer.

    Attributes
    ----------
    support
        The graph, as [target, source], with own lags.
    points
        The solutions that it came from. `fit` certifies each of them.
    criterion
        For a rule that compares orders: its lowest value.
    scores
        Every pair's rank, if the rule has its own.
    curved_evidence
        For each target that has nonlinear effects, minus the log of each source's p-value given the others.
    table, lam, threshold, fdr, misfits, at_grid_end
        As in :class:`~dwgref.selection.choice.Selection`.
    """

    support: Bools
    points: list[Point]
    table: pd.DataFrame
    criterion: float = float("nan")
    scores: Floats | None = None
    lam: float | None = None
    threshold: float | None = None
    fdr: float | None = None
    misfits: tuple[str, ...] = ()
    at_grid_end: str | None = None
    curved_evidence: dict[int, Floats] = field(default_factory=dict)


class Rule(ABC):
    """One way of choosing a graph. A subclass is a dataclass whose fields are its options.

    Attributes
    ----------
    name
        The value of `select` that asks for it.
    criterion_name
        Set if its `criterion` can compare orders. Otherwise extended BIC chooses the order.
    adjusts
        Whether its edges must beat simpler explanations, and its errors are checked for what is still missed.
    takes_late_edges
        Whether evidence for a new edge at a late lag raises the order above its criterion's choice.
    score_name
        What its scores are called on a plot.
    """

    name: ClassVar[str]
    criterion_name: ClassVar[str | None] = None
    adjusts: ClassVar[bool] = False
    takes_late_edges: ClassVar[bool] = False
    score_name: ClassVar[str] = "score"

    @abstractmethod
    def choose(self, proposer: Proposer) -> Choice:
        """The graph, from the paths that it asks `proposer` for."""

    @abstractmethod
    def describe(self, choice: Choice) -> str:
        """How the graph was chosen, for the summary."""

    def curve(self, choice: Choice) -> pd.Series | None:
        """What it compared, indexed by lambda and named for a plot. Without one, the scores are plotted."""
        return None
