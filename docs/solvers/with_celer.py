"""celer's GroupLasso, which minimises |y - Xb|^2 / 2T + alpha sum_g w_g |b_g| for one target."""

import numpy as np
from celer import GroupLasso

TOL = 1e-10  # on the duality gap, over the mean square of y


def solve(problem, lam):
    if problem.l2_ratio > 0:
        raise NotImplementedError("celer's GroupLasso has no ridge term.")
    if (problem.weights == 0).any():
        raise NotImplementedError("celer's weights must be strictly positive.")
    (T, n), order = problem.future.shape, problem.order
    # A source's lags are put side by side, as [row, source, lag].
    past = problem.past.reshape(T, order, n).transpose(0, 2, 1)
    coefs = np.zeros((order, n, n))
    for target, weights in enumerate(problem.weights):
        allowed = np.isfinite(weights)
        if not allowed.any():
            continue
        X, y = past[:, allowed].reshape(T, -1), problem.future[:, target].copy()
        model = GroupLasso(order, alpha=lam, weights=weights[allowed], tol=TOL, fit_intercept=False)
        coefs[:, target, allowed] = model.fit(X, y).coef_.reshape(-1, order).T
    return coefs
