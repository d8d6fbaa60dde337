"""Classical tests that control for the lags of exogenous regressors."""

import numpy as np
import pytest
from statsmodels.api import OLS

from dwgref import granger_test, granger_tests
from tests.support import chain, unrelated

Z = np.random.default_rng(1).standard_normal(400)
DATA = chain().add(2 * Z, axis=0).assign(z=Z)


@pytest.mark.parametrize("augment", [0, 1])
def test_the_statistic_is_that_of_a_plain_regression(augment):
    lags = {f"{name}{lag}": DATA[name].shift(lag) for name in DATA for lag in range(1, 3 + augment)}
    table = DATA.assign(constant=1.0, **lags).dropna()
    expected = OLS(table.c, table[["constant", "z", *lags]]).fit().f_test("a1 = 0, a2 = 0")

    options = {"order": 2, "augment": augment, "exog": ["z"], "exog_lags": True}
    one = granger_test(DATA, source="a", target="c", **options)
    assert one.df == (2, expected.df_denom)
    assert (one.statistic, one.pvalue) == pytest.approx((expected.fvalue, expected.pvalue))
    assert "exog and its lags" in one.method
    every = granger_tests(DATA, **options).table.set_index(["source", "target"])
    assert every.pvalue["a", "c"] == pytest.approx(expected.pvalue)


def test_a_nuisance_makes_no_edges_and_does_not_raise_the_order():
    data = unrelated(400, 6).add(2 * Z, axis=0).assign(z=Z)
    tests = granger_tests(data, exog=["z"], exog_lags=True)
    assert (tests.order, len(tests.edges)) == (1, 0)
    assert len(granger_tests(data, exog=["z"]).edges) > 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exog_lags": True}, "no effect without exog"),
        ({"exog": ["z"], "exog_lags": 2}, "must be True or False"),
        ({"exog": ["z"], "exog_lags": True, "order": 70}, "Too few rows"),
    ],
    ids=["no exog", "a number", "few rows"],
)
def test_a_request_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        granger_tests(DATA, **options)
