"""Block coordinate descent along a path of lambdas: the solver that `fit` runs on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import overload

import numpy as np

from dwgref.design.layouts import Filters
from dwgref.design.least_squares import least_squares
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import Workers
from dwgref.solvers.rotated import rotate, rotate_coefs
from dwgref.solvers.solution import History, Solution, certified, warn_of_unconverged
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
        task = partial(trace, lams=np.sort(lams)[::-1], tol=tol, max_sweeps=max_iter)
        return cls(
            problem, tol, max_iter, Workers(rotated, n_jobs).map(task, np.arange(problem.n_series), *starts)
        )

    def solution(self, point: int, lam: float) -> Solution:
        filters = Filters.joined(
            [block.filters(point, self.problem.design.shape[1:]) for block in self.traces]
        )
        sweeps = max(int(block.sweeps[:, point].max()) for block in self.traces)
        solution = certified("coordinate", self.problem, float(lam), filters, self.tol, sweeps)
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
        return ~(gaps + moments.rounding * moments.power.sum() <= self.tol * objectives)


class Path(Sequence[Solution]):
    """The solutions along a path, in the order of `lams`.

    Each is assembled and certified when it is first asked for, and warns then if it has not converged.

    Attributes
    ----------
    lams, objectives, gaps
        One entry for each solution.
    """

    def __init__(self, lams: Floats, run: _Run) -> None:
        self.lams, self._run = lams, run
        self._points = np.argsort(np.argsort(-lams, kind="stable"))
        self._solutions: dict[int, Solution] = {}
        self._read(np.flatnonzero(run.doubtful()[self._points] | (lams == 0)))  # so that these warn at once

    @property
    def objectives(self) -> Floats:
        return np.array([solution.objective for solution in self[:]])

    @property
    def gaps(self) -> Floats:
        return np.array([solution.gap for solution in self[:]])

    def __len__(self) -> int:
        return len(self.lams)

    def __iter__(self) -> Iterator[Solution]:
        return (self[k] for k in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> list[Solution]: ...
    def __getitem__(self, index: int | slice) -> Solution | list[Solution]:
        if isinstance(index, slice):
            return self._read(range(len(self))[index])
        return self._read([range(len(self))[index]])[0]

    def _read(self, indices: Sequence[int] | Ints) -> list[Solution]:
        fresh = {
            k: self._run.solution(self._points[k], self.lams[k]) for k in indices if k not in self._solutions
        }
        self._solutions |= fresh
        warn_of_unconverged(list(fresh.values()), self._run.tol)
        return [replace(self._solutions[k]) for k in indices]  # copies, so that no dense coefs stay here


def coordinate_path(problem: Problem, lams: Floats, tol: float, max_iter: int, n_jobs: int | None) -> Path:
    """Solve at each of `lams`, largest first, with every target's own gap within `tol`."""
    return Path(lams, _Run.of(problem, lams, tol, max_iter, None, n_jobs))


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
        return _Run.of(problem, np.array([float(lam)]), tol, sweeps, start, n_jobs).solution(0, lam)

    solution = run(max_iter)
    if not history:
        return solution
    limits = np.unique(np.geomspace(1, max(1, solution.iterations), _HISTORY_POINTS).round().astype(int))
    steps = [run(int(limit)) for limit in limits[:-1]] + [solution]
    rows: list[tuple[float, ...]] = [(step.iterations, step.objective, step.gap) for step in steps]
    return replace(solution, history=History.from_rows(rows))
