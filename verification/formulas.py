"""The objective written out from Z and Y, so that no check leans on the code that it checks."""

import numpy as np


def stacked(coefs):
    """B, with lag 1's rows first."""
    return np.vstack([lag.T for lag in coefs])


def sizes(coefs):
    """Each group's norm, as [target, source]."""
    return np.sqrt((coefs**2).sum(axis=0))


def finite_weights(problem):
    return np.where(np.isinf(problem.weights), 0, problem.weights)


def objective(problem, lam, coefs):
    """Forbidden groups are left out of the penalty; whether they are zero is a check of its own."""
    residuals, a, norms = problem.future - problem.past @ stacked(coefs), problem.l2_ratio, sizes(coefs)
    penalty = (finite_weights(problem) * (a * norms**2 + (1 - a) * norms)).sum()
    return (residuals**2).sum() / (2 * len(residuals)) + lam * penalty


def gradient(problem, coefs):
    """Of the loss alone, shaped like `coefs`."""
    Z, Y = problem.past, problem.future
    return np.array([block.T for block in np.split(Z.T @ (Z @ stacked(coefs) - Y) / len(Y), problem.order)])


def curvatures(problem):
    """The eigenvalues of Z'Z/T, smallest first."""
    return np.linalg.eigvalsh(problem.past.T @ problem.past / len(problem.past))
