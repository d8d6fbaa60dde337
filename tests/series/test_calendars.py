"""Calendars, with and without a `freq`, checked against pandas' own ranges."""

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from dateutil.relativedelta import FR
from pandas import offsets
from pandas.tseries.holiday import USFederalHolidayCalendar

import dwgref
from dwgref import fit
from dwgref.analysis.shifts import ABSENT, way_to_part
from dwgref.series.door import as_panel
from tests.support import assert_same_fit, chain, said

ROWS, AHEAD = 200, 30
PLAIN = ["BME", "BMS", "SMS", "SME", "SMS-16", "SME-10", "3SMS", "WOM-3FRI", "3WOM-3FRI", "2BME"]
PLAIN += ["QE", "BQE", "BQS-FEB", "BYE", "MS", "W-SAT", "2W-MON", "4W-FRI", "30D", "45D", "2B", "3B", "90min"]
PLAIN += ["bh", "2bh", "3bh"]
FOUND = [
    *PLAIN,
    offsets.LastWeekOfMonth(weekday=3),
    offsets.BusinessHour(start="09:30", end="16:30"),
    offsets.BusinessHour(start=["09:00", "13:00"], end=["12:00", "16:00"]),
    offsets.CustomBusinessHour(weekmask="Sun Mon Tue Wed Thu"),
    offsets.CustomBusinessDay(weekmask="Mon Wed Fri"),
    offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"),
    pd.DateOffset(months=1, day=28),
]
STATED_ONLY = [
    offsets.CustomBusinessDay(calendar=USFederalHolidayCalendar()),
    offsets.CustomBusinessDay(calendar=np.busdaycalendar("1111110", ["2020-03-02", "2020-08-27"])),
    offsets.CustomBusinessHour(holidays=["2020-01-20", "2020-02-06"]),
    offsets.CustomBusinessMonthEnd(holidays=["2037-03-31"]),
    offsets.BusinessHour(start="22:00", end="06:00"),
    offsets.FY5253Quarter(weekday=5, startingMonth=1, variation="nearest"),
    offsets.Easter(),
    pd.DateOffset(months=1, day=1, weekday=FR(2)),
    pd.DateOffset(hours=5),
    "24h",
]


def stamps(freq, zone=None):
    start = pd.Timestamp("2020-01-01 09:00", tz=zone)
    return pd.date_range(start, periods=ROWS + AHEAD, freq=freq)


def bare(index):
    return pd.DatetimeIndex(index, freq=None)


def assert_continues(data, index, path, **options):
    fit(data, 1, terms=None, **options).save(path / "net")
    for network in (fit(data, 1, terms=None, **options), dwgref.load(path / "net")):
        assert list(network.forecast(AHEAD).index) == list(index[ROWS:])
    return network


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("freq", FOUND + STATED_ONLY, ids=str)
def test_a_freq_has_no_gaps_and_is_continued(freq, zone, tmp_path):
    index = stamps(freq, zone)
    network = assert_continues(chain(ROWS).set_axis(index[:ROWS])[::-1], index, tmp_path, transform="diff")
    assert network.n_rows == ROWS - 2
    assert "holidays" not in said(network)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("freq", FOUND, ids=str)
def test_a_calendar_is_found_with_rows_absent(freq, zone, tmp_path):
    index = stamps(freq, zone)
    n_absent = 2 if isinstance(index.freq, offsets.BusinessHour) else 11  # so that they are no holiday
    kept = np.delete(np.arange(ROWS), 49 + np.arange(n_absent))
    data = chain(ROWS).set_axis(bare(index[:ROWS])).iloc[kept]
    np.testing.assert_array_equal(as_panel(data).clock, kept)
    assert list(as_panel(data, fill=11).times[0]) == list(index[:ROWS])
    assert_continues(data, index, tmp_path)


