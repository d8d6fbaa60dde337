"""Each pair's likelihood ratio given the other sources, and the search that adds and drops on it."""

from functools import partial

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.selection import kernels
from dwgref.selection.proposer import Proposer, Workload, most_sources

_NOMINAL = 0.05  # where nothing is decided, a level only weighs the numbers of lags against each other
_ROUNDS = 12
_SAME_COUNT = 0.002  # two numbers of edges that differ by a smaller share give the same level
_WANDERING = 35  # rows * (1 - autocorrelation) of a detrended random walk is rarely above this
_LEAST_WANDERING_AUTOCORRELATION = 0.8
# A random walk's information grows as T^2, so Schwarz's penalty for its level is log T more than usual.
# Real series that wander also drift together by chance, and this many times log T keeps that out.
_BOTH_WANDER = 3
_TIE_BREAK = 1e-5  # for each row: above the rounding error in a margin, and below any real difference


def lag_test_shares(order: int) -> Floats:
    """Of a level, for the tests of a source's first 1, 2, ... lags: half for all, and the rest evenly."""
    return np.r_[np.full(order - 1, 0.5 / (order - 1)), 0.5] if order > 1 else np.ones(1)


def critical_values(level: float, order: int) -> Floats:
    """What the likelihood ratio of a source's first 1, 2, ... lags must exceed."""
    return special.chdtri(np.arange(1, order + 1), level * lag_test_shares(order))


def evidence(proposer: Proposer, support: Bools) -> Floats:
    """Each pair's score given the other sources in `support`, as [target, source]."""
    return add_and_drop(proposer, support, _NOMINAL / len(support), moves=0)[1]


def settle(proposer: Proposer, support: Bools, fdr: float = _NOMINAL) -> tuple[Bools, Floats, float]:
    """Search at the level that the graph implies until its size repeats: the graph, scores and level."""
    moves, seen = 4 * proposer.most_sources + 10, set[int]()
    for _ in range(_ROUNDS):
        found = _n_edges(proposer, support)
        if any(abs(found - earlier) <= _SAME_COUNT * found for earlier in seen):
            break
        seen.add(found)
        scores = np.empty(0)  # frees the last round's, which set the peak of memory
        level = level_for(proposer, support, fdr)
        support, scores = add_and_drop(proposer, support, level, moves)
    return support, scores, level


def level_for(proposer: Proposer, support: Bools, fdr: float = _NOMINAL) -> float:
    """The level at which chance would give a share `fdr` of the edges in `support`."""
    found = _n_edges(proposer, support)
    pairs = np.count_nonzero(~proposer.penalty.free & ~proposer.penalty.forbidden)
    return float(min(fdr * found / (pairs + 1 - found * (1 - fdr)), fdr))


def _n_edges(proposer: Proposer, support: Bools) -> int:
    """Those that had to be found, and at least one, which makes the level Bonferroni's."""
    return max(1, int(np.count_nonzero(support & ~proposer.penalty.free)))


def add_and_drop(
    proposer: Proposer, support: Bools, level: float, moves: int, targets: Ints | None = None
) -> tuple[Bools, Floats]:
    """The `targets`' rows of the graph after up to `moves` changes each, and of the scores."""
    critical = critical_values(level, proposer.order)
    task = partial(_search_block, scoring=scoring_of(proposer), critical=critical, moves=moves)
    targets = np.arange(proposer.n_series) if targets is None else targets
    blocks = proposer.workers.map(task, targets, support, label="Refitting")
    return np.vstack([graph for graph, _ in blocks]), np.vstack([scores for _, scores in blocks])


def scoring_of(proposer: Proposer) -> kernels.Scoring:
    """What the likelihood ratios are corrected for."""
    moments, spare_rows = proposer.design.moments, proposer.design.spare_rows
    series = np.arange(proposer.n_series)
    first_lag = series * proposer.order
    spread = np.sqrt(moments.power * moments.gram[first_lag, first_lag])
    autocorrelation = moments.cross[series, first_lag] / np.where(spread > 0, spread, 1)
    if own := proposer.background.own_past:  # these targets are errors, which never wander
        autocorrelation[own.series] = own.autocorrelation
    n_rows, bias = np.maximum(proposer.equations.n_rows, 1), proposer.background.level_bias
    return kernels.Scoring(
        spare_rows=float(spare_rows),
        most_sources=proposer.most_sources,
        wandering=autocorrelation > np.maximum(1 - _WANDERING / n_rows, _LEAST_WANDERING_AUTOCORRELATION),
        handicaps=(float(np.log(moments.n_rows)), _BOTH_WANDER * float(np.log(moments.n_rows))),
        inflation=np.ascontiguousarray(bias.inflation()) if bias else np.zeros((0, 0)),
        priority=_TIE_BREAK * spare_rows * autocorrelation,
    )


def likelihood_ratios(
    workload: Workload, targets: Ints, stop: StopFlag, support: Bools, scoring: kernels.Scoring
) -> Floats:
    """Of each source's first 1, 2, ... lags given the others in `support`, as [target, source, last lag]."""
    order = workload.moments.shared.width
    ratios = np.zeros((*support.shape, order))
    _search(workload, targets, stop, support.copy(), scoring, np.zeros(order), 0, ratios)
    return ratios


def _search_block(
    workload: Workload,
    targets: Ints,
    stop: StopFlag,
    start: Bools,
    *,
    scoring: kernels.Scoring,
    critical: Floats,
    moves: int,
) -> tuple[Bools, Floats]:
    support = start.copy()
    margins = _search(workload, targets, stop, support, scoring, critical, moves, np.zeros((*start.shape, 0)))
    return support, np.maximum(margins + critical.max(), 0)


def _search(
    workload: Workload,
    targets: Ints,
    stop: StopFlag,
    support: Bools,
    scoring: kernels.Scoring,
    critical: Floats,
    moves: int,
    ratios: Floats,
) -> Floats:
    """The margins. It changes the `support`, and fills the `ratios`."""
    margins, moments = np.zeros(support.shape), workload.moments
    for run, lost in moments.runs(targets):
        spare_rows = moments.spare_rows[targets[run]].max(initial=0)
        most = min(scoring.most_sources, most_sources(spare_rows, len(critical)))
        kernels.stepwise(
            moments.shared.gram, lost, moments.cross, moments.power, workload.weights,
            scoring._replace(spare_rows=float(spare_rows), most_sources=most), targets[run], critical, moves,
            np.require(stop, requirements="W"), support[run], margins[run], ratios[run],
        )  # fmt: skip
    return margins
