"""A graph's latest errors, in which to look for what it has missed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, ndimage

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.selection.proposer import Proposer

_CELLS = 4_000_000
_ROWS = 1000, 20_000  # the least and the most, where the data have them
_EXACT = 1e-9  # errors with no more of their target's mean square are rounding
_REDUNDANT = 0.005  # a series whose error the others explain but for this share only repeats them
_SPELL, _QUIETEST, _CLIP = 41, 0.01, 3.0  # rows for a local size; its least value; and the most over it
_CLEARLY = 1.5  # exceeded by chance 1% of the time. Among few series, edges can absorb most of a factor.


@dataclass(frozen=True, eq=False)
class Errors:
    """`values` has a column for each series, with unit mean square, or zeros if it is fitted exactly.

    They are zero too in the rows that are not `counted` for a series.
    If the model is right they are white noise, and with hidden factors they leave out the factors' shocks.
    """

    rows: Ints
    values: Floats
    counted: Bools

    @classmethod
    def of(cls, proposer: Proposer, support: Bools) -> "Errors":
        equations, background, rows = proposer.equations, proposer.background, latest_rows(proposer)
        filters, counted = equations.fit(support), equations.mask(rows)
        values = equations.errors(filters, rows)
        if background.factors:
            # Their estimate has taken some of the noise, which a draw of its error restores.
            errors = background.factors.courses.state_errors(rows)[0] * background.gains_at(rows)[:, None]
            values -= counted * (errors @ equations.free_coefficients(filters)[-errors.shape[1] :])
        squares = np.einsum("ts,ts->s", values, values) / np.maximum(counted.sum(axis=0), 1)
        values /= np.sqrt(np.where(squares > _EXACT * proposer.design.moments.power, squares, np.inf))
        return cls(rows, values, counted)

    @property
    def telling(self) -> Bools:
        """The series that have errors."""
        return np.asarray(self.values.any(axis=0))

    @cached_property
    def distinct(self) -> Bools:
        """The `telling` series, less duplicates and totals of the others, if rows suffice to show them."""
        kept = self.telling
        if not 1 < kept.sum() <= len(self.rows) // 2:
            return kept
        correlations = self.values.T @ self.values / len(self.rows)
        precision = np.linalg.inv(correlations + np.diag(np.where(kept, _EXACT, 1)))
        while (inflation := precision.diagonal() * kept).max() > 1 / _REDUNDANT:
            redundant = inflation.argmax()
            kept[redundant] = False
            precision -= np.outer(precision[redundant], precision[redundant]) / inflation[redundant]
        return kept

    @cached_property
    def move_together(self) -> bool:
        """Whether their first principal component explains clearly more than chance would."""
        if self.distinct.sum() < 2:
            return False
        counted = self.counted[:, self.distinct]
        variance = _largest_variance(_steadied(self.values[:, self.distinct], counted), counted)
        series, rows = np.sqrt(self.distinct.sum()), np.sqrt(len(self.rows))
        # The centre and scale of Tracy and Widom's law.
        centre = (1 + series / rows) ** 2
        scale = (series + rows) * np.cbrt(1 / series + 1 / rows) / rows**2
        return bool(variance > centre + _CLEARLY * scale)


def _steadied(values: Floats, counted: Bools) -> Floats:
    """Each column over its local size, since series that are loud at the same times correlate by chance."""
    squares = ndimage.uniform_filter1d(values**2, _SPELL, axis=0)
    if not counted.all():
        squares /= np.maximum(ndimage.uniform_filter1d(counted * 1.0, _SPELL, axis=0), 1 / _SPELL)
    steadied = np.clip(values / np.sqrt(np.maximum(squares, _QUIETEST**2)), -_CLIP, _CLIP)
    return steadied / np.sqrt((steadied**2).sum(axis=0) / counted.sum(axis=0))


def _largest_variance(values: Floats, counted: Bools) -> float:
    """Where pairs share fewer rows, their correlations are shrunk to the size that chance gives in all."""
    if counted.all():
        return float(principal_axes(values, 1)[0][0])
    shared_rows = counted.T.astype(float) @ counted
    correlations = values.T @ values / np.sqrt(np.maximum(shared_rows, 1) * len(values))
    np.fill_diagonal(correlations, 1)
    return float(linalg.eigvalsh(correlations, subset_by_index=[len(correlations) - 1] * 2)[0])


def principal_axes(values: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest variances, and their axes as columns."""
    wide = values.shape[1] > len(values)
    gram = values @ values.T if wide else values.T @ values
    squares, axes = linalg.eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    return squares / len(values), values.T @ axes if wide else axes


def latest_rows(proposer: Proposer) -> Ints:
    """Enough to show whatever matters, and few enough that looking costs little beside the fit."""
    return proposer.rows[-int(np.clip(_CELLS // proposer.n_series, *_ROWS)) :]
