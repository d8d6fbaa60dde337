"""The verifier rejects wrong solvers, names their mistakes, and accepts all that a claim allows."""

import numpy as np
import pytest

import dwgref
from dwgref.conformance import Catalogue, formulas, judge, shelf
from dwgref.conformance.example import fista, path
from dwgref.conformance.shelf import SHELF
from verification.examples import Example


def failures(solver, cases, accuracy=1e-6):
    verdicts = (judge(solver, case, accuracy) for case in cases)
    return (verdict for verdict in verdicts if not verdict.passed)


def on_the_shelf(solver):
    """Those that only a large problem shows up must first pass all the others."""
    late = solver in (shelf.working_set_of_a_hundred, shelf.last_block_of_rows_is_dropped)
    return pytest.param(solver, id=solver.__name__, marks=[pytest.mark.slow] if late else [])


@pytest.mark.parametrize("solver", [on_the_shelf(solver) for solver in SHELF])
def test_every_wrong_solver_is_rejected(solver, catalogue):
    """Each solver on the shelf fails some problem, and a known mistake is named at the first."""
    first = next(failures(solver, catalogue), None)
    assert first is not None
    assert SHELF[solver] is None or SHELF[solver] in first.cause


@pytest.mark.slow
def test_verdicts_hold_on_another_seed():
    """On other data, with fresh problems, the example is accepted and the whole shelf is rejected."""
    cases = list(Catalogue(seed=1, fresh=30).values())
    assert list(failures(fista, cases)) == []
    assert [solver.__name__ for solver in SHELF if next(failures(solver, cases), None) is None] == []


@pytest.mark.parametrize(
    "name", ["well-conditioned", "everything-at-once", "persistent", "duplicated-series"]
)
def test_the_verdict_follows_the_true_error(name):
    """By CVXPY's minimum, a rough answer passes at just over its real error, and fails at just under."""
    case = Catalogue()[name]
    rough = next(
        coefs
        for coefs in (fista(case.problem, case.lam, iterations=k) for k in range(1, 99))
        if dwgref.certify(case.problem, case.lam, coefs).gap < 5e-3
    )
    minimum = Example(name, case.problem, case.lam).minimum
    error = formulas.objective(case.problem, case.lam, rough) / minimum - 1
    assert judge(lambda *_: rough, case, 1.02 * error).passed
    assert judge(lambda *_: rough, case, 0.98 * error).failures.keys() == {"objective"}


@pytest.mark.parametrize(("leak", "passes"), [(1e-4, False), (1e-9, False), (1e-14, True)])
def test_the_gap_is_that_of_the_answer_as_given(leak, passes):
    """Anything in a forbidden group shows an infinite gap, and only rounding error passes there."""
    case = Catalogue()["forbidden-edges"]
    verdict = judge(lambda *_: case.truth + leak * np.isinf(case.problem.weights), case)
    assert (verdict.gap, verdict.passed) == (np.inf, passes)
    assert ("forbidden" in verdict.failures) != passes


def test_harsh_problems_tell_stable_methods_from_the_normal_equations():
    """Least squares by QR passes them. By a truncated inverse of Z'Z, it passes only the usual ones."""

    def by(fit):
        def solver(problem, lam):
            B = np.zeros((problem.past.shape[1], problem.n_series))
            for target, weights in enumerate(problem.weights):
                allowed = np.tile(np.isfinite(weights), problem.order)
                units = np.linalg.norm(problem.past[:, allowed], axis=0)
                B[allowed, target] = fit(problem.past[:, allowed] / units, problem.future[:, target]) / units
            return formulas.unstacked(B)

        return solver

    stable = by(lambda Z, y: np.linalg.lstsq(Z, y)[0])
    unstable = by(lambda Z, y: np.linalg.pinv(Z.T @ Z, rcond=1e-10) @ Z.T @ y)
    harsh = Catalogue(harsh=True)
    for name in ("mean-of-1e6-sd+least-squares", "smooth+least-squares", "mean-of-20-sd+least-squares"):
        assert judge(stable, harsh[name]).passed
        assert judge(unstable, harsh[name]).passed == (name in Catalogue())


def stuck_with_the_starting_support(problem, lam, start):
    allowed = start.any(axis=0) if start.any() else np.True_
    return fista(problem.with_penalty(weights=np.where(allowed, problem.weights, np.inf)), lam)


def leaves_forbidden_groups_as_they_start(problem, lam, start):
    return np.where(np.isinf(problem.weights), start, fista(problem, lam, start))


def sorts_the_lambdas(problem, lams):
    return path(problem, sorted(lams, reverse=True))


def returns_one_array_many_times(problem, lams):
    coefs = np.zeros((problem.order, *problem.weights.shape))
    return [np.add(fista(problem, lam), 0, out=coefs) for lam in lams]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "solver"),
    [
        ("warm-start", stuck_with_the_starting_support),
        ("warm-start", leaves_forbidden_groups_as_they_start),
        ("path", sorts_the_lambdas),
        ("path", returns_one_array_many_times),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_faults_of_paths_and_warm_starts_are_found(mode, solver):
    """Each of these is right from a cold start at one lambda."""
    assert next(failures(solver, Catalogue(mode).values()), None) is not None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "solver"),
    [
        ("path", lambda problem, lams: dwgref.solve_path(problem, lams, tol=1e-7, n_jobs=1)),
        ("warm-start", lambda problem, lam, start: dwgref.solve(problem, lam, tol=1e-7, start=start)),
    ],
    ids=["path", "warm-start"],
)
def test_built_in_paths_and_warm_starts_are_accepted(mode, solver):
    """On every problem of their mode's catalogue."""
    assert list(failures(solver, Catalogue(mode).values())) == []
