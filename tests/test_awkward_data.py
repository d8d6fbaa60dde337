"""Time, gaps, degenerate series and containers, in `fit` and the classical tests alike."""

import itertools

import numpy as np
import pandas as pd
import polars
import pytest

import dwgref
from dwgref import fit, granger_test, granger_tests
from tests.support import CHAIN, assert_same_fit, chain, edges, said, unrelated


def statistic(data, **options):
    return granger_test(data, source="a", target="b", order=1, **options).statistic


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


def test_a_missing_value_costs_only_its_windows():
    data = chain()
    data.loc[[50, 200], "d"] = np.nan
    network = fit(data, 2)
    assert network.n_rows == 398 - 2 * 3
    assert "392 of 398 rows usable. Most values are missing from 'd' (2)" in said(network)
    assert granger_test(data, source="a", target="b", order=2).n_rows == 392
    assert granger_test(data, source="a", target="b", order=2, given=[]).n_rows == 398


def test_too_many_gaps_name_the_series_to_leave_out():
    data = chain()
    data.loc[::2, "d"] = np.nan
    with pytest.raises(ValueError, match=r"exclude=\['d'\]"):
        fit(data)
    assert edges(fit(data, exclude=["d"])) == CHAIN


def test_preparation_equals_doing_it_by_hand():
    growth = chain(freq="D")
    prices = np.exp(growth.cumsum() / 100)
    assert_same_fit(fit(growth[1:], 1), fit(prices, 1, transform="logdiff"))
    assert_same_fit(fit(growth[1:], 1), fit(growth.assign(a=prices.a), 1, transform={"a": ["log", "diff"]}))
    holed, by_hand = growth.copy(), growth.copy()
    holed.iloc[[10, 11, 30, 31, 32], 0] = by_hand.iloc[30:33, 0] = np.nan
    by_hand.iloc[10:12, 0], by_hand.iloc[50] = growth.iloc[9, 0], growth.iloc[49]
    assert_same_fit(fit(by_hand, 1), fit(holed.drop(holed.index[50]), 1, fill=2))
    with pytest.raises(ValueError, match=r"Series 'b' is .* no log"):
        fit(prices.assign(b=-1), transform="log")


@pytest.mark.parametrize(("cell", "words"), [(np.inf, "is infinite in row 7"), ("oops", "row 7, series 'c'")])
def test_a_bad_cell_is_named(cell, words):
    data = chain().astype({"c": object})
    data.loc[7, "c"] = cell
    for function in (fit, granger_tests):
        with pytest.raises(ValueError, match=words):
            function(data)


def test_constant_series_are_isolated_and_named():
    network = fit(chain().assign(flat=3.3, zero=0.0))
    assert edges(network) == CHAIN
    assert "Constant, and so without edges: 'flat', 'zero'" in said(network)
    assert network.forecast(2).flat.tolist() == pytest.approx([3.3, 3.3])
    assert statistic(chain().assign(flat=3.3)) == pytest.approx(statistic(chain()))


@pytest.mark.parametrize("select", [None, "bic", "cv", "intensity"])
@pytest.mark.parametrize(
    ("formula", "tied"), [("-10 * a", {"a", "e"}), ("a + d", {"a", "d", "e"}), ("a + b + c", set("abce"))]
)
def test_exact_relations_are_named_and_column_order_is_irrelevant(formula, tied, select):
    data = chain().eval(f"e = {formula}")
    networks = [
        fit(data[list(names)], 1, select)
        for names in itertools.islice(itertools.permutations("abcde"), 0, None, 17)
    ]
    for network in networks:
        assert edges(network) == edges(networks[0])
        assert [set(group) for group in network.not_identifiable] == [tied]
        assert "Not identifiable" in said(network)


def test_classical_tests_refuse_what_they_cannot_identify():
    data = chain().eval("e = 10 * a")
    with pytest.raises(ValueError, match=r"not identifiable.*'a', 'e'"):
        statistic(data)
    assert granger_test(data, source=["a", "e"], target="b", order=1).statistic == pytest.approx(
        statistic(chain())
    )
    tests = granger_tests(data, 1)
    assert tests.table[tests.table.source.isin(["a", "e"])].pvalue.isna().all()
    assert tests.not_identifiable == [["a", "e"]]
    with pytest.raises(ValueError, match=r"dwgref\.fit"):
        granger_tests(unrelated(30, 40), 1)


def test_an_exact_lagged_copy_is_an_edge():
    data = chain().assign(copy=lambda x: x.d.shift())
    assert edges(fit(data)) == edges(granger_tests(data, 1, level=0.01)) == CHAIN | {("d", "copy")}
    assert granger_test(data, source="d", target="copy", order=1).pvalue == 0


def test_thousands_of_series_with_thirty_rows():
    x = np.random.default_rng(0).standard_normal((30, 2000))
    x[1:, 1] = x[:-1, 0] + 0.1 * x[1:, 1]
    found = edges(fit(x))
    assert (0, 1) in found
    assert len(found) <= 3


def test_one_series_and_the_empty_graph_are_valid():
    for data in (chain()[["a"]], chain().a, chain()[["a", "d"]]):
        network = fit(data)
        assert network.edges.empty
        assert "0 edges" in said(network)
        assert network.influence.out_degree.sum() == network.to_networkx().number_of_edges() == 0
        assert np.isfinite(network.forecast(3)).all(axis=None)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype("int16"),
        lambda x: x.astype("float32"),
        lambda x: x.astype("Int64"),
        lambda x: x.astype("double[pyarrow]"),
        lambda x: x.astype(str),
        lambda x: x.to_dict("list"),
        polars.from_pandas,
    ],
)
def test_containers_and_types_give_the_same_fit(convert):
    data = (chain() * 100).round()
    assert_same_fit(fit(data, 1), fit(convert(data), 1))


def test_booleans_masks_and_nulls():
    signs = chain() > 0
    assert_same_fit(fit(signs.astype(float), 1), fit(signs, 1))
    x = chain().to_numpy()
    holed = np.where(x > 3, np.nan, x)
    for data in (np.ma.masked_greater(x, 3), pd.DataFrame(holed).astype("Float64")):
        assert_same_fit(fit(holed, 1), fit(data, 1))


def test_the_callers_data_is_never_changed():
    data = np.exp(chain(freq="D"))[::-1].assign(day=1)
    data.iloc[5, 0] = np.nan
    before, array = data.copy(deep=True), chain().to_numpy().copy()
    array.flags.writeable = False
    fit(data, transform="log", fill=1)
    fit(array)
    pd.testing.assert_frame_equal(data, before)
    assert data.attrs == {}


def test_repeated_names_are_an_error():
    with pytest.raises(ValueError, match="more than once: 'a'"):
        fit(chain().set_axis(list("abca"), axis=1))


def test_a_job_too_large_is_refused_with_its_size():
    for function in (fit, lambda x: dwgref.Problem.from_series(x, 1)):
        with pytest.raises(ValueError, match=r"GiB of memory.*rows must be time"):
            function(np.zeros((50, 400_000), np.int8))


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
