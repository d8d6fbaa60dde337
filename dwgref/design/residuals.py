"""What some coefficients leave unexplained, with bounds on its rounding error.

There are two sources of it. The moments are quick, but they square the regressors' condition number,
and lose a small residual beside a large target. The rows are slow, and do neither.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dwgref.design.accurate import accurate_product, exact_difference, exact_sums
from dwgref.design.moments import Moments
from dwgref.runtime.arrays import EPS, Floats, Ints
from dwgref.series.blocks import BLOCK_CELLS

_SPARSE_SHARE = 0.03  # of non-zero coefficients, below which a sparse product is the quicker


@dataclass(frozen=True, eq=False)
class Residuals:
    """For each target's ``e = y - Zb``: ``e'e/T``, a row of ``Z'e/T``, and how far off each may be."""

    mean_square: Floats
    mean_square_error: Floats
    correlation: Floats
    correlation_error: Floats


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The principal axes of several sets of columns, with each column divided by its size.

    Attributes
    ----------
    axes, spreads
        The axes, in columns, and the root mean square along each.
    values, error
        What was really computed, which is the spreads or their squares, and a bound on its error.
    rank
        The most dimensions that the columns can span.
    """

    axes: Floats
    spreads: Floats
    values: Floats
    error: Floats
    rank: Ints


class Source(ABC):
    """Where residuals are computed from. `sizes` bounds each column's root mean square."""

    sizes: Floats

    @abstractmethod
    def residuals(self, targets: slice, coefs: Floats, step: Floats | None = None) -> Residuals:
        """Of these consecutive `targets`, each with its row of `coefs` plus `step`, however small."""

    @abstractmethod
    def spectrum(self, columns: Ints) -> Spectrum:
        """Of each row of `columns`."""

    @property
    def units(self) -> Floats:
        """The `sizes`, fit for dividing by."""
        return np.where(self.sizes > 0, self.sizes, 1.0)


