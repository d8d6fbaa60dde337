"""What every rule searches over: the moments at one order, and DWGLASSO paths with their refits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dwgref.problem.free_groups import entry_levels
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.memory import require_memory
from dwgref.runtime.workers import StopFlag, Workers
from dwgref.selection.kernels import Rules, path_residuals
from dwgref.series.regression import Projection, Regression
from dwgref.series.windows import Moments
from dwgref.solvers.coordinate import Traces, make_design, trace
from dwgref.solvers.kernels import Design

_MAX_SWEEPS = 20_000
_WANDERING = 35  # rows * (1 - autocorrelation) of a detrended random walk is rarely above this


@dataclass(frozen=True, eq=False)
class Setting:
    """The choices that hold for a whole fit."""

    regression: Regression
    weights: Floats
    l2_ratio: float
    tol: float
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class Shared:
    """What a worker needs. `design` is absent where a graph is only being scored."""

    moments: Moments
    weights: Floats
    rules: Rules
    tol: float
    design: Design | None


class Search:
    """One order's moments over given rows, with workers that hold them."""

    def __init__(self, setting: Setting, rows: Ints, order: int, solving: bool = True) -> None:
        n = len(setting.weights)
        require_memory(len(rows), n, order)
        self.setting, self.rows, self.order, self.targets = setting, rows, order, np.arange(n)
        self.projection: Projection
        self.moments, self.projection = setting.regression.moments(rows, order)
        self.rules = _rules(self.moments, len(rows) - self.projection.rank)
        design = make_design(self.moments, setting.weights, setting.l2_ratio) if solving else None
        self.workers = Workers(
            Shared(self.moments, setting.weights, self.rules, setting.tol, design), setting.n_jobs
        )

    @cached_property
    def lambda_max(self) -> float:
        return float(np.concatenate(self.workers.map(own_lambda_max, self.targets)).max())


def _rules(moments: Moments, spare_rows: int) -> Rules:
    n, p = moments.n_series, moments.order
    first_lag = np.arange(n) * p
    spread = np.sqrt(moments.power * moments.gram[first_lag, first_lag])
    autocorrelation = moments.cross[np.arange(n), first_lag] / np.where(spread > 0, spread, 1)
    wandering = 1 - autocorrelation < min(_WANDERING / moments.n_rows, 1 / 3)
    # A fit that uses more than half of the rows is close to interpolating, and its likelihood misleads.
    most_sources = min(n, spare_rows // (2 * p))
    # A random walk's information grows as T^2, so Schwarz's penalty for it is 2 log T, not log T.
    handicap = float(np.log(moments.n_rows))
    return Rules(float(spare_rows), most_sources, wandering, handicap, 1e-5 * spare_rows * autocorrelation)


def own_lambda_max(shared: Shared, targets: Ints, _: StopFlag) -> Floats:
    """The lambda at which each target's first edge enters."""
    assert shared.design is not None
    levels = entry_levels(shared.moments.gram, shared.moments.cross[targets], shared.weights[targets])
    return levels / (1 - shared.design.l2_ratio) * (1 + 1e-9)  # so that rounding cannot let it in


@dataclass(frozen=True, eq=False)
class Candidates:
    """A block of targets' paths, with a row for each target and a column for each lambda.

    `certified` marks the points that were reached within the tolerance. `residuals` holds the
    refit's mean square, and is infinite where a point is uncertified or nearly interpolates.
    """

    traces: Traces
    certified: Bools
    residuals: Floats

    def support(self, points: int | Ints, weights: Floats) -> Bools:
        """The targets' rows of the graph at a point, or at one point each; free groups always belong."""
        targets, positions = self.traces.entries(points)
        rows = weights[self.traces.targets] == 0
        rows[np.searchsorted(self.traces.targets, targets), self.traces.sources[positions]] = True
        return rows


def candidates(shared: Shared, targets: Ints, stop: StopFlag, *, lams: Floats, limit: int) -> Candidates:
    """Follow each path until it has more than `limit` sources, and refit every point."""
    assert shared.design is not None
    moments, most = shared.moments, shared.rules.most_sources
    limits = np.full(len(targets), limit)
    traces = trace(
        shared.design, targets, stop, lams=lams, tol=shared.tol, limits=limits, max_sweeps=_MAX_SWEEPS
    )
    certified = (traces.counts >= 0) & (traces.relative_gaps <= shared.tol)
    residuals = np.full(certified.shape, np.inf)
    # The first point holds only own lags and required edges, which stand however many they are.
    largest = min(max(most, int(traces.counts[:, 0].max(initial=0))), int(traces.counts.max(initial=0)))
    path_residuals(
        moments.gram, moments.cross, moments.power, targets, traces.counts, traces.sources, largest,
        np.require(stop, requirements="W"), residuals,
    )  # fmt: skip
    residuals[~certified | (traces.counts > np.maximum(most, traces.counts[:, :1]))] = np.inf
    return Candidates(traces, certified, residuals)
