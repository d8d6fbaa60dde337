"""Whether a few hidden drivers predict the series better than the edges that they replace."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from dwgref.design.least_squares import least_squares
from dwgref.factors.estimation import Estimate, Sample, estimate, smoothed
from dwgref.factors.model import Courses, slots_from
from dwgref.runtime.arrays import Bools, Floats
from dwgref.selection.errors import Errors, latest_rows
from dwgref.selection.evidence import settle
from dwgref.selection.proposer import Proposer

MOST_FACTORS = 6
_SERIES_PER_FACTOR = 3  # fewer could not tell a factor from edges among themselves
_ROWS_PER_FACTOR = 50
_PATIENCE = 2  # further factors that predict no better, since the first may be mere correlated noise
_SHARED_GAIN = 2.5  # for each series, of deviance: chance gives the first principal component about 2
_WINDOW, _LEAD = 6, 2  # at the start, and how many steps before most series the factor may reach some
_FIRST_DOUBT = 0.2  # the standard deviation of a starting course's error, beside its own of 1
_ROUNDS = 4
_SAME_GRAPH = 0.03  # the share of its edges that may change in a last round
_PRICE = 2.0  # of a coefficient, in deviance, as in AIC
_LEAST_SHRINKAGE = 0.05
DEBUG = False


@dataclass(frozen=True, eq=False)
class Account:
    """A graph, and the factors that go with it."""

    support: Bools
    factors: Estimate


def find_factors(proposer: Proposer, support: Bools, errors: Errors) -> Account | None:
    """Add factors while the errors still move together, and keep the number that predicts best.

    `support` is the graph without any, and `errors` are its own.
    """
    most = min(MOST_FACTORS, (errors.n_telling - 2) // _SERIES_PER_FACTOR, len(errors.rows) // _ROWS_PER_FACTOR)
    if most < 1:
        return None
    shared, beyond_chance = shared_movement(errors)
    if not beyond_chance:
        return None
    search = _Search(proposer, support)
    best, least, account, failures = None, search.cost_without_factors, None, 0
    for count in range(1, most + 1):
        starts = [search.afresh(count), search.with_one_more(account, shared)]
        accounts = [search.alternate(*start) for start in starts]
        account = min(accounts, key=search.penalised_deviance)
        cost = search.cost(account)
        if DEBUG: print("  r", count, [(round(search.penalised_deviance(a)), round(search.cost(a) - search.cost_without_factors), int(a.support.sum() - len(support)), a.factors.courses.window) for a in accounts], int(support.sum() - len(support)))
        if cost < least:
            best, least, failures = account, cost, 0
        else:
            failures += 1
        shared, beyond_chance = shared_movement(Errors.of(search.given(account.factors), account.support))
        if failures == _PATIENCE or (failures and not beyond_chance):
            break
    return None if best is None else search.on_all_rows(best)


def refined(proposer: Proposer, support: Bools) -> Account:
    """The factors that `proposer` has and the graph, adapted to each other at its order and on its rows."""
    assert proposer.background.factors is not None
    return _Alternation(proposer).alternate(support, proposer.background.factors.courses)


def shared_movement(errors: Errors) -> tuple[Floats, bool]:
    """The errors' first principal component, and whether it explains clearly more than chance would."""
    n_rows = len(errors.rows)
    variances, axes = _principal_axes(errors.values, 1)
    gain = n_rows * (variances[0] - 1 - np.log(variances[0]))
    return errors.values @ axes, gain > _SHARED_GAIN * (errors.n_telling + 4)


