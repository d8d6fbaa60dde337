"""Whether a few hidden drivers predict the series better than the edges that they replace."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from dwgref.design.least_squares import least_squares
from dwgref.factors.estimation import Estimate, Sample, estimate, smoothed
from dwgref.factors.model import Courses, slots_from
from dwgref.runtime.arrays import Bools, Floats
from dwgref.selection.errors import Errors, latest_rows
from dwgref.selection.evidence import add_and_drop, settle
from dwgref.selection.proposer import Proposer

_COUNTS = (1, 2, 3, 4, 6, 8)
_SERIES_PER_FACTOR = 3  # fewer could not tell a factor from edges among themselves
_ROWS_PER_FACTOR = 50
_SHARED_GAIN = 2.5  # of deviance for each series; chance gives the first principal component about 2
_SHARED_MARGIN = 10.0  # for chance's fluctuation among few series
_WINDOW, _LEAD = 6, 1  # at the start, and how many steps before most series a factor may reach some
_FIRST_DOUBT = 0.2  # the standard deviation of a starting course's error, beside its own of 1
_STRICT_LEVELS = (1e-18, 1e-12, 1e-8, 1e-4)
_ROUNDS = 3
_SAME_GRAPH = 0.03  # the share of its groups that may change in a last round
_SIMILAR_GRAPH = 0.75  # the share of the first graph's edges that mere correlated noise leaves in place
_PRICE = 2.0  # of a coefficient, in deviance, as in AIC
_LEAST_SHRINKAGE = 0.05
DEBUG = False


@dataclass(frozen=True, eq=False)
class Account:
    """A graph, and the factors that go with it."""

    support: Bools
    factors: Estimate


def find_factors(proposer: Proposer, support: Bools, errors: Errors) -> Account | None:
    """Add factors while they help or the errors still move together, and keep the number that predicts best.

    `support` is the graph without any, and `errors` are its own.
    """
    most = min((errors.n_telling - 2) // _SERIES_PER_FACTOR, len(errors.rows) // _ROWS_PER_FACTOR)
    if most < 1 or not move_together(errors):
        return None
    search = _Search(proposer, support, errors.values.any(axis=0))
    best, least = None, search.cost_without_factors
    for count in sorted({min(count, most) for count in _COUNTS}):
        account = search.with_factors(count)
        cost = search.cost(account)
        if DEBUG:
            print(
                "  r",
                count,
                round(cost - search.cost_without_factors),
                int(account.support.sum() - len(support)),
                account.factors.courses.window,
                int(support.sum() - len(support)),
                int((account.support & support).sum() - len(support)),
            )
        if cost < least:
            best, least = account, cost
        elif count > 1 and search.changes_little(account) or not search.leaves_movement(account):
            break
    if best is None:
        return None
    again = search.anneal(best.support, best.factors.courses)
    if DEBUG:
        print("  again", round(search.cost(again) - least))
    return search.on_all_rows(again if search.cost(again) < least else best)


def refined(proposer: Proposer, support: Bools) -> Account:
    """The factors that `proposer` has and the graph, adapted to each other at its order and on its rows."""
    assert proposer.background.factors is not None
    return _Alternation(proposer).anneal(support, proposer.background.factors.courses, ())


def refitted(proposer: Proposer, support: Bools) -> Estimate:
    """The factors that `proposer` has, adapted to this graph."""
    assert proposer.background.factors is not None
    return estimate(
        _Alternation(proposer).sample, support, proposer.background.factors.courses, reframe=False
    )


def move_together(errors: Errors) -> bool:
    """Whether the errors' first principal component explains clearly more than chance would."""
    (variance,), _ = _principal_axes(errors.values, 1)
    gain = len(errors.rows) * (variance - 1 - np.log(variance))
    return bool(gain > _SHARED_GAIN * errors.n_telling + _SHARED_MARGIN)


