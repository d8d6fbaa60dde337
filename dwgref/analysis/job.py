"""The steps of a fit before and after the graph is chosen, for one data set."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dwgref.analysis.model import Result
from dwgref.analysis.refit import build_model
from dwgref.penalties import Penalty
from dwgref.runtime.arrays import Bools
from dwgref.selection.graph import ChosenGraph, Request, choose_graph
from dwgref.selection.priors import prior_weights, share_among_twins
from dwgref.selection.proposer import Proposer
from dwgref.series.adjustment import Adjusted, adjusted, unadjusted
from dwgref.series.collinear import notes_on_series
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.usage import notes_at, notes_on_bridges, require_rows

TOLERANCE = 1e-9


class Prepared(NamedTuple):
    """A data set as it was given, as it is to be fitted, and what proposes its graphs."""

    panel: Panel
    adjusted: Adjusted
    proposer: Proposer


@dataclass(frozen=True, eq=False)
class Job:
    """The checked arguments of `fit`. `required` and `forbidden` are indexed [target, source]."""

    request: Request
    penalty: Penalty
    terms: Terms
    required: Bools
    forbidden: Bools
    tol: float
    n_jobs: int | None

    @property
    def fewest_lags(self) -> int:
        """That the data must have rows for."""
        return self.request.order or self.request.max_order or 1

    def run(self, panel: Panel) -> Result:
        prepared = self.prepare(panel)
        return self.finish(prepared, self.choose(prepared))

    def prepare(self, panel: Panel) -> Prepared:
        series = self._standardised(panel)
        ready = adjusted(series, self.terms) if self.request.adjust else unadjusted(series)
        weights = prior_weights(self.required, self.forbidden, ready.series.active, ready.ties, panel.names)
        proposer = Proposer(ready.series, replace(self.penalty, weights=weights), self.tol, self.n_jobs)
        return Prepared(panel, ready, proposer)

    def choose(self, prepared: Prepared) -> ChosenGraph:
        smoothed = np.array(prepared.adjusted.smoothed, dtype=np.int64)
        return choose_graph(self.request, prepared.proposer, smoothed)

    def finish(self, prepared: Prepared, graph: ChosenGraph) -> Result:
        panel, series, ties = prepared.panel, prepared.adjusted.series, prepared.adjusted.ties
        scores = graph.scores
        scores[prepared.proposer.penalty.forbidden] = 0
        np.fill_diagonal(scores, 0)
        refit = graph.refitting.equations.fit(graph.refitted)
        shared = share_among_twins(refit, scores, graph.probabilities, self.forbidden, ties)
        graph.probabilities[self.required] = 1
        model = build_model(prepared.adjusted, panel, graph, refit, shared)
        groups = [list(panel.names[group]) for group in ties.groups]
        lags = max(model.filters.order, len(model.lagged_drive))
        notes = [
            *notes_at(series.panel, lags),
            *notes_on_bridges(series.panel, model.n_rows, model.rows_used),
            *notes_on_series(series, groups, prepared.adjusted.stepped),
        ]
        return Result(model, scores, graph.probabilities, graph.selection, groups, notes)

    def _standardised(self, panel: Panel) -> Standardised:
        """The series net of their terms, or an error if too few rows are left."""
        lags = self.fewest_lags
        advice = "A lower order needs fewer." if lags > 1 else ""
        require_rows(panel, lags, 2 * lags * min(2, panel.n_series) + 1, advice)
        series = choose_terms(panel, self.terms)
        needed = series.rows_needed(lags) + lags * int(self.required.sum(axis=1).max())
        require_rows(panel, lags, needed, "Terms, exog and required edges each take rows.")
        return series
