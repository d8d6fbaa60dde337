"""Filling, logs and differences."""

import numpy as np
import pytest

from dwgref import fit
from tests.support import assert_same_fit, chain, said


def test_preparation_equals_doing_it_by_hand():
    growth = chain(freq="D")
    prices = np.exp(growth.cumsum() / 100)
    assert_same_fit(fit(growth[1:], 1), fit(prices, 1, transform="logdiff"))
    assert_same_fit(fit(growth[1:], 1), fit(growth.assign(a=prices.a), 1, transform={"a": ["log", "diff"]}))
    holed, by_hand = growth.copy(), growth.copy()
    holed.iloc[[10, 11, 30, 31, 32], 0] = by_hand.iloc[30:33, 0] = np.nan
    by_hand.iloc[10:12, 0], by_hand.iloc[50] = growth.iloc[9, 0], growth.iloc[49]
    assert_same_fit(fit(by_hand, 1), fit(holed.drop(holed.index[50]), 1, fill=2))
    with pytest.raises(ValueError, match=r"Series 'b' is .* no log"):
        fit(prices.assign(b=-1), transform="log")


def test_a_transform_of_every_series_covers_exog():
    growth = chain(freq="D")
    prices, expected = np.exp(growth.cumsum() / 100), fit(growth[1:] / 100, 1, exog="a")
    for data, exog in ((prices, "a"), (prices.drop(columns="a"), prices.a)):
        network = fit(data, 1, exog=exog, transform="logdiff")
        np.testing.assert_allclose(network.exog_coefs, expected.exog_coefs, rtol=1e-6)
        assert "of every series and of 'a';" in said(network)


@pytest.mark.parametrize(
    ("transform", "regressor"), [("diff", np.arange(400) % 9 == 0), ("logdiff", chain(seed=1).a)]
)
def test_indicators_and_regressors_without_a_log_are_left_and_named(transform, regressor):
    prices = np.exp(chain().cumsum() / 100)
    network = fit(prices.assign(w=regressor), 1, exog="w", transform=transform)
    assert_same_fit(
        fit(prices.assign(w=regressor), 1, exog="w", transform=dict.fromkeys("abcd", transform)), network
    )
    assert "Did not transform 'w'" in said(network)