def target_blocks(shape: tuple[int, int, int], separable: bool = True) -> Iterator[slice]:
    """Few enough targets at a time that their dense coefficients take little memory, if `separable`."""
    width, n_targets, n_groups = shape
    step = max(1, BLOCK_CELLS // (width * n_groups)) if separable else n_targets
    return (slice(first, first + step) for first in range(0, n_targets, step))


class FromMoments(Source):
    def __init__(self, moments: Moments) -> None:
        self._moments = moments
        self.sizes = moments.past_size

    def residuals(self, targets: slice, coefs: Floats, step: Floats | None = None) -> Residuals:
        coefs = coefs if step is None else coefs + step  # one more rounding, which the bound counts
        moments, cross = self._moments, self._moments.cross[targets]
        counts = np.count_nonzero(coefs, axis=1)
        is_sparse = counts.sum() < _SPARSE_SHARE * coefs.size
        correlation = cross - (sparse.csr_array(coefs) if is_sparse else coefs) @ moments.gram
        explained = np.einsum("tk,tk->t", cross + correlation, coefs)
        mean_square = np.maximum(moments.power[targets] - explained, 0)

        # The residual is a difference between things of this size, and has their rounding error.
        reach = moments.future_size[targets] + np.abs(coefs) @ self.sizes
        error = (moments.rounding + 2 * EPS * (counts + 3)) * reach
        return Residuals(mean_square, error * reach, correlation, np.outer(error, self.sizes))

    def spectrum(self, columns: Ints) -> Spectrum:
        units, count = self.units[columns], columns.shape[1]
        gram = self._moments.gram[columns[:, :, None], columns[:, None]]
        values, axes = np.linalg.eigh(gram / units[:, :, None] / units[:, None])
        error = count * (self._moments.rounding + 8 * EPS * (1 + values[:, -1]))
        rank = np.full(len(columns), count)  # only the rows can show that a column is zero or a copy
        return Spectrum(axes, np.sqrt(np.maximum(values, 0)), values, error, rank)

    def length(self, steps: Floats, within: Floats) -> Floats:
        """A bound on the root mean square of ``Z @ step``, for steps rounded at the sizes `within`."""
        square = np.einsum("tk,tk->t", steps @ self._moments.gram, steps)
        rounding = self._moments.rounding + 2 * EPS * steps.shape[1]
        square_error = rounding * (np.abs(steps) @ self.sizes) ** 2
        return np.sqrt(np.maximum(square, 0) + square_error) + EPS * (within + np.abs(steps)) @ self.sizes


class FromRows(Source):
    def __init__(self, blocks: Callable[[], Iterator[tuple[Floats, Floats]]], n_rows: int) -> None:
        self._blocks, self._n_rows = blocks, n_rows
        squares = sum((past**2).sum(axis=0) for past, _ in blocks())
        self.sizes = np.sqrt(squares / n_rows) * (1 + EPS * n_rows)

    def residuals(self, targets: slice, coefs: Floats, step: Floats | None = None) -> Residuals:
        # Powers of two bring the columns to one size, as the accurate product needs, and round nothing.
        exponents = np.frexp(self.units)[1]
        parts = [np.ldexp(part, exponents).T for part in (coefs, step) if part is not None]
        squares, squared_errors = [], np.zeros(len(coefs))
        products, product_errors = np.zeros(coefs.shape), np.zeros(coefs.shape)
        for past, future in self._blocks():
            past = np.ldexp(past, -exponents)
            large, small, error = accurate_product(np.tile(past, len(parts)), np.vstack(parts))
            left, first_lost = exact_difference(future[:, targets], large)
            residual, second_lost = exact_difference(left, small)
            lost = first_lost + second_lost  # with it, the residual has twice the usual digits
            error += EPS * (len(past) + 2) * (np.abs(first_lost) + np.abs(second_lost))
            squares.append(exact_sums((residual + lost) ** 2))
            squared_errors += (error**2).sum(axis=0)

            large, small, error = accurate_product(residual.T, past)
            small += lost.T @ past
            part = large + small
            products += part
            product_errors += error + EPS * (np.abs(small) + np.abs(part) + np.abs(products))

        mean_square = exact_sums(np.array(squares)) / self._n_rows
        blur = np.sqrt(squared_errors / self._n_rows)  # the root mean square of the residual's own error
        return Residuals(
            mean_square=mean_square,
            mean_square_error=4 * EPS * mean_square + blur * (2 * np.sqrt(mean_square) + blur),
            correlation=np.ldexp(products, exponents) / self._n_rows,
            correlation_error=np.ldexp(product_errors, exponents) / self._n_rows + np.outer(blur, self.sizes),
        )

    def spectrum(self, columns: Ints) -> Spectrum:
        n_sets, count = columns.shape
        triangle = np.zeros((n_sets, count, count))
        for past, _ in self._blocks():
            scaled = (past[:, columns] / self.units[columns]).swapaxes(0, 1)
            triangle = np.asarray(np.linalg.qr(np.concatenate([triangle, scaled], axis=1), mode="r"))
        _, spreads, axes = np.linalg.svd(triangle / np.sqrt(self._n_rows))
        error = EPS * count**1.5 * (self._n_rows + count + 8)  # the backward error of Householder's QR
        rank = np.minimum([*map(self._most_dimensions, columns)], self._n_rows)
        return Spectrum(axes.swapaxes(1, 2), spreads, spreads, np.full(n_sets, error), rank)

    def _most_dimensions(self, columns: Ints) -> int:
        """Copies add none, and columns that are non-zero in the same few rows span no more than those."""
        copies, firsts = np.unique(self._copies[columns], return_index=True)
        patterns, n_rows = (of_columns[columns[firsts[copies != 0]]] for of_columns in self._non_zero_rows)
        _, firsts, counts = np.unique(patterns, return_index=True, return_counts=True)
        return int(np.minimum(counts, n_rows[firsts]).sum())

    @cached_property
    def _non_zero_rows(self) -> tuple[Ints, Ints]:
        """For each column, a label that is shared where those rows are the same, and their number."""
        packed, counts = [], np.zeros(len(self.sizes), dtype=np.int64)
        for past, _ in self._blocks():
            packed.append(np.packbits(past != 0, axis=0))
            counts += np.count_nonzero(past, axis=0)
        seen: dict[bytes, int] = {}
        labels = [seen.setdefault(rows.tobytes(), len(seen)) for rows in np.vstack(packed).T]
        return np.array(labels), counts

    @cached_property
    def _copies(self) -> Ints:
        """A label for each column, which is 0 if it is all zeros. Copies share one, and so do those that
        differ only by a sign or a power of two.
        """
        labels, signs = [0] * len(self.sizes), np.zeros(len(self.sizes))
        exponents = np.frexp(self.units)[1]
        for past, _ in self._blocks():
            first_non_zero = past[(past != 0).argmax(axis=0), np.arange(len(signs))]
            signs = np.where(signs != 0, signs, np.sign(first_non_zero))
            columns = (signs * np.ldexp(past, -exponents)).T + 0.0  # adding 0 turns -0 into 0
            seen = {(0, np.zeros(len(past)).tobytes()): 0}
            labels = [
                seen.setdefault((label, column.tobytes()), len(seen))
                for label, column in zip(labels, columns)
            ]
        return np.array(labels)
