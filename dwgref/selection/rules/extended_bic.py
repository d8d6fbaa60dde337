"""Extended BIC, with one lambda for each target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError
from dwgref.selection.proposer import Proposer, RefitPath
from dwgref.selection.rule import Choice, Rule

_GRID = np.geomspace(1, 1e-4, 60)
_LEAST_START = 1e-5  # of a target's size: if its own lags span every source, its entry level is rounding
_PATIENCE = 8  # a path goes on to twice as many sources as its best point has, and this many more
_GROWTH = 3  # of the limit on sources, for a path that was cut short
_TIE = 1e-6  # criteria this close are equal, and the larger lambda wins


@dataclass(frozen=True)
class ExtendedBIC(Rule):
    r"""For each target, the refit along its own path with the lowest

    .. math:: T \log \hat\sigma^2 + (\text{coefficients}) \log T
              + 2 \log \binom{\text{candidates}}{\text{edges}}
    """

    name = "ebic"
    criterion_name = "extended BIC"
    takes_late_edges = True

    def choose(self, proposer: Proposer) -> Choice:
        least_starts = _LEAST_START * np.sqrt(proposer.problem.moments.power)
        n, lams = proposer.n_series, np.maximum(proposer.entry_levels, least_starts)[:, None] * _GRID
        criteria, best, parts = np.empty(lams.shape), np.zeros(n, int), []
        unfinished, limit = np.arange(n), 2 * _PATIENCE
        while len(unfinished):
            path = proposer.path(lams, min(limit, proposer.most_sources), unfinished)
            criteria[unfinished] = ebic = _criteria(path)
            best[unfinished] = points = (ebic <= ebic.min(axis=1, keepdims=True) + _TIE).argmax(axis=1)

            best_sizes = path.sizes[np.arange(len(points)), points]
            well_past_best = path.sizes.max(axis=1) >= 2 * best_sizes + _PATIENCE
            reached_the_end = path.traces.counts[:, -1] >= 0
            finished = well_past_best | reached_the_end | (limit >= proposer.most_sources)
            filters = path.filters(points)
            parts.append(filters.where(np.isin(filters.targets, unfinished[finished])))
            unfinished, limit = unfinished[~finished], limit * _GROWTH

        lowest = criteria[np.arange(n), best]
        if not np.isfinite(lowest).all():
            raise SolverError(f"No solution could be certified to a gap of {proposer.tol:g}; raise tol.")
        point = proposer.point(lams[np.arange(n), best], Filters.joined(parts))
        support = point.support
        edges = (support & ~proposer.penalty.free).sum(axis=1)
        return Choice(
            support,
            [point],
            pd.DataFrame({"lam": point.lams, "edges": edges, "ebic": lowest}),
            criterion=float(lowest.sum()),
            at_grid_end="smallest" if (best == len(_GRID) - 1).any() else None,
        )

    def describe(self, choice: Choice) -> str:
        return "one lambda for each target, by extended BIC on the refit"


def _criteria(path: RefitPath) -> Floats:
    penalty, targets = path.problem.penalty, path.traces.targets
    n_rows = np.maximum(path.n_rows, 1)[:, None]
    n_free = penalty.free.sum(axis=1)[targets, None]
    candidates = (~penalty.forbidden).sum(axis=1)[targets, None] - n_free
    edges = path.sizes - n_free
    log_graphs = -np.log1p(candidates) - special.betaln(candidates - edges + 1, edges + 1)
    return n_rows * np.log(path.residuals) + path.coefficients * path.prices[:, None] + 2 * log_graphs
