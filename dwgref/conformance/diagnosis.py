"""Why a wrong answer may be wrong: it is often the right answer to a neighbouring question."""

from collections.abc import Iterator

import numpy as np

from dwgref.conformance import formulas
from dwgref.penalties.names import is_euclidean
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats

_EXPLAINED = 1e-4  # the share of the imbalance that a mistake may leave unexplained

Question = tuple[Problem, float, Floats]


def likely_cause(problem: Problem, lam: float, coefs: Floats) -> str | None:
    """The first known mistake under which `coefs` meets the optimality conditions, or else a symptom."""
    if not coefs.any():
        return "every coefficient is zero: lambda or lambda_max is off, or the solver stopped at once"
    gains = gains_of(problem, lam, coefs)
    for cause, question in _mistakes(problem, lam, coefs):
        if gains_of(*question).sum() < _EXPLAINED * gains.sum():
            return cause
    if gains[coefs.any(axis=0)].sum() < _EXPLAINED * gains.sum():
        return "a group that it left at zero breaks its condition: check every group before stopping"
    if formulas.edges_of(problem, coefs)[:, np.isinf(problem.weights)].any():
        return "an infinite weight does not keep its group at zero"
    if formulas.objective(problem, lam, coefs) < formulas.objective(problem, lam, 0 * coefs):
        return "it stopped early, dropped small groups, or minimises another penalty"
    return None


def gains_of(problem: Problem, lam: float, coefs: Floats) -> Floats:
    """For each group, about the least that the objective falls if that group alone takes a proximal step.

    All are zero exactly at a minimiser. A step d of size 1/L gains L |d|^2 / 2 or more, and the trace of
    the group's block of Z'Z/T serves as L. They only explain a verdict, so the penalty's own prox will do.
    """
    traces = (formulas.regressors(problem) ** 2).mean(axis=0).reshape(problem.width, -1).sum(axis=0)
    L = problem.penalty.pooled(np.where(traces > 0, traces, traces.max() or 1.0))
    ahead = np.nan_to_num(coefs - formulas.gradient(problem, coefs) / L)
    return L * formulas.sizes(coefs - problem.penalty.at(lam).prox(ahead, 1 / L)) ** 2 / 2


def _mistakes(problem: Problem, lam: float, coefs: Floats) -> Iterator[tuple[str, Question]]:
    Z, Y, a, weights = problem.past, problem.future, problem.l2_ratio, problem.weights

    def with_penalty(l2_ratio: float = a, weights: Floats = weights, factor: float = 1) -> Question:
        return problem.with_penalty(l2_ratio=l2_ratio, weights=weights), factor * lam, coefs

    yield (
        "the coefficients are transposed: coefs[l, i, j] is j -> i",
        (problem, lam, coefs.transpose(0, 2, 1)),
    )
    parts = problem.penalty.split(coefs)
    by_lag = coefs.reshape(problem.order, len(parts), *coefs.shape[1:]).swapaxes(0, 1)
    for cause, meant in {
        "the lags are reversed: coefs[0] is lag 1": parts[:, ::-1],
        "the parts are in the opposite order": parts[::-1],
        "the parts are interleaved: all of the first one's lags come first": by_lag,
    }.items():
        yield cause, (problem, lam, np.concatenate(meant))
    yield "l2_ratio is reversed: it is the ridge share, unlike glmnet's", with_penalty(l2_ratio=1 - a)
    yield "l2_ratio is ignored", with_penalty(l2_ratio=0)
    yield "the ridge term is halved: it has no factor 1/2", with_penalty(a / (2 - a), factor=1 - a / 2)
    yield "the weights are ignored", with_penalty(weights=np.ones_like(weights))
    yield "the weights are transposed: weights[i, j] is for j -> i", with_penalty(weights=weights.T)
    if problem.width == problem.order and not is_euclidean(problem.penalty):
        plain = Problem.from_regression(Z, Y, a, weights=weights)
        yield "it minimises DWGLASSO's penalty, and not this one", (plain, lam, coefs)
    centred = Problem.from_regression(Z - Z.mean(axis=0), Y - Y.mean(axis=0), penalty=problem.penalty)
    if centred.future.any():
        yield "the data are centred, or an intercept is fitted", (centred, lam, coefs)
    telling = lam > 0 and np.count_nonzero(coefs.any(axis=0)) > 1  # a lone group suits some lambda or other
    if telling and 0 < (factor := _implied_lambda(problem, coefs) / lam) < np.inf:
        yield (
            f"lambda is off by a factor of {factor:.3g}{_origin(problem, factor)}",
            with_penalty(factor=factor),
        )


def _implied_lambda(problem: Problem, coefs: Floats) -> float:
    """At a minimiser, scaling the coefficients changes the loss and the penalty by opposite amounts."""
    (norms, squares), a = formulas.penalty_terms(problem, coefs), problem.l2_ratio
    return float(-np.vdot(coefs, formulas.gradient(problem, coefs)) / ((1 - a) * norms + 2 * a * squares))


def _origin(problem: Problem, factor: float) -> str:
    T = len(problem.past)
    usual = {
        "the loss is divided by 2T, and T may be missing": 1 / T,
        "the loss is divided by 2T, and all of that may be missing": 0.5 / T,
        "the loss is divided by 2T, and the 2 may be missing": 0.5,
        "the loss is divided by 2T, and not by 2(T - 1)": (T - 1) / T,
        "groups are not weighted by the root of their size": np.sqrt(problem.order),
    }
    return next((f" ({why})" for why, value in usual.items() if abs(factor - value) < 1e-3 * value), "")
