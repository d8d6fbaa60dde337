"""Each edge of a refit taken alone: what only its source explains, and the target's error without it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dwgref.design.design import Design
from dwgref.design.least_squares import batches
from dwgref.runtime.arrays import Bools, Floats, Ints

_RIDGE = 1e-10  # with the moments' rounding error, it lets collinear sources be factorised
_LEAST_VARIANCE = 1e-12
_COPIES = 4  # of a block of directions that a caller may hold at once


@dataclass(frozen=True, eq=False)
class PartialEffects:
    """An entry for each group of a support, in the order of ``np.nonzero``.

    Attributes
    ----------
    coefs
        The refit: a sparse row for each target.
    directions
        A sparse row for each entry and lag. Applied to a row of Z, it gives what that lag adds to the
        other sources and to the earlier lags, at unit variance.
    effects
        The target's coefficient on each direction.
    targets, variances
        Each entry's target, and its residual mean square without this source.
    """

    design: Design
    coefs: Any
    directions: Any
    effects: Floats
    targets: Ints
    variances: Floats

    @classmethod
    def of(cls, design: Design, support: Bools) -> "PartialEffects":
        moments, order = design.moments, design.regressors.width
        sizes = support.sum(axis=1)
        first_entries = np.cumsum(sizes) - sizes
        effects, errors = np.zeros(sizes.sum() * order), moments.power.copy()
        coefs, directions = [], []
        for sharers, shared_columns in batches(support, order):
            targets, columns = sharers.ravel(), np.repeat(shared_columns, sharers.shape[1], axis=0)
            gram = moments.gram[columns[:, :, None], columns[:, None]]
            ridge = _RIDGE + columns.shape[1] * moments.rounding * moments.past_size[columns] ** 2
            whitening = np.linalg.inv(np.linalg.cholesky(gram + ridge[:, None] * np.eye(columns.shape[1])))
            coordinates = whitening @ moments.cross[targets[:, None], columns][:, :, None]
            axes = _own_axes(whitening, order)

            lags = first_entries[targets, None] * order + np.arange(columns.shape[1])
            effects[lags] = (axes @ coordinates)[:, :, 0]
            errors[targets] -= (coordinates**2).sum(axis=(1, 2))
            coefs.append((targets[:, None], columns, coordinates.swapaxes(1, 2) @ whitening))
            directions.append((lags, columns, axes @ whitening))

        by_entry, entry_targets = effects.reshape(-1, order), np.nonzero(support)[0]
        return cls(
            design=design,
            coefs=_sparse(coefs, (len(support), len(moments.gram))),
            directions=_sparse(directions, (len(effects), len(moments.gram))),
            effects=by_entry,
            targets=entry_targets,
            variances=np.maximum(errors[entry_targets], _LEAST_VARIANCE) + (by_entry**2).sum(axis=1),
        )

    def pairs(self, entries: Ints) -> Iterator[tuple[Floats, Floats]]:
        """A few rows at a time: these entries' directions as [entry, lag, row], and their targets' errors
        without them as [entry, row], all at unit variance.
        """
        order = self.effects.shape[1]
        directions = self.directions[(entries[:, None] * order + np.arange(order)).ravel()]
        for past, future in self.design.blocks(_COPIES * max(directions.shape)):
            source = (directions @ past.T).reshape(len(entries), order, len(past))
            error = (future.T - self.coefs @ past.T)[self.targets[entries]]
            error += np.einsum("gl,glt->gt", self.effects[entries], source)
            error /= np.sqrt(self.variances[entries, None])
            yield source, error


def _own_axes(whitening: Floats, order: int) -> Floats:
    """In whitened coordinates, a unit row for each source and lag that only they span.

    A source's columns of the whitening matrix are orthogonal to every other source. Within them, the last
    lag's column is orthogonal to the earlier lags too, so Gram-Schmidt runs from the last lag back.
    """
    n_targets, n_columns, _ = whitening.shape
    by_source = whitening.reshape(n_targets, n_columns, -1, order).swapaxes(1, 2)
    orthonormal = np.linalg.qr(by_source[..., ::-1]).Q[..., ::-1]
    return orthonormal.swapaxes(2, 3).reshape(whitening.shape)


def _sparse(stacks: list[tuple[Ints, Ints, Floats]], shape: tuple[int, int]) -> Any:
    """From stacks of dense blocks, each with its rows and its columns."""
    parts = [
        np.broadcast_arrays(rows[:, :, None], columns[:, None], blocks) for rows, columns, blocks in stacks
    ]
    rows, columns, values = (np.concatenate([array.ravel() for array in arrays]) for arrays in zip(*parts))
    return sparse.csr_array((values, (rows, columns)), shape=shape)
