"""Steps: lasting changes in the level of a series, which its own past does not account for."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import LEVEL, Autoregression
from dwgref.series.segmentation import SHORTEST_LEVEL
from dwgref.series.standardised import Standardised
from dwgref.series.step_check import StepCheck
from dwgref.series.step_search import MOST_STEPS, proposed_steps

_TREND_DEGREES = (0, 2)  # steps are sought without a trend and with one, and the better account is taken
_FEWEST_SHARERS, _LEAST_SHARE = 3, 0.2  # of the series that step, for a time to be shared
_KNOWN_PRICE = 4.0  # of a step at a shared time: two standard errors
_COPIES = 16  # of a block of series, held at once


@dataclass(frozen=True, eq=False)
class Staircase:
    """The steps of one series: their first rows in the panel and their sizes. `flat` if it has no more."""

    series: int
    rows: Ints
    sizes: Floats
    flat: bool


@dataclass(frozen=True, eq=False)
class _Account:
    """One series as steps, and the free columns and autoregression of `check`."""

    check: StepCheck
    starts: Ints

    def cost(self, price: float) -> float:
        # A series that wanders mimics a trend, so each free column costs twice what BIC asks.
        of_trends = 2 * np.log(len(self.check.values)) * self.check.free.shape[1]
        return float(self.check.deviance(self.starts) + price * len(self.starts) + of_trends)


def find_steps(series: Standardised, eligible: Bools) -> list[Staircase]:
    """The staircases of the `eligible` series that have one.

    A short autoregression proposes steps, and a long one must confirm them. A time at which several series
    step is then tried in the others too.
    """
    panel = series.panel
    untrended = [term for term in series.terms if term.kind != "trend"]
    if untrended != series.terms:  # a trend that was found may be a step
        series = Standardised(panel, untrended)
    models = [Autoregression.of(series, degree) for degree in _TREND_DEGREES]
    if not models[-1].has_enough_rows:
        return []
    rows, candidates = models[0].rows, np.flatnonzero(eligible & series.active)
    price = 2 * np.log(panel.n_series * len(rows) / LEVEL)  # as if every row of every series was tried

    def checks(one: int) -> list[StepCheck]:
        values = series.read(rows, np.array([one]))[:, 0]
        return [StepCheck.of(values, model.basis, panel.trial[rows]) for model in models]

    found, signals = dict[int, Staircase](), set[int]()
    for block in models[0].blocks(candidates, _COPIES):
        values = np.ascontiguousarray(series.read(rows, block).T)
        proposals = [proposed_steps(model, values, price) for model in models]
        for at in sorted(set().union(*proposals)):
            one = int(block[at])
            accounts = [
                _Account(check, check.confirmed(starts.get(at, rows[:0]), price / 2))
                for check, starts in zip(checks(one), proposals)
            ]
            best = min(accounts, key=lambda account: account.cost(price))
            if len(best.starts) > MOST_STEPS:
                signals.add(one)
            elif len(best.starts):
                found[one] = _staircase(one, best, rows, series.scale[one])

    if len(shared := np.searchsorted(rows, _shared_rows(list(found.values())))):
        for one in set(candidates.tolist()) - signals:
            own = np.searchsorted(rows, found[one].rows) if one in found else rows[:0]
            accounts = [_with_shared(_Account(check, own), shared) for check in checks(one)]
            best = min(accounts, key=lambda account: account.cost(_KNOWN_PRICE))
            if len(best.starts) > len(own):
                found[one] = _staircase(one, best, rows, series.scale[one], movable=False)
    return [found[one] for one in sorted(found)]


def _staircase(one: int, account: _Account, rows: Ints, scale: float, *, movable: bool = True) -> Staircase:
    check, starts = account.check, account.starts
    flat = check.leaves_nothing(starts)
    starts = check.placed(starts) if movable and not flat else starts
    return Staircase(one, rows[starts], check.sizes(starts) * scale, flat)


def _shared_rows(staircases: list[Staircase]) -> Ints:
    """Where several series step at the very same row, which chance all but rules out."""
    every = np.concatenate([np.arange(0), *(staircase.rows for staircase in staircases)])
    rows, counts = np.unique(every, return_counts=True)
    shared = counts >= max(_FEWEST_SHARERS, _LEAST_SHARE * len(staircases))
    return rows[shared][np.argsort(-counts[shared], kind="stable")][:MOST_STEPS]


def _with_shared(account: _Account, shared: Ints) -> _Account:
    """A step whose time is known need not pay for a search."""
    for start in shared:
        if (np.abs(account.starts - start) >= SHORTEST_LEVEL).all():
            more = np.sort(np.r_[account.starts, start])
            if account.check.ratio(account.starts, more) > _KNOWN_PRICE:
                account = _Account(account.check, more)
    return account
