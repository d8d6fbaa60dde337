"""The factors given the past alone, by Kalman's filter."""

from dataclasses import dataclass

import numpy as np

from dwgref.factors.model import FactorModel
from dwgref.runtime.arrays import Floats, Ints

_MOST_STEPS = 200
_STEADY = 1e-6  # a gain that changes by a smaller share has settled


@dataclass(frozen=True, eq=False)
class Filter:
    """`uncertainties` holds the state's covariance after the first, second, ... row of an unbroken run."""

    model: FactorModel
    uncertainties: list[Floats]

    @classmethod
    def of(cls, model: FactorModel) -> "Filter":
        identity, information, transition = np.eye(len(model.loadings)), model.information, model.transition
        shocks = identity[:, -model.count :] @ identity[-model.count :]
        before, after = model.spread, list[Floats]()
        for _ in range(_MOST_STEPS):
            after.append(np.asarray(np.linalg.solve(identity + before @ information, before), float))
            before = transition.T @ after[-1] @ transition + shocks
            if len(after) > 1 and np.abs(after[-1] - after[-2]).max() <= _STEADY * np.abs(after[-1]).max():
                break
        return cls(model, after)

    @property
    def gain(self) -> Floats:
        """Late in a run, one-step errors v correct the state by ``v @ gain``."""
        return (self.model.loadings * self.model.precisions).T @ self.uncertainties[-1]

    def run(self, signals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The state as predicted for each of the `rows`, and as known after the last.

        `signals` is as for `smooth`. The filter starts afresh wherever the rows break off.
        """
        information, transition = self.model.information, self.model.transition
        predicted, state, age = np.zeros(signals.shape), np.zeros(signals.shape[1]), 0
        for at, continues in enumerate(np.diff(rows, prepend=rows[0]) == 1):
            age = min(age + 1, len(self.uncertainties) - 1) if continues else 0
            if continues:
                predicted[at] = state @ transition
            state = predicted[at] + (signals[at] - predicted[at] @ information) @ self.uncertainties[age]
        return predicted, state
