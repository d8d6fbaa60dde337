"""Why a wrong answer may be wrong: it is often the right answer to a neighbouring question."""

import warnings

import numpy as np

import dwgref
from verification import formulas


def likely_cause(case, coefs):
    """The known mistake that brings `coefs` ten times closer to a true solution, if one does."""
    error = _distance(case, coefs, case.truth)
    explained = {cause: _distance(case, coefs, other) for cause, other in _mistakes(case, coefs)}
    if error > 0 and explained and min(explained.values()) < error / 10:
        closest = min(explained.values())
        return next(cause for cause, left in explained.items() if left <= max(2 * closest, error / 100))
    if not coefs.any():
        return "every coefficient is zero: lambda is too large by some factor, or the solver stopped at once"
    if formulas.objective(case.problem, case.lam, coefs) < formulas.objective(
        case.problem, case.lam, 0 * coefs
    ):
        return "it stopped early, unless the penalty is not the depth-wise norm; try more iterations"
    return None


def _distance(case, coefs, other):
    """Between fitted values, which do not depend on which minimiser was found."""
    return np.linalg.norm(case.problem.past @ formulas.stacked(coefs - other))


def _mistakes(case, coefs):
    problem, lam = case.problem, case.lam
    yield "the coefficients are transposed: coefs[l, i, j] is j -> i", case.truth.transpose(0, 2, 1)
    yield "the lags are reversed: coefs[0] is lag 1", case.truth[::-1]
    if not coefs.any():
        return
    reverse = problem.with_penalty(l2_ratio=1 - problem.l2_ratio)
    yield "l2_ratio is reversed: it is the ridge share, unlike glmnet's", _solved(reverse, lam)
    yield "l2_ratio is ignored", _solved(problem.with_penalty(l2_ratio=0.0), lam)
    yield "the weights are ignored", _solved(problem.with_penalty(weights=np.ones_like(problem.weights)), lam)
    transposed = problem.with_penalty(weights=problem.weights.T)
    yield "the weights are transposed: weights[i, j] is for j -> i", _solved(transposed, lam)
    if lam > 0 and (factor := _implied_lambda(problem, coefs) / lam) > 0:
        yield (
            f"lambda is off by a factor of {factor:.3g}{_origin(problem, factor)}",
            _solved(problem, factor * lam),
        )


def _solved(problem, lam):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dwgref.ConvergenceWarning)  # a guess needs no certificate
        return dwgref.solve(problem, lam, "admm", max_iter=2000).coefs


def _implied_lambda(problem, coefs):
    """The lambda at which the non-zero groups come closest to balancing the gradient."""
    norms, a = formulas.sizes(coefs), problem.l2_ratio
    unit = coefs / (norms + 1e-300) * (norms > 1e-4 * norms.max())
    slope = formulas.finite_weights(problem) * ((1 - a) * unit + 2 * a * coefs)
    return -np.vdot(slope, formulas.gradient(problem, coefs)) / (np.vdot(slope, slope) + 1e-300)


def _origin(problem, factor):
    usual = {
        "the loss is divided by 2T, and T may be missing": 1 / len(problem.past),
        "the loss is divided by 2T, and all of that may be missing": 0.5 / len(problem.past),
        "the loss is divided by 2T, and the 2 may be missing": 0.5,
        "groups are not weighted by the root of their size": np.sqrt(problem.order),
    }
    return next((f" ({why})" for why, value in usual.items() if abs(factor / value - 1) < 0.005), "")
