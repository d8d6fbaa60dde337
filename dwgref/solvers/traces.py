"""Running the compiled solver on some targets, and reading what it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dwgref.design.layouts import Filters
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.solvers.kernels import RESOLUTION, Rotated, trace_paths

MAX_SWEEPS = 100_000


@dataclass(frozen=True, eq=False)
class Traces:
    """The paths of some targets. The tables have a row per target and a column per lambda.

    `counts` is the number of non-zero groups, or -1 beyond the point where a path stopped. `sources` and
    `values` list those groups, target by target and point by point. `objectives` and the absolute
    `gaps` are in units of the target's mean square. They are what the kernel stopped on, and no certificate.
    """

    targets: Ints
    counts: Ints
    sweeps: Ints
    objectives: Floats
    gaps: Floats
    sources: Ints
    values: Floats

    @classmethod
    def joined(cls, parts: Sequence["Traces"]) -> "Traces":
        fields = [[getattr(part, name) for part in parts] for name in cls.__dataclass_fields__]
        return cls(*map(np.concatenate, fields))

    def solved(self, tol: float) -> Bools:
        """The points that were reached, and solved to `tol` or as far as the moments can tell."""
        return (self.counts >= 0) & (self.gaps <= np.maximum(tol * self.objectives, RESOLUTION))

    def filters(self, points: int | Ints, shape: tuple[int, int]) -> Filters:
        """The coefficients at one point, or at one for each target, as part of a graph of that `shape`."""
        at = np.arange(len(self.targets)), points
        sizes = np.maximum(self.counts[at], 0)
        listed_before = np.cumsum(sizes) - sizes
        positions = np.arange(sizes.sum()) + np.repeat(self._firsts[at] - listed_before, sizes)
        return Filters(
            np.repeat(self.targets, sizes), self.sources[positions], self.values[positions], *shape
        )

    @cached_property
    def _firsts(self) -> Ints:
        counts = np.maximum(self.counts, 0)
        return np.cumsum(counts).reshape(counts.shape) - counts


def trace(
    rotated: Rotated,
    targets: Ints,
    stop: StopFlag,
    start: Floats | None = None,
    *,
    lams: Floats,
    tol: float,
    limit: int | None = None,
    max_sweeps: int = MAX_SWEEPS,
) -> Traces:
    """Solve `targets` at descending `lams`, one list or a row for each, until they exceed `limit` sources."""
    n_groups, width, _ = rotated.basis.shape
    shape = len(targets), lams.shape[-1]
    counts, sweeps = np.full(shape, -1), np.zeros(shape, np.int64)
    objectives, gaps = np.zeros(shape), np.zeros(shape)
    sources, values = trace_paths(
        rotated,
        targets,
        np.array(np.broadcast_to(lams, shape), order="C"),
        n_groups if limit is None else int(limit),
        np.zeros((len(targets), 0)) if start is None else start,
        float(tol),
        int(max_sweeps),
        np.require(stop, requirements="W"),
        counts,
        sweeps,
        objectives,
        gaps,
    )
    return Traces(targets, counts, sweeps, objectives, gaps, sources, values.reshape(-1, width))
