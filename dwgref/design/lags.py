"""Lag windows as regressors, without ever holding the lagged matrix."""

from collections.abc import Callable

import numpy as np

from dwgref.design.moments import Moments
from dwgref.design.regressors import Regressors
from dwgref.runtime.arrays import EPS, Floats, Ints
from dwgref.series.blocks import row_blocks, summing_error

Reader = Callable[[slice | Ints], Floats]
_PANEL_FLOPS = 2**34  # keeps each product short enough for Ctrl-C to get through


def lagged(values: Floats, rows: Ints, order: int) -> Floats:
    """The thesis's Z (3.6) for the target rows `rows`: lag 1's columns, then lag 2's, and so on."""
    return np.hstack([values[rows - lag] for lag in range(1, order + 1)])


class Lags(Regressors):
    """Each series is a target, and its `order` previous rows are a group.

    `read` gives the series' finite values at a slice or an array of row numbers.
    """

    def __init__(self, read: Reader, n_series: int, order: int) -> None:
        self._read = read
        self.n_targets = self.n_groups = n_series
        self.width = order

    def block(self, rows: Ints) -> tuple[Floats, Floats]:
        by_series = np.ascontiguousarray(self._window(rows).T)
        now = rows - rows[0] + self.width
        lags = np.arange(1, self.width + 1)
        past = by_series.take(now - lags[:, None], axis=1).reshape(self.n_columns, len(rows))
        return past.T, by_series.take(now, axis=1).T

    def products(self, rows: Ints, columns: Floats) -> tuple[Floats, Floats]:
        window = self._window(rows)
        spaced = spaced_out(columns, rows)
        by_lag = np.stack([spaced.T @ self._shifted(window, lag) for lag in range(self.width + 1)], axis=2)
        return by_lag[:, :, 1:].reshape(-1, self.n_columns), by_lag[:, :, 0]

    def moments(self, rows: Ints) -> Moments:
        """Block (a, b) of the Gram matrix differs from block (a - 1, b - 1) only by the rows that enter
        and leave at the ends of each unbroken run. So ``order + 1`` products give all the blocks.
        """
        n, order, count = self.n_groups, self.width, len(rows)
        products = self._lag_products(rows)
        products /= count
        breaks = np.diff(rows) > 1
        firsts, lasts = rows[np.r_[True, breaks]], rows[np.r_[breaks, True]]
        entering = [self._read(firsts - 1 - lag) for lag in range(order)]
        leaving = [self._read(lasts - lag) for lag in range(order)]

        gram = np.empty((n, order, n, order))
        for distance in range(order):
            block = products[distance]
            for a in range(order - distance):
                b = a + distance
                signed = np.vstack([entering[a], -leaving[a]]) / count
                change = signed.T @ np.vstack([entering[b], leaving[b]])
                block = np.add(change, block, out=change)
                gram[:, a, :, b] = block
                if distance:
                    gram[:, b, :, a] = block.T
        cross = np.stack(list(products[1:]), axis=2)
        power = products[0].diagonal().copy()

        # Every row that some lag sees has passed through the sums, and left its rounding error there.
        size = np.sqrt(power + sum((values**2).sum(axis=0) for values in entering) / count)
        corrections = order * (2 * len(firsts) + 3)
        return Moments(
            gram=gram.reshape(self.n_columns, self.n_columns),
            cross=cross.reshape(n, self.n_columns),
            power=power,
            n_rows=count,
            width=order,
            past_size=np.repeat(size, order),
            future_size=np.sqrt(power),
            rounding=summing_error(rows) + EPS * corrections,
        )

    def _lag_products(self, rows: Ints) -> Floats:
        """The sums over `rows` of ``x(t) x(t - lag)'``, for lags 0 to the order."""
        n = self.n_groups
        total = np.zeros((self.width + 1, n, n))
        for block in row_blocks(rows, n):
            window = self._window(block)
            future = self._shifted(window, 0)
            if len(future) > len(block):
                future = spaced_out(future[block - block[0]], block)
            step = max(64, _PANEL_FLOPS // (len(future) * n))
            for start in range(0, n, step):
                panel, rest = slice(start, start + step), slice(start + step, None)
                left = future[:, panel]
                total[0, panel, panel] += left.T @ left
                total[0, panel, rest] += left.T @ future[:, rest]
                total[0, rest, panel] = total[0, panel, rest].T
                for lag in range(1, self.width + 1):
                    total[lag, panel] += left.T @ self._shifted(window, lag)
        return total

    def _window(self, rows: Ints) -> Floats:
        """Every row from the first one's earliest lag to the last."""
        return self._read(slice(rows[0] - self.width, rows[-1] + 1))

    def _shifted(self, window: Floats, lag: int) -> Floats:
        return window[self.width - lag : len(window) - lag]


def spaced_out(values: Floats, rows: Ints) -> Floats:
    """The `values` of `rows`, with zeros for the rows between them."""
    spaced = np.zeros((rows[-1] - rows[0] + 1, values.shape[1]))
    spaced[rows - rows[0]] = values
    return spaced
