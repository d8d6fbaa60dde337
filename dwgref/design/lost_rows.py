"""What the rows that an equation leaves out have added to the moments that all equations share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dwgref.design.design import Design
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.memory import require_bytes

Combination = Callable[[Floats, Floats], Floats]  # any that is linear, of Z and Y at the same rows
_UNFITTED = 1e-10  # along an axis with this share of the free columns' squares, the rows left say nothing


@dataclass(frozen=True, eq=False)
class Loss:
    """The rows that one cohort of targets leaves out.

    The free columns D were fitted to all the rows. Fitting them again to the rest takes a further
    ``|whitening @ D'x|^2`` off the squares of any column x, with the sum over the rows that are lost.

    Attributes
    ----------
    positions
        Among the rows that are held.
    free
        D at those rows.
    whitening
        Makes D orthonormal over the other rows.
    """

    positions: Ints
    free: Floats
    whitening: Floats

    def factor(self, values: Floats, with_free: Floats | float = 0.0) -> Floats:
        """U, such that the cohort's sums of products are the shared ones less ``U'U``.

        `values` are columns at the lost rows. Unless they are net of D, `with_free` is their whole ``D'x``.
        """
        return np.vstack([values, self.whitening @ (self.free.T @ values - with_free)])

    def free_fit(self, factor: Floats) -> Floats:
        """The coefficients on D, over the other rows, of the columns that gave this `factor`."""
        return -self.whitening.T @ factor[len(self.positions) :]


@dataclass(frozen=True, eq=False)
class LostRows:
    """Z and Y, net of the free columns, at each row that some target loses, and each cohort's `Loss`.

    Attributes
    ----------
    rows
        The design's row that each held one is. The draws of its doubt come last.
    """

    rows: Ints
    past: Floats
    future: Floats
    losses: dict[int, Loss]

    @classmethod
    def of(cls, design: Design, loses: Bools) -> "LostRows":
        """`loses` is indexed [row of the design, cohort]."""
        rows = design.rows[loses.any(axis=1)]
        n_columns, n_targets = design.regressors.n_columns, design.regressors.n_targets
        if not len(rows):
            return cls(rows, np.zeros((0, n_columns)), np.zeros((0, n_targets)), {})
        what = f"The gaps in {len(rows):,} rows of {n_columns:,} regressors"
        require_bytes(16 * len(rows) * (n_columns + n_targets), what, "Use fewer series or a lower order.")
        past, future, free = (np.vstack(part) for part in zip(*(b[1:] for b in design.labelled(rows))))
        doubts = design.doubt(rows) if design.doubt else np.zeros((0, *free.shape))
        gram = design.free_gram * len(design.rows)

        losses, stand_ins = {}, [free[:0]]
        end = len(rows)
        for cohort in np.flatnonzero(loses.any(axis=0)).tolist():
            positions = np.searchsorted(rows, design.rows[loses[:, cohort]])
            stand_ins.append(errors := _compressed(doubts[:, positions]))
            columns = np.vstack([free[positions], errors])
            positions = np.r_[positions, end : end + len(errors)]
            losses[cohort] = Loss(positions, columns, _whitening(gram - columns.T @ columns, gram))
            end += len(errors)
        if end > len(rows):
            errors, fit = np.vstack(stand_ins), design.free_fit
            past, future = (
                np.vstack([past, -errors @ fit.on_past]),
                np.vstack([future, -errors @ fit.on_future]),
            )
        return cls(rows, past, future, losses)


def _compressed(draws: Floats) -> Floats:
    """A few rows with the same sums of products as the mean of these draws, indexed [draw, row, column]."""
    errors = draws.reshape(-1, draws.shape[2]) / np.sqrt(max(len(draws), 1))
    return np.asarray(np.linalg.qr(errors, mode="r")) if len(errors) > errors.shape[1] else errors


def _whitening(gram: Floats, whole: Floats) -> Floats:
    units = np.sqrt(np.where(whole.diagonal() > 0, whole.diagonal(), 1))
    values, vectors = np.linalg.eigh(gram / units / units[:, None])
    kept = values > _UNFITTED
    return (vectors[:, kept] / np.sqrt(values[kept])).T / units
