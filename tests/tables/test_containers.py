"""Compressed files, workbooks, and the files of other programs."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from dwgref import read_table
from dwgref.tables import files
from tests.tables.support import CLEAN, TABLE, assert_is_table, binary, read

PLAIN = TABLE.set_axis(list("abcd"), axis=1)
VECTORS = {name: column.to_numpy() for name, column in PLAIN.items()}


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed(tmp_path, suffix):
    TABLE.to_csv(path := tmp_path / f"data.csv.{suffix}")
    assert_is_table(read_table(path))


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    PLAIN.to_stata(path := tmp_path / "data.dta", version=version)
    assert_is_table(read_table(path), PLAIN)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ({**VECTORS, "rate": 250}, list("abcd")),
        ({"recording": VECTORS}, [f"recording.{name}" for name in "abcd"]),
        ({"x": PLAIN.to_numpy(), "t": np.arange(40), "title": "text"}, [0, 1, 2, 3]),
    ],
)
def test_matlab(tmp_path, content, names):
    scipy.io.savemat(path := tmp_path / "data.mat", content)
    assert_is_table(read_table(path), pd.DataFrame(PLAIN.to_numpy(), columns=names))


def test_matlab_keeps_its_trials_last(tmp_path):
    scipy.io.savemat(path := tmp_path / "data.mat", {"x": np.dstack([TABLE.T, TABLE.T + 1])})
    with pytest.raises(ValueError, match="series by time by trials, use transpose=True"):
        read_table(path)
    np.testing.assert_array_equal(read_table(path, transpose=True), [TABLE, TABLE + 1])


def test_an_archive_holds_series_or_trials_or_needs_a_choice(tmp_path):
    assert list(read(tmp_path, binary(lambda file: np.savez(file, **VECTORS)))) == list("abcd")
    assert len(read(tmp_path, binary(lambda file: np.savez(file, TABLE, TABLE[:20])))) == 2
    mixed = binary(lambda file: np.savez(file, truth=np.eye(3), x=TABLE))
    with pytest.raises(ValueError, match="sheet='x'"):
        read(tmp_path, mixed)
    np.testing.assert_array_equal(read(tmp_path, mixed, sheet="x"), TABLE)


def test_text_may_begin_as_parquet_does(tmp_path):
    assert list(read(tmp_path, "PAR1,PAR2\n1.5,2\n0.5,7\n3.5,1\n")) == ["PAR1", "PAR2"]


def test_the_limit_of_size_comes_before_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "as_utf8", None)  # which would be called with the content
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.LARGEST_FILE + 1)
    with pytest.raises(ValueError, match="limited to 1 GiB"):
        read_table(path)
    monkeypatch.setattr(files, "LARGEST_FILE", 10_000)
    for name, content in ("data.csv.gz", gzip.compress(CLEAN.encode() * 9)), ("data", binary(TABLE.to_excel)):
        assert len(content) < 10_000
        with pytest.raises(ValueError, match="limited to"):
            read(tmp_path, content, name)


@pytest.mark.parametrize("name", ["data.csv.gz", "data.zip", "data.mat", "data.dta"])
def test_a_damaged_container_is_named(tmp_path, name):
    with pytest.raises(ValueError, match=name):
        read(tmp_path, gzip.compress(CLEAN.encode())[:200], name)


def workbook(change, table=TABLE):
    book = openpyxl.load_workbook(io.BytesIO(binary(table.to_excel)))
    change(book)
    return binary(book.save)


def test_a_stray_cell(tmp_path):
    assert_is_table(read(tmp_path, workbook(lambda book: book.active.cell(300, 30, "checked"))))
    with pytest.raises(ValueError, match="row 1,048,576 and column XFD"):
        read(tmp_path, workbook(lambda book: book.active.cell(1_048_576, 16_384, "x")))


def test_a_sheet_of_prose_is_passed_over(tmp_path):
    table = read(tmp_path, workbook(lambda book: book.create_sheet("Read me", 0).append(["Version", 2])))
    assert_is_table(table)
    assert "Read the sheet 'Sheet1'" in table.attrs["notes"][0]


def test_numbers_as_headings(tmp_path):
    table = read(tmp_path, binary(TABLE.set_axis([0.5, 1, 2, 10], axis=1).to_excel))
    assert_is_table(table, TABLE.set_axis(["0.5", "1", "2", "10"], axis=1))


def test_durations(tmp_path):
    elapsed = pd.to_timedelta(np.arange(40), unit="h")

    def as_durations(book):
        for row, duration in enumerate(elapsed, 2):
            book.active.cell(row, 1, duration.to_pytimedelta()).number_format = "[h]:mm:ss"

    assert_is_table(read(tmp_path, workbook(as_durations)), TABLE.set_axis(elapsed))


def test_numbers_stored_as_text_beside_true_ones(tmp_path):
    mixed = (TABLE / 1000).round(3).assign(b=TABLE.b.map(lambda x: str(x).replace(".", ",")))
    assert_is_table(read(tmp_path, binary(mixed.to_excel)), mixed.assign(b=TABLE.b))


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_need_their_values(tmp_path, engine):
    content = binary(lambda file: TABLE.assign(d="=B2*2").to_excel(file, engine=engine))
    with pytest.raises(ValueError, match="E2 holds a formula that was never computed"):
        read(tmp_path, content)


def test_computed_formulas_are_read(tmp_path):
    def write(file):
        with pd.ExcelWriter(file, engine="xlsxwriter") as book:
            TABLE.assign(d=0).to_excel(book)
            for row, value in enumerate(TABLE.d, 1):
                book.sheets["Sheet1"].write_formula(row, 4, "=B2*2", value=value)

    assert_is_table(read(tmp_path, binary(write)))


def test_another_kind_of_archive_is_told_apart(tmp_path):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("content.xml", "")

    with pytest.raises(ValueError, match=r"no \.xlsx workbook"):
        read(tmp_path, binary(write), "data.ods")


def test_an_archive_with_more_in_it(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
        archive.writestr("__MACOSX/._data.csv", "attributes")
    assert_is_table(read_table(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README", "About")
    with pytest.raises(ValueError, match=r"sheet='data\.csv'"):
        read_table(path)
    assert_is_table(read_table(path, sheet="data.csv"))
