"""Least squares on a given graph."""

import numpy as np
from numpy.typing import ArrayLike

from dwgref.problem.free_groups import pseudo_inverse
from dwgref.problem.layouts import Filters
from dwgref.problem.problem import Problem
from dwgref.runtime.types import Bools, Floats
from dwgref.series.windows import Moments


def refit(problem: Problem, support: ArrayLike) -> Floats:
    """The poster's constrained least squares, in closed form.

    Parameters
    ----------
    support
        ``support[i, j]`` allows j -> i. It is indexed like ``coefs[l]``, and includes the diagonal.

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
    return refit_filters(problem.moments, problem.checked_support(support)).dense()


def refit_filters(moments: Moments, support: Bools) -> Filters:
    """The same from moments, kept sparse. Targets with equally many sources are solved together."""
    targets, sources = np.nonzero(support)
    sizes, p = support.sum(axis=1), moments.order
    values, firsts = np.zeros((len(targets), p)), np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * (size * p) ** 2 // 2**20)):
            entries = firsts[batch, None] + np.arange(size)
            columns = (sources[entries, None] * p + np.arange(p)).reshape(len(batch), -1)
            inverse = pseudo_inverse(moments.gram[columns[:, :, None], columns[:, None]])
            values[entries] = (inverse @ moments.cross[batch[:, None], columns][:, :, None]).reshape(
                -1, size, p
            )
    return Filters(targets, sources, values, moments.n_series)
