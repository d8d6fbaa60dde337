"""group-lasso's GroupLasso, whose loss() is |y - Xb|^2 / 2T + sum_g group_reg_g |b_g| for one target."""

import numpy as np
from group_lasso import GroupLasso

TOL = 1e-8  # on the last step, over the norm of the coefficients
ITERATIONS = 10_000


def solve(problem, lam):
    if problem.l2_ratio > 0:
        raise NotImplementedError("group-lasso has no ridge term.")
    (T, n), order = problem.future.shape, problem.order
    # A source's lags are put side by side, as [row, source, lag].
    past = problem.past.reshape(T, order, n).transpose(0, 2, 1)
    coefs = np.zeros((order, n, n))
    for target, weights in enumerate(problem.weights):
        allowed = np.isfinite(weights)
        if not allowed.any():
            continue
        X, y = past[:, allowed].reshape(T, -1), problem.future[:, target]
        model = GroupLasso(
            groups=np.repeat(np.arange(allowed.sum()), order),
            group_reg=lam * weights[allowed],
            l1_reg=0,
            scale_reg="none",
            fit_intercept=False,
            tol=TOL,
            n_iter=ITERATIONS,
            random_state=0,  # its step size comes from a random start
            supress_warning=True,
        )
        coefs[:, target, allowed] = model.fit(X, y).coef_.reshape(-1, order).T
    return coefs
