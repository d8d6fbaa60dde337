"""Block coordinate descent along a path of lambdas: the solver that `fit` runs on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import overload

import numpy as np

from dwgref.problem.certificate import OBJECTIVE_FLOOR
from dwgref.problem.layouts import Filters, to_alternate
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats, Ints
from dwgref.runtime.workers import StopFlag, Workers
from dwgref.series.windows import Moments
from dwgref.solvers.kernels import Design, trace_paths
from dwgref.solvers.simd import LANES
from dwgref.solvers.solution import History, Solution

MAX_SWEEPS = 100_000
_PANEL = 256  # rows of the Gram matrix rotated at a time


def make_design(moments: Moments, weights: Floats, l2_ratio: float) -> Design:
    """Rotate each source's lags to their principal axes, which leaves a group's norm unchanged."""
    n, p = moments.n_series, moments.order
    own = moments.gram.reshape(n, p, n, p)[np.arange(n), :, np.arange(n)]
    eigenvalues, axes = np.linalg.eigh(own)
    largest = eigenvalues[:, -1:]
    source_scale = np.sqrt(np.where(largest > 0, largest, largest.max() or 1.0))
    basis = axes * ((eigenvalues > 1e-14 * largest) / source_scale)[:, None, :]
    target_scale = np.sqrt(np.where(moments.power > 0, moments.power, 1.0))

    gram = np.empty((n * p, n * p))
    single = np.zeros((n * p, p, -(-n // LANES) * LANES), np.float32)
    step = max(1, _PANEL // p)
    for first in range(0, n, step):
        rows = slice(first * p, (first + step) * p)
        left = basis[first : first + step].transpose(0, 2, 1) @ moments.gram[rows].reshape(-1, p, n * p)
        _rotate_columns(left.reshape(-1, n * p), basis, gram[rows])
        single[rows, :, :n] = gram[rows].reshape(-1, n, p).transpose(0, 2, 1)
    cross = np.empty((n, n * p))
    _rotate_columns(moments.cross, basis, cross)
    cross /= target_scale[:, None]
    return Design(
        gram, single.reshape(n * p, -1), cross, np.ascontiguousarray(basis), source_scale.ravel(),
        float(source_scale.max()), target_scale, np.require(weights, float, ["C", "W"]), float(l2_ratio),
    )  # fmt: skip


def _rotate_columns(matrix: Floats, basis: Floats, out: Floats) -> None:
    n, p, _ = basis.shape
    if p == 1:
        np.multiply(matrix, basis.ravel(), out=out)
    else:
        np.matmul(matrix.reshape(-1, n, p).swapaxes(0, 1), basis, out=out.reshape(-1, n, p).swapaxes(0, 1))


@dataclass(frozen=True, eq=False)
class Traces:
    """The paths of a block of targets. The tables have a row per target and a column per lambda.

    `counts` is the number of non-zero groups, or -1 beyond the point where a path stopped.
    `objectives` and the absolute `gaps` are in units of the target's mean square.
    """

    targets: Ints
    counts: Ints
    sweeps: Ints
    objectives: Floats
    gaps: Floats
    sources: Ints
    values: Floats

    @property
    def relative_gaps(self) -> Floats:
        return self.gaps / np.maximum(self.objectives, OBJECTIVE_FLOOR / 2)

    def entries(self, points: int | Ints) -> tuple[Ints, Ints]:
        """The targets and the positions in `sources` of the groups at a point, or at one per target."""
        counts = np.maximum(self.counts, 0)
        at = np.arange(len(counts)), points
        firsts, sizes = (np.cumsum(counts).reshape(counts.shape) - counts)[at], counts[at]
        positions = np.arange(sizes.sum()) + np.repeat(firsts - np.cumsum(sizes) + sizes, sizes)
        return np.repeat(self.targets, sizes), positions


def trace(
    design: Design,
    targets: Ints,
    stop: StopFlag,
    start: Floats | None = None,
    *,
    lams: Floats,
    tol: float,
    limits: Ints | None = None,
    max_sweeps: int = MAX_SWEEPS,
) -> Traces:
    """Solve `targets` at descending `lams`: one list for all of them, or a row for each."""
    shape = len(targets), lams.shape[-1]
    tables = np.full(shape, -1), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape)
    sources, values = trace_paths(
        design,
        targets,
        np.array(np.broadcast_to(lams, shape), order="C"),
        np.full(len(targets), len(design.cross)) if limits is None else limits,
        np.zeros((len(targets), 0)) if start is None else start,
        float(tol),
        int(max_sweeps),
        np.require(stop, requirements="W"),
        *tables,
    )
    return Traces(targets, *tables, sources, values.reshape(-1, design.basis.shape[1]))


class Path(Sequence[Solution]):
    """The solutions along a path, in the order of `lams`. Each is assembled when it is asked for.

    Attributes
    ----------
    lams, objectives, gaps
        One entry for each solution.
    """

    def __init__(self, problem: Problem, lams: Floats, tol: float, traces: list[Traces]) -> None:
        self.lams, self._tol, self._traces, self._n_series = lams, tol, traces, problem.n_series
        self._points = np.argsort(np.argsort(-lams, kind="stable"))
        power = problem.moments.power
        objectives = np.vstack([block.objectives for block in traces])[:, self._points]
        scale = power @ np.maximum(objectives, OBJECTIVE_FLOOR / 2)
        self.objectives: Floats = power @ objectives
        gaps = power @ np.vstack([block.gaps for block in traces])[:, self._points]
        self.gaps: Floats = gaps / np.where(scale > 0, scale, 1.0)

    def __len__(self) -> int:
        return len(self.lams)

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> list[Solution]: ...
    def __getitem__(self, index: int | slice) -> Solution | list[Solution]:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        point, gap = int(self._points[index]), float(self.gaps[index])
        sweeps = max(int(block.sweeps[:, point].max()) for block in self._traces)
        filters = filters_at(self._traces, point, self._n_series)
        lam, objective = float(self.lams[index]), float(self.objectives[index])
        return Solution("coordinate", lam, objective, gap, gap <= self._tol, sweeps, filters)


def filters_at(traces: list[Traces], point: int, n_series: int) -> Filters:
    """All targets' coefficients at one point of their paths."""
    parts = []
    for block in traces:
        targets, positions = block.entries(point)
        parts.append((targets, block.sources[positions], block.values[positions]))
    targets, sources, values = (np.concatenate(part) for part in zip(*parts))
    return Filters(targets, sources, values, n_series)


