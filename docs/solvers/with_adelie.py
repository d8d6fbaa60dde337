"""adelie's grpnet, which for one target minimises

|y - Xb|^2 / 2T + lmda sum_g w_g (alpha |b_g| + (1 - alpha) |b_g|^2 / 2).
"""

import adelie
import numpy as np

TOL = 1e-16  # on a sweep's largest squared change in the fit, over the mean square of y
SWEEPS = 1_000_000  # the default is too few for so tight a tolerance


def solve(problem, lam):
    (T, n), order, a = problem.future.shape, problem.order, problem.l2_ratio
    # adelie halves the ridge term, and its alpha is the lasso's share.
    lmda, alpha = lam * (1 + a), (1 - a) / (1 + a)
    # A source's lags are put side by side, as [row, source, lag].
    past = problem.past.reshape(T, order, n).transpose(0, 2, 1)
    coefs = np.zeros((order, n, n))
    for target, weights in enumerate(problem.weights):
        allowed = np.isfinite(weights)
        if not allowed.any():
            continue
        X, y = past[:, allowed].reshape(T, -1), problem.future[:, target].copy()
        state = adelie.grpnet(
            np.asfortranarray(X),
            adelie.glm.gaussian(y),
            groups=np.arange(0, X.shape[1], order),
            alpha=alpha,
            penalty=weights[allowed],
            lmda_path=np.array([lmda]),
            intercept=False,
            tol=TOL,
            max_iters=SWEEPS,
            early_exit=False,
            progress_bar=False,
        )
        if state.betas.shape[0] == 0:  # adelie logs its errors, and does not raise them
            raise RuntimeError("adelie returned no solution.")
        coefs[:, target, allowed] = state.betas.toarray().reshape(-1, order).T
    return coefs
