"""Lag windows and their moments, without ever holding the lagged matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Floats, Ints

Reader = Callable[[slice | Ints], Floats]
_BLOCK_CELLS = 2**21  # 16 MiB at a time
_PANEL_FLOPS = 2**34  # keeps each product short enough for Ctrl-C to get through


@dataclass(frozen=True, eq=False)
class Moments:
    """All that least squares needs of the data, in the layout of the thesis's alternate form.

    Attributes
    ----------
    gram
        ``Z'Z/T``, of shape ``(n * order, n * order)``, with each source's lags adjacent.
    cross
        ``Y'Z/T``, of shape ``(n, n * order)``: a row for each target.
    power
        ``diag(Y'Y)/T``.
    n_rows
        T.
    """

    gram: Floats
    cross: Floats
    power: Floats
    n_rows: int

    @property
    def n_series(self) -> int:
        return len(self.power)

    @property
    def order(self) -> int:
        return len(self.gram) // self.n_series


def lagged(values: Floats, rows: Ints, order: int) -> Floats:
    """The thesis's Z (3.6) for the target rows `rows`: lag 1's columns, then lag 2's, and so on."""
    return np.hstack([values[rows - lag] for lag in range(1, order + 1)])


def row_blocks(rows: Ints, width: int, least: int = 2048) -> Iterator[Ints]:
    """Split sorted `rows` so that each block spans a small part of a table `width` wide."""
    span = max(least, _BLOCK_CELLS // max(1, width))
    cuts = np.searchsorted(rows, np.arange(rows[0] + span, rows[-1] + 1, span))
    yield from (block for block in np.split(rows, cuts) if len(block))


def lag_moments(read: Reader, rows: Ints, order: int, n_series: int) -> Moments:
    """The moments of regressing the rows `rows` on the `order` rows before each.

    Block (a, b) of the Gram matrix differs from block (a - 1, b - 1) only by the rows that enter and
    leave at the ends of each unbroken run. So ``order + 1`` products give all the blocks.

    Parameters
    ----------
    read
        Gives the finite values at a slice or an array of row numbers.
    """
    n, p, count = n_series, order, len(rows)
    products = _lag_products(read, rows, p, n)
    products /= count
    breaks = np.diff(rows) > 1
    firsts, lasts = rows[np.r_[True, breaks]], rows[np.r_[breaks, True]]
    gram = np.empty((n, p, n, p))
    for distance in range(p):
        block = products[distance]
        for a in range(p - distance):
            b = a + distance
            left = np.vstack([read(firsts - 1 - a), -read(lasts - a)]) / count
            change = left.T @ np.vstack([read(firsts - 1 - b), read(lasts - b)])
            block = np.add(change, block, out=change)
            gram[:, a, :, b] = block
            if distance:
                gram[:, b, :, a] = block.T
    cross = np.stack(list(products[1:]), axis=2).reshape(n, n * p)
    return Moments(gram.reshape(n * p, n * p), cross, products[0].diagonal().copy(), count)


def _lag_products(read: Reader, rows: Ints, order: int, n: int) -> Floats:
    """The sums over `rows` of ``x(t) x(t - lag)'``, for lags 0 to `order`."""
    total = np.zeros((order + 1, n, n))
    for block in row_blocks(rows, n):
        window = read(slice(block[0] - order, block[-1] + 1))
        future = window[order:]
        if len(future) > len(block):
            future = np.zeros_like(future)
            future[block - block[0]] = window[order + block - block[0]]
        width = max(64, _PANEL_FLOPS // (len(future) * n))
        for start in range(0, n, width):
            panel, rest = slice(start, start + width), slice(start + width, None)
            left = future[:, panel]
            total[0, panel, panel] += left.T @ left
            total[0, panel, rest] += left.T @ future[:, rest]
            total[0, rest, panel] = total[0, panel, rest].T
            for lag in range(1, order + 1):
                total[lag, panel] += left.T @ window[order - lag : len(window) - lag]
    return total
