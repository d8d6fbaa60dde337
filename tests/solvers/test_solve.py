"""The options of `solve`, and what a path holds."""

import pytest

import dwgref
from tests.support import chain

PROBLEM = dwgref.Problem.from_series(chain(), 2)


def test_cvxpy_stops_at_max_iter_like_any_solver():
    with pytest.warns(dwgref.ConvergenceWarning, match="after 3 iterations") as caught:
        early = dwgref.solve(PROBLEM, 0.1, "cvxpy", max_iter=3)
    assert caught[0].filename == __file__
    assert (
        1e-7 < 1 - dwgref.solve(PROBLEM, 0.1, "cvxpy", max_iter=99).objective / early.objective <= early.gap
    )


@pytest.mark.parametrize(
    ("solver", "option"),
    [("cvxpy", "history"), ("coordinate", "mu"), ("admm", "n_jobs"), ("admm", "maxiter")],
)
def test_an_option_of_another_solver_is_named(solver, option):
    with pytest.raises(
        ValueError, match=f"{solver} solver has no option '{option}'. It takes 'tol', 'max_iter'"
    ):
        dwgref.solve(PROBLEM, 0.1, solver, **{option: 1})


def test_a_path_warns_once_and_keeps_no_dense_coefficients():
    with pytest.warns(dwgref.ConvergenceWarning, match="2 points of the path") as caught:
        path = dwgref.solve_path(PROBLEM, [0.01, 9, 0.02], tol=1e-13, max_iter=1)
    assert [solution.converged for solution in path] == [False, True, False]
    assert len(caught) == 1
    assert path[0].coefs is not path[0].coefs
