"""When an iterative solver stops, and the record of how it got there."""

from dwgref.problem.certificate import certify
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats
from dwgref.solvers.solution import History, Solution, certified

_PATIENCE = 200  # iterations that a solver held up by rounding error gets, beyond those that it has had


class Progress:
    """Certifies every few iterates, and keeps the best of those.

    A solver stops at `tol`, or when rounding error is in the way and the gap has stopped halving.
    """

    def __init__(
        self, problem: Problem, lam: float, tol: float, max_iter: int, check_every: int, history: bool
    ) -> None:
        self._problem, self._lam, self._tol = problem, lam, tol
        self._max_iter, self._check_every = max_iter, check_every
        self._rows: list[tuple[float, ...]] | None = [] if history else None
        self._iteration = self._last_halving = 0
        self._gap_to_halve = self._lowest_objective = float("inf")
        self.best: Floats

    def done(self, iteration: int, coefs: Floats, *residuals: float) -> bool:
        """Take note of an iterate, and say whether to stop at it."""
        self._iteration = iteration
        due = iteration % self._check_every == 0 or iteration == self._max_iter
        if not due and self._rows is None:
            return False
        certificate = certify(self._problem, self._lam, coefs, self._tol)
        if self._rows is not None:
            self._rows.append((iteration, certificate.objective, certificate.gap, *residuals))
        if not due:
            return False
        if certificate.gap <= self._gap_to_halve / 2:
            self._gap_to_halve, self._last_halving = certificate.gap, iteration
        stuck = certificate.cause is not None and iteration > 2 * self._last_halving + _PATIENCE
        finished = certificate.gap <= self._tol or stuck
        if finished or certificate.objective <= self._lowest_objective:
            self.best, self._lowest_objective = coefs, certificate.objective
        return finished or iteration >= self._max_iter

    def solution(self, solver: str, coefs: Floats) -> Solution:
        history = None if self._rows is None else History.from_rows(self._rows)
        return certified(solver, self._problem, self._lam, coefs, self._tol, self._iteration, history)
