"""The solutions at many lambdas."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import overload

import numpy as np

from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.solvers.admm import admm
from dwgref.solvers.solution import Solution, warn_of_unconverged


class Path(Sequence[Solution]):
    """The solutions along a path, in the order of `lams`.

    Each is assembled and certified when it is first asked for, and warns then if it has not converged.

    Attributes
    ----------
    lams, objectives, gaps
        One entry for each solution.
    """

    def __init__(
        self, lams: Floats, tol: float, solution: Callable[[int], Solution], doubtful: Bools
    ) -> None:
        """`solution` and `doubtful` count points from the largest lambda. The doubtful ones warn at once."""
        self.lams, self._tol, self._solution = lams, tol, solution
        self._points = np.argsort(np.argsort(-lams, kind="stable"))
        self._solutions: dict[int, Solution] = {}
        self._read(np.flatnonzero(doubtful[self._points]))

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
        fresh = {k: self._solution(self._points[k]) for k in indices if k not in self._solutions}
        self._solutions |= fresh
        warn_of_unconverged(list(fresh.values()), self._tol)
        return [replace(self._solutions[k]) for k in indices]  # copies, so that no dense coefs stay here


def admm_path(problem: Problem, lams: Floats, tol: float, max_iter: int) -> Path:
    """For any penalty: solve at each of `lams`, largest first, from the solution before."""
    solutions: list[Solution] = []
    for lam in np.sort(lams)[::-1].tolist():
        start = solutions[-1].filters.dense() if solutions else None
        solutions.append(admm(problem, lam, tol=tol, max_iter=max_iter, start=start))
    return Path(lams, tol, solutions.__getitem__, np.ones(len(lams), bool))
