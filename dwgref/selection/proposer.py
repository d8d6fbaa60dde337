"""What every rule chooses among: a penalty's paths at one order, with the refit of each point."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dwgref.design.design import Design
from dwgref.design.equations import Equations
from dwgref.design.layouts import Filters
from dwgref.design.own_moments import OwnMoments
from dwgref.design.reshaped import Remembered, Retargeted
from dwgref.factors.estimation import Estimate
from dwgref.penalties import Penalty
from dwgref.penalties.names import is_euclidean
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.memory import require_memory
from dwgref.runtime.workers import StopFlag, Workers
from dwgref.selection.background import Background
from dwgref.selection.general_path import general_refits, general_solution, general_traces
from dwgref.selection.kernels import path_residuals
from dwgref.selection.level_bias import Leak, LevelBias
from dwgref.series.blocks import row_blocks
from dwgref.series.cohorts import Cohorts
from dwgref.series.standardised import Standardised
from dwgref.solvers.kernels import Rotated
from dwgref.solvers.rotated import rotate
from dwgref.solvers.traces import Traces, trace

_MAX_SWEEPS = 20_000
_JUST_ABOVE = 1 + 1e-9  # so that rounding cannot let an edge in at lambda_max


@dataclass(frozen=True, eq=False)
class Point:
    """A solution of `problem`, with a lambda for each target. It has no certificate yet."""

    problem: Problem
    lams: Floats
    filters: Filters

    @property
    def support(self) -> Bools:
        """Its graph, as [target, source]. Free groups always belong."""
        return self.filters.support() | self.problem.penalty.free


class Refits(NamedTuple):
    """As in `RefitPath`."""

    residuals: Floats
    coefficients: Ints
    n_rows: Ints


@dataclass(frozen=True, eq=False)
class RefitPath:
    """Some targets' paths. Each table has a row for each of them, and a column for each lambda.

    Attributes
    ----------
    solved
        The points that were reached, and solved to the tolerance.
    sizes, coefficients
        The numbers of sources and of the refit's coefficients, the target's own lags included.
    residuals
        The refit's mean square, over the `n_rows` that its target has. It is infinite where a point is
        unsolved or nearly interpolates.
    """

    problem: Problem
    lams: Floats
    traces: Traces
    solved: Bools
    sizes: Ints
    residuals: Floats
    coefficients: Ints
    n_rows: Ints

    @property
    def prices(self) -> Floats:
        """BIC's, for each target: the log of the rows that one of its coefficients rests on."""
        return np.log(np.maximum(self.n_rows / self.problem.penalty.n_parts, 1))

    def filters(self, points: int | Ints) -> Filters:
        """The coefficients in one column, or in one for each row."""
        return self.traces.filters(points, self.problem.design.shape[1:])

    def point(self, column: int) -> Point:
        """The solution in one column, for a path that holds every target."""
        return Point(self.problem, self.lams[:, column], self.filters(column))


@dataclass(frozen=True, eq=False)
class Workload:
    """What each worker holds."""

    moments: OwnMoments
    weights: Floats
    rotated: Rotated | None


