"""Regressors over chosen rows, net of the free columns that every equation has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dwgref.design.layouts import Filters
from dwgref.design.moments import Moments
from dwgref.design.regressors import Regressors
from dwgref.design.residuals import FromMoments, FromRows, Source
from dwgref.runtime.arrays import EPS, Floats, Ints
from dwgref.series.blocks import row_blocks
from dwgref.series.local import TERM_CUTOFF

_FLAT = 1e-12  # what the free columns leave of a column's mean square is rounding error below this share
_FEWEST_ROWS = 16
_LONG = 2  # rows for each column, beyond which better moments are worth trying before the rows


class Block(NamedTuple):
    """Some `rows` of Z and Y, net of the free columns, and of those columns."""

    rows: Ints
    past: Floats
    future: Floats
    free: Floats


@dataclass(frozen=True, eq=False)
class FreeProducts:
    """The free columns D against everything: ``D'D/T``, ``D'Z/T`` and ``D'Y/T``."""

    gram: Floats
    past: Floats
    future: Floats


@dataclass(frozen=True, eq=False)
class FreeFit:
    """The least-squares coefficients of Z and of Y on the free columns, and those columns' rank."""

    on_past: Floats
    on_future: Floats
    rank: int


@dataclass(frozen=True, eq=False)
class Design:
    """A regression's Z and Y, which it yields as moments or as blocks of rows.

    Free columns, such as terms and exogenous regressors, carry no penalty. Regressing them out of both
    Z and Y leaves the minimiser of any problem unchanged, so no solver ever sees them.

    Attributes
    ----------
    rows
        The sorted rows that are predicted.
    free
        Gives the free columns at some rows.
    trained
        For rows that are held out, the fit to the free columns that was made elsewhere.
    doubt
        For free columns that are only estimates, gives draws of their errors as [draw, row, column]. Least
        squares then minimises the expected squares, so each draw adds rows in which Z and Y are zero.
    taken
        How many rows were used up by whatever was taken out of the regressors beforehand.
    """

    regressors: Regressors
    rows: Ints
    free: Callable[[Ints], Floats] | None = None
    trained: FreeFit | None = None
    doubt: Callable[[Ints], Floats] | None = None
    taken: int = 0

    def held_out(self, rows: Ints) -> "Design":
        """Other rows, net of the free columns as they were fitted here."""
        return replace(self, rows=rows, trained=self.free_fit)

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of its coefficients: the groups' width, the targets and the groups."""
        return self.regressors.shape

    @property
    def spare_rows(self) -> int:
        """The rows, less those that the free columns take."""
        return len(self.rows) - self.free_fit.rank - self.taken

    @property
    def free_gram(self) -> Floats:
        return self._free_products.gram

    @cached_property
    def free_fit(self) -> FreeFit:
        if self.trained is not None:
            return self.trained
        if self.free is None:
            return FreeFit(np.zeros((0, self.regressors.n_columns)), np.zeros((0, self.shape[1])), 0)
        free = self._free_products
        inverse = np.linalg.pinv(free.gram, TERM_CUTOFF, hermitian=True)
        rank = round(float(np.sum(inverse * free.gram)))
        return FreeFit(inverse @ free.past, inverse @ free.future, rank)

    @cached_property
    def moments(self) -> Moments:
        """By the regressors' quick way, unless a huge value or large free coefficients have swamped it."""
        moments = self.regressors.moments(self.rows)
        past_size, future_size = moments.past_size, moments.future_size
        if self.free is not None:
            moments = _net_of_free(moments, self._free_products, self.free_fit)
        if moments.swamped:
            del moments  # before there is a second Gram matrix
            moments = Moments.of_blocks(
                (b[1:3] for b in self._net_blocks(self.rows)), self.shape, len(self.rows)
            )
        if self.free is not None:
            _zero_the_flat(moments, past_size, future_size)
        return moments

    def blocks(self, cells_per_row: int = 0) -> Iterator[tuple[Floats, Floats]]:
        """Z and Y a few rows at a time; fewer if the caller needs more `cells_per_row` than Z has."""
        return ((block.past, block.future) for block in self.labelled(None, cells_per_row, doubts=True))

    def labelled(
        self, rows: Ints | None = None, cells_per_row: int = 0, doubts: bool = False
    ) -> Iterator[Block]:
        """The same at all the rows or at these, and only if asked with those that the `doubts` add."""
        blocks = self._net_blocks(self.rows if rows is None else rows, cells_per_row, doubts)
        return map(self._without_the_flat, blocks)

    def sources(self) -> Iterator[Source]:
        """Where residuals can be computed from: the quickest first, and the most accurate last."""
        yield FromMoments(self.moments)
        if len(self.rows) > _LONG * self.regressors.n_columns:
            yield FromMoments(self._accurate_moments)
        yield self.from_rows()

    def from_rows(self) -> FromRows:
        return FromRows(self.blocks, len(self.rows))

    def free_coefficients(self, filters: Filters) -> Floats:
        """The free columns' coefficients that go with `filters`, with a column for each target."""
        return self.free_fit.on_future - (filters.by_target() @ self.free_fit.on_past.T).T

    @cached_property
    def _accurate_moments(self) -> Moments:
        return Moments.of_blocks(self.blocks(), self.shape, len(self.rows), accurately=True)

    def _net_blocks(self, rows: Ints, cells_per_row: int = 0, doubts: bool = True) -> Iterator[Block]:
        fit = self.free_fit
        for block in row_blocks(rows, max(cells_per_row, self.regressors.n_columns), _FEWEST_ROWS):
            (past, future), free = self.regressors.block(block), (self.free or _no_columns)(block)
            if self.free is not None:
                past -= (fit.on_past.T @ free.T).T
                future -= (fit.on_future.T @ free.T).T
            yield Block(block, past, future, free)
            for errors in self._doubts(block) if doubts else []:
                yield Block(block, -errors @ fit.on_past, -errors @ fit.on_future, errors)

    def _without_the_flat(self, block: Block) -> Block:
        if self.free is not None:
            block.past[:, self.moments.past_size == 0] = 0
            block.future[:, self.moments.future_size == 0] = 0
        return block

    def _doubts(self, rows: Ints) -> list[Floats]:
        """The draws of `doubt`, scaled so that together they count as one."""
        draws = [] if self.doubt is None else list(self.doubt(rows))
        return [errors / np.sqrt(len(draws)) for errors in draws]

    @cached_property
    def _free_products(self) -> FreeProducts:
        free = self.free or _no_columns
        width = free(self.rows[:1]).shape[1]
        gram = np.zeros((width, width))
        past = np.zeros((width, self.regressors.n_columns))
        future = np.zeros((width, self.regressors.n_targets))
        for rows in row_blocks(self.rows, self.regressors.n_groups + width):
            columns = free(rows)
            with_past, with_future = self.regressors.products(rows, columns)
            gram += sum(part.T @ part for part in [columns, *self._doubts(rows)])
            past += with_past
            future += with_future
        return FreeProducts(*(total / len(self.rows) for total in (gram, past, future)))


