"""Identifiers, counters and clocks, and the series that resemble them."""

import numpy as np
import pandas as pd
import pytest

from dwgref import fit, granger_test
from dwgref.series.door import as_panel
from tests.support import chain, said
from tests.tables.support import TABLE, assert_is_table, binary, read

PERSON, DAY, BEEP = np.unravel_index(np.arange(240), (5, 8, 6))
NAMES = [("subjno", "dayno", "beep"), ("ID", "Day", "BeepNumber"), ("mouse", "tag", "messung")]


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize("absent", [[], [3, 4, 5, 6, 7, 8, 100]])
def test_a_diary_is_lagged_across_neither_nights_nor_people(names, absent):
    counters = pd.DataFrame(dict(zip(names, [1001 + 3 * PERSON, DAY + 1, BEEP + 1])))
    panel = as_panel(pd.concat([counters, chain(240).assign(age=20 + PERSON**2)], axis=1).drop(absent))
    assert list(panel.names) == list("abcd")
    kept = np.delete(np.arange(240), absent)
    follows = [row for row in kept if BEEP[row] > 0 and row - 1 in kept]
    assert kept[panel.rows(1)].tolist() == follows


def test_prompts_are_the_time_of_a_day_and_beat_irregular_stamps():
    sent = pd.Timestamp("2024") + pd.to_timedelta(24 * DAY + 2 * BEEP + chain(240).d % 1.9, unit="h")
    diary = chain(240).assign(subject=PERSON, day=DAY, beep=BEEP)
    for panel in as_panel(diary.assign(sent=sent)), as_panel(diary[::-1], trial=["subject", "day"]):
        assert len(panel.rows(1)) == 200
        assert diary.a[0] in panel.values[panel.rows(1) - 1, 0]


@pytest.mark.parametrize(
    "labels",
    [
        {"animal": 7 + PERSON},
        {"animal": 7 + PERSON, "k": 6 * DAY + BEEP},
        {"participant": PERSON // 5, "session": PERSON},
    ],
)
def test_identifiers_give_trials(labels):
    panel = as_panel(pd.concat([pd.DataFrame(labels), chain(240)], axis=1))
    np.testing.assert_array_equal(panel.trial, PERSON)
    assert list(panel.names) == list("abcd")


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "series",
    [
        {"policy": np.arange(400) // 200},
        {"stage": np.repeat([0, 1, 2, 3, 5], [150, 20, 90, 30, 110])},
        {"rating": RANDOM.integers(1, 8, 400)},
        {"cases": RANDOM.poisson(1, 400).cumsum()},
        {"visits": np.random.default_rng(5).poisson(30, 400).cumsum()},
        {"population": 1000 * 1.002 ** np.arange(400) + RANDOM.normal(0, 0.3, 400).cumsum()},
        {"reaction time": RANDOM.gamma(9, 50, 400).round()},
        {"signal": RANDOM.integers(0, 5, 400)},
    ],
)
def test_series_that_resemble_counters_are_fitted(series):
    panel = as_panel(pd.concat([pd.DataFrame(series), chain()], axis=1))
    assert (list(panel.names), len(panel.rows(1))) == ([*series, *"abcd"], 399)


@pytest.mark.parametrize(
    "errors", [RANDOM.normal(0, 0.2, 480), *(RANDOM.normal(0, size, 40).repeat(12) for size in (0.4, 2))]
)
@pytest.mark.parametrize("lost", [0, 200])
@pytest.mark.parametrize("as_dates", [False, True])
def test_jitter_neither_reorders_rows_nor_hides_a_gap(errors, lost, as_dates):
    seconds = 52_000 + (np.arange(480) + errors + lost * (np.arange(480) >= 240)) / 256
    panel = as_panel(chain(480).assign(timestamps=pd.to_datetime(seconds, unit="s") if as_dates else seconds))
    np.testing.assert_array_equal(panel.values, chain(480))
    assert np.flatnonzero(np.diff(panel.clock) > 1).tolist() == ([239] if lost else [])


@pytest.mark.parametrize("seed", range(5))
def test_uneven_sampling_is_no_jitter(seed):
    with pytest.raises(ValueError, match="not evenly spaced"):
        as_panel(chain().assign(time=np.random.default_rng(seed).exponential(1, 400).cumsum()))


HOURS = pd.date_range("2021-03-27", periods=40, freq="h", tz="Europe/Rome")
MINUTES = pd.date_range("2021-03-13 22:00", periods=40, freq="10min")


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        ({"sent": HOURS.strftime("%Y-%m-%d %H:%M:%S %Z")}, HOURS),
        ({"sent": HOURS.strftime("%a %b %d %H:%M:%S %Z %Y")}, HOURS),
        ({"Date": MINUTES.strftime("%d/%m/%Y"), "Time": MINUTES.strftime("%H.%M.%S")}, MINUTES),
        ({"sent": MINUTES.strftime("%Y-%m-%d %H.%M.%S")}, MINUTES),
        ({"year": 2021, "doy": MINUTES.day_of_year, "MST": 100 * MINUTES.hour + MINUTES.minute}, MINUTES),
        ({"date": TABLE.index.strftime("%d.%m.%y")}, TABLE.index),
        ({"date": TABLE.index.strftime("%y%m%d")}, TABLE.index),
    ],
)
def test_spellings_of_time(tmp_path, columns, times):
    assert_is_table(read(tmp_path, TABLE.assign(**columns).to_csv(index=False)), TABLE.set_axis(times))


