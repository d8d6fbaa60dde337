"""What a regression says of some of its columns, in the form that every test and interval is made from."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Floats, Ints

_LEAST_ROOM = 1e-6  # a row whose leverage is closer to 1 is fitted exactly


@dataclass(frozen=True, eq=False)
class Contrasts:
    """A stack of tests, each of whether some columns help to predict some targets.

    The *directions* are orthonormal, and span what the tested columns add to all the others. One that is not
    among the `n_directions` is zero.

    Attributes
    ----------
    effects
        The targets' coordinates on the directions, as [test, direction, target].
    squares
        The residuals' sums of products, as [test, target, target].
    to_coefs
        Takes the effects to the columns' coefficients, as [test, column, direction]. It is NaN where the
        coefficients are not identified.
    fillings
        The covariance of each test's flattened effects, if the errors' variance may change.
    """

    effects: Floats
    squares: Floats
    to_coefs: Floats
    n_directions: Ints
    spare_rows: Ints
    n_rows: int
    fillings: Floats | None = None

    @property
    def coefficients(self) -> Floats:
        """As [test, column, target]."""
        return self.to_coefs @ self.effects

    @property
    def partial_correlations(self) -> Floats:
        """For tests of one column and one target; NaN where the controls determine either."""
        effects = self.effects[:, 0, 0]
        whole = np.sqrt(effects**2 + self.squares[:, 0, 0])
        return effects / np.where((whole > 0) & (self.n_directions > 0), whole, np.nan)

    @property
    def covariances(self) -> Floats:
        """Of each target's coefficients, as [test, target, column, column]."""
        n_tests, n_directions, n_targets = self.effects.shape
        if self.fillings is None:
            variances = np.einsum("tyy->ty", self.squares) / self.spare_rows[:, None]
            of_effects = variances[:, :, None, None] * np.eye(n_directions)
        else:
            fillings = self.fillings.reshape(n_tests, n_directions, n_targets, n_directions, n_targets)
            of_effects = np.einsum("taybY->tyYab", fillings)[:, np.arange(n_targets), np.arange(n_targets)]
        return self.to_coefs[:, None] @ of_effects @ self.to_coefs[:, None].swapaxes(2, 3)


def sandwich_fillings(directions: Floats, errors: Floats, leverage: Floats | None) -> Floats:
    """3.13 as corrected, from [test, row, direction] and [test, row, target].

    The regressors are orthonormal here, so only the sandwich's filling is left. With each row's `leverage`
    it is HC3, which undoes the shrinking of a residual by its own row.
    """
    if leverage is None:
        return _products(directions, errors)
    is_exact = (1 - leverage < _LEAST_ROOM)[..., None]
    fillings = _products(directions, errors / np.where(is_exact, np.inf, 1 - leverage[..., None]))
    if (
        is_exact.any()
    ):  # such a row, as after a one-off event, shows nothing of its error, so a typical one stands in
        exact = directions * is_exact
        typical = errors.swapaxes(1, 2) @ errors / (1 - leverage).sum(axis=-1)[..., None, None]
        fillings += np.einsum("...ab,...yz->...aybz", exact.swapaxes(1, 2) @ exact, typical).reshape(
            fillings.shape
        )
    return fillings


def _products(directions: Floats, errors: Floats) -> Floats:
    products = directions[..., :, None] * errors[..., None, :]
    products = products.reshape(*products.shape[:2], -1)
    return products.swapaxes(1, 2) @ products
