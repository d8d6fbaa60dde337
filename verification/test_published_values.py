"""Published results, each to its printed digits. Every model has an intercept."""

from decimal import Decimal
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import macrodata

import dwgref


def printed(text):
    """Equal to any number that rounds to `text`."""
    return pytest.approx(float(text), rel=0, abs=0.5001 * 10.0 ** Decimal(text).as_tuple().exponent)


@pytest.fixture(scope="module")
def e1():
    """Lütkepohl's West German investment, income and consumption, as statsmodels ships them."""
    file = resources.files("statsmodels.tsa.vector_ar") / "tests/results/e1.dat"
    if not file.is_file():
        pytest.skip("this build of statsmodels leaves out its test data")
    rows = [line.split() for line in file.read_text("latin-1").splitlines() if line.strip()[:1].isdigit()]
    return np.diff(np.log(np.array([row for row in rows if len(row) == 3], dtype=float)[:76]), axis=0)


@pytest.fixture(scope="module")
def growth():
    return np.log(macrodata.load_pandas().data[["realgdp", "realcons", "realinv"]]).diff().dropna()


def test_lutkepohl_coefficients(e1):
    """SAS VARMAX example 35.2, from three estimators that must each reduce to least squares."""
    lags = (
        "-0.31963 0.14599 0.96122  0.04393 -0.15273 0.28850  -0.00242 0.22481 -0.26397 "
        "-0.16055 0.11460 0.93439  0.05003 0.01917 -0.01020  0.03388 0.35491 -0.02223"
    )
    var, full = dwgref.baselines.var(e1, 2), dwgref.fit(e1, 2, lam=0, terms=None)
    for estimate in (var, full, dwgref.granger_tests(e1, 2)):
        assert estimate.coefs.ravel().tolist() == [printed(value) for value in lags.split()]
    assert var.intercept.tolist() == [printed("-0.01672"), printed("0.01577"), printed("0.01293")]
    assert full.n_rows == 73


def test_lutkepohl_likelihood_and_orders(e1):
    """The log-likelihood at order 2, and the orders that the three criteria pick among 0 to 4."""
    assert dwgref.order_criteria(e1, 2).log_likelihood[2] == printed("606.307")
    assert dwgref.order_criteria(e1, 4)[["aic", "hqic", "bic"]].idxmin().tolist() == [2, 0, 0]


def test_chickens_and_eggs(real_data):
    """R lmtest's example on Thurman's data."""
    data = dwgref.read_table(real_data("classical/chickegg.csv"))
    forward = dwgref.granger_test(data, source="egg", target="chicken", order=3)
    reverse = dwgref.granger_test(data, source="chicken", target="egg", order=3)
    assert (forward.statistic, forward.df, forward.pvalue) == (printed("5.405"), (3, 44), printed("0.002966"))
    assert (reverse.statistic, reverse.pvalue) == (printed("0.5916"), printed("0.6238"))


def test_canadian_employment(real_data):
    """R vars' `causality` on the OECD's data, with the system's degrees of freedom."""
    data = pd.read_csv(real_data("classical/canada.csv"))[["e", "prod", "rw", "U"]]
    test = dwgref.granger_test(data, source="e", target=["prod", "rw", "U"], order=2, df="system")
    assert (test.statistic, test.df, test.pvalue) == (printed("6.2768"), (6, 292), printed("3.206e-06"))


def test_us_gdp_and_consumption(growth):
    """The values in statsmodels' own test of `grangercausalitytests`."""
    test = dwgref.granger_test(growth, source="realgdp", target="realcons", order=2, given=[])
    assert (test.statistic, test.df, test.pvalue) == (printed("0.243097"), (2, 195), printed("0.7844328"))


def test_us_information_criteria(growth):
    """The values in statsmodels' own VAR results."""
    row = dwgref.order_criteria(growth, 2).loc[2]
    assert (row.aic, row.hqic, row.bic) == (
        printed("-27.92933944"),
        printed("-27.78918769"),
        printed("-27.58301612"),
    )
