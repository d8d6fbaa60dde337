"""The objective written out from Z and Y, so that no check leans on the code that it checks."""

import numpy as np

from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats


def stacked(coefs: Floats) -> Floats:
    """B, with lag 1's rows first."""
    return np.vstack([lag.T for lag in coefs])


def unstacked(matrix: Floats) -> Floats:
    """The coefficients ``[lag - 1, target, source]`` of B."""
    n = matrix.shape[1]
    return matrix.reshape(-1, n, n).transpose(0, 2, 1)


def sizes(coefs: Floats) -> Floats:
    """Each group's norm, as [target, source]."""
    return np.sqrt((coefs**2).sum(axis=0))


def rms(values: Floats) -> float:
    """The root mean square, or 1 if all are zero, so that it can serve as a unit."""
    return float(np.sqrt(np.mean(values**2))) or 1.0


def finite_weights(problem: Problem) -> Floats:
    return np.where(np.isinf(problem.weights), 0, problem.weights)


def objective(problem: Problem, lam: float, coefs: Floats) -> float:
    """Forbidden groups are left out of the penalty; whether they are zero is a check of its own."""
    residuals, a, norms = problem.future - problem.past @ stacked(coefs), problem.l2_ratio, sizes(coefs)
    penalty = (finite_weights(problem) * (a * norms**2 + (1 - a) * norms)).sum()
    return float((residuals**2).sum() / (2 * len(residuals)) + lam * penalty)


def gradient(problem: Problem, coefs: Floats) -> Floats:
    """Of the loss alone, shaped like `coefs`."""
    Z, Y = problem.past, problem.future
    return unstacked(Z.T @ (Z @ stacked(coefs) - Y) / len(Y))


def curvatures(problem: Problem) -> Floats:
    """The eigenvalues of Z'Z/T, smallest first."""
    return np.asarray(np.linalg.eigvalsh(problem.past.T @ problem.past / len(problem.past)), dtype=float)


def gains(problem: Problem, lam: float, coefs: Floats) -> Floats:
    """For each group, a least amount that the objective falls if that group alone takes a proximal step.

    All are zero exactly at a minimiser. A step d of size 1/L gains L |d|^2 / 2 or more, and the trace of
    the group's block of Z'Z/T serves as L.
    """
    a = problem.l2_ratio
    traces = (problem.past**2).mean(axis=0).reshape(problem.order, -1).sum(axis=0)
    L = np.where(traces > 0, traces, traces.max() or 1.0)
    level = lam * finite_weights(problem) / L
    ahead = coefs - gradient(problem, coefs) / L
    length = sizes(ahead)
    kept = np.maximum(length - level * (1 - a), 0) / np.where(length > 0, length, 1)
    moved_to = ahead * kept / (1 + 2 * level * a) * np.isfinite(problem.weights)
    return L * sizes(coefs - moved_to) ** 2 / 2