@pytest.mark.parametrize(("first", "long_year"), [("2012-01-01", 2014), ("2012-01-02", 2015)])
def test_week_53_falls_where_the_data_have_it(first, long_year):
    weeks = [(year, week) for year in range(2012, 2018) for week in range(1, 53 + (year == long_year))]
    years, numbers = np.transpose(weeks)
    forms = [{"YEAR": years, "WEEK": numbers}, {"epiweek": 100 * years + numbers}]
    for columns in [*forms, {"when": [f"{year}-W{week:02}" for year, week in weeks]}]:
        (times,) = as_panel(chain(len(weeks)).assign(**columns)).times
        assert list(times) == list(pd.date_range(first, periods=len(weeks), freq="7D"))


def test_dates_that_a_spreadsheet_has_swapped_are_not_sorted():
    days = pd.date_range("2021", periods=365)
    swapped = [day.strftime("%Y-%d-%m" if day.day <= 12 else "%Y-%m-%d") for day in days]
    with pytest.raises(ValueError, match="day and month are swapped"):
        as_panel(chain(365).assign(date=swapped))


def test_a_column_that_was_set_aside_says_so(tmp_path):
    yearly = chain(100).assign(year=range(1900, 2000))
    for data in yearly, read(tmp_path, yearly.to_csv(index=False)):
        with pytest.raises(ValueError, match="'year' is not a series: it gives the time"):
            granger_test(data, source="year", target="a")
        with pytest.raises(ValueError, match="'year' is not a series: it gives the time"):
            fit(data, require=[("year", "a")])


def test_one_series_has_nothing_to_relate():
    assert "nothing to relate" in said(fit(chain()[["a"]]))
    assert "nothing to relate" not in said(fit(chain()))


@pytest.mark.parametrize("as_seconds", [False, True])
@pytest.mark.parametrize("first_hour", [8, 20])
def test_a_diary_with_only_its_stamps(as_seconds, first_hour):
    hours = 24 * (DAY + 3 * PERSON) + first_hour + 2 * BEEP + np.random.default_rng(1).uniform(0, 1.8, 240)
    seconds = 1_600_041_600 + (3600 * hours).round()
    panel = as_panel(
        chain(240).assign(id=PERSON, sent=seconds if as_seconds else pd.to_datetime(seconds, unit="s"))
    )
    assert list(panel.names) == list("abcd")
    np.testing.assert_array_equal(panel.rows(1), np.flatnonzero(BEEP > 0))


def test_a_clock_that_starts_again_starts_a_trial():
    np.testing.assert_array_equal(as_panel(chain(240).assign(time=4 * (6 * DAY + BEEP) - 40)).trial, PERSON)