@dataclass(frozen=True, eq=False)
class Proposer:
    """Proposes graphs for the standardised `series` at one order. Nothing is computed until it is asked for.

    Attributes
    ----------
    chosen_rows
        The rows to predict, if not all that the order allows.
    solves
        False if graphs will only be scored, which saves the solver's copies of the moments.
    background
        What the equations allow for besides the series' lags.
    remembered
        The regressors, if their moments are to be shared with other proposers.
    counted
        The rows that each target may use, if not all that count for the series.
    """

    series: Standardised
    penalty: Penalty
    tol: float
    n_jobs: int | None
    order: int = 1
    chosen_rows: Ints | None = None
    solves: bool = True
    background: Background = field(default_factory=Background)
    remembered: Remembered | None = None
    counted: Cohorts | None = None

    def at(self, order: int, rows: Ints | None = None, *, solves: bool = True) -> "Proposer":
        """The same at another order, or on other rows."""
        return replace(self, order=order, chosen_rows=rows, solves=solves, remembered=None)

    def against(self, background: Background) -> "Proposer":
        return replace(self, background=background, remembered=None)

    def sharing_moments(self) -> "Proposer":
        """For scoring graphs. Those that are made from it in turn share its moments."""
        remembered = self.remembered or Remembered(
            self.background.regressors(self.series, self.order, self.rows), self.rows
        )
        return replace(self, solves=False, remembered=remembered)

    def with_factors(self, factors: Estimate | None) -> "Proposer":
        return replace(self.sharing_moments(), background=replace(self.background, factors=factors))

    def with_level_bias(self, bias: LevelBias | None) -> "Proposer":
        return replace(self.sharing_moments(), background=replace(self.background, level_bias=bias))

    @property
    def n_series(self) -> int:
        return self.series.panel.n_series

    @cached_property
    def rows(self) -> Ints:
        rows = self.series.panel.rows(self.order) if self.chosen_rows is None else self.chosen_rows
        return self.background.usable(self.series.panel, rows)

    @cached_property
    def design(self) -> Design:
        require_memory(len(self.rows), self.n_series, self.order)
        regressors = self.remembered or self.background.regressors(self.series, self.order, self.rows)
        return self.background.design(self.series, regressors, self.rows)

    def drawn_free_columns(self, rows: Ints) -> Floats:
        """With one draw of the factors, which may stand in for them as if they were known.

        Their mean may not: it was estimated with hindsight, from the very values that are to be predicted.
        """
        free, doubt = self.background.free_columns(self.series, self.order), self.design.doubt
        return free(rows) + (doubt(rows)[0] if doubt else 0)

    @cached_property
    def leak(self) -> Leak:
        return Leak.of(self.series, self.rows, self.background.gains)

    @cached_property
    def equations(self) -> Equations:
        """What every refit is made in."""
        equations, bias = (
            Equations(self.design, self.counted or self.series.counted),
            self.background.level_bias,
        )
        if bias is None:
            return equations
        return equations.corrected(bias.correction(self.leak, self.order, self.design.moments.gram))

    @cached_property
    def problem(self) -> Problem:
        """What the solver is given."""
        design = self._completed() if self.equations.has_gaps else self.design
        return Problem(design, self.penalty, self.series.panel.names)

    def _completed(self) -> Design:
        """The solver needs one set of rows. So where a row does not count, the target is put at what its
        unpenalised sources predict, which is evidence for no edge.
        """
        equations, regressors = self.equations, self.design.regressors
        targets = np.flatnonzero(equations.n_rows < len(self.rows))
        values = np.zeros((len(self.series.panel.values), len(targets)))
        for rows in row_blocks(self.at(self.order).rows, regressors.n_columns, least=16):
            values[rows] = regressors.block(rows)[1][:, targets]
        for rows, residuals in equations.unmasked_residuals(equations.fit(self.penalty.free)):
            values[rows] -= (residuals * ~equations.mask(rows))[:, targets]
        values[:, equations.moments.power[targets] == 0] = 0
        return replace(self.design, regressors=Retargeted(regressors, targets, values))

    @cached_property
    def workers(self) -> Workers[Workload]:
        rotated = rotate(self.problem) if self.solves and is_euclidean(self.penalty) else None
        return Workers(Workload(self.equations.moments, self.penalty.weights, rotated), self.n_jobs)

    @property
    def spare_rows(self) -> int:
        """For a target that has every row."""
        return self.design.spare_rows

    @property
    def most_sources(self) -> int:
        """That can be refitted. Where each edge keeps only some of its lags, that may be one for each."""
        return min(
            self.n_series, most_sources(self.spare_rows, self.order if is_euclidean(self.penalty) else 1)
        )

    @cached_property
    def entry_levels(self) -> Floats:
        """The lambda below which each target has an edge."""
        return self.problem.entry_levels(use_rows=False) * _JUST_ABOVE

    @property
    def lambda_max(self) -> float:
        return float(self.entry_levels.max())

    def path(self, lams: Floats, limit: int | None = None, targets: Ints | None = None) -> RefitPath:
        """Follow descending `lams`, one list or a row for each series, and refit every point.

        Each of the `targets`, by default all, stops once it has more than `limit` sources.
        """
        targets = np.arange(self.n_series) if targets is None else targets
        lams = np.broadcast_to(lams, (self.n_series, lams.shape[-1]))
        traces, refits = self.follow(lams, limit, targets)
        solved = traces.solved(self.tol)
        refits.residuals[~solved] = np.inf
        return RefitPath(self.problem, lams[targets], traces, solved, self.sizes(traces), *refits)

    def follow(self, lams: Floats, limit: int | None, targets: Ints) -> tuple[Traces, Refits]:
        """The work of `path`, for `lams` with a row for each series."""
        if is_euclidean(self.penalty):
            task = partial(_trace_and_refit, tol=self.tol, limit=limit)
            blocks = self.workers.map(task, targets, lams, label=f"Order {self.order}")
            traces = Traces.joined([traces for traces, _ in blocks])
            residuals = np.vstack([residuals for _, residuals in blocks])
            coefficients = self.sizes(traces) * self.order
        else:
            traces = general_traces(self.problem, lams, targets, self.tol, limit)
            residuals, coefficients = general_refits(self.problem, self.equations, traces)
        return traces, Refits(residuals, coefficients, self.equations.n_rows[targets])

    def point(self, lams: Floats, filters: Filters) -> Point:
        """From targets' solutions at different points. ADMM has bounded only each point's sum of gaps."""
        if not is_euclidean(self.penalty):
            filters = general_solution(self.problem, lams, self.tol, filters.dense()).filters
        return Point(self.problem, lams, filters)

    def sizes(self, traces: Traces) -> Ints:
        return np.maximum(traces.counts, self.penalty.free.sum(axis=1)[traces.targets, None])


