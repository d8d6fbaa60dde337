"""Readings that cannot be data."""

import numpy as np
import pandas as pd
import pytest

from dwgref import fit
from dwgref.series.door import as_panel
from tests.support import assert_same_fit, chain, said, statistic


@pytest.mark.parametrize(("rows", "value"), [([100], 1234.5), (range(50, 90), -9999)])
def test_a_glitch_is_a_missing_value(rows, value):
    glitched, holed = chain(), chain()
    glitched.loc[rows, "a"], holed.loc[rows, "a"] = value, np.nan
    assert_same_fit(fit(holed), network := fit(glitched))
    assert f"of 'a' as missing, for lying far outside the rest, such as {value}" in said(network)
    assert statistic(glitched) == pytest.approx(statistic(holed))
    assert fit(glitched, 1, keep_glitches=True).n_rows == 399


def test_events_and_outbreaks_are_no_glitches():
    data = chain()
    data.loc[20::40, "a"] += 500
    data.loc[200:204, "d"] += [50, 400, 900, 400, 50]
    assert fit(data, 1).n_rows == 399


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("series", "code", "share"),
    [
        (RANDOM.normal(20, 5, 400), -200, 0.02),
        (RANDOM.normal(20, 5, 400), -200, 0.9),
        (5 * RANDOM.standard_t(3, 400), -99.99, 0.3),
        (RANDOM.normal(0, 8, 400).astype("float32"), -99.9, 0.1),
        (RANDOM.integers(1, 8, 400), 99, 0.05),
        (RANDOM.integers(0, 2, 400), -9, 0.05),
        (RANDOM.integers(1, 8, 400), -1, 0.06),
        (RANDOM.normal(1013, 8, 400), 0, 0.02),
    ],
)
def test_one_value_repeated_far_outside_the_rest_is_a_code(series, code, share):
    coded = np.random.default_rng(1).random(400) < share
    panel = as_panel(chain().assign(a=np.where(coded, np.array(code, series.dtype), series)))
    np.testing.assert_array_equal(np.isnan(panel.values[:, 0]), coded)


def test_codes_beside_each_other_and_in_series_that_cannot_show_them():
    data = chain().assign(wide=RANDOM.gamma(2, 150, 400), once=RANDOM.normal(0, 30, 400), none=-200.0)
    data.loc[10:30, ["a", "wide"]] = data.loc[50, "once"] = -200
    data.loc[70:71, "a"] = -999
    np.testing.assert_array_equal(as_panel(data).values, data.mask(data <= -200).drop(columns="none"))


@pytest.mark.parametrize(
    "series",
    [
        RANDOM.gamma(0.5, 8, 400) * (RANDOM.random(400) < 0.3),  # rain
        RANDOM.normal(50, 1, 400) * (RANDOM.random(400) < 0.7),  # a machine that is off
        RANDOM.normal(90, 15, 400).clip(max=99),  # a sensor that saturates
        RANDOM.choice([0, 0.25, 1], 400),  # doses
        RANDOM.poisson(0.3, 400),
        RANDOM.poisson(2, 400) - 1,
        RANDOM.choice([-50, 0, 25, 50, 75], 400),  # changes of a rate
        np.r_[RANDOM.normal(0, 1, 399), 15],
    ],
)
def test_repeated_values_that_are_data(series):
    assert not np.isnan(as_panel(chain().assign(a=series)).values).any()


@pytest.mark.parametrize("dtype", ["float32", "float64", "Float32", "str"])
def test_a_stated_code_matches_at_any_precision_and_spares_the_time(dtype):
    data = chain().astype("float32").astype(dtype).assign(t=range(400))
    data.loc[5, "a"] = data.a.dtype.type(0.1)
    panel = as_panel(data, missing=[0.1, 7])
    assert np.argwhere(np.isnan(panel.values)).tolist() == [[5, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_whole_numbers_that_recur_by_chance_are_no_codes(seed):
    rng = np.random.default_rng(seed)
    draws = [
        rng.poisson(0.1, (100, 90)),
        rng.normal(size=(100, 90)).cumsum(axis=0),
        rng.standard_t(3, (100, 90)),
    ]
    assert not np.isnan(as_panel(pd.DataFrame(np.hstack(draws).round()).add_prefix("s")).values).any()
