"""Maximum likelihood for the factors and one graph's coefficients together, by expectation-maximisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from dwgref.design.layouts import Filters
from dwgref.factors.filtering import Filter
from dwgref.factors.model import LONGEST_WINDOW, SHORTEST_WINDOW, Courses, FactorModel
from dwgref.factors.sample import Sample, Sparse
from dwgref.factors.smoothing import smooth
from dwgref.runtime.arrays import Bools, Floats, Ints

_MOST_ITERATIONS = 20
_SETTLED = 0.01  # an iteration that gains less deviance than this for each loading is the last
_WINDOW_LEVEL = 1e-3  # the chance of keeping a step that no series loads on
_LEAST_OWN_SHARE = 0.02  # of a series' error, or the factors would chase duplicates for ever
_EXACT = 1e-9  # a series whose error has no more of its mean square says nothing of the factors
_RIDGE = 1e-10


@dataclass(frozen=True, eq=False)
class Estimate:
    """The factors' `model`, the `sparse` part of the equations, and the `courses` that they imply."""

    model: FactorModel
    sparse: Sparse
    courses: Courses

    def leverages(self, rows: Ints, gains: Floats, counted: Bools) -> Floats:
        """The share of each series' own error that their estimate takes up, in its `counted` rows."""
        errors = self.courses.state_errors(rows)[0] * gains[:, None]
        squares = ((errors @ self.model.loadings) ** 2 * counted).sum(axis=0)
        return squares / np.maximum(counted.sum(axis=0), 1) * self.model.precisions

    def one_step_errors(self, sample: Sample) -> Floats:
        """Times the rows' gains."""
        model, rows = self.model, sample.design.rows
        remainders = sample.remainders(self.sparse, np.eye(len(model.precisions)))
        states, _ = Filter.of(model).run(remainders, rows, sample.counted)
        return (remainders - states @ model.loadings) * sample.counted * sample.gains[:, None]


def estimate(sample: Sample, support: Bools, start: Courses, *, reframe: bool = True) -> Estimate:
    """Iterate from the courses at `start`. With `reframe`, their window first moves to where it is needed."""
    regressions = _Regressions(sample, support)
    courses, deviance = regressions.best_window(start) if reframe else start, np.inf
    for _ in range(_MOST_ITERATIONS):
        model, sparse, deviance_alone = regressions.maximise(courses)
        courses, gain = smoothed(sample, model, sparse, courses.slots)
        before, deviance = deviance, deviance_alone - gain
        if before - deviance < _SETTLED * model.loadings.size:
            break
    return Estimate(model, sparse, courses)


