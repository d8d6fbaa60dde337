"""What a problem and its certificate accept, and what they refuse."""

import numpy as np
import pandas as pd
import pytest

import dwgref
from dwgref import Problem
from dwgref.penalties import DWGLASSO

X = np.random.default_rng(0).standard_normal((8, 2))
FRAME = pd.DataFrame(X, columns=["a", "b"])
PROBLEM = Problem.from_series(FRAME, 1)


def spoiled(value, row=5, column=1):
    frame = FRAME.copy()
    frame.iloc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("past", "future", "words"),
    [
        (X[1:], X, "T by np and T by n"),
        (np.c_[X, X[:, 0]], X, "T by np and T by n"),
        (X * 1j, X, "past holds complex"),
        ([["x", "y"]], X, "past must be a table of numbers"),
        (X[None], X, "past must have rows"),
        (X, X[:0], "future must have rows"),
        (FRAME, FRAME[[]], "future must have rows"),
        (FRAME[[]], FRAME, "past must have rows"),
        (spoiled(np.inf), FRAME, "'b' of past is inf in row 5"),
        (X[:1], spoiled(np.nan, 0).to_numpy()[:1], "1 of future is nan in row 0"),
        (np.ma.masked_equal(X, X[3, 0]), X, "0 of past is nan in row 3"),
        (np.c_[X, spoiled(-1e121, column=0)], FRAME, "Series 'a' has a size"),
        (FRAME, FRAME * [1e-121, 1], "Series 'a' has a size"),
    ],
)
def test_a_bad_regression_is_named(past, future, words):
    with pytest.raises(ValueError, match=words):
        Problem.from_regression(past, future)


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (FRAME, {"exog": X}, "has no exog"),
        (FRAME, {"penalty": dwgref.penalties.Lasso}, "penalty must be a name, or an object"),
        (FRAME, {"penalty": "laso"}, "lasso"),
        (FRAME, {"weights": [1, 1]}, "weights must have shape"),
        (FRAME, {"weights": [[1, 0], [-0.5, 1]]}, r"weights\[1, 0\] is -0.5"),
        (FRAME, {"weights": [[1, np.nan], [1, 1]]}, r"weights\[0, 1\] is nan"),
        (FRAME, {"l2_ratio": 1.5}, "from 0 to 1"),
        (FRAME[:1], {}, "Too few rows.*at least 1 are"),
        (spoiled(-1e121), {}, "Series 'b' has a size"),
    ],
)
def test_a_bad_series_or_penalty_is_named(x, options, words):
    with pytest.raises(ValueError, match=words):
        Problem.from_series(x, 1, **options)


@pytest.mark.parametrize("size", [0, 1e-120, 1e120])
def test_the_limits_of_size_are_allowed(size):
    column = [size, -size / 2, 0]
    np.testing.assert_array_equal(Problem.from_regression(column, column).past.ravel(), column)
    np.testing.assert_array_equal(Problem.from_series(column, 1).past.ravel(), column[:-1])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: dwgref.certify(PROBLEM, [1, 1, 1], np.zeros((1, 2, 2))), "or 2 of them"),
        (lambda: dwgref.certify(PROBLEM, [1, -0.5], np.zeros((1, 2, 2))), "or 2 of them"),
        (lambda: dwgref.certify(PROBLEM, [1, np.inf], np.zeros((1, 2, 2))), "or 2 of them"),
        (lambda: dwgref.certify(PROBLEM, 1, np.zeros((2, 2))), "coefs must have shape"),
        (lambda: PROBLEM.checked_support(np.ones((2, 3))), "support must have shape"),
    ],
)
def test_an_argument_that_does_not_fit_the_problem_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_one_targets_lambda_may_be_zero():
    found = dwgref.certify(PROBLEM, [0, 2], np.eye(2)[None])
    assert found.objective == pytest.approx((np.diff(X, axis=0) ** 2).sum() / (2 * 7) + 2)


