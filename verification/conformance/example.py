"""A correct solver that uses nothing of dwgref but the problem's five attributes.

pytest verification/ --solver verification.conformance.example:fista
"""

import numpy as np


def shrink(v, threshold):
    """Shorten each group, which runs along axis 0, by `threshold`."""
    norms = np.linalg.norm(v, axis=0)
    return v * np.maximum(norms - threshold, 0) / np.where(norms > 0, norms, 1)


def fista(problem, lam, prox=shrink, iterations=5000):
    """Accelerated proximal gradient descent, restarted whenever the momentum points uphill."""
    Z, Y, a = problem.past, problem.future, problem.l2_ratio
    gram, cross, n = Z.T @ Z / len(Y), Z.T @ Y / len(Y), Y.shape[1]
    step = 1 / np.linalg.eigvalsh(gram)[-1]
    allowed = np.isfinite(problem.weights.T)
    level = step * lam * np.where(allowed, problem.weights.T, 0)
    B = ahead = np.zeros((problem.order, n, n))  # [lag, source, target], which is B cut into lags
    streak = 0
    for _ in range(iterations):
        v = ahead - step * (gram @ ahead.reshape(-1, n) - cross).reshape(B.shape)
        previous, B = B, allowed * prox(v, level * (1 - a)) / (1 + 2 * level * a)
        if np.abs(B - ahead).max() < 1e-13:
            break
        streak = 0 if np.vdot(ahead - B, B - previous) > 0 else streak + 1
        ahead = B + streak / (streak + 3) * (B - previous)
    return B.transpose(0, 2, 1)