def coordinate_path(
    problem: Problem,
    lams: Floats,
    tol: float,
    max_iter: int = MAX_SWEEPS,
    start: Floats | None = None,
    n_jobs: int | None = None,
) -> Path:
    """Solve at each of `lams`, largest first, with every target's own gap within `tol`."""
    design = make_design(problem.moments, problem.weights, problem.l2_ratio)
    if start is not None:
        groups = to_alternate(start).T.reshape(problem.n_series, problem.n_series, problem.order)
        inverse = design.basis * design.source_scale[:, None, None] ** 2
        start = np.einsum("tjl,jla->tja", groups, inverse).reshape(problem.n_series, -1)
        start = np.ascontiguousarray(start / design.target_scale[:, None])
    task = partial(trace, lams=np.sort(lams)[::-1], tol=tol, max_sweeps=max_iter)
    traces = Workers(design, n_jobs).map(
        task, np.arange(problem.n_series), *([] if start is None else [start])
    )
    return Path(problem, lams, tol, traces)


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
        return coordinate_path(problem, np.array([float(lam)]), tol, sweeps, start, n_jobs)[0]

    solution = run(max_iter)
    if not history:
        return solution
    limits = np.unique(np.geomspace(1, max(1, solution.iterations), 40).round().astype(int))
    steps = [run(int(limit)) for limit in limits[:-1]] + [solution]
    rows: list[tuple[float, ...]] = [(step.iterations, step.objective, step.gap) for step in steps]
    return replace(solution, history=History.from_rows(rows))
