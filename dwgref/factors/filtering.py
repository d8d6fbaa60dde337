"""The factors given the past alone, by Kalman's filter."""

from dataclasses import dataclass

import numpy as np

from dwgref.factors.model import FactorModel
from dwgref.runtime.arrays import Bools, Floats, Ints

_MOST_STEPS = 200
_STEADY = 1e-6  # a gain that changes by a smaller share has settled


@dataclass(frozen=True, eq=False)
class Filter:
    """`uncertainties` holds the state's covariance after the first, second, ... row of an unbroken run."""

    model: FactorModel
    uncertainties: list[Floats]

    @classmethod
    def of(cls, model: FactorModel) -> "Filter":
        before, after = model.spread, list[Floats]()
        for _ in range(_MOST_STEPS):
            after.append(_updated(before, model.information))
            before = _predicted(after[-1], model)
            if len(after) > 1 and np.abs(after[-1] - after[-2]).max() <= _STEADY * np.abs(after[-1]).max():
                break
        return cls(model, after)

    @property
    def gain(self) -> Floats:
        """Late in a run, one-step errors v correct the state by ``v @ gain``."""
        return (self.model.loadings * self.model.precisions).T @ self.uncertainties[-1]

    def run(self, remainders: Floats, rows: Ints, counted: Bools) -> tuple[Floats, Floats]:
        """The state as predicted for each of the `rows`, and as known after the last.

        The `remainders` are the model's r, with zeros where they are not `counted`. The filter starts afresh
        wherever the rows break off.
        """
        model, lacks = self.model, np.asarray(~counted.all(axis=1))
        full_information, transition = model.information, model.transition
        signals = remainders * model.precisions @ model.loadings.T
        predicted, state, age = np.zeros(signals.shape), np.zeros(signals.shape[1]), 0
        uncertainty, since_a_gap = model.spread, _MOST_STEPS
        for at, continues in enumerate(np.diff(rows, prepend=rows[0]) == 1):
            age = min(age + 1, len(self.uncertainties) - 1) if continues else 0
            since_a_gap = 0 if lacks[at] else since_a_gap + 1
            information = full_information
            if lacks[at]:
                information = model.loadings * (model.precisions * counted[at]) @ model.loadings.T
            if since_a_gap < len(self.uncertainties):
                uncertainty = _updated(
                    _predicted(uncertainty, model) if continues else model.spread, information
                )
            else:
                uncertainty = self.uncertainties[age]
            if continues:
                predicted[at] = state @ transition
            state = predicted[at] + (signals[at] - predicted[at] @ information) @ uncertainty
        return predicted, state


def _predicted(uncertainty: Floats, model: FactorModel) -> Floats:
    """The state's covariance one step on."""
    transition = model.transition
    ahead = transition.T @ uncertainty @ transition
    ahead[-model.count :, -model.count :] += np.eye(model.count)
    return ahead


def _updated(uncertainty: Floats, information: Floats) -> Floats:
    return np.asarray(
        np.linalg.solve(np.eye(len(uncertainty)) + uncertainty @ information, uncertainty), float
    )
