"""Maximum likelihood for the factors and one graph's coefficients together, by expectation-maximisation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from dwgref.design.design import Design
from dwgref.design.layouts import Filters
from dwgref.design.least_squares import batches
from dwgref.factors.filtering import Filter
from dwgref.factors.model import LONGEST_WINDOW, SHORTEST_WINDOW, Courses, FactorModel
from dwgref.factors.smoothing import smooth
from dwgref.runtime.arrays import Bools, Floats, Ints

_MOST_ITERATIONS = 20
_SETTLED = 0.01  # an iteration that gains less deviance than this for each loading is the last
_WINDOW_LEVEL = 1e-3  # the chance of keeping a step that no series loads on
_LEAST_OWN_SHARE = 0.02  # of a series' error, or the factors would chase duplicates for ever
_EXACT = 1e-9  # a series whose error has no more of its mean square says nothing of the factors
_RIDGE = 1e-10
_HELD_CELLS = 2**25  # up to 256 MiB of Z stay in memory between iterations


@dataclass(frozen=True, eq=False)
class Sample:
    """A `design` without the factors, and the `gains` by which its rows were multiplied.

    Only the `distinct` series are evidence of the factors, but all may load on them.
    """

    design: Design
    gains: Floats
    distinct: Bools

    def blocks(self) -> Iterable[tuple[Floats, Floats]]:
        return self._held or self.design.blocks()

    def products(self, columns: Floats) -> tuple[Floats, Floats]:
        """``Z'columns / T`` and ``Y'columns / T``."""
        _, n_targets, _ = self.design.shape
        with_past = np.zeros((self.design.regressors.n_columns, columns.shape[1]))
        with_future, start = np.zeros((n_targets, columns.shape[1])), 0
        for past, future in self.blocks():
            part = columns[start : start + len(past)] / len(columns)
            with_past += past.T @ part
            with_future += future.T @ part
            start += len(past)
        return with_past, with_future

    def remainders(self, filters: Filters, mixing: Any) -> Floats:
        """``(Y - ZB) @ mixing``, without the rows' gains."""
        past_mixing = filters.by_target().T @ mixing
        mixed = [future @ mixing - past @ past_mixing for past, future in self.blocks()]
        return np.vstack(mixed) / self.gains[:, None]

    @cached_property
    def _held(self) -> list[tuple[Floats, Floats]]:
        small = len(self.design.rows) * self.design.regressors.n_columns <= _HELD_CELLS
        return list(self.design.blocks()) if small else []


@dataclass(frozen=True, eq=False)
class Estimate:
    """The factors' `model`, the graph's `filters`, and the `courses` that they imply."""

    model: FactorModel
    filters: Filters
    courses: Courses

    def one_step_errors(self, sample: Sample) -> Floats:
        """Times the rows' gains."""
        model = self.model
        remainders = sample.remainders(self.filters, np.eye(self.filters.n_series))
        states, _ = Filter.of(model).run(remainders * model.precisions @ model.loadings.T, sample.design.rows)
        return (remainders - states @ model.loadings) * sample.gains[:, None]


def estimate(sample: Sample, support: Bools, start: Courses, *, reframe: bool = True) -> Estimate:
    """Iterate from the courses at `start`. With `reframe`, their window first moves to where it is needed."""
    regressions = _Regressions(sample, support)
    courses, deviance = regressions.best_window(start) if reframe else start, np.inf
    for _ in range(_MOST_ITERATIONS):
        model, filters, deviance_alone = regressions.maximise(courses)
        courses, gain = smoothed(sample, model, filters, courses.slots)
        before, deviance = deviance, deviance_alone - gain
        if before - deviance < _SETTLED * model.loadings.size:
            break
    return Estimate(model, filters, courses)


def smoothed(sample: Sample, model: FactorModel, filters: Filters, slots: Ints) -> tuple[Courses, float]:
    signals = sample.remainders(filters, (model.loadings * model.precisions).T)
    return smooth(model, signals, slots, sample.design.rows, sample.gains**2)


@dataclass(frozen=True, eq=False)
class _Batch:
    """Targets with equally many sources: their `columns` of Z, those columns' inverse Gram matrices, and
    their coefficients without the factors.
    """

    targets: Ints
    columns: Ints
    inverse: Floats
    coefs: Floats


@dataclass(frozen=True, eq=False)
class _Partial:
    """For each target, the state net of its sources: its `gram`, and its `cross` with the target.

    `on_sources` holds the state's coefficients on them, batch by batch, and `spread` its plain Gram matrix.
    """

    gram: Floats
    cross: Floats
    on_sources: list[Floats]
    spread: Floats


