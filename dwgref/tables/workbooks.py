"""A sheet of an Excel workbook as delimited text, so that one reader finds the table in both."""

import csv
import datetime
import io
import warnings
from itertools import islice
from typing import IO, Any

import openpyxl
import pandas as pd
from openpyxl.utils import get_column_letter

from dwgref.runtime.arguments import position_of
from dwgref.runtime.wording import listing, option
from dwgref.tables.numbers import decimal_mark, is_number

Sheet = list[list[Any]]
MOST_EMPTY_CELLS = 5_000_000
_SAMPLED_ROWS, _SAMPLED_CELLS = 200, 20_000
_FEWEST_ROWS = 3  # with a number, in a sheet that holds a table


def sheet_as_text(
    file: IO[bytes], is_zip: bool, sheet: str | None, decimal: str | None, notes: list[str]
) -> tuple[str, str]:
    """The sheet with tabs between cells and a line for each row, and the decimal mark of that text."""
    with (
        warnings.catch_warnings(action="ignore"),
        pd.ExcelFile(file, engine="calamine") as book,
    ):  # about styles
        names = book.sheet_names
        names = names if sheet is None else [names[position_of(sheet, names, "sheet")]]
        formulas = _survey(file, names) if is_zip else {}
        frames = pd.read_excel(book, names, header=None, dtype=object, na_filter=False)
    sheets = {name: frame.to_numpy().tolist() for name, frame in frames.items()}
    name = _choose_sheet(sheets, notes)
    rows = sheets[name]
    _require_stored_values(rows, formulas.get(name, []))
    texts = (cell.strip() for row in rows for cell in row if cell and isinstance(cell, str))
    decimal = decimal or decimal_mark(islice(texts, _SAMPLED_CELLS), "\t")
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    writer.writerows([_written(cell, decimal) for cell in row] for row in rows)
    return out.getvalue(), decimal


def _survey(file: IO[bytes], names: list[str]) -> dict[str, list[Any]]:
    """Each sheet's formulas. Calamine fills in every cell up to the farthest, so that is checked first."""
    book = openpyxl.load_workbook(file, read_only=True)
    return {sheet.title: _formulas(sheet) for sheet in book.worksheets if sheet.title in names}


def _formulas(sheet: Any) -> list[Any]:
    sheet.reset_dimensions()  # which would pad the rows
    formulas, n_filled, last_row, width = [], 0, 0, 0
    for row in sheet.iter_rows():
        if filled := [cell for cell in row if cell.value is not None]:
            n_filled, last_row, width = n_filled + len(filled), filled[0].row, max(width, filled[-1].column)
            formulas += [cell for cell in filled if cell.data_type == "f"]
    if last_row * width - n_filled > MOST_EMPTY_CELLS:
        raise ValueError(
            f"Sheet {sheet.title!r} reaches to row {last_row:,} and column {get_column_letter(width)}, which "
            f"passes the limit of {MOST_EMPTY_CELLS:,} empty cells. Delete any cells far from the table."
        )
    return formulas


def _choose_sheet(sheets: dict[str, Sheet], notes: list[str]) -> str:
    counts = {
        name: [sum(is_number(str(cell)) for cell in row[:50]) for row in rows[:_SAMPLED_ROWS]]
        for name, rows in sheets.items()
    }
    tables = [name for name in sheets if sum(map(bool, counts[name])) >= _FEWEST_ROWS]
    fullest = max(sheets, key=lambda name: sum(counts[name]))
    if len(tables) > 1:
        raise ValueError(
            f"It has the sheets {listing(tables)}. Choose one, as with {option('sheet', fullest)}."
        )
    if sum(map(bool, sheets.values())) > 1:
        notes.append(f"Read the sheet {fullest!r}, since no other holds a table.")
    return fullest


def _require_stored_values(rows: Sheet, formulas: list[Any]) -> None:
    """Programs that write a formula leave its value out, or store 0, until a spreadsheet has computed it."""
    stored = (
        row[cell.column - 1 : cell.column] for cell in formulas for row in rows[cell.row - 1 : cell.row]
    )
    if formulas and not any(map(any, stored)):
        raise ValueError(
            f"Cell {formulas[0].coordinate} holds a formula that was never computed. "
            "Open the workbook in a spreadsheet, recalculate it and save it."
        )


def _written(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime.timedelta):
        return f"{cell.days} days {datetime.timedelta(0, cell.seconds, cell.microseconds)}"
    return (
        cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else " ".join(str(cell).split())
    )
