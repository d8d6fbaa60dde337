"""Guards against edges whose evidence rests on a few rows.

The likelihood ratio assumes that the errors' size has nothing to do with the source's. Outliers that
happen to line up, or a period when every series is loud, break that, and make edges out of nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.refit import batches, refit_filters
from dwgref.selection.search import Search
from dwgref.series.windows import Moments, row_blocks

_CLIP = 2.0  # standard deviations
_SURPRISE = 6.0  # over the root of the rows; Gaussian data rarely concentrate their evidence more
_LOUD = 4.0  # times the usual size of the errors
_LULL = 3  # loud rows that are no farther apart make one burst
_MOST_BURSTS = 8
_FEWEST_SERIES = 5  # with fewer, one source and its targets are already most of them
_RIDGE = 1e-10


@dataclass(frozen=True, eq=False)
class _Refits:
    """Sparse maps from a row of Z, with an entry for each (target, source) group of the support.

    `fitted` gives each target's prediction. `directions` gives, for each entry and lag, what that lag
    adds to the other sources and the earlier lags, at unit variance; `effects` is the target's
    coefficient on it.
    """

    fitted: Any
    directions: Any
    effects: Floats
    targets: Ints
    variances: Floats  # the target's residual mean square without this source


def without_shared_bursts(search: Search) -> Search:
    """The search on the rows that are left once those in which most series jump at once are set aside.

    Frequent bursts stay in. They may be responses to a source, and are enough for `robust_statistics`.
    """
    varying, p = search.moments.power > 0, search.order
    if varying.sum() < _FEWEST_SERIES:
        return search
    own = refit_filters(search.moments, np.eye(len(varying), dtype=bool)).values
    explained = (own * search.moments.cross.reshape(len(own), -1, p)[search.targets, search.targets]).sum(
        axis=1
    )
    spread = np.sqrt(np.maximum(search.moments.power - explained, 1e-300))[:, None]
    sizes = []
    for past, future in _blocks(search, len(search.moments.gram)):
        errors = future - np.einsum("jl,jlt->jt", own, past.reshape(len(own), p, -1))
        sizes.append(np.median(np.abs(errors / spread)[varying], axis=0))
    size = np.concatenate(sizes)
    calm = search.rows[size <= _LOUD * max(np.median(size), 0.25)]  # sparse events have a median near 0
    bursts = np.sum(np.diff(np.setdiff1d(search.rows, calm), prepend=-np.inf) > _LULL)
    if not 0 < bursts <= _MOST_BURSTS or len(calm) < search.setting.regression.rows_needed(p):
        return search
    return Search(search.setting, calm, p)


def robust_statistics(search: Search, support: Bools) -> Floats:
    """For each group in `support`, a chi-squared statistic of its first 1, 2, ... lags, given the rest.

    With a the clipped source and b the clipped error without it, each lag adds ``r = sum(ab)^2 /
    sum(a^2 b^2)``, or nothing if the sum contradicts the refit's sign. The statistic is infinite where
    the likelihood ratio can be trusted: where the products vary no more than Gaussian data would make them.
    """
    refits, count = _refits(search.moments, support), len(search.rows)
    groups = np.flatnonzero(search.setting.weights[support] > 0)
    raw = sum(np.einsum("glt,glt,gt->gl", a, a, b**2) for a, b in _pairs(search, refits, groups)) / count
    gaussian = 1 + 2 * refits.effects[groups] ** 2 / refits.variances[groups, None]
    groups = groups[(raw / gaussian).max(axis=1) > 1 + _SURPRISE / np.sqrt(count)]
    statistics = np.full(refits.effects.shape, np.inf)
    if len(groups):
        sums: Any = sum(_clipped_sums(*pair) for pair in _pairs(search, refits, groups))
        ab, aabb, a, b, aa, bb, aaaa = sums
        variance = np.maximum(aabb, aa * bb / count) + 1e-300  # never below that of independent series
        r = np.maximum((ab - a * b / count) * np.sign(refits.effects[groups]), 0) ** 2 / variance
        # A source that moves in only m rows keeps r below m, however alike the responses. So r/m is read
        # as a squared correlation among m rows, and turned into a likelihood ratio.
        m = np.maximum(aa**2 / (aaaa + 1e-300), 1.5)
        statistics[groups] = np.maximum(r, -(m - 1.5) * np.log(np.maximum(1 - r / m, 0.01))).cumsum(axis=1)
    return statistics


def _clipped_sums(source: Floats, error: Floats) -> Any:
    a, b = np.broadcast_arrays(np.clip(source, -_CLIP, _CLIP), np.clip(error, -_CLIP, _CLIP)[:, None])
    ab, aa = a * b, a * a
    return np.array([part.sum(axis=2) for part in (ab, ab * ab, a, b, aa, b * b, aa * aa)])


def _pairs(search: Search, refits: _Refits, groups: Ints) -> Iterator[tuple[Floats, Floats]]:
    """These groups' directions, and their targets' errors without them, all at unit variance."""
    p, effects = search.order, refits.effects[groups]
    directions = refits.directions[(groups[:, None] * p + np.arange(p)).ravel()]
    for past, future in _blocks(search, max(directions.shape)):
        source = (directions @ past).reshape(len(groups), p, past.shape[1])
        error = (future - refits.fitted @ past)[refits.targets[groups]]
        error += np.einsum("gl,glt->gt", effects, source)
        error /= np.sqrt(refits.variances[groups, None])
        yield source, error


def _refits(moments: Moments, support: Bools) -> _Refits:
    p, width, n_groups = moments.order, len(moments.gram), int(support.sum())
    effects, errors = np.zeros((n_groups, p)), moments.power.copy()
    fitted, directions = sparse.csr_array((len(support), width)), sparse.csr_array((n_groups * p, width))
    for targets, groups, columns in batches(support, p):
        gram, (count, size) = moments.gram[columns[:, :, None], columns[:, None]], groups.shape
        whiten = np.linalg.inv(np.linalg.cholesky(gram + _RIDGE * np.eye(size * p)))
        target = whiten @ moments.cross[targets[:, None], columns][:, :, None]
        # A source's columns of `whiten` span what only it explains; the last lag is split off first.
        own = whiten.reshape(count, -1, size, p).transpose(0, 2, 1, 3)
        axes = np.linalg.qr(own[..., ::-1])[0][..., ::-1].swapaxes(2, 3).reshape(count, size * p, -1)
        effects[groups] = (axes @ target).reshape(count, size, p)
        errors[targets] -= (target**2).sum(axis=(1, 2))
        fitted += _rows(targets[:, None], columns, target.swapaxes(1, 2) @ whiten, fitted.shape)
        lags = (groups[:, :, None] * p + np.arange(p)).reshape(count, -1)
        directions += _rows(lags, columns, axes @ whiten, directions.shape)
    targets = np.nonzero(support)[0]
    variances = np.maximum(errors[targets], 1e-12) + (effects**2).sum(axis=1)
    return _Refits(fitted, directions, effects, targets, variances)


def _rows(rows: Ints, columns: Ints, blocks: Floats, shape: tuple[int, int]) -> Any:
    at = [index.ravel() for index in np.broadcast_arrays(rows[:, :, None], columns[:, None])]
    return sparse.csr_array((blocks.ravel(), at), shape=shape)


def _blocks(search: Search, width: int) -> Iterator[tuple[Floats, Floats]]:
    """The Z and Y of the search's moments, transposed, a few rows at a time."""
    regression, projection, p = search.setting.regression, search.projection, search.order
    on_past, on_future = projection.inverse @ projection.past, projection.inverse @ projection.future
    for block in row_blocks(search.rows, 4 * width, least=16):
        free, window = regression.free_columns(block), regression.read(slice(block[0] - p, block[-1] + 1)).T
        at = block - block[0] + p
        past = window[:, at - np.arange(1, p + 1)[:, None]].reshape(-1, len(block)) - on_past.T @ free.T
        yield past, window[:, at] - on_future.T @ free.T
