"""Whether a few hidden drivers predict the series better than the edges that they replace."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg

from dwgref.design.least_squares import least_squares
from dwgref.runtime.arrays import Bools, Floats
from dwgref.runtime.wording import counted
from dwgref.selection.errors import Errors, latest_rows
from dwgref.selection.explanations.alternation import Account, Alternation
from dwgref.selection.proposer import Proposer

_COUNTS = (1, 2, 3, 4, 6, 8)
_SERIES_PER_FACTOR = 3  # fewer could not tell a factor from edges among themselves
_ROWS_PER_FACTOR, _VALUES_PER_FACTOR = 30, 1000
_CLEARLY = 1.15  # times the most variance that chance gives a principal component
_SIMILAR_GRAPH = 0.75  # the share of the first graph's edges that mere correlated noise leaves in place
_HUB = 0.25  # the share of the series that one drives
_PRICE = 2.0  # of a coefficient, in deviance, as in AIC
_LENIENT_PRICE = 1.5  # still above the 1 that a coefficient gains by chance
_LEAST_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class Verdict:
    """The `account` with factors if one has earned its place, or else any `doubt` that remains, in words."""

    account: Account | None = None
    doubt: str | None = None


@dataclass(frozen=True, eq=False)
class _Candidate:
    """Its costs are relative to the graph without factors. They differ in the price of the factors."""

    account: Account
    cost: float
    lenient_cost: float
    leaves_movement: bool


def find_factors(proposer: Proposer, support: Bools, errors: Errors) -> Verdict:
    """`support` is the graph without any, and `errors` are its own."""
    n, n_rows = errors.n_telling, len(errors.rows)
    most = min((n - 2) // _SERIES_PER_FACTOR, n_rows // _ROWS_PER_FACTOR, n * n_rows // _VALUES_PER_FACTOR)
    if most < 1 or not move_together(errors):
        return Verdict()
    contest = _Contest(proposer.at(proposer.order, latest_rows(proposer)), support, errors.telling)
    candidates = contest.candidates(sorted({min(count, most) for count in _COUNTS}))
    best = min(candidates, key=lambda candidate: candidate.cost)
    if best.cost >= 0:
        return Verdict(doubt=_doubt(contest, candidates, most, ~proposer.penalty.free))

    # Too few factors leave false edges, and errors that still move together are evidence for another.
    for fewer, more in pairwise(candidates):
        if fewer is best and fewer.leaves_movement and more.lenient_cost < fewer.lenient_cost:
            best = more
    account = contest.polished(best).account
    return Verdict(Account(account.support, Alternation(proposer).extended(account.factors)))


def _doubt(contest: "_Contest", candidates: list[_Candidate], most: int, optional: Bools) -> str | None:
    """Why factors may be behind the edges, although none has won."""
    rival, last = min(candidates, key=lambda candidate: candidate.lenient_cost), candidates[-1]
    if rival.lenient_cost < 0 and not contest.keeps_the_graph(rival.account):
        n_edges = int((rival.account.support & optional).sum())
        return f"Hidden factors with {counted(n_edges, 'edge')} would predict nearly as well."
    if last.leaves_movement and last.account.factors.model.count == most:
        return "The errors move together in more ways than these data can resolve into hidden factors."
    return None


def move_together(errors: Errors) -> bool:
    """Whether the errors' first principal component explains clearly more than chance would."""
    (variance,), _ = _principal_axes(errors.values, 1)
    by_chance = (1 + np.sqrt(errors.n_telling / len(errors.rows))) ** 2  # Marchenko and Pastur's edge
    return bool(variance > _CLEARLY * by_chance)