def _no_columns(rows: Ints) -> Floats:
    return np.zeros((len(rows), 0))


def _net_of_free(raw: Moments, free: FreeProducts, fit: FreeFit) -> Moments:
    """The moments of ``Z - DA`` and ``Y - DC``, in the memory of `raw`.

    For any A and C, ``(Y - DC)'(Z - DA) = Y'Z - C'(D'Z - D'DA/2) - (D'Y - D'DC/2)'A``.
    """
    past_half = free.past - free.gram @ fit.on_past / 2
    future_half = free.future - free.gram @ fit.on_future / 2
    past_factor = np.vstack([past_half, fit.on_past])
    gram, cross = raw.gram, raw.cross
    gram -= np.vstack([fit.on_past, past_half]).T @ past_factor
    cross -= np.vstack([fit.on_future, future_half]).T @ past_factor
    power = raw.power - 2 * (fit.on_future * future_half).sum(axis=0)

    free_size = np.sqrt(free.gram.diagonal())
    past_size = raw.past_size + free_size @ np.abs(fit.on_past)
    future_size = raw.future_size + free_size @ np.abs(fit.on_future)
    rounding = raw.rounding + EPS * (3 * len(free_size) + 4)
    return Moments(gram, cross, power, raw.n_rows, raw.width, past_size, future_size, rounding)


def _zero_the_flat(moments: Moments, past_size: Floats, future_size: Floats) -> None:
    """A column of that size which the free columns explain fully is all rounding error, and becomes zero."""
    past = moments.gram.diagonal() <= _FLAT * past_size**2
    future = moments.power <= _FLAT * future_size**2
    moments.gram[past] = moments.gram[:, past] = moments.cross[:, past] = moments.past_size[past] = 0
    moments.cross[future] = moments.power[future] = moments.future_size[future] = 0
