"""Extended BIC, with one lambda for each target."""

import numpy as np
import pandas as pd
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.errors import SolverError
from dwgref.runtime.workers import StopFlag
from dwgref.selection.choice import Choice, Selection
from dwgref.selection.search import Search, Shared, candidates, own_lambda_max

_GRID = np.geomspace(1, 1e-4, 60)
_PATIENCE = 8
_COLUMNS = ["lam", "edges", "ebic", "ebic_without_edges", "gap", "point"]


def extended_bic(search: Search) -> Choice:
    r"""For each target, the refit along its own path with the lowest

    .. math:: T \log \hat\sigma^2 + (\text{coefficients}) \log T
              + 2 \log \binom{\text{candidates}}{\text{edges}}
    """
    blocks = search.workers.map(_best_points, search.targets, label=f"Order {search.order}")
    support, rows = (np.vstack(part) for part in zip(*blocks))
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"edges": int})
    if not np.isfinite(table.ebic).all():
        raise SolverError(f"No solution could be certified to a gap of {search.setting.tol:g}; raise tol.")
    at_end = "smallest" if (table.point == len(_GRID) - 1).any() else None
    selection = Selection("ebic", table[["lam", "edges", "ebic"]], float(table.gap.max()), at_grid_end=at_end)
    return Choice(
        support, selection, float(table.ebic.sum()), (table.ebic_without_edges - table.ebic).to_numpy()
    )


def _best_points(shared: Shared, targets: Ints, stop: StopFlag) -> tuple[Bools, Floats]:
    """A path stops once it is well past its best point: at twice as many sources, and eight more."""
    weights, n_rows, order = shared.weights, shared.moments.n_rows, shared.moments.order
    support, rows = np.zeros((len(targets), len(weights)), bool), np.zeros((len(targets), len(_COLUMNS)))
    lams = own_lambda_max(shared, targets, stop)[:, None] * _GRID
    n_free = (weights[targets] == 0).sum(axis=1)[:, None]
    pool = np.isfinite(weights[targets]).sum(axis=1)[:, None] - n_free
    todo, limit = np.arange(len(targets)), 2 * _PATIENCE
    while True:
        found = candidates(
            shared, targets[todo], stop, lams=lams[todo], limit=min(limit, shared.rules.most_sources)
        )
        sizes = np.maximum(found.traces.counts, n_free[todo])
        edges = sizes - n_free[todo]
        graphs = -np.log1p(pool[todo]) - special.betaln(pool[todo] - edges + 1, edges + 1)
        ebic = n_rows * np.log(found.residuals) + sizes * order * np.log(n_rows) + 2 * graphs
        best = (ebic <= ebic.min(axis=1, keepdims=True) + 1e-6).argmax(axis=1)
        at = np.arange(len(todo)), best
        support[todo] = found.support(best, weights)
        rows[todo] = np.column_stack(
            [lams[todo][at], edges[at], ebic[at], ebic[:, 0], found.traces.relative_gaps[at], best]
        )
        cut_short = found.traces.counts[:, -1] < 0
        todo = todo[cut_short & (2 * sizes[at] + _PATIENCE > sizes.max(axis=1))]
        if not len(todo) or limit >= shared.rules.most_sources or stop[0]:
            return support, rows
        limit *= 3
