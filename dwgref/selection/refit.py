"""Least squares on a given graph."""

from typing import Any

from dwgref.design.least_squares import least_squares
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats


def refit(problem: Problem, support: Any) -> Floats:
    """The poster's constrained least squares, in closed form.

    Parameters
    ----------
    support
        ``support[i, j]`` allows j -> i. It is indexed like ``coefs[l]``, and includes the diagonal.
        Or a labelled graph such as ``network.adjacency``, whose rows are sources, and which gets own lags.

    Returns
    -------
    ndarray
        ``coefs[lag - 1, target, source]``. Collinear sources share their effect.

    Examples
    --------
    >>> problem = Problem.from_series([1.0, 2.0, 1.0], order=1)
    >>> round(refit(problem, [[True]]).item(), 12)
    0.8
    """
    return least_squares(problem.design, problem.checked_support(support)).dense()