def _principal_axes(values: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest variances, and their axes as columns."""
    wide = values.shape[1] > len(values)
    gram = values @ values.T if wide else values.T @ values
    squares, axes = linalg.eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    return squares / len(values), values.T @ axes / np.sqrt(squares) if wide else axes


class _Alternation:
    """The factors given the graph, then the graph given the factors, until it stays the same."""

    def __init__(self, proposer: Proposer) -> None:
        background = replace(proposer.background, factors=None)
        self.plain = proposer.at(proposer.order, proposer.rows, solves=False).against(background)
        self.sample = Sample(self.plain.problem.design, background.gains_at(proposer.rows))

    def given(self, factors: Estimate) -> Proposer:
        return self.plain.against(replace(self.plain.background, factors=factors))

    def alternate(self, support: Bools, courses: Courses) -> Account:
        factors = estimate(self.sample, support, courses, reframe=False)
        for _ in range(_ROUNDS):
            before, support = support, settle(self.given(factors), support)[0]
            window, factors = factors.courses.window, estimate(self.sample, support, factors.courses)
            changes = np.count_nonzero(support != before)
            if changes <= _SAME_GRAPH * support.sum() and factors.courses.window <= window:
                break
        return Account(support, factors)


class _Search(_Alternation):
    """Where to start from, and how to compare what comes of it. It uses only the latest rows."""

    def __init__(self, proposer: Proposer, support: Bools) -> None:
        super().__init__(proposer.at(proposer.order, latest_rows(proposer)))
        self._whole, self._support = proposer, support
        self._slots = slots_from(proposer.series.panel, self.plain.rows[0])
        errors = self._errors(support)
        self._yardstick = _Yardstick(errors, Errors.of(self.plain, support).values.any(axis=0))
        self.cost_without_factors = self._yardstick.deviance(errors) + self._price(support)

    def afresh(self, count: int) -> tuple[Bools, Courses]:
        """No edges, so that the factors have the first claim on all that the series share."""
        empty = self.plain.penalty.free
        errors = self._errors(empty) * self._yardstick.telling
        spread = errors.std(axis=0) + ~self._yardstick.telling
        _, axes = _principal_axes(errors / spread, count)
        series = np.vstack([future for _, future in self.sample.blocks()])
        return empty, self._start(series / spread @ axes, None)

    def with_one_more(self, account: Account | None, shared: Floats) -> tuple[Bools, Courses]:
        """The graph so far, so that a real hub can keep its edges."""
        if account is None:
            return self._support, self._start(shared, None)
        return account.support, self._start(shared, account.factors.courses)

    def penalised_deviance(self, account: Account) -> float:
        return account.factors.deviance + self._price(account.support) + _PRICE * account.factors.model.loadings.size

    def cost(self, account: Account) -> float:
        """Like `penalised_deviance`, but correlation within a step earns and costs nothing."""
        model = account.factors.model
        deviance = self._yardstick.deviance(account.factors.one_step_errors(self.sample))
        return deviance + self._price(account.support) + _PRICE * model.loadings[: -model.count].size

    def on_all_rows(self, account: Account) -> Account:
        if self._slots[0] >= 0 and len(self.plain.rows) == len(self._whole.rows) and self.plain.rows[0] <= self._slots[0] - 0 and False:
            return account
        whole, factors = _Alternation(self._whole), account.factors
        slots = slots_from(self._whole.series.panel, 0)
        courses, _ = smoothed(whole.sample, factors.model, factors.filters, slots)
        return Account(account.support, replace(factors, courses=courses))

    def _start(self, guesses: Floats, earlier: Courses | None) -> Courses:
        guesses = guesses / self.sample.gains[:, None]
        guesses = guesses / guesses.std(axis=0) * np.sign((guesses**3).sum(axis=0))  # an axis has either sign
        mean = np.zeros((self._slots[-1] + 1, guesses.shape[1]))
        window = _WINDOW if earlier is None else max(earlier.window, _WINDOW)
        mean[self._slots[self.plain.rows] - _LEAD] = guesses
        if earlier is not None:
            later = (window - earlier.window) // 2
            mean = np.hstack([earlier.reframed(0, later).mean, mean])
        errors = _FIRST_DOUBT * np.random.default_rng(0).standard_normal((1, *mean.shape))
        return Courses(self._slots, mean, errors, window)

    def _errors(self, support: Bools) -> Floats:
        design = self.sample.design
        return np.vstack(list(design.residuals(least_squares(design, support, use_rows=False))))

    def _price(self, support: Bools) -> float:
        """An edge pays for its coefficients and for having been picked, but a hub no more than a factor."""
        n, coefficients = len(support), _PRICE * self.plain.order
        targets = (support & ~self.plain.penalty.free).sum(axis=0)
        return float(np.minimum(targets * (coefficients + 2 * np.log(n)), n * _PRICE).sum() if False else np.minimum(targets * (coefficients + 2 * np.log(n)), n * coefficients).sum())


class _Yardstick:
    """The Gaussian deviance of one-step errors with any covariance, shrunk so that it exists for wide data."""

    def __init__(self, errors: Floats, telling: Bools) -> None:
        self.telling, self._spread = telling, errors[:, telling].std(axis=0)
        self._shrinkage = max(_LEAST_SHRINKAGE, telling.sum() / len(errors))
        variances = self._variances(errors)
        # Shrinking dulls the deviance, and this restores what a gain in every series is worth.
        self._rows = len(errors) * telling.sum() / np.sum(variances / (variances + self._shrinkage))

    def deviance(self, errors: Floats) -> float:
        return float(self._rows * np.log(self._variances(errors) + self._shrinkage).sum())

    def _variances(self, errors: Floats) -> Floats:
        return np.asarray(linalg.svdvals(errors[:, self.telling] / self._spread) ** 2 / len(errors))
