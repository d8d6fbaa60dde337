"""skglm's GroupLasso, which minimises |y - Xb|^2 / 2T + alpha sum_g w_g |b_g| for one target."""

import numpy as np
from skglm import GroupLasso

TOL = 1e-10  # on the gradient, over the sizes of X and y


def solve(problem, lam):
    if problem.l2_ratio > 0:
        raise NotImplementedError("skglm's GroupLasso has no ridge term.")
    (T, n), order = problem.future.shape, problem.order
    # A source's lags are put side by side, as [row, source, lag].
    past = problem.past.reshape(T, order, n).transpose(0, 2, 1)
    coefs = np.zeros((order, n, n))
    for target, weights in enumerate(problem.weights):
        allowed = np.isfinite(weights)
        if not allowed.any():
            continue
        X, y = past[:, allowed].reshape(T, -1), problem.future[:, target].copy()
        tol = TOL * np.sqrt(np.mean(X**2) * np.mean(y**2))  # skglm's is absolute
        model = GroupLasso(order, alpha=lam, weights=weights[allowed], tol=tol, fit_intercept=False)
        coefs[:, target, allowed] = model.fit(X, y).coef_.reshape(-1, order).T
    return coefs
