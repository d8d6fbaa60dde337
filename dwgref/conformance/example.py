"""A correct solver that uses nothing of dwgref but the problem's five attributes.

dwgref verify dwgref.conformance.example:fista
dwgref verify dwgref.conformance.example:fista --warm-start
dwgref verify dwgref.conformance.example:path --path
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Prox = Callable[[Any, Any], Any]
_TOL = 1e-10  # on the last step's effect, over the size of Y


def shrink(v: Any, threshold: Any) -> Any:
    """Shorten each group, which runs along axis 0, by `threshold`."""
    norms = np.linalg.norm(v, axis=0)
    return v * np.maximum(norms - threshold, 0) / np.where(norms > 0, norms, 1)


def fista(problem: Any, lam: float, start: Any = None, prox: Prox = shrink, iterations: int = 20_000) -> Any:
    """Accelerated proximal gradient descent, restarted whenever the momentum points uphill.

    Each source has a step that suits its units, so mixed units do not slow it.
    """
    Z, Y, a = problem.past, problem.future, problem.l2_ratio
    T, n = Y.shape
    gram, cross = Z.T @ Z / T, Z.T @ Y / T
    units = np.sqrt(gram.diagonal().reshape(-1, n).mean(axis=0))
    units[units == 0] = units.max() or 1
    by_column = np.tile(units, problem.order)
    curvature = np.linalg.eigvalsh(gram / np.outer(by_column, by_column))[-1] or 1
    step = 1 / (curvature * units[:, None] ** 2)
    allowed = np.isfinite(problem.weights.T)
    level = step * lam * np.where(allowed, problem.weights.T, 0)
    small = _TOL * np.sqrt(np.mean(Y**2))

    # B is held as [lag, source, target], which is the standard form cut into lags.
    B = ahead = np.zeros((problem.order, n, n)) if start is None else start.transpose(0, 2, 1)
    streak = 0
    for _ in range(iterations):
        v = ahead - step * (gram @ ahead.reshape(-1, n) - cross).reshape(B.shape)
        previous, B = B, allowed * prox(v, level * (1 - a)) / (1 + 2 * level * a)
        if not np.abs((B - ahead) * units[:, None]).max() > small:
            break
        uphill = np.vdot((ahead - B) / step, B - previous) > 0
        streak = 0 if uphill else streak + 1
        ahead = B + streak / (streak + 3) * (B - previous)
    return B.transpose(0, 2, 1)


def path(problem: Any, lams: Iterable[float]) -> list[Any]:
    """Each solution starts the next."""
    solutions: list[Any] = []
    for lam in lams:
        solutions.append(fista(problem, lam, solutions[-1] if solutions else None))
    return solutions