class _Regressions:
    """Each target on its sources and the state, in expectation. What needs no state is done once."""

    def __init__(self, sample: Sample, support: Bools) -> None:
        moments = sample.design.moments
        self._sample, self._support, self._batches = sample, support, []
        self._unexplained = moments.power.copy()
        for sharers, shared_columns in batches(support, moments.width):
            targets, columns = sharers.ravel(), np.repeat(shared_columns, sharers.shape[1], axis=0)
            gram = moments.gram[columns[:, :, None], columns[:, None]]
            inverse: Any = np.linalg.inv(gram + _RIDGE * np.eye(columns.shape[1]))
            cross = moments.cross[targets[:, None], columns]
            coefs = np.einsum("tab,tb->ta", inverse, cross)
            self._unexplained[targets] -= (coefs * cross).sum(axis=1)
            self._batches.append(_Batch(targets, columns, inverse, coefs))
        self._telling = sample.distinct & (self._unexplained > _EXACT * moments.power)

    def maximise(self, courses: Courses) -> tuple[FactorModel, Filters, float]:
        """The likeliest parameters given `courses`, and their deviance if the factors were all zero."""
        partial, width = self._partial(courses), self._sample.design.regressors.width
        loadings: Any = np.linalg.solve(partial.gram, partial.cross[:, :, None])[:, :, 0]
        explained = (loadings * partial.cross).sum(axis=1)
        variances = np.maximum(self._unexplained - explained, _LEAST_OWN_SHARE * self._unexplained)
        precisions = np.divide(1, variances, out=np.zeros(len(variances)), where=self._telling)

        sizes = self._support.sum(axis=1) * width
        values, firsts = np.zeros(sizes.sum()), np.cumsum(sizes) - sizes
        for batch, on_sources in zip(self._batches, partial.on_sources):
            places = firsts[batch.targets, None] + np.arange(batch.columns.shape[1])
            values[places] = batch.coefs - np.einsum("tak,tk->ta", on_sources, loadings[batch.targets])
        targets, sources = np.nonzero(self._support)
        filters = Filters(targets, sources, values.reshape(-1, width), *self._support.shape)

        # Moving the coefficients from their best without the factors costs this much.
        remainders = self._unexplained + (loadings @ partial.spread * loadings).sum(axis=1) - explained
        by_series = np.log(variances[self._telling]) + (remainders * precisions)[self._telling]
        model = _with_unit_shocks(loadings.T, precisions, partial.spread, courses.count)
        return model, filters, float(len(self._sample.gains) * by_series.sum())

    def best_window(self, courses: Courses) -> Courses:
        """Widen the window by a step at each end, and cut back the ends that add no more than chance."""
        room = LONGEST_WINDOW - courses.window
        courses = courses.reframed(earlier=min(room, 1), later=int(room > 1))
        partial, count = self._partial(courses), courses.count
        chance = special.chdtri(count * self._telling.sum(), _WINDOW_LEVEL)

        def deviance(first: int, end: int) -> float:
            kept = slice(first * count, end * count)
            gram, cross = partial.gram[self._telling, kept, kept], partial.cross[self._telling, kept]
            explained = (np.linalg.solve(gram, cross[:, :, None])[:, :, 0] * cross).sum(axis=1)
            left = np.maximum(1 - explained / self._unexplained[self._telling], _EXACT)
            return float(len(self._sample.gains) * np.log(left).sum())

        span = 0, courses.window
        least = deviance(*span)
        while span[1] - span[0] > SHORTEST_WINDOW:
            cut = {ends: deviance(*ends) for ends in [(span[0] + 1, span[1]), (span[0], span[1] - 1)]}
            if min(cut.values()) > least + chance:
                break
            span = min(cut, key=cut.__getitem__)
            least = cut[span]
        return courses.reframed(earlier=-span[0], later=span[1] - courses.window)

    def _partial(self, courses: Courses) -> _Partial:
        rows, gains = self._sample.design.rows, self._sample.gains[:, None]
        states = courses.states(rows) * gains
        errors = (courses.state_errors(rows) * gains).reshape(-1, states.shape[1])
        spread = states.T @ states / len(states) + errors.T @ errors / len(errors)
        with_past, cross = self._sample.products(states)
        gram, on_sources = np.tile(spread, (len(cross), 1, 1)), []
        for batch in self._batches:
            with_sources = with_past[batch.columns]
            on_sources.append(batch.inverse @ with_sources)
            gram[batch.targets] -= with_sources.swapaxes(1, 2) @ on_sources[-1]
            cross[batch.targets] -= np.einsum("tak,ta->tk", with_sources, batch.coefs)
        return _Partial(gram, cross, on_sources, spread)


def _with_unit_shocks(loadings: Floats, precisions: Floats, spread: Floats, count: int) -> FactorModel:
    """Regress the state's last step on the two before, and rescale the factors by their shocks."""
    before, now = slice(-SHORTEST_WINDOW * count, -count), slice(-count, None)
    dynamics = np.linalg.solve(spread[before, before], spread[before, now])
    root = np.linalg.cholesky(spread[now, now] - spread[now, before] @ dynamics)
    to_old = np.kron(np.eye(len(spread) // count), root)
    to_new = np.linalg.inv(to_old)
    return FactorModel(
        loadings=to_old.T @ loadings,
        dynamics=to_old[before, before].T @ dynamics @ to_new[now, now].T,
        precisions=precisions,
        spread=to_new @ spread @ to_new.T,
    )
