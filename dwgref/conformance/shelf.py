"""Plausible wrong solvers. The verifier must reject each one, which shows that it can fail."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dwgref.conformance import formulas
from dwgref.conformance.example import fista, shrink
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Bools, Floats


def algorithm_1_as_printed(problem: Problem, lam: float, mu: float = 0.1, eps: float = 1e-9) -> Floats:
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


def prox_divides_by_squared_norm(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam, prox=lambda v, t: v * np.maximum(1 - t / ((v**2).sum(axis=0) + 1e-300), 0))


def elementwise_thresholding(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam, prox=lambda v, t: np.sign(v) * np.maximum(np.abs(v) - t, 0))


def hard_thresholding(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam, prox=lambda v, t: v * (np.linalg.norm(v, axis=0) > t))


def prox_updates_in_place(problem: Problem, lam: float) -> Floats:
    """Each lag is shrunk by the norm that the earlier lags have already changed."""

    def prox(v: Floats, threshold: Floats) -> Floats:
        for lag in range(len(v)):
            v[lag] = shrink(v, threshold)[lag]
        return v

    return fista(problem, lam, prox=prox)


def zero_group_gives_nan(problem: Problem, lam: float) -> Floats:
    return fista(
        problem,
        lam,
        prox=lambda v, t: v * np.maximum(np.linalg.norm(v, axis=0) - t, 0) / np.linalg.norm(v, axis=0),
    )


def missing_one_over_t(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam / len(problem.past))


def missing_one_half(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam / 2)


def groups_weighted_by_root_size(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam * np.sqrt(problem.order))


def lambda_two_percent_too_large(problem: Problem, lam: float) -> Floats:
    return fista(problem, 1.02 * lam)


def reversed_lags(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam)[::-1]


def transposed(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam).transpose(0, 2, 1)


def returns_the_matrix_b(problem: Problem, lam: float) -> Floats:
    return np.vstack([lag.T for lag in fista(problem, lam)])


def ignored_weights(problem: Problem, lam: float) -> Floats:
    return fista(problem.with_penalty(weights=np.ones_like(problem.weights)), lam)


def transposed_weights(problem: Problem, lam: float) -> Floats:
    return fista(problem.with_penalty(weights=problem.weights.T), lam)


def reversed_l2_ratio(problem: Problem, lam: float) -> Floats:
    return fista(problem.with_penalty(l2_ratio=1 - problem.l2_ratio), lam)


def ridge_term_halved(problem: Problem, lam: float) -> Floats:
    a = problem.l2_ratio
    return fista(problem.with_penalty(l2_ratio=a / (2 - a)), lam * (1 - a / 2))


def centres_the_data(problem: Problem, lam: float) -> Floats:
    Z, Y = problem.past - problem.past.mean(axis=0), problem.future - problem.future.mean(axis=0)
    return fista(Problem.from_regression(Z, Y, problem.l2_ratio, weights=problem.weights), lam)


def stops_after_five_steps(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam, iterations=5)


def zero_above_the_textbook_lambda_max(problem: Problem, lam: float) -> Floats:
    """That formula knows nothing of weights, free groups or a ridge term."""
    zero = _zeros(problem)
    return zero if lam >= _pulls(problem, zero).max() else fista(problem, lam)


def least_squares_forgets_forbidden_groups(problem: Problem, lam: float) -> Floats:
    if lam > 0:
        return fista(problem, lam)
    return formulas.unstacked(np.linalg.pinv(problem.past) @ problem.future)


def ridge_formula_forgets_the_weights(problem: Problem, lam: float) -> Floats:
    if problem.l2_ratio < 1:
        return fista(problem, lam)
    return fista(problem.with_penalty(weights=np.where(np.isinf(problem.weights), np.inf, 1)), lam)


def working_set_never_grows(problem: Problem, lam: float, size: int = 10) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        ranks = np.argsort(np.argsort(-_pulls(problem, _zeros(problem)) / problem.weights))
    return _among(ranks < size, problem, lam)


def working_set_of_a_hundred(problem: Problem, lam: float) -> Floats:
    return working_set_never_grows(problem, lam, size=100)


def strong_rule_unchecked(problem: Problem, lam: float) -> Floats:
    """Ten steps down from lambda_max, each screened by the sequential strong rule."""
    if not 0 < lam < problem.lambda_max < np.inf:
        return fista(problem, lam)
    coefs, lams = fista(problem, problem.lambda_max), np.geomspace(problem.lambda_max, lam, 11)
    for previous, current in pairwise(lams):
        kept = _pulls(problem, coefs) >= problem.penalties(max(2 * current - previous, 0))[0]
        coefs = _among(kept | coefs.any(axis=0), problem, current)
    return coefs


def small_groups_are_zeroed(problem: Problem, lam: float) -> Floats:
    coefs = fista(problem, lam)
    return coefs * (formulas.sizes(coefs) > 1e-8)


def forbidden_groups_leak(problem: Problem, lam: float) -> Floats:
    return fista(problem, lam) + 1e-8 * np.isinf(problem.weights)


def weights_are_clipped(problem: Problem, lam: float) -> Floats:
    weights = problem.weights
    return fista(
        problem.with_penalty(weights=np.where(weights < np.inf, np.minimum(weights, 1e10), weights)), lam
    )


def last_block_of_rows_is_dropped(problem: Problem, lam: float, block: int = 65_536) -> Floats:
    end = len(problem.past) // block * block or None
    Z, Y = problem.past[:end], problem.future[:end]
    return fista(Problem.from_regression(Z, Y, problem.l2_ratio, weights=problem.weights), lam)


def lags_are_sorted_as_text(problem: Problem, lam: float) -> Floats:
    """So lag 10 comes before lag 2."""
    return fista(problem, lam)[np.argsort([str(lag + 1) for lag in range(problem.order)])]


def _zeros(problem: Problem) -> Floats:
    return np.zeros((problem.order, *problem.weights.shape))


def _pulls(problem: Problem, coefs: Floats) -> Floats:
    return formulas.sizes(formulas.gradient(problem, coefs))


def _among(kept: Bools, problem: Problem, lam: float) -> Floats:
    return fista(problem.with_penalty(weights=np.where(kept, problem.weights, np.inf)), lam)


# Each solver, and words that the suggested cause must hold, where the verifier knows the mistake.
SHELF: dict[Callable[[Problem, float], Floats], str | None] = {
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
    ridge_term_halved: "ridge term is halved",
    centres_the_data: "centred",
    stops_after_five_steps: "stopped early",
    zero_above_the_textbook_lambda_max: "lambda_max",
    least_squares_forgets_forbidden_groups: "weights are ignored",
    ridge_formula_forgets_the_weights: None,
    working_set_never_grows: "left at zero",
    working_set_of_a_hundred: "left at zero",
    strong_rule_unchecked: "left at zero",
    small_groups_are_zeroed: None,
    forbidden_groups_leak: "infinite weight",
    weights_are_clipped: None,
    last_block_of_rows_is_dropped: None,
    lags_are_sorted_as_text: None,
}
