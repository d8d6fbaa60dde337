"""Scoring a graph against the true one. Any ratio of 0 to 0 counts as 0, except an ROC area, which is NaN."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.graphs.labels import by_label, graph_table, labels_of, present
from dwgref.runtime.arrays import Bools, Floats


@dataclass(frozen=True)
class GraphScore:
    """Confusion counts over ordered pairs, and the measures made from them. A ratio of 0 to 0 is 0."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @property
    def precision(self) -> float:
        """The share of found edges that are true."""
        return _ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def false_share(self) -> float:
        """The share of found edges that are false."""
        return _ratio(self.false_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float:
        """The share of true edges that were found."""
        return _ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _ratio(
            2 * self.true_positives, 2 * self.true_positives + self.false_positives + self.false_negatives
        )

    @property
    def mcc(self) -> float:
        """Matthews' correlation, which is 1 for the true graph, and about 0 for any guess."""
        tp, fp, fn, tn = self.true_positives, self.false_positives, self.false_negatives, self.true_negatives
        return _ratio(tp * tn - fp * fn, float((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5)


@dataclass(frozen=True, eq=False)
class ROC:
    """The rates reached as a threshold on the scores falls. Tied scores make one diagonal step."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    thresholds: Floats

    @property
    def area(self) -> float:
        """The chance that a true edge outscores a false one; NaN if the truth is empty or full."""
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))


def score_graph(found: Any, truth: Any, *, self_loops: bool = False) -> GraphScore:
    """Compare two graphs: adjacency matrices with sources in rows, or anything with an `adjacency`.

    Labelled graphs are matched by name. The diagonal counts only with `self_loops`, which needs
    matrices, because an `adjacency` leaves it False.

    Examples
    --------
    >>> score_graph([[0, 1], [1, 0]], [[0, 1], [0, 0]]).precision
    0.5
    """
    values, real = _pairs(found, truth, self_loops)
    chosen = values != 0
    return GraphScore(
        *(int(np.sum(a & b)) for a, b in [(chosen, real), (chosen, ~real), (~chosen, real), (~chosen, ~real)])
    )


def roc_curve(scores: Any, truth: Any, *, self_loops: bool = False) -> ROC:
    """The ROC curve of a matrix of scores, or of anything with `scores`, against the true graph."""
    values, real = _pairs(getattr(scores, "scores", scores), truth, self_loops)
    thresholds, level = np.unique(-values, return_inverse=True)
    counts = (
        np.r_[0, np.cumsum(np.bincount(level[kind], minlength=len(thresholds)))] for kind in (~real, real)
    )
    false, true = (count / (count[-1] or np.nan) for count in counts)
    return ROC(false, true, np.r_[np.inf, -thresholds])


def aligned(matrix: Any, truth: Any) -> tuple[Floats, Bools]:
    """Two square matrices as arrays, in the first one's order if both are labelled."""
    matrix, truth, names = graph_table(matrix), graph_table(truth), None
    if isinstance(matrix, pd.DataFrame):
        names = labels_of(matrix)
        matrix = by_label(matrix.rename_axis("source"), names, "The graph").T
    if isinstance(truth, pd.DataFrame):
        truth = by_label(truth.rename_axis("source"), names, "The true graph").T
    values, real = np.asarray(matrix, dtype=float), present(truth)
    if values.ndim != 2 or values.shape != real.shape or len(values) != values.shape[1]:
        raise ValueError(f"Both graphs must be square and of one size, not {values.shape} and {real.shape}.")
    return values, real


def _pairs(matrix: Any, truth: Any, self_loops: bool) -> tuple[Floats, Bools]:
    values, real = aligned(matrix, truth)
    counted = ~np.eye(len(real), dtype=bool) | self_loops
    if np.isnan(values[counted]).any():
        raise ValueError("The graph or its scores hold NaN.")
    return values[counted], real[counted]


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0
