"""The order and the spacing of the rows."""

import numpy as np
import pandas as pd
import pytest

from dwgref import fit
from tests.support import assert_same_fit, chain, said, statistic


@pytest.mark.parametrize("as_column", [False, True])
@pytest.mark.parametrize("reorder", [lambda x: x[::-1], lambda x: x.sample(frac=1, random_state=0)])
def test_rows_out_of_order_do_not_reverse_the_arrows(reorder, as_column):
    data = chain(freq="D")
    saved = reorder(data).reset_index() if as_column else reorder(data)
    assert_same_fit(fit(data), network := fit(saved))
    assert "were sorted" in said(network)
    assert statistic(saved) == pytest.approx(statistic(data))


def test_repeated_stamps_are_named():
    data = chain(freq="D")
    with pytest.raises(ValueError, match="more than once: 2023-01-07"):
        fit(pd.concat([data, data.iloc[[5]]]))


def test_missing_steps_are_gaps():
    data = chain(freq="h")
    holed = data.drop(data.index[100:110])
    assert_same_fit(fit([data[:100], data[110:]], 2, terms=None), network := fit(holed, 2, terms=None))
    assert network.n_rows == 390 - 4
    assert "missing in 1 place" in said(network)


@pytest.mark.parametrize(
    "index",
    [
        pd.bdate_range("2023-01-02", periods=410),
        pd.date_range("1980-01-31", periods=410, freq="ME"),
        pd.date_range("1900-01-01", periods=410, freq="QS"),
        pd.period_range("1980-01", periods=410, freq="M"),
        pd.date_range("2023-03-20", periods=410, freq="h", tz="Europe/Berlin"),
        pd.date_range("2023-01-01", periods=410, freq="D", tz="America/New_York"),
        pd.Index(np.arange(1600, 2010), name="year"),
        pd.to_timedelta(np.arange(410) * 0.25, unit="s"),
    ],
    ids=["business days", "month ends", "quarters", "periods", "spring", "local days", "years", "elapsed"],
)
def test_calendar_steps_are_not_gaps_and_forecasts_continue_them(index):
    network = fit(chain().set_axis(pd.Index(list(index[:400]))), 1)
    assert network.n_rows == 399
    assert list(network.forecast(10).index) == list(index[400:])


@pytest.mark.parametrize("start", ["2023-03-20", "2023-10-20"])
def test_wall_clock_changes_are_not_gaps(start):
    index = pd.date_range(start, periods=400, freq="h", tz="Europe/Berlin").tz_localize(None)
    assert_same_fit(fit(chain(), 1), fit(chain().set_axis(index), 1))
