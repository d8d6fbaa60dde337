"""Each edge of a refit taken alone: what only its source explains, and the target's error without it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dwgref.design.equations import Equations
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

    equations: Equations
    coefs: Any
    directions: Any
    effects: Floats
    targets: Ints
    variances: Floats

    @classmethod
    def of(cls, equations: Equations, support: Bools) -> "PartialEffects":
        moments, shared = equations.moments, equations.design.moments
        order, n_columns = shared.width, len(shared.gram)
        sizes = support.sum(axis=1)
        first_entries = np.cumsum(sizes) - sizes
        effects, errors = np.zeros(sizes.sum() * order), moments.power.copy()
        coefs, directions = [], []
        for targets, columns, gram in moments.single_batches(support):
            ridge = _RIDGE + columns.shape[1] * shared.rounding * shared.past_size[columns] ** 2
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
            equations=equations,
            coefs=_sparse(coefs, (len(support), n_columns)),
            directions=_sparse(directions, (len(effects), n_columns)),
            effects=by_entry,
            targets=entry_targets,
            variances=np.maximum(errors[entry_targets], _LEAST_VARIANCE) + (by_entry**2).sum(axis=1),
        )

    @property
    def n_rows(self) -> Ints:
        """Those of each entry's target."""
        return np.maximum(self.equations.n_rows[self.targets], 1)

    def pairs(self, entries: Ints) -> Iterator[tuple[Floats, Floats]]:
        """A few rows at a time: these entries' directions as [entry, lag, row], and their targets' errors
        without them as [entry, row]. All have unit variance over the rows that count, and are 0 in others.
        """
        equations, order, targets = self.equations, self.effects.shape[1], self.targets[entries]
        directions = self.directions[(entries[:, None] * order + np.arange(order)).ravel()]

        def sources(past: Floats, _: Floats) -> Floats:
            return (directions @ past.T).T

        def errors(past: Floats, future: Floats) -> Floats:
            return (future.T - self.coefs @ past.T)[targets].T

        source_offsets = equations.offsets(np.repeat(targets, order), sources)
        error_offsets = equations.offsets(targets, errors)
        for rows, past, future, free in equations.design.labelled(
            None, _COPIES * max(directions.shape), True
        ):
            source, error = sources(past, future).T, errors(past, future).T
            if equations.has_gaps:
                weights = (equations.mask(rows) * np.sqrt(equations.moments.shares)).T[targets]
                source = (source - source_offsets.T @ free.T) * np.repeat(weights, order, axis=0)
                error = (error - error_offsets.T @ free.T) * weights
            source = source.reshape(len(entries), order, len(rows))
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
