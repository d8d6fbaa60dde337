"""Finding the table in a grid of text cells: its header, its body and what surrounds them."""

import csv
import io
from collections import Counter
from collections.abc import Collection

import pandas as pd

from dwgref.runtime.wording import counted, listing, option
from dwgref.tables.numbers import decimal_evidence, is_missing, is_number, parse_column
from dwgref.tables.trials import suggests_trials

Grid = dict[int, list[str]]  # line number -> cells
_SAMPLE = 200


def split_lines(text: str, delimiter: str | None) -> tuple[Grid, str]:
    """The cells of delimited text, and the delimiter, which is the one that yields the most numbers."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    head = text.split("\n", _SAMPLE)[:_SAMPLE]
    if delimiter is None and head[0].lower().strip('"').startswith("sep=") and len(head[0].strip('"')) == 5:
        delimiter = head[0].strip('"')[4]
    if delimiter is None:
        delimiter = max("\t;,| ", key=lambda candidate: _merit(head, candidate))
    if len(delimiter) != 1:
        raise ValueError(f"delimiter must be one character, not {delimiter!r}.")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    grid, line = {}, 1
    try:
        for cells in reader:
            grid[line], line = [cell.strip().strip("\u200b\ufeff") for cell in cells], reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Line {line} cannot be read ({error}); is a quotation mark unmatched?") from None
    return grid, delimiter


def _merit(lines: list[str], delimiter: str) -> tuple[bool, float]:
    try:
        rows = [
            next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
            for line in lines
            if line.strip()
        ]
    except csv.Error:
        return False, 0
    rows = rows[len(rows) // 2 :]  # clear of any title
    width, agreeing = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or 2 * agreeing < len(rows):
        return False, delimiter == "\t"
    numeric = any(is_number(cell.strip()) for row in rows for cell in row[:50])
    # A comma or a space may sit inside a number or a date; the other delimiters do not.
    return numeric, {",": 2, " ": 1}.get(delimiter, 3)


def grid_to_frame(
    grid: Grid,
    header: int | None,
    skip_rows: Collection[int],
    decimal: str | None,
    delimiter: str,
    trial: Collection[object],
) -> tuple[pd.DataFrame, list[str]]:
    """The table, indexed by line number, with numeric columns converted; and notes on what was left.

    `trial` holds the names of the columns that are stated to give the trials.
    """
    notes = [f"Skipped line {listing(sorted(skip_rows))}, as asked."] if skip_rows else []
    filled = {line: cells for line, cells in grid.items() if any(cells) and line not in skip_rows}
    if not filled:
        raise ValueError("It holds no data.")
    lines = list(filled)
    sample = [filled[line] for line in lines[len(lines) // 2 :][:_SAMPLE]]
    in_use = sum(any(column) for column in zip(*_rectangular(sample, max(map(len, sample)))))
    if header is None:
        header = _find_header(filled, in_use)
    elif header and header not in filled:
        raise ValueError(f"Line {header} is blank or beyond the end, so it cannot be the header.")
    first = header or next((line for line in lines if _is_data(filled[line], in_use)), lines[0])
    body = [line for line in lines if line >= first and line != header]
    while body and _is_remark(filled[body[-1]], in_use):
        body.pop()
    body = [
        line for line in body if not (filled[line][0].startswith("#") and _is_remark(filled[line], in_use))
    ]
    if not body:
        raise ValueError("It has a header but no rows of numbers.")
    kept = {header, *body}
    if around := [line for line in lines if line not in kept]:
        notes.append(
            f"Left out {counted(len(around), 'line')} of titles or remarks (line {listing(around)})."
        )
    if blank := sum(line not in filled and line not in skip_rows and line > first for line in grid):
        notes.append(f"Left out {counted(blank, 'blank row')}.")

    rows = [filled[line] for line in body]
    names = _names(filled[header] if header else [], rows, body)
    if not header:
        notes.append("There is no header, so the columns are numbered.")
    if short := [
        line for line, row in zip(body, rows) if len(row) < len(names) and names[len(row)] and header
    ]:
        notes.append(f"Line {listing(short)} ended early, so the last cells count as missing.")
    names = [name or f"column {k + 1}" for k, name in enumerate(names)]
    columns = list(zip(*_rectangular(rows, len(names))))
    decimal = decimal or _decimal_mark(columns, delimiter)
    frame = pd.DataFrame({k: _typed(column, decimal) for k, column in enumerate(columns)}, index=body)
    for k, (name, cells) in enumerate(zip(names, columns)):
        names_trials = name in trial or (suggests_trials(name) and all(map(str.isdigit, cells)))
        if names_trials and len(set(cells)) > frame[k].nunique():  # as numbers, 1.1 and 1.10 would be one
            frame[k] = [None if is_missing(cell) else cell for cell in cells]
    frame.columns = names
    unused = [name == f"column {k + 1}" and not any(columns[k]) for k, name in enumerate(names)]
    return frame.loc[:, [not flag for flag in unused]], notes


def _rectangular(rows: list[list[str]], width: int) -> list[list[str]]:
    return [row if len(row) == width else (row + [""] * width)[:width] for row in rows]


def _is_wide(cells: list[str], in_use: int) -> bool:
    return sum(map(bool, cells)) >= max(in_use / 2, min(in_use, 2))


def _is_data(cells: list[str], in_use: int) -> bool:
    values = [is_number(cell) or is_missing(cell) for cell in cells if cell]
    return _is_wide(cells, in_use) and any(map(is_number, cells)) and 3 * sum(values) >= len(values)


def _is_remark(cells: list[str], in_use: int) -> bool:
    """Prose rather than a row of the table: it starts with words and holds no numbers."""
    text = next(cell for cell in cells if cell)
    if text.startswith("#") and not is_missing(text):
        return True
    words = sum(character.isalpha() for character in text) > sum(character.isdigit() for character in text)
    return words and not is_missing(text) and not any(map(is_number, cells))


def _find_header(filled: Grid, in_use: int) -> int:
    """The header's line, or 0 if there is none."""
    lines = list(filled)[:_SAMPLE]
    data = [_is_data(filled[line], in_use) for line in lines]
    labelled = [filled[line][0].endswith(":") or filled[line][0].startswith("#") for line in lines]
    # Titles such as "Latitude:;-16.6" can look like data, but the data goes on from where it starts.
    start = next((k for k in range(len(lines)) if all(data[k : k + 2]) and not labelled[k]), None)
    if start is None:
        return next((line for line in lines if _is_wide(filled[line], in_use)), lines[0])
    numbers = [sum(map(is_number, filled[line])) for line in lines]
    usual = max(numbers[start:][1:], default=numbers[start])
    fewer = numbers[start] < usual and any(
        cell and not is_number(cell) and not is_missing(cell) and is_number(below)
        for cell, below in zip(filled[lines[start]], filled[lines[start + 1]])
    )
    width = max(k for k, cell in enumerate(filled[lines[start]]) if cell)
    above = [k for k in range(start) if not data[k] and _is_wide(filled[lines[k]], in_use - 1)]
    above = [k for k in above if len(filled[lines[k]]) >= width and not filled[lines[k]][0].endswith(":")]
    if not above:
        return lines[start] if fewer or _names_are_numbers([filled[line] for line in lines[start:]]) else 0
    top = above[-1]
    # With two rows of names, such as names over units, the second is then reported as a stray row.
    named = [sum(map(bool, filled[line])) for line in lines]
    if (
        top - 1 in above
        and lines[top - 1] == lines[top] - 1
        and not labelled[top - 1]
        and named[top - 1] >= in_use > 1
    ):
        top -= 1
    return lines[top]


