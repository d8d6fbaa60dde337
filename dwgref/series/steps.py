"""Steps: lasting changes in the level of a series, which its own past does not account for."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import LAGS, LEVEL, Autoregression, deepest, net_of, regress_last
from dwgref.series.segmentation import SHORTEST_LEVEL, Segmentation, steps_at
from dwgref.series.standardised import Standardised

_MOST_STEPS = 8  # a series that switches more often is a signal, such as a stimulus, and keeps them all
_SEARCHED = _MOST_STEPS + 2  # to see whether there are more
_TREND_DEGREES = (0, 2)  # steps are sought without a trend and with one, and the better account is taken
_WANDER = 12.0  # about what one more step adds to the likelihood ratio of a random walk
_FEWEST_SHARERS, _LEAST_SHARE = 3, 0.2  # of the series that step, for a time to be shared
_KNOWN_PRICE = 4.0  # of a step at a shared time: two standard errors
_FLAT = 1e-16  # the mean square that rounding leaves of a standardised series
_COPIES = 16  # of a block of series, held at once


@dataclass(frozen=True, eq=False)
class Staircase:
    """The steps of one series: their first rows in the panel and their sizes. `flat` if it has no more."""

    series: int
    rows: Ints
    sizes: Floats
    flat: bool


def find_steps(series: Standardised, eligible: Bools) -> list[Staircase]:
    """The staircases of the `eligible` series that have one.

    Each step must stand out from the slow swings of what remains. Together they must also predict
    better than the series' own past alone, leaving out the jumps themselves, which a random walk with
    heavy tails has too.
    """
    panel = series.panel
    untrended = [term for term in series.terms if term.kind != "trend"]
    if untrended != series.terms:  # a trend that was found may be a step
        series = Standardised(panel, untrended)
    models = [Autoregression.of(series, degree) for degree in _TREND_DEGREES]
    if not models[-1].has_enough_rows:
        return []
    rows = models[0].rows
    price = 2 * np.log(panel.n_series * len(rows) / LEVEL)  # as if every row of every series was tried
    candidates, depth = np.flatnonzero(eligible & series.active), deepest(series)

    accounts = dict[int, _Account]()
    for block in models[0].blocks(candidates, _COPIES):
        values = np.ascontiguousarray(series.read(rows, block).T)
        proposals = [_supported_steps(model, values, price) for model in models]
        for at in sorted(set().union(*proposals)):
            best = _best_account(
                models, values[at], [starts.get(at, rows[:0]) for starts in proposals], price
            )
            if 0 < len(best.starts) <= _MOST_STEPS and best.beats_own_past(
                panel.history[rows], depth, price / 2
            ):
                accounts[int(block[at])] = best

    if len(shared := _shared_starts(list(accounts.values()))):
        for one in candidates:
            values = series.read(rows, np.array([one]))[:, 0]
            own = accounts[one].starts if one in accounts else rows[:0]
            best = _with_shared(models, values, own, shared)
            if len(best.starts) > len(own) and best.beats_own_past(panel.history[rows], depth, 0):
                accounts[int(one)] = best
    return [
        Staircase(one, rows[account.starts], account.sizes * series.scale[one], account.flat)
        for one, account in sorted(accounts.items())
    ]


@dataclass(frozen=True, eq=False)
class _Account:
    """One series as steps, free columns and an autoregression. `cost` is its penalised deviance."""

    model: Autoregression
    values: Floats
    starts: Ints
    sizes: Floats
    flat: bool
    cost: float

    @classmethod
    def of(cls, model: Autoregression, values: Floats, starts: Ints, price: float) -> "_Account":
        steps = net_of(model.basis, steps_at(starts, np.arange(len(values))))
        sizes = np.linalg.lstsq(steps.T, values, rcond=None)[0]
        remainder = net_of(model.basis, values) - sizes @ steps
        flat = bool(np.mean(remainder**2) < _FLAT)
        error_variance = max(float(np.mean(model.errors(remainder[None]) ** 2)), _FLAT)
        deviance = len(model.predicted) * np.log(error_variance)
        cost = deviance + price * len(starts) + np.log(len(values)) * model.basis.shape[1]
        return cls(model, values, starts, sizes, flat, cost)

    def beats_own_past(self, history: Ints, depth: int, price: float) -> bool:
        """Whether the steps still pay that `price` each when the series may have up to `depth` lags.

        Slow swings look like steps to a short autoregression, and a step taken from a smooth series leaves a kink.
        """
        if self.flat or depth <= LAGS:
            return True
        predicted = np.flatnonzero(history >= depth)
        level = self.sizes @ steps_at(self.starts, np.arange(len(self.values)))
        without, within = (
            _least_deviance(values, predicted, depth, self.model.basis)
            for values in (self.values, self.values - level)
        )
        return without - within > price * len(self.starts)


def _least_deviance(values: Floats, predicted: Ints, depth: int, free: Floats) -> float:
    """Of autoregressions with up to `depth` lags, by AIC."""
    lags = values[predicted[:, None] - np.r_[1 : depth + 1, 0]]
    last_column = np.linalg.qr(np.hstack([free[predicted], lags]), mode="r")[free.shape[1] :, -1]
    squares = np.cumsum(last_column[::-1] ** 2)[::-1] + _FLAT**2
    return float(np.min(len(predicted) * np.log(squares) + 2 * np.arange(len(squares))))


def _best_account(models: list[Autoregression], values: Floats, starts: list[Ints], price: float) -> _Account:
    accounts = [_Account.of(model, values, own, price) for model, own in zip(models, starts)]
    return min(accounts, key=lambda account: account.cost)


def _shared_starts(accounts: list[_Account]) -> Ints:
    """Where several series step at the very same row, which chance all but rules out."""
    starts, counts = np.unique(
        np.concatenate([[], *(account.starts for account in accounts)]), return_counts=True
    )
    shared = counts >= max(_FEWEST_SHARERS, _LEAST_SHARE * len(accounts))
    most_shared = starts[shared][np.argsort(-counts[shared], kind="stable")].astype(np.int64)
    distinct = [start for at, start in enumerate(most_shared) if _apart(start, most_shared[:at])]
    return np.array(distinct[:_MOST_STEPS], dtype=np.int64)


def _with_shared(models: list[Autoregression], values: Floats, own: Ints, shared: Ints) -> _Account:
    """A step whose time is known need not pay for a search."""
    best = _best_account(models, values, [own] * len(models), _KNOWN_PRICE)
    for start in shared:
        if _apart(start, own):
            more = _best_account(
                models, values, [np.sort(np.r_[best.starts, start])] * len(models), _KNOWN_PRICE
            )
            best = min(best, more, key=lambda account: account.cost)
    return best


def _apart(start: int, others: Ints) -> bool:
    return bool((np.abs(others - start) >= SHORTEST_LEVEL).all())


def _supported_steps(model: Autoregression, values: Floats, price: float) -> dict[int, Ints]:
    """For each row of `values` that has steps, their positions."""
    starts, gains, flat = _candidates(model, values, price)
    hopeful = np.flatnonzero(gains.any(axis=1))
    if not len(hopeful):
        return {}
    starts, gains, flat = starts[hopeful], gains[hopeful], flat[hopeful]
    ratios, slow_variances = _nested_fits(model, values[hopeful], starts)
    counts = np.arange(1, starts.shape[1] + 1)
    distinct = gains > price * slow_variances
    lasting = ratios > price + _WANDER * (counts - 1)
    chosen = np.where((distinct & lasting) | flat, counts, 0).max(axis=1)
    least_gains = price * np.where(flat, _FLAT, slow_variances)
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
        promising = (gain > price / 2 * variance) & (variance > _FLAT)
        searching = searching[promising]
        if not len(searching):
            return starts[:, :step], gains[:, :step], flat[:, :step]
        search.keep(promising)
        search.add(best[promising])
        variance = np.mean(search.remainder**2, axis=1)
        starts[searching, step] = best[promising]
        gains[searching, step] = gain[promising]
        flat[searching, step] = variance < _FLAT
    return starts, gains, flat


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
