"""The papers' rules, in which one lambda serves all targets."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.errors import SolverError
from dwgref.selection.choice import Choice, Selection
from dwgref.selection.search import Candidates, Search, candidates
from dwgref.series.windows import Moments
from dwgref.solvers.coordinate import filters_at

_GRID = np.geomspace(1, 1e-3, 80)
_FIRST_LIMIT = 48
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class _CommonPath:
    """All targets' candidates at the lambdas that every one of them reached."""

    search: Search
    lams: Floats
    blocks: list[Candidates]
    sizes: Floats  # [target, lambda]
    residuals: Floats
    gaps: Floats

    def support(self, point: int) -> Bools:
        return np.vstack([block.support(point, self.search.setting.weights) for block in self.blocks])

    def table(self) -> pd.DataFrame:
        own = np.diagonal(self.search.setting.weights) == 0
        return pd.DataFrame({"lam": self.lams, "edges": (self.sizes.sum(axis=0) - own.sum()).astype(int)})

    def criteria(self) -> pd.DataFrame:
        table, n_rows, fitted = self.table(), len(self.search.rows), self.search.moments.power > 0
        table["coefficients"] = (self.sizes.sum(axis=0) * self.search.order).astype(int)
        table["log_likelihood"] = -n_rows / 2 * (np.log(2 * np.pi * self.residuals[fitted]) + 1).sum(axis=0)
        table["aic"] = -2 * table.log_likelihood + 2 * table.coefficients
        table["bic"] = -2 * table.log_likelihood + np.log(n_rows) * table.coefficients
        return table

    def choose(self, rule: str, table: pd.DataFrame, criterion: str) -> Choice:
        """The row of `table`, whose index counts points of the path, that has the lowest `criterion`."""
        point = int(table[criterion].idxmin())
        end = None if len(table) < 2 else {table.index[0]: "largest", table.index[-1]: "smallest"}.get(point)
        selection = Selection(
            rule,
            table.reset_index(drop=True),
            float(self.gaps[point]),
            float(self.lams[point]),
            at_grid_end=end,
        )
        return Choice(self.support(point), selection, float(table[criterion].min()))


def _common_path(search: Search, lams: Floats, limit: int, refittable: bool = True) -> _CommonPath:
    blocks = search.workers.map(
        partial(candidates, lams=lams, limit=limit), search.targets, label=f"Order {search.order}"
    )
    counts, residuals, gaps, certified = (
        np.vstack(part)
        for part in zip(
            *[(b.traces.counts, b.residuals, b.traces.relative_gaps, b.certified) for b in blocks]
        )
    )
    usable = np.asarray((np.isfinite(residuals) if refittable else certified).all(axis=0))
    if not certified[:, 0].all():
        raise SolverError(f"No solution could be certified to a gap of {search.setting.tol:g}; raise tol.")
    if not usable[0]:
        raise ValueError(
            f"At lambda {lams[0]:g} the graph is already too dense to refit on {len(search.rows)} rows."
        )
    end = int(np.argmin(np.r_[usable, False]))
    sizes = np.maximum(counts, (search.setting.weights == 0).sum(axis=1)[:, None]).astype(float)
    return _CommonPath(search, lams[:end], blocks, sizes[:, :end], residuals[:, :end], gaps.max(axis=0)[:end])


def _grid(search: Search, lams: Floats | None) -> Floats:
    return np.unique(search.lambda_max * _GRID if lams is None else lams)[::-1]


def information_criterion(search: Search, rule: str, lams: Floats | None) -> Choice:
    r"""The poster's procedure: refit each distinct graph on the path, and take the lowest BIC or AIC.

    The refit maximises a likelihood that is a sum over equations, so the criterion is
    :math:`T \sum_i \log \hat\sigma_i^2` plus :math:`\log T` (BIC) or 2 (AIC) for each coefficient.
    """
    grid, limit = _grid(search, lams), _FIRST_LIMIT
    while True:
        path = _common_path(search, grid, min(limit, search.rules.most_sources))
        table = path.criteria()
        same_graph = (table.edges.diff() == 0) & (table.log_likelihood.diff().abs() < 1e-6)
        well_past_best = table.edges.iloc[-1] > 2 * table.edges[table[rule].idxmin()] + len(search.targets)
        if well_past_best or len(table) == len(grid) or limit >= search.rules.most_sources:
            return path.choose(rule, table[~same_graph], rule)
        limit *= 3