def smoothed(sample: Sample, model: FactorModel, sparse: Sparse, slots: Ints) -> tuple[Courses, float]:
    signals = sample.remainders(sparse, (model.loadings * model.precisions).T)
    return smooth(model, signals, slots, sample.design.rows, sample.gains**2, sample.uncounted)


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

    `on_sources` holds the state's coefficients on them, batch by batch. `spread` is its plain Gram matrix,
    and `spreads` that over each target's rows. `lost` is its `Loss.factor`, for the targets that have one.
    """

    gram: Floats
    cross: Floats
    on_sources: list[Floats]
    spread: Floats
    spreads: Floats
    lost: dict[int, Floats]


class _Regressions:
    """Each target on its sources and the state, in expectation. What needs no state is done once."""

    def __init__(self, sample: Sample, support: Bools) -> None:
        moments = sample.equations.moments
        self._sample, self._support, self._batches = sample, support, []
        self._unexplained = moments.power.copy()
        self._n_rows, self._shares = moments.n_rows, moments.shares
        self._lost: dict[int, Floats] = {}  # the factor of a target's sources, and last of itself
        for targets, columns, gram in moments.single_batches(support):
            for target, own in zip(targets.tolist(), columns):
                if loss := sample.loss_of(target):
                    past = moments.lost.past[np.ix_(loss.positions, own)]
                    self._lost[target] = loss.factor(np.c_[past, moments.lost.future[loss.positions, target]])
            inverse: Any = np.linalg.inv(gram + _RIDGE * np.eye(columns.shape[1]))
            cross = moments.cross[targets[:, None], columns]
            coefs = np.einsum("tab,tb->ta", inverse, cross)
            self._unexplained[targets] -= (coefs * cross).sum(axis=1)
            self._batches.append(_Batch(targets, columns, inverse, coefs))
        self._telling = sample.distinct & (self._unexplained > _EXACT * moments.power)

    def maximise(self, courses: Courses) -> tuple[FactorModel, Sparse, float]:
        """The likeliest parameters given `courses`, and their deviance if the factors were all zero."""
        partial, width = self._partial(courses), self._sample.design.regressors.width
        loadings: Any = np.linalg.solve(partial.gram, partial.cross[:, :, None])[:, :, 0]
        explained = (loadings * partial.cross).sum(axis=1)
        variances = (
            np.maximum(self._unexplained - explained, _LEAST_OWN_SHARE * self._unexplained) / self._shares
        )
        precisions = np.divide(1, variances, out=np.zeros(len(variances)), where=self._telling)

        sizes = self._support.sum(axis=1) * width
        values, firsts = np.zeros(sizes.sum()), np.cumsum(sizes) - sizes
        for batch, on_sources in zip(self._batches, partial.on_sources):
            places = firsts[batch.targets, None] + np.arange(batch.columns.shape[1])
            values[places] = batch.coefs - np.einsum("tak,tk->ta", on_sources, loadings[batch.targets])
        targets, sources = np.nonzero(self._support)
        filters = Filters(targets, sources, values.reshape(-1, width), *self._support.shape)
        offsets = np.zeros((len(self._sample.design.free_gram), len(sizes)))
        for target, factor in self._lost.items():
            coefs = np.r_[-values[firsts[target] : firsts[target] + sizes[target]], 1]
            loss = self._sample.loss_of(target)
            assert loss is not None
            offsets[:, target] = loss.free_fit(factor @ coefs - partial.lost[target] @ loadings[target])

        # Moving the coefficients from their best without the factors costs this much.
        remainders = (
            self._unexplained + np.einsum("ta,tab,tb->t", loadings, partial.spreads, loadings) - explained
        )
        telling = self._telling
        by_series = self._shares[telling] * np.log(variances[telling]) + (remainders * precisions)[telling]
        model = _with_unit_shocks(loadings.T, precisions, partial.spread, courses.count)
        return model, Sparse(filters, offsets), float(len(self._sample.gains) * by_series.sum())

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
            return float(self._n_rows[self._telling] @ np.log(left))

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
        draws = courses.state_errors(rows) * gains
        spread = (states.T @ states + _mean_products(draws)) / len(rows)
        with_past, cross, with_free = self._sample.products(states)
        spreads = np.tile(spread, (len(cross), 1, 1))
        gram, lost = spreads.copy(), {}
        for target, factor in self._lost.items():
            loss = self._sample.loss_of(target)
            assert loss is not None
            positions = self._sample.held_positions[loss.positions]
            lost[target] = loss.factor(states[positions], with_free * len(rows))
            at_rows, by_free = lost[target][: len(positions)], lost[target][len(positions) :]
            spreads[target] -= (at_rows.T @ at_rows + _mean_products(draws[:, positions])) / len(rows)
            gram[target] = spreads[target] - by_free.T @ by_free / len(rows)
            cross[target] -= factor[:, -1] @ lost[target] / len(rows)
        cross[self._n_rows == 0] = 0

        on_sources = []
        for batch in self._batches:
            with_sources = with_past[batch.columns] * (self._n_rows[batch.targets, None, None] > 0)
            for at, target in enumerate(batch.targets.tolist() if lost else []):
                if target in lost:
                    with_sources[at] -= self._lost[target][:, :-1].T @ lost[target] / len(rows)
            on_sources.append(batch.inverse @ with_sources)
            gram[batch.targets] -= with_sources.swapaxes(1, 2) @ on_sources[-1]
            cross[batch.targets] -= np.einsum("tak,ta->tk", with_sources, batch.coefs)
        return _Partial(gram, cross, on_sources, spread, spreads, lost)


def _mean_products(draws: Floats) -> Floats:
    """The sums of products over the rows, averaged over the `draws`."""
    errors = draws.reshape(-1, draws.shape[2])
    return errors.T @ errors / len(draws)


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
