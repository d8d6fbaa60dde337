"""A step's first test, for many series at once, against a short autoregression."""

import numpy as np

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.autoregression import LAGS, ROUNDING, Autoregression, net_of, regress_last
from dwgref.series.segmentation import Segmentation, steps_at

MOST_STEPS = 8  # a series that switches more often is a signal, such as a stimulus, and keeps them all
_SEARCHED = MOST_STEPS + 2  # to see whether there are more
_TAIL_INDEX = 3.0  # as heavy as the tails of financial returns
_LASTING = 0.5  # the share of a jump that must stay in the level; a shock that dies away is no step
_WANDER = 12.0  # about what one more step adds to the likelihood ratio of a random walk


def proposed_steps(model: Autoregression, values: Floats, price: float) -> dict[int, Ints]:
    """For each row of `values` that has steps, their positions.

    Each must stand out from the slow swings of what remains. Together they must also predict better than the
    series' own past. The jump itself pays a part of the `price`.
    """
    starts, gains = _candidates(model, values, price)
    hopeful = np.flatnonzero(gains.any(axis=1))
    if not len(hopeful):
        return {}
    values, starts, gains = values[hopeful], starts[hopeful], gains[hopeful]

    # Column k of each of these is about a series' first k + 1 steps.
    counts = np.arange(1, starts.shape[1] + 1)
    ratios, slow_variances = _nested_fits(model, values, starts)
    paid_by_jump = _evidence_of_jumps(model, values, starts, price)
    least_gains = (price - paid_by_jump) * slow_variances
    last_stands_out = gains > least_gains
    paid_together = ratios + np.maximum.accumulate(paid_by_jump, axis=1)
    beat_own_past = paid_together > price + _WANDER * (counts - 1)

    proposals = {}
    for at, count in enumerate(np.where(last_stands_out & beat_own_past, counts, 0).max(axis=1)):
        if count:
            least_gain = price / 2 * slow_variances[at, count - 1]
            proposals[int(hopeful[at])] = _settled(model, values[at], starts[at, :count], least_gain)
    return proposals


def _candidates(model: Autoregression, values: Floats, price: float) -> tuple[Ints, Floats]:
    """As [series, step]: the best steps in turn, and what each gains.

    A series' search ends, with gains of 0, once a step would not pay half its price even in white noise.
    """
    starts = np.zeros((len(values), _SEARCHED), dtype=np.int64)
    gains = np.zeros(starts.shape)
    search, searching = Segmentation(values, model.basis), np.arange(len(values))
    for step in range(_SEARCHED):
        variance = np.mean(search.remainder**2, axis=1)
        best, gain = search.best()
        promising = (gain > price / 2 * variance) & (variance > ROUNDING)
        searching = searching[promising]
        if not len(searching):
            return starts[:, :step], gains[:, :step]
        starts[searching, step], gains[searching, step] = best[promising], gain[promising]
        search.keep(promising)
        search.add(best[promising])
    return starts, gains


def _evidence_of_jumps(model: Autoregression, values: Floats, starts: Ints, price: float) -> Floats:
    """The squared standardised errors at the `starts`, up to half the `price`: heavy-tailed walks jump too.

    A jump that dwarfs all the other errors counts for more, if it lasts. Even under a power law, the largest
    error is r times the next with a chance of only ``r^-index``.
    """
    errors = np.zeros(values.shape)
    errors[:, model.predicted] = model.errors(values)
    jumps = np.take_along_axis(errors, starts, axis=1)
    squared = jumps**2 / (errors.var(axis=1, keepdims=True) + ROUNDING)

    second_largest = np.partition(np.abs(errors), -2, axis=1)[:, [-2]]
    lead = np.maximum(np.abs(jumps) / (second_largest + ROUNDING), 1)
    lasts = _rises(values, starts) * jumps > _LASTING * jumps**2
    return np.minimum(squared, price / 2) + np.where(lasts, 2 * _TAIL_INDEX * np.log(lead), 0)


def _rises(values: Floats, starts: Ints) -> Floats:
    """The mean from each of the `starts` on, less the mean before it."""
    sums = values.cumsum(axis=1)
    n_before = np.maximum(starts, 1)  # a search that has ended leaves starts of 0
    before = np.take_along_axis(sums, n_before - 1, axis=1)
    return (sums[:, -1:] - before) / (values.shape[1] - n_before) - before / n_before


def _nested_fits(model: Autoregression, values: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """With the first 1, 2, ... steps: the likelihood ratio against none, and the long-run variance."""
    grams = _grams_without_jumps(model, values, starts)
    squares, persistence = np.zeros((2, len(values), starts.shape[1] + 1))
    for count in range(starts.shape[1] + 1):
        used = np.r_[: LAGS + count, -1]
        coefs, squares[:, count] = regress_last(grams[:, used[:, None], used])
        persistence[:, count] = coefs[:, :LAGS].sum(axis=1)
    ratios = model.spare_rows * np.log(squares[:, :1] / squares[:, 1:])
    variances = squares[:, 1:] / model.spare_rows
    reversion = np.maximum(1 - persistence[:, 1:], 1 / model.spare_rows)
    return ratios, variances / reversion**2


def _grams_without_jumps(model: Autoregression, values: Floats, starts: Ints) -> Floats:
    """Of each series' lags, its steps and last itself, net of the free columns.

    Rows whose lags straddle a step are left out, so only the lasting level is evidence.
    """
    straddles = np.zeros((len(values), len(model.rows) + LAGS), dtype=bool)
    for lag in range(LAGS):
        np.put_along_axis(straddles, starts + lag, True, axis=1)
    lagged, steps = model.lagged(values), steps_at(starts, model.predicted)
    columns = net_of(model.predicted_basis, np.concatenate([lagged[:, :-1], steps, lagged[:, -1:]], axis=1))
    columns *= ~straddles[:, None, model.predicted]
    on_basis = columns @ model.predicted_basis  # the rows left out had leaked into the free columns' fit
    return columns @ columns.transpose(0, 2, 1) - on_basis @ on_basis.transpose(0, 2, 1)


def _settled(model: Autoregression, values: Floats, starts: Ints, least_gain: float) -> Ints:
    """Move each step to its best place given the others, or drop it. The first were placed without them."""
    settled = list(starts)
    for _ in starts:
        settled.pop(0)
        search = Segmentation(values[None], model.basis)
        for other in settled:
            search.add(np.array([other]))
        (start,), (gain,) = search.best()
        if gain > least_gain:
            settled.append(start)
    return np.sort(np.array(settled, dtype=np.int64))
