"""Plausible wrong solvers. The suite must reject each one, which shows that it can fail."""

import numpy as np

from verification.conformance.example import fista, shrink


def algorithm_1_as_printed(problem, lam, mu=0.1, eps=1e-9):
    """ADMM that stops as soon as its two copies of B agree."""
    Z, Y, a = problem.past, problem.future, problem.l2_ratio
    n, shape = Y.shape[1], (problem.order, Y.shape[1], Y.shape[1])
    system = Z.T @ Z / len(Y) + (1 / mu + 2 * lam * a) * np.eye(Z.shape[1])
    z = u = np.zeros(shape)
    for _ in range(10_000):
        x = np.linalg.solve(system, Z.T @ Y / len(Y) + (z - u).reshape(-1, n) / mu).reshape(shape)
        z = shrink(x + u, mu * lam * (1 - a))
        u = u + x - z
        if ((x - z) ** 2).mean() <= eps:
            break
    return z.transpose(0, 2, 1)


def prox_divides_by_squared_norm(problem, lam):
    return fista(problem, lam, lambda v, t: v * np.maximum(1 - t / ((v**2).sum(axis=0) + 1e-300), 0))


def elementwise_thresholding(problem, lam):
    return fista(problem, lam, lambda v, t: np.sign(v) * np.maximum(np.abs(v) - t, 0))


def hard_thresholding(problem, lam):
    return fista(problem, lam, lambda v, t: v * (np.linalg.norm(v, axis=0) > t))


def prox_updates_in_place(problem, lam):
    """Each lag is shrunk by the norm that the earlier lags have already changed."""

    def prox(v, threshold):
        for lag in range(len(v)):
            v[lag] = shrink(v, threshold)[lag]
        return v

    return fista(problem, lam, prox)


def zero_group_gives_nan(problem, lam):
    return fista(
        problem,
        lam,
        lambda v, t: v * np.maximum(np.linalg.norm(v, axis=0) - t, 0) / np.linalg.norm(v, axis=0),
    )


def missing_one_over_t(problem, lam):
    return fista(problem, lam / len(problem.past))


def missing_one_half(problem, lam):
    return fista(problem, lam / 2)


def groups_weighted_by_root_size(problem, lam):
    return fista(problem, lam * np.sqrt(problem.order))


def lambda_two_percent_too_large(problem, lam):
    return fista(problem, 1.02 * lam)


def reversed_lags(problem, lam):
    return fista(problem, lam)[::-1]


def transposed(problem, lam):
    return fista(problem, lam).transpose(0, 2, 1)


def returns_the_matrix_b(problem, lam):
    return np.vstack([lag.T for lag in fista(problem, lam)])


def ignored_weights(problem, lam):
    return fista(problem.with_penalty(weights=np.ones_like(problem.weights)), lam)


def transposed_weights(problem, lam):
    return fista(problem.with_penalty(weights=problem.weights.T), lam)


def reversed_l2_ratio(problem, lam):
    return fista(problem.with_penalty(l2_ratio=1 - problem.l2_ratio), lam)


def ridge_term_halved(problem, lam):
    a = problem.l2_ratio
    return fista(problem.with_penalty(l2_ratio=a / (2 - a)), lam * (1 - a / 2))


def centres_the_data(problem, lam):
    Z, Y = problem.past - problem.past.mean(axis=0), problem.future - problem.future.mean(axis=0)
    return fista(type(problem).from_regression(Z, Y, problem.l2_ratio, weights=problem.weights), lam)


def stops_after_five_steps(problem, lam):
    return fista(problem, lam, iterations=5)


# Each solver, and words that the suggested cause must hold, where the suite knows the mistake.
SHELF = {
    algorithm_1_as_printed: "stopped early",
    prox_divides_by_squared_norm: None,
    elementwise_thresholding: None,
    hard_thresholding: None,
    prox_updates_in_place: None,
    zero_group_gives_nan: "0/0",
    missing_one_over_t: "T may be missing",
    missing_one_half: "the 2 may be missing",
    groups_weighted_by_root_size: "root of their size",
    lambda_two_percent_too_large: "factor of 1.02",
    reversed_lags: "lags are reversed",
    transposed: "coefficients are transposed",
    returns_the_matrix_b: "from_standard",
    ignored_weights: "weights are ignored",
    transposed_weights: "weights are transposed",
    reversed_l2_ratio: "l2_ratio is reversed",
    ridge_term_halved: None,
    centres_the_data: None,
    stops_after_five_steps: "stopped early",
}
