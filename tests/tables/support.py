"""One table, and ways to save and read it."""

import io

import numpy as np

from dwgref import read_table
from tests.support import chain

TABLE = (chain(40, freq="D") * 400 + 2000).round(2).rename(columns={"a": "Zürich"})
CLEAN = TABLE.to_csv(lineterminator="\n")


def read(tmp_path, content, name="data.txt", **options):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **options)


def binary(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def with_line(number, text, table=CLEAN):
    lines = table.splitlines()
    return "\n".join([*lines[: number - 1], text, *lines[number - 1 :]])


def assert_is_table(table, wanted=TABLE):
    assert list(table.index) == list(wanted.index)
    assert list(table) == list(wanted)
    np.testing.assert_allclose(table, wanted, rtol=1e-14)