def fixed_lambda(search: Search, lam: float) -> Choice:
    """The support of the DWGLASSO solution at `lam`."""
    approach = search.lambda_max * _GRID[::4]
    path = _common_path(
        search, np.r_[approach[approach > lam], lam], _most_refittable(search), refittable=False
    )
    if path.sizes[:, -1].max() > _most_refittable(search):
        raise ValueError(
            f"lam={lam:g} gives a graph too dense to refit on {len(search.rows)} rows. Raise it."
        )
    if path.lams[-1] != lam:
        raise SolverError(f"The solution at lambda {lam:g} could not be certified; raise lam or tol.")
    selection = Selection("fixed", path.table().tail(1).reset_index(drop=True), float(path.gaps[-1]), lam)
    return Choice(path.support(len(path.lams) - 1), selection)


def _most_refittable(search: Search) -> int:
    return int(search.rules.spare_rows - 1) // search.order


def edge_intensity(search: Search, threshold: float | None, lams: Floats | None) -> Choice:
    """The thesis's 3.41 and 3.42: keep an edge that is present at `threshold` or more of the lambdas.

    The thesis leaves the threshold open, and any fixed one depends on the grid. By default it is the
    intensity of an edge that enters at the lambda that BIC prefers, and then stays.
    """
    grid = _grid(search, lams)
    own_grid = lams is None  # it ends before the fits interpolate; a given grid is followed to its end
    path = _common_path(
        search, grid, search.rules.most_sources if own_grid else len(search.targets), own_grid
    )
    if len(path.lams) < len(grid) and not own_grid:
        raise SolverError(
            f"The solution at lambda {grid[len(path.lams)]:g} could not be certified; raise tol."
        )
    intensity = np.zeros(search.setting.weights.shape)
    for point in range(len(path.lams)):
        intensity += path.support(point)
    intensity /= len(path.lams)
    if threshold is None:
        threshold = (len(path.lams) - int(path.criteria().bic.argmin())) / len(path.lams)
    support = intensity >= threshold
    if support.sum(axis=1).max() > _most_refittable(search):
        raise ValueError(
            f"threshold={threshold:g} gives a graph too dense to refit on {len(search.rows)} rows. Raise it."
        )
    return Choice(
        support,
        Selection("intensity", path.table(), float(path.gaps.max()), threshold=threshold),
        scores=intensity,
    )


def cross_validation(search: Search, lams: Floats | None) -> Choice:
    """The lambda whose penalised fit best predicts one step ahead, always from earlier rows to later.

    The later half of the rows is cut into five folds, and each is predicted from all rows before it.
    """
    path = _common_path(search, _grid(search, lams), search.rules.most_sources)
    cuts = np.unique(np.linspace(len(search.rows) // 2, len(search.rows), _FOLDS + 1).astype(int))
    errors = np.full((len(cuts) - 1, len(path.lams)), np.inf)
    for fold, (first, last) in enumerate(pairwise(cuts)):
        training = Search(search.setting, search.rows[:first], search.order)
        trained = _common_path(training, path.lams, len(search.targets), refittable=False)
        test, _ = search.setting.regression.moments(
            search.rows[first:last], search.order, training.projection
        )
        for point in range(len(trained.lams)):
            errors[fold, point] = _prediction_error(trained, point, test)
    table = path.table()
    table["cv_error"] = np.average(errors, axis=0, weights=np.diff(cuts))
    return path.choose("cv", table[np.isfinite(table.cv_error)], "cv_error")


def _prediction_error(path: _CommonPath, point: int, test: Moments) -> float:
    from scipy import sparse

    n, p = test.n_series, test.order
    filters = filters_at([block.traces for block in path.blocks], point, n)
    columns = (filters.sources[:, None] * p + np.arange(p)).ravel()
    coefs = sparse.csr_array(
        (filters.values.ravel(), (np.repeat(filters.targets, p), columns)), shape=(n, n * p)
    )
    return float(test.power.sum() + coefs.multiply(coefs @ test.gram - 2 * test.cross).sum()) / n
