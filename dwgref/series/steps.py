"""Steps: lasting changes in the level of a series, which its own past does not account for."""

from dataclasses import dataclass, replace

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
_LASTING = 20  # rows. A briefer level is an excursion, from which no forecast should go on.
_COPIES = 16  # of a block of series, held at once
_NONE: Ints = np.arange(0)


@dataclass(frozen=True, eq=False)
class Staircase:
    """The steps of one series: their first rows in the panel and their sizes. `flat` if it has no more."""

    series: int
    rows: Ints
    sizes: Floats
    flat: bool = False


@dataclass(frozen=True, eq=False)
class _Account:
    """One series as steps, and the free columns and autoregression of `check`."""

    check: StepCheck
    starts: Ints

    def cost(self, price: float) -> float:
        n_rows, n_free = self.check.free.shape
        of_trends = 2 * np.log(n_rows) * n_free  # twice what BIC asks, since a wandering series mimics them
        return float(self.check.deviance(self.starts) + price * len(self.starts) + of_trends)


def find_steps(series: Standardised, eligible: Bools) -> list[Staircase]:
    """The staircases of the `eligible` series that have one.

    A short autoregression proposes steps, and a long one must confirm them. A time at which several series
    step is then tried in the others too.
    """
    series = without_trends(series)
    searches = []
    for cohort, members in series.panel.observed.split(np.flatnonzero(eligible & series.active)):
        models = [Autoregression.of(series, degree, cohort) for degree in _TREND_DEGREES]
        if None not in models:
            searches.append(_Search(series, members, [model for model in models if model]))
    found = {one: staircase for search in searches for one, staircase in search.own_steps().items()}
    signals = [one for one, staircase in found.items() if len(staircase.rows) > MOST_STEPS]
    for one in signals:
        del found[one]

    if len(shared := _shared_rows(list(found.values()))):
        for search in searches:
            for one in np.setdiff1d(search.members, signals).tolist():
                own = found[one].rows if one in found else _NONE
                if extended := search.with_shared_steps(one, own, shared):
                    found[one] = extended
    return [found[one] for one in sorted(found)]


def without_trends(series: Standardised) -> Standardised:
    """A trend that was found may be a step."""
    untrended = [term for term in series.terms if term.kind != "trend"]
    return series if untrended == series.terms else Standardised(series.panel, untrended)


class _Search:
    """Among `members` that have the same `rows`. It works at positions among those, and answers in the
    panel's rows and units.
    """

    def __init__(self, series: Standardised, members: Ints, models: list[Autoregression]) -> None:
        self.series, self.members, self.models = series, members, models
        self.rows = self.models[0].rows
        self.price = 2 * np.log(series.panel.n_series * len(self.rows) / LEVEL)  # as if every cell was tried

    def own_steps(self) -> dict[int, Staircase]:
        """Those that each series shows by itself."""
        found = {}
        for block in self.models[0].blocks(self.members, _COPIES):
            values = np.ascontiguousarray(self.series.read(self.rows, block).T)
            proposals = [proposed_steps(model, values, self.price) for model in self.models]
            for at in set().union(*proposals):
                one = int(block[at])
                best = self._best_confirmed(one, [by_series.get(at, _NONE) for by_series in proposals])
                if len(best.starts):
                    found[one] = self._staircase(one, replace(best, starts=best.check.placed(best.starts)))
        return found

    def with_shared_steps(self, one: int, own: Ints, shared: Ints) -> Staircase | None:
        """Its steps at the `own` rows and at those `shared` rows that it supports; None if there are none."""
        own, shared = np.searchsorted(self.rows, own), np.searchsorted(self.rows, shared)
        shared = shared[(shared >= SHORTEST_LEVEL) & (shared <= len(self.rows) - SHORTEST_LEVEL)]
        accounts = [_with_known_times(_Account(check, own), shared) for check in self._checks(one)]
        if all(len(account.starts) == len(own) for account in accounts):
            return None
        best = min(accounts, key=lambda account: account.cost(_KNOWN_PRICE))
        return self._staircase(one, best) if len(best.starts) > len(own) else None

    def _best_confirmed(self, one: int, proposals: list[Ints]) -> _Account:
        """There is a proposal for each of the `models`."""
        accounts = [
            _Account(check, check.confirmed(self._lasting(starts), self.price))
            for check, starts in zip(self._checks(one), proposals)
        ]
        return min(accounts, key=lambda account: account.cost(self.price))

    def _lasting(self, starts: Ints) -> Ints:
        """Of a signal's many switches, all are kept, so that it is seen to be one."""
        starts = np.sort(starts)
        lasts = np.diff(starts, append=len(self.rows)) >= _LASTING
        return starts if len(starts) > MOST_STEPS else starts[lasts]

    def _checks(self, one: int) -> list[StepCheck]:
        values = self.series.read(self.rows, np.array([one]))[:, 0]
        trials = self.series.panel.recording[self.rows]
        return [StepCheck.of(values, model.basis, trials) for model in self.models]

    def _staircase(self, one: int, account: _Account) -> Staircase:
        sizes = account.check.sizes(account.starts) * self.series.scale[one]
        return Staircase(one, self.rows[account.starts], sizes)


def _shared_rows(staircases: list[Staircase]) -> Ints:
    """Where several series step at the very same row, which chance all but rules out. The commonest first."""
    every = np.concatenate([_NONE, *(staircase.rows for staircase in staircases)])
    rows, counts = np.unique(every, return_counts=True)
    shared = counts >= max(_FEWEST_SHARERS, _LEAST_SHARE * len(staircases))
    commonest_first = np.argsort(-counts[shared], kind="stable")
    return rows[shared][commonest_first][:MOST_STEPS]


def _with_known_times(account: _Account, known: Ints) -> _Account:
    """A step whose time is known need not pay for a search."""
    for start in known:
        if (np.abs(account.starts - start) >= SHORTEST_LEVEL).all():
            more = np.sort(np.r_[account.starts, start])
            if account.check.evidence(account.starts, more) > _KNOWN_PRICE:
                account = _Account(account.check, more)
    return account
