"""A process's labelled inputs, and its forecasts."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess

NAMES = ["x", "y"]
A = pd.DataFrame([[0.5, 0], [0.4, 0.2]], NAMES, NAMES)
NOISE = pd.DataFrame([[1, 0.5], [0.5, 4]], NAMES, NAMES)


def test_labelled_matrices_are_matched_by_name():
    for process in (
        VARProcess(A[::-1], NOISE.iloc[::-1, ::-1], NAMES),
        VARProcess(A[["y", "x"]], NOISE[::-1]),
    ):
        assert list(process.names) == NAMES
        np.testing.assert_array_equal(process.coefs[0], A)
        np.testing.assert_array_equal(process.noise_cov, NOISE)


def test_a_forecast_is_the_recursion_and_its_error_the_sum_of_shocks():
    process, history = VARProcess(A, NOISE), pd.DataFrame({"y": [9, 1.0], "x": [9, 2.0]})
    np.testing.assert_allclose(process.forecast(history, 2, [[0, 0], [1, 0]]), [[1, 1], [1.5, 0.6]])
    np.testing.assert_allclose(
        process.forecast_sd(2) ** 2, [np.diag(NOISE), np.diag(NOISE + A @ NOISE @ A.T)]
    )
    with pytest.raises(ValueError, match="1 complete rows"):
        process.forecast(history.assign(x=np.nan), 2)


def test_other_names_rename_and_a_list_of_lags_is_matched_too():
    np.testing.assert_array_equal(VARProcess(A, NOISE[::-1], ["p", "q"]).noise_cov, NOISE)
    np.testing.assert_array_equal(VARProcess([A, A[::-1] / 2], names=NAMES).coefs, [A, A / 2])


def test_a_dated_history_is_put_in_time_order():
    history = pd.DataFrame({"x": [2.0, 9], "y": [1.0, 9]}, pd.to_datetime(["2024-01-02", "2024-01-01"]))
    for given in (history, history.iloc[0]):
        np.testing.assert_allclose(VARProcess(A).forecast(given, 1), [[1, 1]])
