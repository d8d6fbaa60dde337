"""Tables that are sideways or long, and those that only look it."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, fit
from dwgref.series.door import as_panel
from tests.support import assert_same_fit, chain, said, unrelated
from tests.tables.support import TABLE, assert_is_table, binary, read

YEARLY = TABLE.set_axis(range(1981, 2021))
MONTHLY = TABLE.set_axis(pd.date_range("2001", periods=40, freq="MS"))


@pytest.mark.parametrize(
    ("table", "headings"),
    [
        (TABLE, TABLE.index.strftime("%Y-%m-%d")),
        (TABLE, TABLE.index.strftime("%m/%d/%y")),
        (TABLE, TABLE.index.strftime("X%m.%d.%y")),
        (YEARLY, YEARLY.index),
        (YEARLY, [f"{year} [YR{year}]" for year in YEARLY.index]),
        (MONTHLY, MONTHLY.index.strftime("%YM%m")),
        (MONTHLY, MONTHLY.index.strftime("%b-%y")),
    ],
)
def test_times_along_the_top(tmp_path, table, headings):
    wide = table.T.set_axis(headings, axis=1).rename_axis("place", columns=None)
    wide.insert(0, "latitude", [47.4, 1.5, 8.25, -3.0])
    wide.insert(0, "unit", "mm")
    for content in wide.to_csv(), wide.iloc[:, ::-1].to_csv(), binary(wide.to_excel):
        assert_is_table(read(tmp_path, content), table)


def test_a_frame_is_turned_as_a_file_is():
    assert_same_fit(fit(chain(), 1), network := fit(chain(freq="D").T, 1))
    assert "Turned the table" in said(network)


def test_rows_that_only_two_columns_tell_apart(tmp_path):
    names = pd.MultiIndex.from_tuples([("", "Peru"), ("", "NA"), ("Yukon", "Canada"), ("Quebec", "Canada")])
    content = TABLE.T.set_axis(names).rename_axis(["Province", "Country"]).to_csv()
    assert list(read(tmp_path, content)) == ["Peru", "NA", "Yukon Canada", "Quebec Canada"]


def test_years_that_name_series_are_left_so(tmp_path):
    vintages = pd.DataFrame(unrelated(40, 10).to_numpy(), TABLE.index, map(str, range(2001, 2011)))
    assert_is_table(read(tmp_path, vintages.to_csv()), vintages)


@pytest.mark.parametrize(
    "data",
    [
        unrelated(200, 8).to_numpy().T,
        unrelated(300, 100).to_numpy().T,
        np.random.default_rng(0).standard_normal((20, 1000)),
        np.stack([chain(40, seed).T for seed in range(10)]),
    ],
)
def test_channels_first_is_refused_until_it_is_stated(data):
    with pytest.raises(ValueError, match="transpose=True"):
        as_panel(data)
    assert as_panel(data, transpose=False).n_series == data.shape[-1]
    np.testing.assert_array_equal(
        as_panel(data, transpose=True).values, np.swapaxes(data, -1, -2).reshape(-1, data.shape[-2])
    )


@pytest.mark.parametrize(("trials", "rows", "n"), [(1, 60, 300), (1, 20, 100), (100, 5, 40)])
def test_many_series_and_few_rows_are_no_cause_for_doubt(trials, rows, n):
    process = VARProcess(0.5 * np.eye(n))
    assert as_panel([process.simulate(rows, seed=k).to_numpy() for k in range(trials)]).n_series == n


def test_one_series_folded_into_months_is_refused(tmp_path):
    months = pd.date_range("2001", periods=12, freq="MS").strftime("%b")
    with pytest.raises(ValueError, match="one series with a row a year"):
        read(tmp_path, unrelated(40, 12).set_axis(months, axis=1).set_axis(YEARLY.index).to_csv())


LONG = TABLE.reset_index().melt("date", var_name="name")


@pytest.mark.parametrize(
    "long",
    [
        LONG,
        LONG.sort_values("date", kind="stable")[["name", "value", "date"]],
        LONG.rename(columns={"name": "unique_id"}),
        LONG.assign(unit="mm", flag=["A", "E"] * 80, height=np.repeat([408, 12, 3, 77], 40), empty=np.nan),
        LONG.assign(name=["ZÜRICH", *LONG.name[1:]]),
    ],
)
def test_long_format(tmp_path, long):
    assert_is_table(read(tmp_path, long.to_csv(index=False)))
    np.testing.assert_array_equal(as_panel(long).values, TABLE)


def test_long_format_with_holes_numbers_for_names_and_a_choice_of_series(tmp_path):
    content = LONG.assign(name=np.repeat([11, 25, 17, 3], 40)).drop([45, 46]).to_csv(index=False)
    wanted = TABLE.set_axis(["11", "25", "17", "3"], axis=1)
    wanted.iloc[5:7, 1] = np.nan
    assert_is_table(read(tmp_path, content), wanted)
    assert_is_table(read(tmp_path, content, columns=["17", "11"]), wanted[["17", "11"]])
    assert_is_table(read(tmp_path, content, exclude="25"), wanted.drop(columns="25"))


def test_long_format_within_subjects(tmp_path):
    content = pd.concat([LONG.assign(subject=1), LONG.assign(subject=2, value=-LONG.value)]).to_csv(
        index=False
    )
    first, second = read(tmp_path, content)
    assert_is_table(first)
    assert_is_table(second, -TABLE)


def test_several_values_are_trials_or_series_as_stated(tmp_path):
    content = LONG.assign(low=LONG.value - 5).to_csv(index=False)
    assert list(read(tmp_path, content, pivot="name"))[:3] == ["Zürich value", "Zürich low", "b value"]
    assert_is_table(read(tmp_path, content, columns="value"))
    assert [list(trial) for trial in read(tmp_path, content, trial="name")] == [["value", "low"]] * 4


def test_a_second_value_for_one_time_is_never_chosen_in_silence(tmp_path):
    with pytest.raises(ValueError, match=r"'b' has a second row.*skip_rows=\[162\]"):
        read(tmp_path, pd.concat([LONG, LONG[50:51]]).to_csv(index=False))


def test_the_subjects_of_a_yearly_panel_are_no_stretches_of_time():
    nr, step = np.divmod(np.arange(240), 8)
    with pytest.raises(ValueError, match=r"trial=\['nr'\]"):
        as_panel(
            chain(240).assign(nr=13 * nr, year=1980 + step, experience=5 * nr % 13 + 6 * (nr % 2) + step)
        )
