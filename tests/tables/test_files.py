"""Files as people and spreadsheets save them."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

from dwgref import fit, read_table
from tests.support import assert_same_fit, chain
from tests.tables.support import CLEAN, TABLE, assert_is_table, binary, read, with_line

SAME = {
    "tabs": TABLE.to_csv(sep="\t"),
    "spaces": TABLE.to_csv(sep=" "),
    "decimal commas": TABLE.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "thousands": TABLE.map("{:,.2f}".format).to_csv(),
    "titles": "Daily readings\nUnit:,mm\n\n" + CLEAN + "\nSource: a survey\n",
    "blank rows": with_line(9, ",,,,") + "\n\n",
    "padded": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Latin-1": CLEAN.encode("latin-1"),
    "UTF-16": TABLE.to_csv(sep="\t").encode("utf-16"),
    "American dates": TABLE.to_csv(date_format="%m/%d/%y"),
    "named months": TABLE.to_csv(date_format="%d %b %Y"),
    "packed dates": TABLE.to_csv(date_format="%Y%m%d"),
    "serial dates": TABLE.set_axis(pd.RangeIndex(44928, 44968, name="date")).to_csv(),
    "date in parts": TABLE.assign(year=2023, month=TABLE.index.month, day=TABLE.index.day).to_csv(
        index=False
    ),
    "saved index": TABLE.reset_index().to_csv(),
    "newest first": TABLE[::-1].to_csv(),
    "units": with_line(2, "unit,mm,mm,mm,mm"),
    "a row above the names": "Price,Close,Close,Close,Close\n" + CLEAN,
    "a row for the index's name": with_line(2, "date,,,,").replace("date", "Ticker", 1),
    "a title as wide as the table": "Readings, daily, by site, in mm, final\n" + CLEAN,
    "a second table": CLEAN + "\nYearly totals\ndate,Zürich,b,c,d\n2023,1,2,3,4\n2024,1,2,3,4\n",
    "the same dates again": CLEAN + (TABLE + 1).to_csv(),
    "a wider second table": CLEAN + "\nsite,x,y,z,u,v,w\nnorth,1,2,3,4,5,6\n",
    "comments": "# by hand, 2023\n" + with_line(9, "# checked, 1, 2"),
    "aligned": TABLE.reset_index().to_string(index=False),
    "quoted and padded": TABLE.map("{:,.2f}".format).to_csv().replace(',"', ', "'),
    "thousands as K": (TABLE / 1000).map("{:.5f}K".format).to_csv(),
    "a heading on two lines": CLEAN.replace("date", '"date\n(local)"'),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Excel": binary(lambda file: TABLE.to_excel(file, startrow=2, startcol=1)),
    "Parquet": binary(TABLE.to_parquet),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("mapped", [False, True])
def test_saved_forms_read_as_the_clean_table(tmp_path, monkeypatch, name, mapped):
    if mapped:
        monkeypatch.setattr("dwgref.tables.files._WORTH_MAPPING", 0)
    assert_is_table(read(tmp_path, SAME[name]))


@pytest.mark.parametrize("write", [np.save, np.savez, np.savetxt])
def test_numpy_files(tmp_path, write):
    np.testing.assert_array_equal(read(tmp_path, binary(lambda file: write(file, TABLE.to_numpy()))), TABLE)


@pytest.mark.parametrize("word", ["", "NA", "n/a", "NaN", "null", "#N/A", "-", ".", "?"])
def test_spellings_of_missing(tmp_path, word):
    holed = TABLE.mask(TABLE > 2700)
    np.testing.assert_array_equal(read(tmp_path, holed.to_csv(na_rep=word)), holed)


@pytest.mark.parametrize("name", ["year", "t", "sample", "Unnamed: 0", "Time (s)", "serial"])
def test_counters_are_never_series(tmp_path, name):
    table = read(tmp_path, TABLE.set_axis(pd.RangeIndex(1950, 1990, name=name)).to_csv())
    assert list(table) == list(TABLE)
    assert list(fit(TABLE.reset_index(drop=True).assign(**{name: range(1950, 1990)})).names) == list(TABLE)


def two_sheets(file):
    with pd.ExcelWriter(file) as book:
        TABLE.to_excel(book, sheet_name="data")
        TABLE[:3].to_excel(book, sheet_name="notes")


@pytest.mark.parametrize(
    ("content", "words", "settle"),
    [
        (with_line(2, "unit,m,kg,s,A").replace("date", "when"), "line 2", {"skip_rows": [2]}),
        (with_line(20, CLEAN.splitlines()[0]), "line 20", {"skip_rows": [20]}),
        (CLEAN + "Total,1,2,3,4", "'Total'", {"skip_rows": [42]}),
        (
            TABLE.to_csv(index=False) + ",".join(map(str, TABLE.sum())),
            "total of its column",
            {"skip_rows": [42]},
        ),
        (with_line(5, "2024-01-01,1,2,3,4,5"), "Line 5 has 6 cells", {"skip_rows": [5]}),
        (TABLE.assign(note=["dry", "wet"] * 20).to_csv(), "holds text", {"exclude": ["note"]}),
        (TABLE.map(lambda x: f"{1 + x / 1000:.3f}").to_csv(sep=";"), "thousands separator", {"decimal": "."}),
        (CLEAN.replace(",c,", ",b,"), "more than once: 'b'", {"number_repeats": True}),
        (binary(two_sheets), "sheets 'data', 'notes'", {"sheet": "data"}),
    ],
    ids=["units", "header again", "total", "bare total", "extra cell", "text", "1.234", "repeats", "sheets"],
)
def test_a_doubt_names_its_cause_and_the_option_that_settles_it(tmp_path, content, words, settle):
    [(name, value)] = settle.items()
    with pytest.raises(ValueError, match=f"{words}.*{re.escape(f'{name}={value!r}')}"):
        read(tmp_path, content)
    assert read(tmp_path, content, **settle).shape == TABLE.shape


def test_day_and_month_in_doubt(tmp_path):
    content = TABLE[:3].set_axis(pd.Index(["01/02/2020", "01/02/2021", "01/02/2022"], name="date")).to_csv()
    with pytest.raises(ValueError, match="dayfirst=True"):
        read(tmp_path, content)
    assert read(tmp_path, content, dayfirst=True).index[0] == pd.Timestamp("2020-02-01")


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b\n", bytes(range(256)), SAME["Excel"][:900], SAME["Parquet"][:900], b"\x93NUMPY\x01"],
    ids=["empty", "header", "binary", "cut Excel", "cut Parquet", "cut NumPy"],
)
def test_unreadable_files_are_named(tmp_path, content):
    with pytest.raises(ValueError, match=r"data\.txt: "):
        read(tmp_path, content)


def test_nothing_is_left_out_without_a_word(tmp_path):
    content = "A title\n" + TABLE.assign(site="north", row=range(40), empty=np.nan).to_csv()
    notes = " ".join(fit(read(tmp_path, content, exclude=["d"])).notes)
    assert all(word in notes for word in ("line 1", "'site'", "'row'", "'empty'", "'d'"))


def test_files_and_a_trial_column_are_the_same_trials(tmp_path):
    trials, paths = [chain(60, seed) for seed in range(3)], [tmp_path / f"{k}.csv" for k in range(3)]
    for trial, path in zip(trials, paths):
        trial.to_csv(path, index=False)
    long = pd.concat(trials, keys=list("xyz"), names=["mouse", "step"]).to_csv()
    assert_same_fit(fit(trials), fit(read_table(paths)))
    assert_same_fit(fit(trials), fit(read(tmp_path, long, trial="mouse")))


def test_fred_md_as_published(real_data):
    path = real_data("as_saved/fred_md.csv")
    with pytest.raises(ValueError, match=r"transform_row=2\.$") as refusal:
        read_table(path)
    assert "skip_rows" not in str(refusal.value)
    levels = pd.read_csv(path, skiprows=[1], index_col=0, parse_dates=True).dropna(how="all")
    np.testing.assert_allclose(read_table(path, skip_rows=[2]), levels)
    np.testing.assert_allclose(read_table(path, transform_row=2).RPI, np.log(levels.RPI).diff()[2:])


@pytest.mark.parametrize(
    "above", ["Transform:,1,2,3,4,5,6,7", "factors,0,1,1,0,1,1,0\ntransform,1,2,3,4,5,6,7"]
)
def test_all_seven_transformation_codes(tmp_path, above):
    x = TABLE.b
    content = with_line(2, above, pd.DataFrame(dict.fromkeys("tuvwxyz", x)).to_csv())
    table = read(tmp_path, content, transform_row=2 + above.count("\n"))
    logs = np.log(x)
    wanted = [x, x.diff(), x.diff().diff(), logs, logs.diff(), logs.diff().diff(), (x / x.shift() - 1).diff()]
    np.testing.assert_allclose(table, pd.concat(wanted, axis=1)[2:])
    assert sum("Took" in note for note in table.attrs["notes"]) == 1


@pytest.mark.slow
def test_inmet_station_as_published(real_data):
    path = real_data("as_saved/inmet_station.csv")
    raw = pd.read_csv(path, sep=";", decimal=",", skiprows=8, encoding="latin-1")
    tidied = raw.iloc[:, 2:-1].set_axis(
        pd.to_datetime(raw.iloc[:, 0] + raw.iloc[:, 1], format="%Y/%m/%d%H%M UTC")
    )
    assert_same_fit(fit(tidied), fit(read_table(path)))


def test_flu_trends_as_published(real_data):
    path = real_data("as_saved/flu_v2.txt")
    with pytest.raises(ValueError, match="'Washington', 'New York'"):
        read_table(path)
    table = read_table(path, number_repeats=True)
    np.testing.assert_array_equal(table, pd.read_csv(path, skiprows=8, index_col=0))


DAYS, MONTHS = pd.date_range("2021-03-01", periods=400), pd.date_range("1990", periods=400, freq="MS")


TIMES = {
    "day of year": {"YEAR": DAYS.year, "DOY": DAYS.day_of_year},
    "short names": {"yr": MONTHS.year, "mo": MONTHS.month},
    "month first": {"Monat": MONTHS.strftime("%m.%Y")},
    "year first": {"date": MONTHS.strftime("%Y.%m")},
    "epoch seconds": {"created": 1_600_000_000 + 60 * np.arange(400) + np.arange(400) % 3},
    "two dates": {"updated": DAYS[::-1], "date": DAYS},
}


@pytest.mark.parametrize("name", TIMES)
def test_numeric_times_put_newest_first_rows_in_order(tmp_path, name):
    table = read(tmp_path, chain().assign(**TIMES[name])[::-1].to_csv(index=False))
    assert_same_fit(fit(chain(), 1), fit(table, 1))


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"left": range(400, 0, -1)}, "'left' counts down"),
        ({"date": DAYS.strftime("%d%m%Y")}, "do not sort as numbers"),
        ({"sent": DAYS, "seen": DAYS[::-1]}, "different orders"),
    ],
)
def test_an_order_in_doubt_is_refused(tmp_path, columns, words):
    content = chain().assign(**columns).to_csv(index=False)
    with pytest.raises(ValueError, match=words):
        read(tmp_path, content)
    np.testing.assert_allclose(read(tmp_path, content, time=False)[list("abcd")], chain())


def test_a_name_alone_gives_a_column_no_role(tmp_path):
    counts = (20 + 3 * chain(freq="D")).round().set_axis(["time", "run", "id", "session"], axis=1)
    assert list(read(tmp_path, counts.to_csv())) == list(counts)
    assert len(read(tmp_path, chain().assign(patient_id=np.arange(400) // 100).to_csv(index=False))) == 4
    assert list(read(tmp_path, chain().set_axis([101, 205, 307, 9], axis=1).to_csv(index=False)))[1] == "205"


def test_what_the_reader_settled_stays_settled(tmp_path):
    """Through slices, arithmetic and a table of exog, and without the help of `attrs`."""
    table = read(tmp_path, TABLE.assign(year=range(1950, 1990)).to_csv(), columns=["b", "year"])
    assert any("'Zürich'" in note for note in table.attrs["notes"])
    table.attrs = {"notes": "from lab"}
    for derived in (
        table[5:],
        np.log(table),
        table - table.mean(),
        pd.concat([table[:9], table[9:]]),
        pickle.loads(pickle.dumps(table)),
    ):
        network = fit(derived, 1, exog=np.cos(np.arange(len(derived))), terms=None)
        assert list(network.names) == ["b", "year"]
        assert sum("'Zürich'" in note for note in network.notes) == 1


def test_one_line_or_one_code_needs_no_list(tmp_path):
    table = read(
        tmp_path,
        with_line(2, "unit,mm,mm,mm,mm", TABLE.mask(TABLE > 2700).to_csv(na_rep="gone")),
        skip_rows=2,
        missing="gone",
    )
    np.testing.assert_array_equal(table, TABLE.mask(TABLE > 2700))


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["TNFα", "IFNγ", "NFκB", "µg"], "utf-8"),
        (["北京", "Москва", "°C", "é"], "utf-8"),
        (["TNFα", "€", "é", "x"], "utf-16"),
        (["€", "Œuvre", "°C", "ß"], "cp1252"),
    ],
)
def test_names_keep_their_letters(tmp_path, names, encoding):
    assert list(read(tmp_path, TABLE.set_axis(names, axis=1).to_csv().encode(encoding))) == names


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "mac_roman", "cp850"])
def test_a_stated_encoding_is_used(tmp_path, encoding):
    assert_is_table(read(tmp_path, CLEAN.encode(encoding), encoding=encoding))


def test_a_stated_encoding_is_never_replaced_by_a_guess(tmp_path):
    with pytest.raises(ValueError, match="cannot be read as utf-8"):
        read(tmp_path, CLEAN.encode("latin-1"), encoding="utf-8")


def test_names_that_only_several_rows_tell_apart(tmp_path):
    names = pd.MultiIndex.from_product([["Open", "Close"], ["X", "Y"]], names=["Price", "Ticker"])
    wide = TABLE.set_axis(names, axis=1)
    for content in wide.to_csv(), binary(wide.to_excel):
        table = read(tmp_path, content)
        assert list(table) == ["Open X", "Open Y", "Close X", "Close Y"]
        np.testing.assert_array_equal(table, TABLE)


LONG = chain(6000, freq="h")


@pytest.mark.parametrize("piece", [2**21, 2**14])
def test_what_the_first_lines_do_not_show(tmp_path, monkeypatch, piece):
    """A spelling of missing, a short row and a second table, all far beyond the sample."""
    monkeypatch.setattr("dwgref.tables.body._PIECE_BYTES", piece)
    lines = LONG.to_csv(lineterminator="\n").splitlines()
    lines[5000] = lines[5000].rsplit(",", 1)[0] + ",n.d."
    lines[5500] = lines[5500].rsplit(",", 1)[0]
    content = "\n".join([*lines, "", "Means", "a,b", "1.5,2.5", "3.5,4.5"])
    wanted = LONG.copy()
    wanted.iloc[[4999, 5499], -1] = np.nan
    np.testing.assert_array_equal(read(tmp_path, content), wanted)
    assert read(tmp_path, content, header=6004).to_numpy().tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_lines_are_counted_past_a_cell_that_spans_two(tmp_path):
    content = TABLE.assign(remark=["two\nlines"] + [""] * 39).to_csv() + "Total,1,2,3,4,"
    with pytest.raises(ValueError, match=r"skip_rows=\[43\]"):
        read(tmp_path, content, exclude="remark")


def test_a_stray_quotation_mark_swallows_no_rows(tmp_path):
    content = TABLE.assign(remark=["x"] * 30 + ["Q"] + ["x"] * 9).to_csv().replace("Q", '"5 inches')
    with pytest.raises(ValueError, match="Line 32 opens a quotation mark"):
        read(tmp_path, content, exclude="remark")


def test_a_blank_in_aligned_columns_shifts_nothing(tmp_path):
    holed = TABLE.reset_index()
    holed.loc[7, "b"] = np.nan
    with pytest.raises(ValueError, match="Line 9 has 4 cells"):
        read(tmp_path, holed.to_string(index=False, na_rep=""))


def test_a_missing_first_value_makes_no_header(tmp_path):
    holed = TABLE.mask(TABLE.iloc[0, 0] == TABLE)
    np.testing.assert_array_equal(read(tmp_path, holed.to_csv(index=False, header=False)), holed)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(8)
        + np.random.default_rng(3).normal(0, 0.4, (60, 8)).round(2) * (np.arange(60) > 0)[:, None]
        + 0.5,
        np.r_[[[1, 2, 3]], np.random.default_rng(3).poisson(2, (60, 3))],
    ],
    ids=["a yield curve", "counts"],
)
def test_a_first_row_that_happens_to_rise_is_data(tmp_path, values):
    np.testing.assert_array_equal(
        read(tmp_path, binary(lambda file: np.savetxt(file, values, "%.17g"))), values
    )


def test_steady_growth_without_a_header_is_no_time(tmp_path):
    table = TABLE.assign(Zürich=np.random.default_rng(0).poisson(300, 40).cumsum())
    np.testing.assert_array_equal(read(tmp_path, table.to_csv(index=False, header=False)), table)
