"""Mistyped dates, and requests that reach absurdly far."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, fit
from dwgref.series.door import as_panel
from tests.support import assert_same_fit, chain, said


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("rows", [[0], [90], [199], [20, 199]])
@pytest.mark.parametrize("years", [-100, -1, 1, 180, 900])
def test_a_mistyped_year_is_left_out_and_named(years, rows, packed):
    table = chain(200, freq="D").add(np.arange(200) / 20, axis=0).reset_index()
    expected = fit(table.drop(rows))
    typed = table.date.dt.strftime("%Y-%m-%d").copy()
    typed[rows] = [f"{2023 + years}{text[4:]}" for text in typed[rows]]
    network = fit(table.assign(date=typed.str.replace("-", "").astype(int) if packed else typed))
    assert_same_fit(expected, network)
    assert network.terms == expected.terms
    assert list(network.forecast(3).index) == list(expected.forecast(3).index)
    assert all(text in said(network) for text in typed[rows])


def test_a_mistyped_number_of_a_year_is_left_out():
    network = fit(chain(100).assign(year=[*range(1920, 2019), 20190]), 1)
    assert "Left out 1 row at '20190'" in said(network)
    assert network.forecast(1).index[0] == 2019


@pytest.mark.parametrize("kept", [np.r_[:300, 399], np.r_[:100, 390:400], np.r_[0:400:40]])
def test_rows_after_an_outage_are_kept(kept):
    assert len(as_panel(chain(freq="D").iloc[kept]).values) == len(kept)


def test_a_last_row_after_a_weekend_is_kept():
    hours = pd.DatetimeIndex(pd.date_range("2023-01-04 09:00", periods=25, freq="bh"), freq=None)
    assert len(as_panel(chain(25).set_axis(hours)).values) == 25


def ending_far_away(data, distance, empty):
    """The last five rows are `distance` steps late, and are too few for a window."""
    data = data.set_axis(pd.Index(np.r_[:395, distance + 395 : distance + 400], name="t"))
    return fit(data.mask(np.outer(data.index > 394, [empty] * 4)), 6, terms=None)


@pytest.mark.parametrize("empty", [False, True])
def test_a_forecast_does_not_walk_to_a_far_last_date(empty):
    far, near = (ending_far_away(chain(), distance, empty).forecast_interval(3) for distance in (10**11, 500))
    assert list(far.mean.index) == [10**11 + step for step in (400, 401, 402)]
    np.testing.assert_allclose(far.upper, near.upper, rtol=1e-9)


def test_an_unstable_fit_cannot_reach_a_far_last_date():
    with pytest.raises(ValueError, match="last usable row is at 394"):
        ending_far_away(chain().add(-(1.03 ** np.arange(400)), axis=0), 10**11, empty=True).forecast(3)


@pytest.mark.parametrize("steps", [100_001, 10**30])
def test_absurd_steps_are_refused(steps):
    network, process = fit(chain(freq="D"), 1), VARProcess([[0.5]])
    methods = [network.forecast, network.forecast_interval, network.impulse_response]
    methods += [network.variance_decomposition, process.forecast_sd, process.autocovariance]
    for method in [*methods, lambda steps: process.forecast([[1.0]], steps)]:
        with pytest.raises(ValueError, match="must be at most 100,000"):
            method(steps)
    with pytest.raises(ValueError, match="memory"):
        process.simulate(10**15)


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("freq", "unit", "year"), [("YS", "s", 9999), ("BME", "ns", 2262), ("200h", "ns", 2262)]
)
def test_dates_past_the_last_are_refused(freq, unit, year, stated):
    index = pd.date_range("1900", periods=200, freq=freq, unit=unit)
    network = fit(chain(200).set_axis(index if stated else pd.DatetimeIndex(index, freq=None)), 1)
    with pytest.raises(ValueError, match=f"last date that pandas can hold, which is in the year {year}"):
        network.forecast(90_000)


def test_fill_is_refused_only_for_what_it_would_add():
    def holed(length):
        return chain().set_axis(pd.Index(np.r_[:200, 200 + length : 400 + length], name="t"))

    assert len(as_panel(holed(7), fill=10**30).values) == 407
    with pytest.raises(ValueError, match="would add 1,000,000,000 rows"):
        as_panel(holed(10**9), fill=10**30)
