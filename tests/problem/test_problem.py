"""Labels decide where a value goes."""

import numpy as np
import pandas as pd
import pytest

import dwgref
from dwgref import Problem, VARProcess
from tests.support import chain

COEFS = np.diag([0.5, 0.3, 0.2, 0.4]) + np.diag([0.6, 0.6, 0], k=-1)
TRUTH = VARProcess(COEFS, names=list("abcd"))
SHUFFLED = TRUTH.adjacency.loc[list("cadb"), list("dbca")]


@pytest.mark.parametrize("graph", [TRUTH, TRUTH.adjacency, SHUFFLED, SHUFFLED.T, SHUFFLED.rename_axis(None)])
def test_a_labelled_graph_keeps_its_direction_and_gets_own_lags(graph):
    problem, bare = Problem.from_series(chain(4000), 1), COEFS != 0
    np.testing.assert_array_equal(dwgref.refit(problem, graph), dwgref.refit(problem, bare))
    np.testing.assert_allclose(
        dwgref.reference.constrained_least_squares(problem, graph)[0], COEFS, atol=0.05
    )
    assert dwgref.incoherence(problem, graph).upper == pytest.approx(dwgref.incoherence(problem, bare).upper)
    assert dwgref.primal_dual_witness(problem, 0.2, graph).recovers
    assert not dwgref.primal_dual_witness(problem, 0.2, bare.T).recovers


def test_a_graph_is_taken_in_its_own_order_where_the_series_have_no_names():
    problem = Problem.from_series(chain().to_numpy(), 1)
    np.testing.assert_array_equal(problem.checked_support(TRUTH.adjacency[list("dcba")]), COEFS != 0)


def test_other_names_are_an_error():
    with pytest.raises(ValueError, match="'e', 'd' is on only one side"):
        dwgref.refit(Problem.from_series(chain(), 1), TRUTH.adjacency.rename(index={"d": "e"}))


def test_labelled_weights_have_sources_in_rows():
    weights = SHUFFLED.replace({True: np.inf, False: 1.0}).astype(float)
    expected = np.where((COEFS != 0) & ~np.eye(4, dtype=bool), np.inf, 1)
    np.testing.assert_array_equal(Problem.from_series(chain(), 1, weights=weights).weights, expected)


def test_trials_and_regressors_are_matched_by_name():
    first, second = chain(50), chain(50, seed=1)
    expected = Problem.from_series([first.to_numpy(), second.to_numpy()], 2)
    np.testing.assert_array_equal(Problem.from_series([first, second[list("dcab")]], 2).past, expected.past)
    past = pd.concat([first.shift(1), first.shift(2)[list("badc")]], axis=1)[2:]
    np.testing.assert_array_equal(Problem.from_regression(past[::-1], first[2:]).past, expected.past[:48])


def test_a_problem_does_not_follow_later_changes_to_its_data():
    x = chain().to_numpy().copy()
    problems, before = [Problem.from_series(x, 1), Problem.from_regression(x[:-1], x[1:])], x.copy()
    x[:] = 0
    for problem in problems:
        np.testing.assert_array_equal(np.c_[problem.past, problem.future], np.c_[before[:-1], before[1:]])


def test_an_empty_cell_of_a_pivoted_table_is_no_edge():
    problem, pivoted = Problem.from_series(chain(), 1), SHUFFLED.astype(float).where(SHUFFLED)
    np.testing.assert_array_equal(problem.checked_support(pivoted), COEFS != 0)
    assert dwgref.score_graph(TRUTH, pivoted).mcc == 1


def test_a_frame_without_labels_is_a_bare_array():
    weights = np.arange(16.0).reshape(4, 4)
    np.testing.assert_array_equal(
        Problem.from_series(chain(), 1, weights=pd.DataFrame(weights)).weights, weights
    )


def test_a_changed_penalty_is_checked_like_a_new_one():
    problem = Problem.from_series(chain(), 1, 0.3)
    changed = problem.with_penalty(weights=SHUFFLED.astype(float))
    assert (changed.l2_ratio, changed.weights[1, 0], changed.weights[0, 1]) == (0.3, 1, 0)
    for change in ({"l2_ratio": 2}, {"weights": -1}):
        with pytest.raises(ValueError, match="must be"):
            problem.with_penalty(**change)
