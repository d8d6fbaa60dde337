"""Block coordinate descent along a path of lambdas: the solver that `fit` runs on."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dwgref.design.layouts import Filters
from dwgref.design.least_squares import least_squares
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.workers import Workers
from dwgref.solvers.path import Path
from dwgref.solvers.rotated import rotate, rotate_coefs
from dwgref.solvers.solution import History, Solution, certified
from dwgref.solvers.traces import MAX_SWEEPS, Traces, trace

_HISTORY_POINTS = 40
_STALLED = (
    "the sweeps stalled, as they can among nearly collinear regressors. "
    "Centre the series if they have a large mean"
)


@dataclass(frozen=True, eq=False)
class _Run:
    """The kernel's paths for every target, with the largest lambda first."""

    problem: Problem
    lams: Floats
    tol: float
    max_iter: int
    traces: list[Traces]

    @classmethod
    def of(
        cls,
        problem: Problem,
        lams: Floats,
        tol: float,
        max_iter: int,
        start: Floats | None,
        n_jobs: int | None,
    ) -> "_Run":
        rotated = rotate(problem)
        starts = [] if start is None else [rotate_coefs(rotated, start)]
        descending = np.sort(lams)[::-1]
        task = partial(trace, lams=descending, tol=tol, max_sweeps=max_iter)
        traces = Workers(rotated, n_jobs).map(task, np.arange(problem.n_series), *starts)
        return cls(problem, descending, tol, max_iter, traces)

    def solution(self, point: int) -> Solution:
        filters = Filters.joined(
            [block.filters(point, self.problem.design.shape[1:]) for block in self.traces]
        )
        sweeps = max(int(block.sweeps[:, point].max()) for block in self.traces)
        solution = certified("coordinate", self.problem, float(self.lams[point]), filters, self.tol, sweeps)
        stalled = not solution.converged and solution.cause is None and sweeps < self.max_iter
        return self._unstalled(solution) if stalled else solution

    def _unstalled(self, stalled: Solution) -> Solution:
        """Free groups that depend on each other can defeat the kernel's Cholesky factor, but not the rows."""
        problem, lam = self.problem, stalled.lam
        refitted = least_squares(problem.design, problem.penalty.at(lam).free, stalled.filters)
        second = certified("coordinate", problem, lam, refitted, self.tol, stalled.iterations)
        best = second if second.objective < stalled.objective else stalled
        return best if best.converged else replace(best, cause=best.cause or _STALLED)

    def doubtful(self) -> Bools:
        """The points that the kernel left short, or at which rounding may have misled it."""
        moments = self.problem.moments
        objectives = moments.power @ np.vstack([block.objectives for block in self.traces])
        gaps = moments.power @ np.vstack([block.gaps for block in self.traces])
        sure = gaps + moments.rounding * moments.power.sum() <= self.tol * objectives
        return ~sure | (self.lams == 0)


def coordinate_path(problem: Problem, lams: Floats, tol: float, max_iter: int, n_jobs: int | None) -> Path:
    """Solve at each of `lams`, largest first, with every target's own gap within `tol`."""
    run = _Run.of(problem, lams, tol, max_iter, None, n_jobs)
    return Path(lams, tol, run.solution, run.doubtful())


def coordinate(
    problem: Problem,
    lam: float,
    *,
    tol: float = 1e-8,
    max_iter: int = MAX_SWEEPS,
    start: Floats | None = None,
    history: bool = False,
    n_jobs: int | None = None,
) -> Solution:
    """Block coordinate descent at one lambda, for at most `max_iter` sweeps of each target.

    Targets finish at different times, so a `history` is made by solving again under growing limits.
    """

    def run(sweeps: int) -> Solution:
        return _Run.of(problem, np.array([float(lam)]), tol, sweeps, start, n_jobs).solution(0)

    solution = run(max_iter)
    if not history:
        return solution
    limits = np.unique(np.geomspace(1, max(1, solution.iterations), _HISTORY_POINTS).round().astype(int))
    steps = [run(int(limit)) for limit in limits[:-1]] + [solution]
    rows: list[tuple[float, ...]] = [(step.iterations, step.objective, step.gap) for step in steps]
    return replace(solution, history=History.from_rows(rows))
