"""Fitting a number of hidden factors and the graph to each other."""

from dataclasses import dataclass, replace

import numpy as np

from dwgref.factors.estimation import Estimate, estimate, smoothed
from dwgref.factors.model import Courses, slots_from
from dwgref.factors.sample import Sample
from dwgref.runtime.arrays import Bools, Floats
from dwgref.selection.evidence import add_and_drop, settle
from dwgref.selection.proposer import Proposer

_WINDOW, _LEAD = 6, 1  # at the start, and how many steps before most series a factor may reach some
_FIRST_DOUBT = 0.2  # the standard deviation of a starting course's error, beside its own of 1
_STRICT_LEVELS = (1e-18, 1e-12, 1e-8, 1e-4)
_ROUNDS = 3
_SAME_GRAPH = 0.03  # the share of its groups that may change in a last round


@dataclass(frozen=True, eq=False)
class Account:
    """A graph, and the factors that go with it."""

    support: Bools
    factors: Estimate


class Alternation:
    """The factors given the graph, then the graph given the factors, at the order and rows of a proposer.

    The bias of short trials is left in, since how much of it is the factors' own is not yet known.
    """

    def __init__(self, proposer: Proposer, distinct: Bools) -> None:
        self.plain = proposer.with_factors(None).with_level_bias(None)
        self.sample = Sample(self.plain.equations, proposer.background.gains_at(proposer.rows), distinct)

    def start(self, guesses: Floats) -> Courses:
        """From a guess at each factor in each row."""
        guesses = guesses * np.sign((guesses**3).sum(axis=0)) / guesses.std(axis=0)  # either sign would do
        slots = slots_from(self.plain.series.panel, self.plain.rows[0])
        mean = np.zeros((slots[-1] + 1, guesses.shape[1]))
        mean[slots[self.plain.rows] - _LEAD] = guesses
        errors = _FIRST_DOUBT * np.random.default_rng(0).standard_normal((1, *mean.shape))
        return Courses(slots, mean, errors, _WINDOW)

    def fit(self, support: Bools, courses: Courses) -> Estimate:
        """The factors alone, in the window that `courses` have."""
        return estimate(self.sample, support, courses, reframe=False)

    def anneal(self, support: Bools, courses: Courses) -> Account:
        """Edges must first pass at strict levels, and only then at the usual one.

        Whatever the factors and the edges start with, they tend to keep. This way the strong edges stay, so
        that no factor imitates them, and the factors have the first claim on the rest.
        """
        factors = self.fit(support, courses)
        for level in _STRICT_LEVELS:
            support, _ = add_and_drop(
                self.plain.with_factors(factors), support, level, self.plain.most_sources
            )
            factors = estimate(self.sample, support, factors.courses)
        return self.converge(Account(support, factors))

    def converge(self, account: Account) -> Account:
        for _ in range(_ROUNDS):
            support, _, _ = settle(self.plain.with_factors(account.factors), account.support)
            before = account
            account = Account(support, estimate(self.sample, support, before.factors.courses))
            changes = np.count_nonzero(support != before.support)
            widened = account.factors.model.window > before.factors.model.window
            if changes <= _SAME_GRAPH * support.sum() and not widened:
                break
        return account

    def extended(self, factors: Estimate) -> Estimate:
        """Those that were fitted to only the latest rows, with courses through all of these."""
        slots = slots_from(self.plain.series.panel, 0)
        return replace(factors, courses=smoothed(self.sample, factors.model, factors.sparse, slots)[0])
