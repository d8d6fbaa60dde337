"""Judging one answer.

A solver claims an accuracy: that its objective is within that share of the minimum. Each tolerance
below is a bound that follows from the claim, so an answer that keeps it never fails a check.
"""

import warnings
from dataclasses import dataclass

import numpy as np

import dwgref
from verification import formulas
from verification.conformance.diagnosis import likely_cause

DEFAULT_ACCURACY = 1e-6
FINEST_ACCURACY = 1e-9  # beyond this, CVXPY's own error would decide the verdict


@dataclass(frozen=True)
class Verdict:
    """`distance` is the norm of the difference from CVXPY's coefficients, over theirs if that is above 1."""

    failures: dict[str, str]
    gap: float = np.nan
    distance: float = np.nan
    cause: str | None = None

    @property
    def passed(self):
        return not self.failures

    def __str__(self):
        lines = [f"{check}: {what}" for check, what in self.failures.items()] or ["passed"]
        return "\n".join(lines + [f"likely cause: {self.cause}"] * bool(self.cause))


def judge(solver, case, accuracy=DEFAULT_ACCURACY):
    """Run `solver(problem, lam)` on a case, and check what it returns."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # only the answer is on trial
        answer = solver(case.problem, case.lam)
    coefs = np.asarray(getattr(answer, "coefs", answer), dtype=float)
    if coefs.shape != case.truth.shape:
        cause = "B has a row for each lag and source; dwgref.problem.from_standard converts it"
        wanted = f"expected {case.truth.shape} as [lag - 1, target, source], got {coefs.shape}"
        return Verdict({"shape": wanted}, cause=cause if coefs.ndim == 2 else None)
    if not np.isfinite(coefs).all():
        cause = "0/0 on a zero group, 0 times an infinite weight, or steps that diverged"
        return Verdict({"finite": "the coefficients hold NaN or infinity"}, cause=cause)
    allowance = accuracy * case.minimum
    found = {name: check(case, coefs, allowance) for name, check in CHECKS.items()}
    failures = {name: what for name, what in found.items() if what}
    gap = dwgref.certify(case.problem, case.lam, np.where(np.isinf(case.problem.weights), 0, coefs)).gap
    distance = np.linalg.norm(coefs - case.truth) / max(1, np.linalg.norm(case.truth))
    return Verdict(failures, gap, distance, likely_cause(case, coefs) if failures else None)


def check_objective(case, coefs, allowance):
    excess = formulas.objective(case.problem, case.lam, coefs) - case.minimum
    return f"above CVXPY's by a share of {excess / case.minimum:.1e}" if excess > allowance else None


def check_optimality(case, coefs, allowance):
    """Needs no CVXPY. A proximal gradient step d of size 1/L lowers the objective by L |d|^2 / 2 or more."""
    problem, L = case.problem, formulas.curvatures(case.problem)[-1]
    level, allowed = case.lam * formulas.finite_weights(problem) / L, np.isfinite(problem.weights)
    v = coefs - formulas.gradient(problem, coefs) / L
    kept = np.maximum(formulas.sizes(v) - level * (1 - problem.l2_ratio), 0) / (formulas.sizes(v) + 1e-300)
    moves = formulas.sizes(coefs - v * kept / (1 + 2 * level * problem.l2_ratio)) * allowed
    if L * (moves**2).sum() / 2 > allowance:
        return f"the conditions fail, most of all for {_edge(moves)}"


def check_support(case, coefs, allowance):
    """A group whose pull falls short of its threshold by s costs s times its norm, so it must be tiny."""
    problem, norms = case.problem, formulas.sizes(coefs)
    if (barred := norms * np.isinf(problem.weights)).max() > np.sqrt(allowance / case.minimum) / 10:
        return f"{_edge(barred)} is forbidden, and has norm {barred.max():.1e}"
    threshold = case.lam * (1 - problem.l2_ratio) * formulas.finite_weights(problem)
    slack = np.maximum(0.999 * threshold - formulas.sizes(formulas.gradient(problem, case.truth)), 0)
    if (slack * norms).max() > allowance:
        return f"{_edge(slack * norms)} should be zero"
    missed = formulas.sizes(case.truth) * (norms == 0)
    if case.convexity * missed.max() ** 2 / 2 > allowance:
        return f"{_edge(missed)} is zero, and should have norm {missed.max():.1e}"


def check_coefficients(case, coefs, allowance):
    """All minimisers have the same fitted values, and under strong convexity the same coefficients."""
    error = np.where(np.isinf(case.problem.weights), 0, coefs) - case.truth
    if case.convexity * (error**2).sum() / 2 > allowance:
        return f"they differ from CVXPY's by up to {np.abs(error).max():.1e}"
    fitted = case.problem.past @ formulas.stacked(error)
    if (fitted**2).sum() / (2 * len(fitted)) > allowance:
        return f"the fitted values differ from CVXPY's by up to {np.abs(fitted).max():.1e}"


def _edge(badness):
    target, source = np.unravel_index(badness.argmax(), badness.shape)
    return f"the group {source} -> {target}"


CHECKS = {
    "objective": check_objective,
    "optimality": check_optimality,
    "support": check_support,
    "coefficients": check_coefficients,
}
