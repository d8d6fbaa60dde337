"""The papers' rules, in which one lambda serves all targets."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dwgref.design.design import Design
from dwgref.design.equations import Equations
from dwgref.design.layouts import Filters
from dwgref.penalties.names import is_euclidean
from dwgref.runtime.arguments import lambdas, number_in
from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError
from dwgref.runtime.wording import counted, percent
from dwgref.selection.common_path import CommonPath
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Choice, Rule

_GRID = np.geomspace(1, 1e-3, 80)
_FIRST_LIMIT = 48  # sources; a path that has not passed its best point by then is followed further
_FIRST_SLOW_LIMIT = 12  # without the compiled solver
_GROWTH = 3
_SAME_LIKELIHOOD = 1e-6
_FOLDS = 5
_LEAST_THRESHOLD = 1e-9  # at 0 every pair would be an edge


@dataclass(frozen=True, eq=False)
class _OnAGrid(Rule):
    """A rule that tries `lams`, or a grid of its own."""

    lams: Any = None

    def __post_init__(self) -> None:
        if self.lams is not None:
            object.__setattr__(self, "lams", lambdas(self.lams))

    def grid(self, proposer: Proposer) -> Floats:
        return np.unique(proposer.lambda_max * _GRID if self.lams is None else self.lams)[::-1]


class BIC(_OnAGrid):
    r"""The poster's procedure: refit each distinct graph on the path, and take the lowest BIC.

    The refit maximises a likelihood that is a sum over equations, so the criterion is
    :math:`T \sum_i \log \hat\sigma_i^2` plus :math:`\log T` for each coefficient.
    """

    name = "bic"
    criterion_name = "BIC"

    def choose(self, proposer: Proposer) -> Choice:
        grid, limit = (
            self.grid(proposer),
            _FIRST_LIMIT if is_euclidean(proposer.penalty) else _FIRST_SLOW_LIMIT,
        )
        while True:
            path = CommonPath.follow(proposer, grid, min(limit, proposer.most_sources), refittable=True)
            table = path.criteria()
            best_edges = table.edges[table[self.name].idxmin()]
            well_past_best = table.edges.iloc[-1] > 2 * best_edges + proposer.n_series
            if well_past_best or len(table) == len(grid) or limit >= proposer.most_sources:
                break
            limit *= _GROWTH
        same_graph = (table.edges.diff() == 0) & (table.log_likelihood.diff().abs() < _SAME_LIKELIHOOD)
        return path.lowest(table[~same_graph], self.name)

    def describe(self, choice: Choice) -> str:
        graphs = counted(len(choice.table), "distinct graph")
        return f"the lowest {self.criterion_name} among {graphs} on one path, at lambda = {choice.lam:.3g}"

    def curve(self, choice: Choice) -> pd.Series:
        return choice.table.set_index("lam")[self.name].rename(self.criterion_name)


class AIC(BIC):
    """The same, with 2 for each coefficient."""

    name = "aic"
    criterion_name = "AIC"


class CrossValidation(_OnAGrid):
    """The lambda whose penalised fit best predicts one step ahead, always from earlier rows to later.

    The later half of the rows is cut into five folds, and each is predicted from all rows before it.
    """

    name = "cv"

    def choose(self, proposer: Proposer) -> Choice:
        path = CommonPath.follow(proposer, self.grid(proposer), proposer.most_sources, refittable=True)
        rows = proposer.rows
        cuts = np.unique(np.linspace(len(rows) // 2, len(rows), _FOLDS + 1).astype(int))
        errors = np.full((len(cuts) - 1, len(path.lams)), np.inf)
        for fold, (first, end) in enumerate(pairwise(cuts)):
            training = proposer.at(proposer.order, rows[:first])
            trained = CommonPath.follow(training, path.lams, None, refittable=False)
            test = _TestRows(training.problem.design.held_out(rows[first:end]), proposer.equations)
            for column in range(len(trained.lams)):
                errors[fold, column] = test.error(trained.refits.filters(column))
        table = path.table().assign(cv_error=np.average(errors, axis=0, weights=np.diff(cuts)))
        return path.lowest(table[np.isfinite(table.cv_error)], "cv_error")

    def describe(self, choice: Choice) -> str:
        return f"the best one-step prediction in time-ordered cross-validation, at lambda = {choice.lam:.3g}"

    def curve(self, choice: Choice) -> pd.Series:
        return choice.table.set_index("lam").cv_error.rename("one-step prediction error")


@dataclass(frozen=True, eq=False)
class Intensity(_OnAGrid):
    """The thesis's 3.41 and 3.42: keep an edge that is present at `threshold` or more of the lambdas.

    The thesis leaves the threshold open, and any fixed one depends on the grid. By default it is the
    intensity of an edge that enters at the lambda that BIC prefers, and then stays.
    """

    threshold: float | None = None

    name = "intensity"
    score_name = "edge intensity"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None:
            number_in("threshold", self.threshold, _LEAST_THRESHOLD, 1)

    def choose(self, proposer: Proposer) -> Choice:
        path = self._path(proposer)
        points = path.points()
        intensity = sum((point.support for point in points), np.zeros(proposer.penalty.weights.shape))
        intensity /= len(points)
        threshold = self.threshold or (len(points) - int(path.criteria().bic.argmin())) / len(points)
        support = intensity >= threshold
        _require_refittable(proposer, support.sum(axis=1).max(), f"threshold={threshold:g}")
        return Choice(support, points, path.table(), scores=intensity, threshold=float(threshold))

    def describe(self, choice: Choice) -> str:
        assert choice.threshold is not None
        return f"edges present at {percent(choice.threshold)} or more of {len(choice.table)} lambdas"

    def _path(self, proposer: Proposer) -> CommonPath:
        """Its own grid ends before the fits interpolate. A given one is followed to its end."""
        grid = self.grid(proposer)
        if self.lams is None:
            return CommonPath.follow(proposer, grid, proposer.most_sources, refittable=True)
        path = CommonPath.follow(proposer, grid, None, refittable=False)
        if len(path.lams) < len(grid):
            raise SolverError(
                f"The solution at lambda {grid[len(path.lams)]:g} could not be certified; raise tol."
            )
        return path


@dataclass(frozen=True)
class Fixed(Rule):
    """The support of the DWGLASSO solution at `lam`."""

    lam: Any = None

    name = "fixed"

    def __post_init__(self) -> None:
        number_in("lam", self.lam, 0)

    def choose(self, proposer: Proposer) -> Choice:
        lam, approach = float(self.lam), proposer.lambda_max * _GRID[::4]
        lams = np.r_[approach[approach > lam], lam]
        path = CommonPath.follow(proposer, lams, _most_refittable(proposer), refittable=False)
        _require_refittable(proposer, path.refits.sizes[:, len(path.lams) - 1].max(), f"lam={lam:g}")
        if len(path.lams) < len(lams):
            raise SolverError(f"The solution at lambda {lam:g} could not be certified; raise lam or tol.")
        point = path.refits.point(len(lams) - 1)
        return Choice(point.support, [point], path.table().tail(1).reset_index(drop=True), lam=lam)

    def describe(self, choice: Choice) -> str:
        return f"the support of DWGLASSO at the given lambda = {choice.lam:.3g}"

    def curve(self, choice: Choice) -> pd.Series:
        return choice.table.set_index("lam").edges


def _most_refittable(proposer: Proposer) -> int:
    return (proposer.spare_rows - 1) // proposer.order


def _require_refittable(proposer: Proposer, n_sources: int, setting: str) -> None:
    if n_sources > _most_refittable(proposer):
        raise ValueError(
            f"{setting} gives a graph too dense to refit on {len(proposer.rows)} rows. Raise it."
        )


class _TestRows:
    """Rows that were held out. A target is judged only on those that count in its equation."""

    def __init__(self, design: Design, equations: Equations) -> None:
        lacking = design.rows[~equations.mask(design.rows).all(axis=1)]
        blocks = design.labelled(lacking) if len(lacking) else []
        self._moments = design.moments
        self._uncounted = [(block, ~equations.mask(block.rows)) for block in blocks]

    def error(self, filters: Filters) -> float:
        """The mean square of ``y - Zb`` over the targets: ``y'y - 2 b'Z'y + b'Z'Zb``."""
        coefs, test = filters.by_target(), self._moments
        total = test.power.sum() + coefs.multiply(coefs @ test.gram - 2 * test.cross).sum()
        for block, uncounted in self._uncounted:
            total -= np.sum((block.future - (coefs @ block.past.T).T)[uncounted] ** 2) / test.n_rows
        return float(total) / len(test.power)
