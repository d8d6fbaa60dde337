"""A step's first test, for many series at once, against a short autoregression."""

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import LAGS, Autoregression, net_of, regress_last
from dwgref.series.segmentation import Segmentation, steps_at

MOST_STEPS = 8  # a series that switches more often is a signal, such as a stimulus, and keeps them all
FLAT = 1e-16  # the mean square that rounding leaves of a standardised series
_SEARCHED = MOST_STEPS + 2  # to see whether there are more
_WANDER = 12.0  # about what one more step adds to the likelihood ratio of a random walk


def proposed_steps(model: Autoregression, values: Floats, price: float) -> dict[int, Ints]:
    """For each row of `values` that has steps, their positions.

    Each must stand out from the slow swings of what remains. Together they must also predict better than the
    series' own past. A jump alone pays half the `price` at most, since heavy-tailed random walks jump too.
    """
    starts, gains, flat = _candidates(model, values, price)
    hopeful = np.flatnonzero(gains.any(axis=1))
    if not len(hopeful):
        return {}
    starts, gains, flat = starts[hopeful], gains[hopeful], flat[hopeful]
    ratios, slow_variances = _nested_fits(model, values[hopeful], starts)
    counts = np.arange(1, starts.shape[1] + 1)
    jumps = np.minimum(_jump_sizes(model, values[hopeful], starts) ** 2, price / 2).max(axis=1, keepdims=True)
    distinct = gains > (price - jumps) * slow_variances
    lasting = ratios + jumps > price + _WANDER * (counts - 1)
    chosen = np.where((distinct & lasting) | flat, counts, 0).max(axis=1)
    least_gains = (price - jumps) * np.where(flat, FLAT, slow_variances)
    return {
        int(hopeful[at]): _settled(model, values[hopeful[at]], starts[at, :count], least_gains[at, count - 1])
        for at, count in enumerate(chosen)
        if count
    }


def _candidates(model: Autoregression, values: Floats, price: float) -> tuple[Ints, Floats, Bools]:
    """As [series, step]: the best steps in turn, what each gains, and whether it leaves nothing.

    A series' search ends, with gains of 0, once a step would not pay half its price even in white noise.
    """
    starts = np.zeros((len(values), _SEARCHED), dtype=np.int64)
    gains, flat = np.zeros(starts.shape), np.zeros(starts.shape, dtype=bool)
    search, searching = Segmentation(values, model.basis), np.arange(len(values))
    variance = np.mean(search.remainder**2, axis=1)
    for step in range(_SEARCHED):
        by_position = search.gains()
        best, gain = by_position.argmax(axis=1), by_position.max(axis=1)
        promising = (gain > price / 2 * variance) & (variance > FLAT)
        searching = searching[promising]
        if not len(searching):
            return starts[:, :step], gains[:, :step], flat[:, :step]
        search.keep(promising)
        search.add(best[promising])
        variance = np.mean(search.remainder**2, axis=1)
        starts[searching, step] = best[promising]
        gains[searching, step] = gain[promising]
        flat[searching, step] = variance < FLAT
    return starts, gains, flat


def _jump_sizes(model: Autoregression, values: Floats, starts: Ints) -> Floats:
    """The one-step errors at the `starts`, in standard deviations."""
    errors = np.zeros(values.shape)
    errors[:, model.predicted] = model.errors(values)
    return np.take_along_axis(errors, starts, axis=1) / (errors.std(axis=1, keepdims=True) + FLAT)


def _nested_fits(model: Autoregression, values: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """With the first 1, 2, ... steps: the likelihood ratio against none, and the long-run variance.

    Rows whose lags straddle a candidate are left out, so only the lasting level is evidence.
    """
    lagged, steps = model.lagged(values), steps_at(starts, model.predicted)
    columns = net_of(model.predicted_basis, np.concatenate([lagged[:, :-1], steps, lagged[:, -1:]], axis=1))
    jumps = np.zeros((len(values), len(model.rows) + LAGS), dtype=bool)
    for lag in range(LAGS):
        np.put_along_axis(jumps, starts + lag, True, axis=1)
    columns *= ~jumps[:, None, model.predicted]
    on_basis = columns @ model.predicted_basis  # the jumps had leaked into the free columns' fit
    grams = columns @ columns.transpose(0, 2, 1) - on_basis @ on_basis.transpose(0, 2, 1)

    squares, persistence = np.zeros((2, len(values), starts.shape[1] + 1))
    for count in range(starts.shape[1] + 1):
        used = np.r_[: LAGS + count, -1]
        coefs, squares[:, count] = regress_last(grams[:, used[:, None], used])
        persistence[:, count] = coefs[:, :LAGS].sum(axis=1)
    ratios = model.spare_rows * np.log(squares[:, :1] / squares[:, 1:])
    reversion = np.maximum(1 - persistence[:, 1:], 1 / model.spare_rows)
    return ratios, squares[:, 1:] / model.spare_rows / reversion**2


def _settled(model: Autoregression, values: Floats, starts: Ints, least_gain: float) -> Ints:
    """Move each step to its best place given the others, or drop it. The first were placed without them."""
    settled = list(starts)
    for _ in starts:
        settled.pop(0)
        search = Segmentation(values[None], model.basis)
        for other in settled:
            search.add(np.array([other]))
        gains = search.gains()[0]
        if gains.max() > least_gain:
            settled.append(gains.argmax())
    return np.sort(np.array(settled, dtype=np.int64))
