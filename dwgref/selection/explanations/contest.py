"""Accounts with hidden factors against the graph without, judged by how well each predicts one step ahead."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.errors import Errors, principal_axes
from dwgref.selection.explanations.alternation import Account, Alternation
from dwgref.selection.proposer import Proposer

_PRICE = 2.0  # of a coefficient, in deviance, as in AIC
_LENIENT_PRICE = 1.5  # still above the 1 that a coefficient gains by chance
_PATTERN = 30.0  # about the most that a factor gains from the terms of each trial, in squared shares of rows
_HUB_SHARE = 0.25  # of the series, that a hub drives
_MOST_HUBS = 2  # with more, the graph is just dense
_SIMILAR_GRAPH = 0.75  # the share of the first graph's edges that mere correlated noise leaves in place
_REVEALING, _ALONE = 0.6, 4.0  # a series' share in estimating a factor, and how many times any other's
_WARM_UP = 4  # rows after each break, in which Kalman's filter knows too little to be judged
_LEAST_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its costs are relative to the graph without factors. They differ in the price of the factors.

    Both include a `handicap` for what factors could gain from terms that are fitted to each trial.
    """

    account: Account
    n_edges: int
    cost: float
    lenient_cost: float
    handicap: float
    leaves_movement: bool


class Contest:
    """`support` is the graph without factors. Only the `distinct` series' errors are judged.

    They are judged with any covariance, so correlation within a step earns a factor nothing.
    """

    def __init__(self, proposer: Proposer, support: Bools, distinct: Bools) -> None:
        self._alternation, self._support, self._distinct = Alternation(proposer, distinct), support, distinct
        self._optional, self._order = ~proposer.penalty.free & ~proposer.penalty.forbidden, proposer.order
        self._pattern = _PATTERN * proposer.leak.share**2 * len(proposer.rows)
        errors = self._errors_of(support)
        counted = self._alternation.sample.counted[:, distinct]
        self._spread = np.sqrt((errors**2).sum(axis=0) / np.maximum(counted.sum(axis=0), 1))
        self._errors = errors / self._spread
        self._yardstick = _Yardstick(errors, self._spread, counted, proposer.rows)
        self._cost_without = self._yardstick.deviance(errors) + self._price(support)

    def with_factors(self, count: int) -> Candidate:
        start = self._alternation.start(self._guesses(count))
        return self._judged(self._alternation.anneal(self._support, start))

    def polished(self, candidate: Candidate) -> Candidate:
        """The best of it, of annealing once more, and of giving the first graph's hubs their edges back."""
        alternation, support = self._alternation, candidate.account.support
        courses = candidate.account.factors.courses
        accounts = [alternation.anneal(support, courses)]
        with_hubs = support | (self._support & self._hubs(self._support))
        if (with_hubs != support).any():
            factors = alternation.fit(with_hubs, alternation.start(self._guesses(courses.count)))
            accounts.append(alternation.converge(Account(with_hubs, factors)))
        return min([candidate, *map(self._judged, accounts)], key=lambda candidate: candidate.lenient_cost)

    def keeps_the_graph(self, candidate: Candidate) -> bool:
        edges = self._support & self._optional
        return bool(np.sum(edges & candidate.account.support) >= _SIMILAR_GRAPH * edges.sum())

    def revealing_series(self, candidate: Candidate) -> int | None:
        """One that shows a factor all by itself, so that the factor is hardly hidden."""
        sample, rows = self._alternation.sample, self._alternation.plain.rows
        leverages = candidate.account.factors.leverages(rows, sample.gains, sample.counted)
        second, first = np.sort(leverages)[-2:]
        return int(leverages.argmax()) if first > max(_REVEALING, _ALONE * second) else None

    def is_only_a_hub(self, candidate: Candidate, source: int) -> bool:
        """Whether edges from `source` to every series do about as well as the factors."""
        support = candidate.account.support.copy()
        support[:, source] |= self._optional[:, source]
        cost = self._yardstick.deviance(self._errors_of(support)) + self._price(support) - self._cost_without
        return cost < candidate.cost + _PRICE * self._order * len(support)

    def _errors_of(self, support: Bools) -> Floats:
        equations = self._alternation.sample.equations
        return equations.errors(equations.fit(support))[:, self._distinct]

    def _guesses(self, count: int) -> Floats:
        """The series themselves, mixed along the axes on which their errors move together."""
        sample, (_, axes) = self._alternation.sample, principal_axes(self._errors, count)
        series = np.vstack([block.future[:, self._distinct] for block in sample.blocks()])
        return series / self._spread @ axes / sample.gains[:, None]

    def _judged(self, account: Account) -> Candidate:
        model, errors = account.factors.model, account.factors.one_step_errors(self._alternation.sample)
        deviance = self._yardstick.deviance(errors[:, self._distinct])
        handicap = self._pattern * model.count
        of_the_graph = deviance + self._price(account.support) + handicap - self._cost_without
        # Each loading costs more as they use up the rows, as in Hurvich and Tsai's correction to AIC.
        spare_rows = self._alternation.sample.design.spare_rows
        crowding = spare_rows / (spare_rows - len(model.loadings))
        n_lagged_loadings = crowding * (len(model.loadings) - model.count) * int(self._distinct.sum())
        given_factors = self._alternation.plain.with_factors(account.factors)
        return Candidate(
            account,
            n_edges=int((account.support & self._optional).sum()),
            cost=of_the_graph + _PRICE * n_lagged_loadings + float(np.log(len(errors))) * model.dynamics.size,
            lenient_cost=of_the_graph + _LENIENT_PRICE * (n_lagged_loadings + model.dynamics.size),
            handicap=handicap,
            leaves_movement=Errors.of(given_factors, account.support).move_together,
        )

    def _price(self, support: Bools) -> float:
        """An edge pays for its lags and for having been picked, but a hub less than a factor in its place."""
        n, targets = len(support), (support & self._optional).sum(axis=0)
        one_by_one = targets * (_PRICE * self._order + 2 * np.log(n))
        as_a_hub = n * _PRICE + targets * (self._order - 1)  # each further lag gains 1 by chance
        return float(np.where(self._hubs(support), np.minimum(one_by_one, as_a_hub), one_by_one).sum())

    def _hubs(self, support: Bools) -> Bools:
        shares = (support & self._optional).mean(axis=0)
        return shares > max(_HUB_SHARE, np.sort(shares)[-_MOST_HUBS - 1])


