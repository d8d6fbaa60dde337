"""Readings that cannot be data."""

import numpy as np
import pytest

from dwgref import fit
from tests.support import assert_same_fit, chain, said, statistic


@pytest.mark.parametrize(("rows", "value"), [([100], 1234.5), (range(50, 90), -9999)])
def test_a_glitch_is_a_missing_value(rows, value):
    glitched, holed = chain(), chain()
    glitched.loc[rows, "a"], holed.loc[rows, "a"] = value, np.nan
    assert_same_fit(fit(holed), network := fit(glitched))
    assert f"of 'a' as missing, for lying far outside the rest, such as {value}" in said(network)
    assert statistic(glitched) == pytest.approx(statistic(holed))
    assert fit(glitched, 1, keep_glitches=True).n_rows == 399


def test_events_and_outbreaks_are_no_glitches():
    data = chain()
    data.loc[20::40, "a"] += 500
    data.loc[200:204, "d"] += [50, 400, 900, 400, 50]
    assert fit(data, 1).n_rows == 399