def test_merged_cells_label_their_whole_block(tmp_path):
    data = chain(240).set_axis(
        pd.MultiIndex.from_arrays([PERSON + 1, 6 * DAY + BEEP], names=["subject", "t"])
    )
    np.testing.assert_allclose(read(tmp_path, binary(data.to_excel)), data.to_numpy().reshape(5, 48, 4))


HALF_HOURS = pd.date_range("2021-01-30", periods=240, freq="30min")
MONTHS = pd.date_range("1995", periods=240, freq="MS")
YEARS = pd.date_range("1980", periods=40, freq="YS")
QUARTERS = pd.date_range("1995", periods=120, freq="QS")


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        ({"date": HALF_HOURS.date, "settlement period": np.arange(240) % 48 + 1}, HALF_HOURS),
        ({"MTU": HALF_HOURS.strftime("%d.%m.%Y %H:%M - %d.%m.%Y 23:59")}, HALF_HOURS),
        ({"date": HALF_HOURS.strftime("%d%b%Y:%H:%M:%S").str.upper()}, HALF_HOURS),
        ({"year": MONTHS.year, "period": MONTHS.strftime("M%m")}, MONTHS),
        ({"année": MONTHS.year, "mois": MONTHS.month}, MONTHS),
        ({"when": [f"{day.quarter}Q{day:%y}" for day in QUARTERS]}, QUARTERS),
        ({"when": [f"{year}/{(year + 1) % 100:02}" for year in YEARS.year]}, YEARS),
        ({"week": [f"Week {week}" for week in range(1, 41)]}, range(1, 41)),
    ],
)
def test_newest_first_under_other_spellings(tmp_path, columns, times):
    data = chain(len(times))
    assert_is_table(read(tmp_path, data.assign(**columns)[::-1].to_csv(index=False)), data.set_axis(times))


def test_times_that_cannot_be_read_are_not_simply_left_out(tmp_path):
    labelled = TABLE.set_axis(
        [f"{month} {year}" for year in range(2001, 2021) for month in ("févr.", "août")]
    )
    with pytest.raises(ValueError, match=r"seem to be newest first\.$"):
        read(tmp_path, labelled[::-1].to_csv())
    with pytest.raises(ValueError, match="time=False"):
        read(tmp_path, labelled.to_csv())
    np.testing.assert_array_equal(read(tmp_path, labelled.to_csv(), time=False), TABLE)


def test_tables_side_by_side_are_not_put_on_one_set_of_dates(tmp_path):
    content = pd.concat([TABLE.reset_index(), TABLE.shift(3, "D").add_prefix("x").reset_index()], axis=1)
    with pytest.raises(ValueError, match="side by side"):
        read(tmp_path, content.to_csv(index=False), number_repeats=True)


def test_unlabelled_means_below_a_table(tmp_path):
    content = pd.concat([TABLE, TABLE.agg(["mean", "std"]).round(1)]).to_csv(index=False)
    with pytest.raises(ValueError, match=r"mean of its column.*skip_rows=\[42, 43\]"):
        read(tmp_path, content)


def test_unequal_blocks_may_be_subjects_or_a_series():
    data = chain().assign(Proband=np.repeat([3, 4, 7, 9], [90, 110, 80, 120]))
    with pytest.raises(ValueError, match=r"trial='Proband'.*trial=False"):
        as_panel(data)
    assert as_panel(data, trial=False).n_series == 5


def test_a_nameless_clock_with_slight_jitter_is_no_series():
    clock = 0.004 * np.arange(400) + np.random.default_rng(2).normal(0, 0.0002, 400)
    assert list(as_panel(chain().assign(lsl=clock)).names) == list("abcd")


def test_a_duration_is_fitted_when_it_is_named():
    data = chain(freq="D").assign(sleep=lambda data: pd.to_timedelta(7 + data.d, unit="h"))
    np.testing.assert_allclose(as_panel(data, columns=["a", "sleep"]).values[:, 1], 3600 * (7 + data.d))


def test_a_count_of_trials_within_blocks_splits_no_subject():
    panel = as_panel(chain(240).assign(subject=PERSON, block=DAY, trial=BEEP, id=np.nan))
    np.testing.assert_array_equal(panel.trial, PERSON)
    assert list(panel.names) == list("abcd")