def _principal_axes(values: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest variances, and their axes as columns."""
    wide = values.shape[1] > len(values)
    gram = values @ values.T if wide else values.T @ values
    squares, axes = linalg.eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    return squares / len(values), values.T @ axes if wide else axes


class _Alternation:
    """The factors given the graph, then the graph given the factors."""

    def __init__(self, proposer: Proposer) -> None:
        background = replace(proposer.background, factors=None)
        self.plain = proposer.at(proposer.order, proposer.rows, solves=False).against(background)
        self.sample = Sample(self.plain.problem.design, background.gains_at(proposer.rows))

    def given(self, factors: Estimate) -> Proposer:
        return self.plain.against(replace(self.plain.background, factors=factors))

    def anneal(self, support: Bools, courses: Courses, levels: tuple[float, ...] = _STRICT_LEVELS) -> Account:
        """Edges must first pass at strict `levels`, and at last at the usual one.

        Whatever the factors and the edges start with, they tend to keep. This way the strong edges stay, so
        that no factor imitates them, and the factors have the first claim on the rest.
        """
        factors = estimate(self.sample, support, courses, reframe=False)
        for level in levels:
            support, _ = add_and_drop(self.given(factors), support, level, self.plain.most_sources)
            factors = estimate(self.sample, support, factors.courses)
        for _ in range(_ROUNDS):
            before, support = support, settle(self.given(factors), support)[0]
            window, factors = factors.courses.window, estimate(self.sample, support, factors.courses)
            changes = np.count_nonzero(support != before)
            if changes <= _SAME_GRAPH * support.sum() and factors.courses.window <= window:
                break
        return Account(support, factors)


class _Search(_Alternation):
    """Where to start from, and how to compare what comes of it. It uses only the latest rows."""

    def __init__(self, proposer: Proposer, support: Bools, telling: Bools) -> None:
        super().__init__(proposer.at(proposer.order, latest_rows(proposer)))
        self._whole, self._support, self._telling = proposer, support, telling
        design = self.sample.design
        errors = np.vstack(list(design.residuals(least_squares(design, support, use_rows=False))))[:, telling]
        self._spread = errors.std(axis=0)
        self._errors = errors / self._spread
        self._yardstick = _Yardstick(self._errors)
        self.cost_without_factors = self._yardstick.deviance(self._errors) + self._price(support)

    def with_factors(self, count: int) -> Account:
        """Start from the series themselves, mixed along the axes on which their errors move together."""
        rows, (_, axes) = self.plain.rows, _principal_axes(self._errors, count)
        series = np.vstack([future[:, self._telling] for _, future in self.sample.blocks()])
        guesses = series / self._spread @ axes / self.sample.gains[:, None]
        guesses *= np.sign((guesses**3).sum(axis=0)) / guesses.std(
            axis=0
        )  # an axis may come with either sign

        slots = slots_from(self.plain.series.panel, rows[0])
        mean = np.zeros((slots[-1] + 1, count))
        mean[slots[rows] - _LEAD] = guesses
        errors = _FIRST_DOUBT * np.random.default_rng(0).standard_normal((1, *mean.shape))
        return self.anneal(self._support, Courses(slots, mean, errors, _WINDOW))

    def cost(self, account: Account) -> float:
        """The penalised deviance of its predictions. Correlation within a step earns and costs nothing."""
        model, errors = account.factors.model, account.factors.one_step_errors(self.sample)
        deviance = self._yardstick.deviance(errors[:, self._telling] / self._spread)
        return deviance + self._price(account.support) + _PRICE * model.loadings[: -model.count].size

    def changes_little(self, account: Account) -> bool:
        edges = self._support & ~self.plain.penalty.free
        return bool(np.sum(edges & account.support) >= _SIMILAR_GRAPH * edges.sum())

    def leaves_movement(self, account: Account) -> bool:
        return move_together(Errors.of(self.given(account.factors), account.support))

    def on_all_rows(self, account: Account) -> Account:
        factors, slots = account.factors, slots_from(self._whole.series.panel, 0)
        courses, _ = smoothed(_Alternation(self._whole).sample, factors.model, factors.filters, slots)
        return Account(account.support, replace(factors, courses=courses))

    def _price(self, support: Bools) -> float:
        """An edge pays for its coefficients and for having been picked, but a hub no more than a factor."""
        n, coefficients = len(support), _PRICE * self.plain.order
        targets = (support & ~self.plain.penalty.free).sum(axis=0)
        return float(np.minimum(targets * (coefficients + 2 * np.log(n)), n * coefficients).sum())


class _Yardstick:
    """The Gaussian deviance of one-step errors with any covariance, shrunk so that it exists for wide data."""

    def __init__(self, errors: Floats) -> None:
        n_rows, n = errors.shape
        self._shrinkage = max(_LEAST_SHRINKAGE, n / n_rows)
        variances = _axis_variances(errors)
        # Shrinking dulls the deviance, and this restores what a gain in every series is worth.
        self._rows = n_rows * n / np.sum(variances / (variances + self._shrinkage))

    def deviance(self, errors: Floats) -> float:
        return float(self._rows * np.log(_axis_variances(errors) + self._shrinkage).sum())


def _axis_variances(errors: Floats) -> Floats:
    return np.asarray(linalg.svdvals(errors) ** 2 / len(errors))