@pytest.mark.parametrize("freq", FOUND, ids=str)
def test_a_calendar_is_found_in_a_file_of_trials(freq, tmp_path):
    index = stamps(freq)
    table = chain(ROWS).assign(date=index[:ROWS], subject=np.arange(ROWS) // 25)
    table.to_csv(tmp_path / "data.csv", index=False)
    assert assert_continues(dwgref.read_table(tmp_path / "data.csv"), index, tmp_path).n_rows == ROWS - 8


def test_a_month_end_that_a_holiday_moved_is_followed_by_the_next(tmp_path):
    index = stamps("BME")
    moved = index[:ROWS].where(np.arange(ROWS) % 50 != 49, index[:ROWS] - offsets.BDay())
    assert assert_continues(chain(ROWS).set_axis(bare(moved)), index, tmp_path).n_rows == ROWS - 1


def test_working_days_and_hours_are_different_rates():
    with pytest.raises(ValueError, match="different rates"):
        as_panel([chain(50, freq="B"), chain(60, freq="h")])


def test_daytime_hours_of_every_day_have_gaps_at_night():
    hours = pd.date_range("2020-01-01", periods=600, freq="h")
    kept = np.flatnonzero((hours.hour >= 6) & (hours.hour < 18))
    np.testing.assert_array_equal(as_panel(chain(600).set_axis(hours).iloc[kept]).clock, kept - kept[0])


def trading_days(rows=600):
    """New York's federal holidays, and a week in each October."""
    weeks = [day for year in range(2023, 2030) for day in pd.bdate_range(f"{year}-10-01", f"{year}-10-07")]
    closed = [*USFederalHolidayCalendar().holidays("2023", "2030"), *weeks]
    return chain(rows).set_axis(bare(pd.bdate_range("2023-01-03", periods=rows, freq="C", holidays=closed)))


@pytest.mark.parametrize("options", [{}, {"transform": "diff"}, {"fill": 5}])
@pytest.mark.parametrize("empty_rows", [None, "B", "D"])
def test_holidays_are_not_gaps(empty_rows, options):
    data = trading_days()
    network = fit(data.asfreq(empty_rows) if empty_rows else data, 5, terms=None, **options)
    assert_same_fit(fit(data.reset_index(drop=True), 5, terms=None, **options), network)
    assert f"Took {len(data.asfreq('B')) - len(data)} working days without data for holidays" in said(network)


def test_holidays_in_business_hours_are_not_gaps():
    hours = stamps(offsets.CustomBusinessHour(holidays=["2020-01-20"]))
    np.testing.assert_array_equal(as_panel(chain(len(hours)).set_axis(bare(hours))).clock, range(len(hours)))


def test_a_rare_weekend_session_is_one_step():
    days = trading_days().index.union([pd.Timestamp("2023-11-11")])
    np.testing.assert_array_equal(as_panel(chain(len(days)).set_axis(days)).clock, range(len(days)))


@pytest.mark.parametrize(
    ("freq", "absent"),
    [("B", range(100, 110)), ("B", range(100, 105)), ("B", range(3, 390, 6)), ("D", [100, 200])],
    ids=["outage", "lone week", "too many", "seven days"],
)
def test_other_absent_days_are_gaps(freq, absent):
    kept = np.delete(np.arange(400), absent)
    np.testing.assert_array_equal(as_panel(chain(freq=freq).iloc[kept]).clock, kept)


def test_an_outage_among_holidays_is_the_only_gap():
    data = trading_days()
    assert np.flatnonzero(np.diff(as_panel(data.drop(data.index[50:70])).clock) > 1).tolist() == [49]


def test_incomplete_last_rows_may_span_a_holiday():
    data = trading_days().loc[:"2024-07-05"].copy()
    data.loc["2024-07-03":, "d"] = np.nan
    assert list(fit(data, 1).forecast(2).index) == list(pd.bdate_range("2024-07-08", periods=2))


def test_a_weekly_cycle_keeps_its_weekday_across_holidays():
    data = trading_days(900)
    data = data.add(5.0 * (data.index.day_of_week == 0), axis=0)
    network = fit(data)
    forecast = network.forecast(20).d
    np.testing.assert_allclose(forecast[5:], 5.0 * (forecast.index[5:].day_of_week == 0), atol=0.6)
    (stretch,) = way_to_part(as_panel(data), 1, network.terms).draw(np.random.default_rng(0))
    rows = stretch.rows[:, (stretch.rows != ABSENT).all(axis=0)]
    assert not np.ptp(data.index.day_of_week.to_numpy()[rows], axis=0).any()


def test_without_a_weekly_cycle_shifts_are_whole_years_and_lose_no_row_to_holidays():
    data = trading_days(900)
    (stretch,) = way_to_part(as_panel(data), 1, []).draw(np.random.default_rng(0))
    assert (stretch.rows != ABSENT).all()
    days_apart = (data.index[stretch.rows[1]] - data.index[stretch.rows[0]]).days
    assert abs(np.median(days_apart) - 365) <= 4


ARROW_TIMES = [pyarrow.timestamp("s"), pyarrow.timestamp("ns", "UTC"), pyarrow.date32(), pyarrow.date64()]


@pytest.mark.parametrize("as_index", [False, True])
@pytest.mark.parametrize("kind", ARROW_TIMES, ids=str)
def test_arrow_times(kind, as_index, tmp_path):
    index = pd.date_range("2020-01-31", periods=ROWS + AHEAD, freq="BME", tz=getattr(kind, "tz", None))
    dates = pd.arrays.ArrowExtensionArray(pyarrow.array(index).cast(kind))
    table = chain(ROWS + AHEAD).assign(date=dates)
    data = table.set_index("date") if as_index else table
    assert_continues(data[:ROWS], index, tmp_path)
    network, future = fit(data[:ROWS], 1, exog="d"), table.set_index("date")[["d"]]
    pd.testing.assert_frame_equal(
        network.forecast(3, future), network.forecast(3, future.to_numpy()[ROWS:][:3])
    )


def test_polars_dates(tmp_path):
    index = pd.bdate_range("2020-01-01", periods=ROWS + AHEAD)
    table = polars.from_pandas(chain(ROWS).assign(date=index[:ROWS]))
    assert_continues(table.with_columns(polars.col("date").cast(polars.Date)), index, tmp_path)


@pytest.mark.parametrize("form", ["stamps", "periods", "text"])
@pytest.mark.parametrize(
    ("start", "unit"), [("0850", "Y"), ("1600", "Y"), ("1500-03", "M"), ("2500-01-01", "D")]
)
def test_dates_of_any_century(start, unit, form, tmp_path):
    dates = (np.datetime64(start) + np.arange(ROWS + AHEAD)).astype("datetime64[D]")
    index = pd.DatetimeIndex(dates.astype("datetime64[s]"))
    index = index.to_period(unit) if form == "periods" else index
    data = chain(ROWS).set_axis(index[:ROWS])
    if form == "text":
        chain(ROWS).assign(date=dates[:ROWS].astype(str)).to_csv(tmp_path / "data.csv", index=False)
        data = dwgref.read_table(tmp_path / "data.csv")
    assert assert_continues(data, index, tmp_path).n_rows == ROWS - 1
    assert fit(data).n_rows > 150