class _Yardstick:
    """The Gaussian deviance of errors like these, with their covariance shrunk to exist for wide data.

    Where a row is not `counted`, every account gets the same independent noise, and so gains nothing.
    """

    def __init__(self, errors: Floats, spread: Floats, counted: Bools, rows: Ints) -> None:
        self._counted, self._filling = counted, np.zeros(errors.shape)
        self._filling[~counted] = np.random.default_rng(0).standard_normal(np.count_nonzero(~counted))
        positions = np.arange(len(rows))
        ages = positions - np.maximum.accumulate(np.where(np.diff(rows, prepend=-2) > 1, positions, 0))
        self._warm = ages >= min(_WARM_UP, np.median(ages))
        self._spread, n = spread, errors.shape[1]
        self._shrinkage = max(_LEAST_SHRINKAGE, n / self._warm.sum())
        variances = self._axis_variances(errors)
        # Shrinking dulls the deviance, and this restores what a gain in every series is worth.
        self._rows = len(rows) * n / np.sum(variances / (variances + self._shrinkage))

    def deviance(self, errors: Floats) -> float:
        return float(self._rows * np.log(self._axis_variances(errors) + self._shrinkage).sum())

    def _axis_variances(self, errors: Floats) -> Floats:
        filled = np.where(self._counted, errors / self._spread, self._filling)
        return np.asarray(linalg.svdvals(filled[self._warm]) ** 2 / self._warm.sum())