def _principal_axes(values: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest variances, and their axes as columns."""
    wide = values.shape[1] > len(values)
    gram = values @ values.T if wide else values.T @ values
    squares, axes = linalg.eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    return squares / len(values), values.T @ axes if wide else axes


class _Contest:
    """Accounts with factors against the graph `support` without, judged on the `telling` series' errors."""

    def __init__(self, proposer: Proposer, support: Bools, telling: Bools) -> None:
        self._alternation, self._support, self._telling = Alternation(proposer), support, telling
        self._optional, self._order = ~proposer.penalty.free, proposer.order
        design = self._alternation.sample.design
        errors = np.vstack(list(design.residuals(least_squares(design, support, use_rows=False))))[:, telling]
        self._spread = errors.std(axis=0)
        self._errors = errors / self._spread
        self._yardstick = _Yardstick(self._errors)
        self._cost_without = self._yardstick.deviance(self._errors) + self._price(support)

    def candidates(self, counts: list[int]) -> list[_Candidate]:
        """More and more factors, while they help or the errors still move together."""
        tried, least = list[_Candidate](), 0.0
        for count in counts:
            start = self._alternation.start(self._guesses(count))
            tried.append(latest := self._judged(self._alternation.anneal(self._support, start)))
            mere_noise = self.keeps_the_graph(latest.account)
            enough = least < 0 and not latest.leaves_movement
            if count > 1 and latest.cost >= least and (mere_noise or enough):
                break
            least = min(least, latest.cost)
        return tried

    def polished(self, candidate: _Candidate) -> _Candidate:
        """The best of it, of annealing once more, and of giving the first graph's hubs their edges back."""
        alternation, support, courses = (
            self._alternation,
            candidate.account.support,
            candidate.account.factors.courses,
        )
        accounts = [alternation.anneal(support, courses)]
        hubs = (self._support & self._optional).mean(axis=0) > _HUB
        if (with_hubs := support | (self._support & hubs)).sum() > support.sum():
            start = alternation.start(self._guesses(courses.count))
            accounts.append(alternation.converge(Account(with_hubs, alternation.fit(with_hubs, start))))
        return min([candidate, *map(self._judged, accounts)], key=lambda candidate: candidate.lenient_cost)

    def keeps_the_graph(self, account: Account) -> bool:
        edges = self._support & self._optional
        return bool(np.sum(edges & account.support) >= _SIMILAR_GRAPH * edges.sum())

    def _guesses(self, count: int) -> Floats:
        """The series themselves, mixed along the axes on which their errors move together."""
        sample, (_, axes) = self._alternation.sample, _principal_axes(self._errors, count)
        series = np.vstack([future[:, self._telling] for _, future in sample.blocks()])
        return series / self._spread @ axes / sample.gains[:, None]

    def _judged(self, account: Account) -> _Candidate:
        """By the penalised deviance of its predictions. Correlation within a step earns and costs nothing."""
        model, errors = account.factors.model, account.factors.one_step_errors(self._alternation.sample)
        deviance = self._yardstick.deviance(errors[:, self._telling] / self._spread)
        of_the_graph = deviance + self._price(account.support) - self._cost_without
        n_loadings = (len(model.loadings) - model.count) * self._telling.sum()
        given_factors = self._alternation.plain.with_factors(account.factors)
        return _Candidate(
            account,
            cost=float(of_the_graph + _PRICE * n_loadings + np.log(len(errors)) * model.dynamics.size),
            lenient_cost=float(of_the_graph + _LENIENT_PRICE * (n_loadings + model.dynamics.size)),
            leaves_movement=move_together(Errors.of(given_factors, account.support)),
        )

    def _price(self, support: Bools) -> float:
        """An edge pays for its lags and for having been picked, but a hub less than a factor in its place."""
        n, targets = len(support), (support & self._optional).sum(axis=0)
        one_by_one = targets * (_PRICE * self._order + 2 * np.log(n))
        as_a_hub = n * _PRICE + targets * (self._order - 1)  # each further lag gains 1 by chance
        return float(np.minimum(one_by_one, as_a_hub).sum())


class _Yardstick:
    """The Gaussian deviance of one-step errors with any covariance, shrunk to exist for wide data."""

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