def most_sources(spare_rows: int, order: int) -> int:
    """A fit that uses over half of the rows is close to interpolating, and its likelihood misleads."""
    return int(spare_rows) // (2 * order)


def _trace_and_refit(
    workload: Workload,
    targets: Ints,
    stop: StopFlag,
    lams: Floats,
    *,
    tol: float,
    limit: int | None,
) -> tuple[Traces, Floats]:
    assert workload.rotated is not None
    traces = trace(workload.rotated, targets, stop, lams=lams, tol=tol, limit=limit, max_sweeps=_MAX_SWEEPS)
    return traces, refit_residuals(workload.moments, traces, stop)


def refit_residuals(moments: OwnMoments, traces: Traces, stop: StopFlag) -> Floats:
    """The mean square of each point's refit on all its sources' lags."""
    targets, residuals = traces.targets, np.full(traces.counts.shape, np.inf)
    starts = np.r_[0, np.maximum(traces.counts, 0).sum(axis=1).cumsum()]
    for run, lost in moments.runs(targets):
        counts, spare_rows = traces.counts[run], moments.spare_rows[targets[run]].max(initial=0)
        # The first point holds only own lags and required edges, which stand however many they are.
        refittable = counts <= np.maximum(most_sources(spare_rows, moments.shared.width), counts[:, :1])
        path_residuals(
            moments.shared.gram, lost, moments.cross, moments.power, targets[run], counts,
            traces.sources[starts[run.start] :], int(counts[refittable].max(initial=0)),
            np.require(stop, requirements="W"), residuals[run],
        )  # fmt: skip
        residuals[run][~refittable] = np.inf
    return residuals / moments.shares[targets, None]
