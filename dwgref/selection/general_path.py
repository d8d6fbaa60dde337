"""Paths for a penalty that the compiled solver lacks, and refits on only the lags that it chose."""

from dataclasses import replace

import numpy as np

from dwgref.design.equations import Equations
from dwgref.design.layouts import Filters, to_rows
from dwgref.design.least_squares import least_squares
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import progress_bar
from dwgref.selection.kernels import RESIDUAL_FLOOR
from dwgref.solvers.admm import admm
from dwgref.solvers.solution import Solution
from dwgref.solvers.traces import Traces

_MAX_ITER = 20_000
_TINY = 1e-300


def general_solution(problem: Problem, lams: Floats, tol: float, start: Floats) -> Solution:
    """With a lambda for each target."""
    scaled = replace(problem, penalty=problem.penalty.at(lams))
    return admm(scaled, 1.0, tol=tol, max_iter=_MAX_ITER, start=start)


def general_traces(problem: Problem, lams: Floats, targets: Ints, tol: float, limit: int | None) -> Traces:
    """As the compiled solver would leave them, for `lams` as [series, point]. ADMM takes all targets at once.

    One that is not wanted, or has passed `limit` sources, rests where it is. If all have the same
    lambdas, they stop together, once their mean has passed it.
    """
    together = not np.ptp(lams, axis=0).any()
    counts, gaps = np.full(lams.shape, -1), np.zeros(lams.shape)
    going, levels = np.isin(np.arange(problem.n_series), targets), lams[:, 0]
    # At its first lambda a group is just on its threshold, and only an exact start leaves it at exactly zero.
    coefs = least_squares(problem.design, problem.free_columns(1.0)).dense()
    found: list[Filters] = []
    with progress_bar(lams.shape[1], "Solving", "lambdas") as bar:
        for point in range(lams.shape[1]):
            levels = np.where(going, lams[:, point], levels)
            solution = general_solution(problem, levels, tol, coefs)
            coefs = solution.coefs
            found.append(solution.filters.where(going[solution.filters.targets]))
            counts[going, point] = coefs.any(axis=0).sum(axis=1)[going]
            gaps[:, point] = 0 if solution.converged or solution.cause else np.inf
            sizes = counts[targets, point].mean() if together else counts[:, point]
            going &= sizes <= (problem.n_series if limit is None else limit)
            bar.update()
            if not going.any():
                break

    joined = Filters.joined(found)
    joined = joined.where(np.argsort(joined.targets, kind="stable"))
    counts, gaps = counts[targets], gaps[targets]
    return Traces(
        targets, counts, np.zeros_like(counts), np.ones(gaps.shape), gaps, joined.sources, joined.values
    )


def used_columns(problem: Problem, filters: Filters) -> Bools:
    """The design's columns that each target has in a solution, or has for free."""
    return to_rows(filters.dense() != 0) | problem.free_columns(1.0)


def general_refits(problem: Problem, equations: Equations, traces: Traces) -> tuple[Floats, Ints]:
    """Each point's mean square, or infinity if it nearly interpolates, and its number of coefficients."""
    moments, targets = equations.moments, traces.targets
    residuals, coefficients = np.full(traces.counts.shape, np.inf), np.zeros(traces.counts.shape, np.int64)
    for point in np.flatnonzero((traces.counts >= 0).any(axis=0)).tolist():
        columns = used_columns(problem, traces.filters(point, problem.design.shape[1:]))
        counts = columns.sum(axis=1)
        refittable = (2 * counts <= moments.spare_rows) | (counts == problem.free_columns(1.0).sum(axis=1))
        explained = (
            equations.fit(columns & refittable[:, None]).by_target().multiply(moments.cross).sum(axis=1)
        )
        left = np.maximum(moments.power - explained, RESIDUAL_FLOOR * moments.power + _TINY) / moments.shares
        reached = refittable[targets] & (traces.counts[:, point] >= 0)
        residuals[reached, point], coefficients[:, point] = left[targets][reached], counts[targets]
    return residuals, coefficients