def test_own_lags_are_penalised_unless_freed():
    for problem in (
        Problem.from_series(X, 1),
        Problem.from_regression(X, X),
        PROBLEM.with_penalty(l2_ratio=0.5),
    ):
        np.testing.assert_array_equal(problem.weights, 1)
    np.testing.assert_array_equal(Problem.from_regression(X, X, 0, False).weights, [[0, 1], [1, 0]])


def test_arguments_replace_a_penaltys_own_weights_and_ridge_share():
    penalty = DWGLASSO(weights=np.array([[0, 2], [np.inf, 4]]), l2_ratio=0.25)
    on_norm, on_square = Problem.from_series(X, 1, penalty=penalty).penalties(0.5)
    np.testing.assert_array_equal(on_norm, [[0, 0.75], [np.inf, 1.5]])
    np.testing.assert_array_equal(on_square, [[0, 0.25], [0, 0.5]])
    on_norm, on_square = Problem.from_series(X, 1, 0, weights=3, penalty=penalty).penalties(0.5)
    assert (on_norm.tolist(), on_square.any()) == ([[1.5, 1.5], [1.5, 1.5]], False)


def test_a_problems_arrays_are_read_only():
    problem = Problem.from_series(X, 1)
    assert not any(array.flags.writeable for array in (problem.past, problem.future, problem.weights))


@pytest.mark.parametrize(
    ("past", "future"),
    [
        (FRAME, X),
        (X, FRAME),
        (FRAME.set_axis(["b", "c"], axis=1).set_axis(range(8, 0, -1)), FRAME),
        (FRAME.set_axis([1, 0, 0, 2, 3, 4, 5, 6]), FRAME),
        (FRAME, FRAME.set_axis([1, 0, 0, 2, 3, 4, 5, 6])),
    ],
)
def test_regressors_stay_in_place_unless_their_labels_are_the_targets(past, future):
    np.testing.assert_array_equal(Problem.from_regression(past, future).past, X)


def test_labels_that_are_only_some_of_the_targets_match_nothing():
    with pytest.raises(ValueError, match="T by np and T by n"):
        Problem.from_regression(FRAME[1:], FRAME)


@pytest.mark.parametrize(
    ("graph", "own_lags", "expected"),
    [
        ([[0, 1], [0, 0]], True, [[1, 0], [1, 0]]),  # the second own lag is forbidden
        ([[0, 1], [0, 0]], False, [[0, 0], [1, 0]]),
        ([[0, 1], [0, 1]], True, [[0, 0], [1, 1]]),
    ],
)
def test_only_an_empty_labelled_diagonal_gets_the_allowed_own_lags(graph, own_lags, expected):
    problem = PROBLEM.with_penalty(weights=[[1, 1], [1, np.inf]])
    labelled = pd.DataFrame(graph, index=["a", "b"], columns=["a", "b"])
    np.testing.assert_array_equal(problem.checked_support(labelled, own_lags=own_lags), expected)
    np.testing.assert_array_equal(problem.checked_support(graph, own_lags=own_lags), graph)


def test_more_lags_than_rows_are_all_matched():
    past = pd.concat([FRAME[["b", "a"]]] * 5, axis=1)
    np.testing.assert_array_equal(Problem.from_regression(past, FRAME).past, np.tile(X, 5))


def test_a_missing_value_is_left_out_of_the_moments():
    moments, rows = Problem.from_series(spoiled(np.nan), 1).moments, np.array([1, 2, 3, 4, 7])
    np.testing.assert_allclose(moments.gram, X[rows - 1].T @ X[rows - 1] / 5)
    np.testing.assert_allclose(moments.cross, X[rows].T @ X[rows - 1] / 5)


def test_an_order_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="of memory"):
        Problem.from_series(X, 10**7)


def test_rows_are_time_even_in_a_wide_table():
    wide = np.random.default_rng(0).standard_normal((4, 300)).cumsum(axis=1)
    assert Problem.from_series(wide, 1).past.shape == (3, 300)
