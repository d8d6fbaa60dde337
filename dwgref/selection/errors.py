"""A graph's latest errors, in which to look for what it has missed."""

from dataclasses import dataclass

import numpy as np

from dwgref.design.least_squares import least_squares
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.proposer import Proposer

_CELLS = 4_000_000
_ROWS = 1000, 20_000  # the least and the most, where the data have them
_EXACT = 1e-9  # errors with no more of their target's mean square are rounding


@dataclass(frozen=True, eq=False)
class Errors:
    """`values` has a column for each series, with unit mean square, or zeros if it is fitted exactly.

    If the model is right they are white noise, and with hidden factors they leave out the factors' shocks.
    """

    rows: Ints
    values: Floats

    @classmethod
    def of(cls, proposer: Proposer, support: Bools) -> "Errors":
        design, background = proposer.problem.design, proposer.background
        rows = latest_rows(proposer)
        filters = least_squares(design, support, use_rows=False)
        values = np.vstack(list(design.residuals(filters, rows)))
        if (
            background.factors
        ):  # their estimate has taken some of the noise, which a draw of its error restores
            errors = background.factors.courses.state_errors(rows)[0] * background.gains_at(rows)[:, None]
            values -= errors @ design.free_coefficients(filters)[-errors.shape[1] :]
        squares = np.einsum("ts,ts->s", values, values) / len(rows)
        values /= np.sqrt(np.where(squares > _EXACT * design.moments.power, squares, np.inf))
        return cls(rows, values)

    @property
    def telling(self) -> Bools:
        """The series that have errors."""
        return np.asarray(self.values.any(axis=0))

    @property
    def n_telling(self) -> int:
        return int(self.telling.sum())


def latest_rows(proposer: Proposer) -> Ints:
    """Enough to show whatever matters, and few enough that looking costs little beside the fit."""
    return proposer.rows[-int(np.clip(_CELLS // proposer.n_series, *_ROWS)) :]
