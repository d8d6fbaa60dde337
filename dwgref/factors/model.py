"""A few unobserved series that follow their own autoregression, and enter every equation with lags."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dwgref.runtime.arrays import Floats, Ints
from dwgref.series.panel import Panel

DYNAMIC_LAGS = 2  # enough for a factor to have a rhythm
SHORTEST_WINDOW = DYNAMIC_LAGS + 1
LONGEST_WINDOW = 12


@dataclass(frozen=True, eq=False)
class FactorModel:
    """``r(t) = s(t) @ loadings + e(t)``, where r is what the graph leaves of the series.

    The state s(t) is a window of the factors f, from the oldest step to step t.

    Attributes
    ----------
    dynamics
        ``f(t) = (f(t - 2), f(t - 1)) @ dynamics + h(t)``, and the shocks h have unit covariance.
    precisions
        The inverse variances of e, whose series are independent. It is 0 for one that tells nothing.
    spread
        The second moments of the state.
    """

    loadings: Floats
    dynamics: Floats
    precisions: Floats
    spread: Floats

    @property
    def count(self) -> int:
        return self.dynamics.shape[1]

    @property
    def window(self) -> int:
        return len(self.loadings) // self.count

    @property
    def information(self) -> Floats:
        """The precision with which one row of r shows the state."""
        return self.loadings * self.precisions @ self.loadings.T

    @property
    def transition(self) -> Floats:
        """``s(t - 1) @ transition`` is the prediction of s(t)."""
        transition = np.eye(len(self.loadings), k=-self.count)
        transition[-len(self.dynamics) :, -self.count :] = self.dynamics
        return transition

    def not_explosive(self) -> "FactorModel":
        """A factor that wanders may seem to grow a little, which a long forecast must not compound."""
        radius = max(1.0, float(np.abs(np.linalg.eigvals(self.transition)).max()))
        lags = np.repeat(np.arange(DYNAMIC_LAGS, 0, -1), self.count)
        return replace(self, dynamics=self.dynamics / radius ** lags[:, None])


@dataclass(frozen=True, eq=False)
class Courses:
    """What the data say of the factors at each time, before and after it.

    Attributes
    ----------
    slots
        Each of the panel's rows' position in `mean`. Trials have room between them for their earlier steps.
    mean, errors
        The estimate as [slot, factor], and draws of its error as [draw, slot, factor].
    window
        The number of steps in the state.
    """

    slots: Ints
    mean: Floats
    errors: Floats
    window: int

    @property
    def count(self) -> int:
        return self.mean.shape[1]

    def states(self, rows: Ints) -> Floats:
        return self._windows(self.mean, rows)

    def state_errors(self, rows: Ints) -> Floats:
        return self._windows(self.errors, rows)

    def reframed(self, earlier: int, later: int) -> "Courses":
        """With that many more steps, or fewer, at each end of the window. The last is still called t."""
        mean, errors = (np.roll(values, -later, axis=-2) for values in (self.mean, self.errors))
        return replace(self, mean=mean, errors=errors, window=self.window + earlier + later)

    def _windows(self, values: Floats, rows: Ints) -> Floats:
        flat = values.reshape(*values.shape[:-2], -1)
        starts = (self.slots[rows] + 1 - self.window) * self.count
        return sliding_window_view(flat, self.window * self.count, axis=-1)[..., starts, :]


def slots_from(panel: Panel, first: int) -> Ints:
    """Slots for the rows from `first` on. A gap in time gets no more room than a break between trials."""
    steps = np.where(np.diff(panel.trial), LONGEST_WINDOW, np.minimum(np.diff(panel.clock), LONGEST_WINDOW))
    positions = np.r_[0, np.cumsum(steps)]
    return positions - positions[first] + LONGEST_WINDOW
