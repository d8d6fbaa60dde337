"""Forecasts, and the check of the residuals."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, fit
from tests.support import (
    STEPS,
    chain,
    unrelated,
    wave,
)


def test_terms_are_carried_into_the_forecast():
    def signal(steps):
        return wave(24, steps) + steps / 50

    data = (0.05 * unrelated(720, 12) + signal(STEPS)).set_axis(
        pd.date_range("2024-03-01", periods=720, freq="h")
    )
    for terms in ("auto", ["trend", "daily"], ["trend", 24]):
        forecast = fit(data, terms=terms).forecast(30)
        assert forecast.index.equals(pd.date_range("2024-03-31", periods=30, freq="h"))
        np.testing.assert_allclose(forecast, signal(720 + STEPS[:30]), atol=0.3)


def test_exogenous_regressors_absorb_a_common_driver():
    driver = VARProcess([[0.9]], names=["sun"]).simulate(400, seed=5)
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((400, 3)) + driver.to_numpy() * [1, 2, 3])
    assert len(fit(data, 1).edges) > 1
    for network in (fit(data, 1, exog=driver), fit(data.join(driver), 1, exog="sun")):
        assert network.edges.empty
        np.testing.assert_allclose(network.exog_coefs.loc["sun"], [1, 2, 3], atol=0.25)
        change = network.forecast(1, exog=[1.0]) - network.forecast(1, exog=[0.0])
        np.testing.assert_allclose(change, network.exog_coefs)
    with pytest.raises(ValueError, match="2 future rows of 'sun'"):
        network.forecast(2)


def test_future_exog_is_matched_by_date_and_name():
    network = fit(chain(freq="D"), 1, exog=["a", "d"])
    future = pd.DataFrame({"d": [1.0, 2], "a": [10.0, 0]}, pd.date_range("2024-02-06", periods=2))
    pd.testing.assert_frame_equal(network.forecast(2, future[::-1]), network.forecast(2, [[10, 1], [0, 2]]))
    with pytest.raises(ValueError, match="no row for 2024-02-06"):
        network.forecast(2, future.shift(5, freq="D"))
    with pytest.raises(ValueError, match="no column of exog named 'a'"):
        network.forecast(2, future.add_prefix("x"))


def test_residuals_are_white_only_at_a_high_enough_order():
    data = VARProcess([0.2 * np.eye(3), 0.6 * np.eye(3)]).simulate(500, seed=0)
    assert fit(data, 2).whiteness().white is True
    assert fit(data, 1, terms=None).whiteness().white is False
