"""The factors given all the data. Their precision matrix is banded, so one Cholesky factor gives it all."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, sparse

from dwgref.factors.model import DYNAMIC_LAGS, LONGEST_WINDOW, Courses, FactorModel
from dwgref.runtime.arrays import Floats, Ints

_DRAWN_ROWS = 6000  # in all the draws of the error together, which gives its covariance to about 2%
_MOST_DRAWS = 16


def smooth(
    model: FactorModel, signals: Floats, slots: Ints, rows: Ints, weights: Floats, uncounted: Any = None
) -> tuple[Courses, float]:
    """The courses, and what the factors take off the deviance of independent errors.

    `signals` is ``(r * precisions) @ loadings.T`` at the `rows`. A row's noise, and its factors' shocks, have
    their usual variance over its entry in `weights`. `uncounted` is a sparse matrix with a 1 where a series
    says nothing of a row; r is 0 there.
    """
    count, n_slots, seen = model.count, int(slots[-1]) + 1, slots[rows]
    observed, shock_weights = np.zeros(n_slots), np.ones(n_slots)
    observed[seen] = shock_weights[seen] = weights
    shock_weights[_fresh_starts(slots, rows)] = 1 / max(1, model.spread.diagonal().max())

    shocks = np.vstack([-model.dynamics, np.eye(count)])
    precision = _banded_sum(model.information, observed, count)
    if uncounted is not None:
        precision -= _unobserved(model, uncounted.tocoo(), seen, weights, n_slots)
    precision[: len(shocks)] += _banded_sum(shocks @ shocks.T, shock_weights, count)
    lower = linalg.cholesky_banded(precision, lower=True, check_finite=False)

    pull = np.zeros((n_slots, count))
    for step, part in enumerate(np.hsplit(signals * weights[:, None], model.window)):
        pull[seen + step + 1 - model.window] += part
    mean = linalg.cho_solve_banded((lower, True), pull.ravel(), check_finite=False)
    log_volume = 2 * np.log(lower[0]).sum() - count * np.log(shock_weights).sum()

    n_draws = min(_MOST_DRAWS, -(-_DRAWN_ROWS // len(rows)))
    errors = _draw_errors(lower, n_draws).reshape(n_draws, n_slots, count)
    courses = Courses(slots, mean.reshape(n_slots, count), errors, model.window)
    return courses, float(pull.ravel() @ mean - log_volume)


def _fresh_starts(slots: Ints, rows: Ints) -> Ints:
    """The slots in which the factors may jump to wherever a trial begins."""
    after_a_break = slots[1:][np.diff(slots) == LONGEST_WINDOW]
    firsts = np.r_[0, after_a_break[after_a_break > slots[rows[0]]] - LONGEST_WINDOW + 1]
    return (firsts[:, None] + np.arange(DYNAMIC_LAGS)).ravel()


def _banded_sum(matrix: Floats, weights: Floats, count: int) -> Floats:
    """The sum of `matrix` on every window, weighted by its last slot, in LAPACK's lower banded form."""
    window = len(matrix) // count
    # A slot is step k of the window that ends `window - 1 - k` slots later.
    reaching = sliding_window_view(np.r_[weights, np.zeros(window - 1)], window)[:, ::-1]
    return (np.ascontiguousarray(reaching) @ _bands(matrix[None], count)).reshape(-1, len(matrix)).T


def _unobserved(model: FactorModel, uncounted: Any, seen: Ints, weights: Floats, n_slots: int) -> Floats:
    """The same sum of what each series would have told in the rows where it is `uncounted`."""
    steps, loadings = np.arange(model.window), model.loadings.T
    slots = seen[uncounted.row, None] + steps + 1 - model.window
    columns = uncounted.col[:, None] * model.window + steps
    values = np.repeat(weights[uncounted.row] * model.precisions[uncounted.col], model.window)
    reaching = sparse.csr_array(
        (values, (slots.ravel(), columns.ravel())), (n_slots, loadings.size // model.count)
    )
    by_series = _bands(loadings[:, :, None] * loadings[:, None], model.count)
    return (reaching @ by_series).reshape(-1, loadings.shape[1]).T


def _bands(matrices: Floats, count: int) -> Floats:
    """A row for each matrix and step of the window, with the lower bands of that step's `count` columns."""
    size = matrices.shape[1]
    columns = np.arange(size)
    bands = np.pad(matrices, [(0, 0), (0, size), (0, 0)])[:, columns + columns[:, None], columns[:, None]]
    return bands.reshape(-1, count * size)


def _draw_errors(lower: Floats, n_draws: int) -> Floats:
    """The same noise each time, so that a fit is repeatable and its iterations converge."""
    noise = np.random.default_rng(0).standard_normal((n_draws, lower.shape[1]))
    errors, _ = linalg.lapack.dtbtrs(lower, noise.T, uplo="L", trans="T")
    return np.ascontiguousarray(errors.T)