def _names_are_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row names the columns with numbers: 0, 1, 2, or codes, with or without 'date'."""
    first, rest = rows[0], rows[1:]
    if not rest:
        return False
    if not any(map(str.isdigit, first[0])) and all(any(map(str.isdigit, row[0])) for row in rest):
        return all(map(str.isdigit, first[1:]))
    whole = [cell.lstrip("-").isdigit() for row in rest for cell in row]
    counting = any(first == [str(k + base) for k in range(len(first))] for base in (0, 1))
    codes = all(map(str.isdigit, first)) and len(set(first)) == len(first) and 10 * sum(whole) < len(whole)
    return len(first) > 1 and (codes or (counting and not all(whole)))


def _names(header: list[str], rows: list[list[str]], lines: list[int]) -> list[str]:
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    names = [" ".join(name.split()) for name in header] or [""] * usual
    if names[0].startswith("# ") or (names[0] == "#" and len(names) > usual):  # as NumPy writes it
        names = ([names[0][2:]] if names[0] != "#" else []) + names[1:]
    if len(names) == usual - 1 and any(row[-1] for row in rows if len(row) == usual):
        names = ["", *names]  # R writes no name over its row names
    for line, row in zip(lines, rows):
        if any(row[len(names) :]):
            raise ValueError(
                f"Line {line} has {len(row)} cells, and the table has {len(names)} columns. Quote cells that "
                f"hold the delimiter, or leave the line out with {option('skip_rows', [line])}."
            )
    return names


def _decimal_mark(columns: list[tuple[str, ...]], delimiter: str) -> str:
    step = max(1, len(columns) * len(columns[0]) // 20_000)
    mark, doubtful = decimal_evidence(cell for column in columns for cell in column[::step])
    if mark is None and doubtful and (delimiter == ";" or any("," in cell for cell in doubtful)):
        if delimiter == ",":
            return "."
        raise ValueError(
            f"A number such as {doubtful[0]!r} may have a decimal mark or a thousands separator. "
            f"Say which is the decimal mark with {option('decimal', ',')} or {option('decimal', '.')}."
        )
    return mark or "."


def _typed(cells: tuple[str, ...], decimal: str) -> object:
    """Floats if all are numbers. Otherwise objects, so that the text can be named later."""
    values, text_rows = parse_column(cells, decimal)
    if not text_rows:
        return values
    mixed = values.astype(object)
    mixed[text_rows] = [cells[row] for row in text_rows]
    return mixed
