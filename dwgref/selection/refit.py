"""Least squares on a given graph."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from dwgref.problem.free_groups import pseudo_inverse
from dwgref.problem.layouts import Filters
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats, Ints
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
    """The same from moments, kept sparse."""
    targets, sources = np.nonzero(support)
    values = np.zeros((len(targets), moments.order))
    for batch, groups, columns in batches(support, moments.order):
        inverse = pseudo_inverse(moments.gram[columns[:, :, None], columns[:, None]])
        solved = inverse @ moments.cross[batch[:, None], columns][:, :, None]
        values[groups] = solved.reshape(*groups.shape, -1)
    return Filters(targets, sources, values, moments.n_series)


def batches(support: Bools, order: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Targets with equally many sources, to be solved together.

    With them come their groups' positions in ``np.nonzero(support)``, and their columns of the moments.
    """
    sources, sizes = np.nonzero(support)[1], support.sum(axis=1)
    firsts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * (size * order) ** 2 // 2**20)):
            groups = firsts[batch, None] + np.arange(size)
            yield batch, groups, (sources[groups, None] * order + np.arange(order)).reshape(len(batch), -1)
