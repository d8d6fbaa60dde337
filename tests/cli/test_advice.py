"""The first option that an error suggests, pasted as printed, gives the clean table's result."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.support import chain
from tests.tables.support import binary, with_line

DATED = chain(120, freq="D").round(3)
BARE, HOLED = DATED.reset_index(drop=True), DATED.mask(DATED > 2.5)
MICE = pd.concat([BARE[:60].assign(mouse="x y"), BARE[60:].assign(mouse="z")])
CODES = "Transform:,2,2,2,2"


def text(table, **options):
    return table.to_csv(index=isinstance(table.index, pd.DatetimeIndex), **options)


def sheets(file):
    with pd.ExcelWriter(file) as book:
        DATED.describe().to_excel(book, sheet_name="Read me")
        DATED.to_excel(book, sheet_name="The data")


CASES = {
    "a hidden character": (text(HOLED, na_rep="<\xa01"), HOLED),
    "a code with a minus": (text(HOLED, na_rep="-x-"), HOLED),
    "two codes": (text(HOLED, na_rep="mq").replace("mq", "bdl", 2), HOLED),
    "columns of text": (text(DATED.assign(**{"it's": ["x", "y"] * 60, "-z": ["u", "v"] * 60})), DATED),
    "a name with a tab": (binary(DATED.assign(**{"a\tb": ["x", "y"] * 60}).to_parquet), DATED),
    "pages": (with_line(40, "date,a,b,c,d", with_line(80, "date,a,b,c,d", text(DATED))), DATED),
    "totals": (text(DATED) + "Total,1,2,3,4\nMean,1,2,3,4\n", DATED),
    "sheets": (binary(sheets), DATED),
    "blocks": (text(MICE), MICE.rename(columns={"mouse": "subject"})),
    "a panel": (
        text(DATED.reset_index().melt("date", var_name="site").assign(error=np.arange(480) % 7 / 9)),
        DATED,
        "--columns",
    ),
    "genes": (BARE.T.set_axis(range(0, 1200, 10), axis=1).rename_axis("gene").to_csv(), DATED),
    "samples": (BARE.T.add_prefix("t").rename_axis("channel").to_csv(), DATED),
    "codes": (with_line(2, CODES, text(DATED.cumsum().round(3))), DATED[1:]),
    "a countdown": (text(BARE.assign(left=range(120))[::-1]), DATED),
}


def suggestion(error, flag):
    """From the option to the end of its sentence."""
    return shlex.split(error[error.index(f" {flag}") :].replace(".\n", ". ").split(". ")[0])


@pytest.mark.parametrize("name", CASES)
def test_advice_leads_to_the_right_answer(run, tmp_path, name):
    content, clean, flag = (*CASES[name], "--")[:3]
    (path := tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    (twin := tmp_path / "clean").write_text(text(clean))
    status, _, error = run("fit", path)
    assert status == 1
    found, wanted = (
        json.loads(run("fit", *words, "--order", 1, "--format", "json")[1])
        for words in ([path, *suggestion(error, flag)], [twin])
    )
    assert found["series"] == wanted["series"] == list("abcd")
    pd.testing.assert_frame_equal(pd.DataFrame(found["edges"]), pd.DataFrame(wanted["edges"]))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (DATED[["a"]].assign(x=["p", "q"] * 60), []),
        (DATED[["a"]].assign(x=np.exp(DATED.b)), ["--transform", "log"]),
    ],
)
def test_no_advice_leads_to_one_series(run, tmp_path, table, options):
    table.to_csv(path := tmp_path / "data.csv")
    status, _, error = run("fit", path, *options)
    assert (status, " --" in error) == (1, False)
