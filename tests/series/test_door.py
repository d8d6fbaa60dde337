"""Gaps, containers and options, in `fit`, the classical tests and `Problem` alike."""

import itertools

import numpy as np
import pandas as pd
import polars
import pytest

import dwgref
from dwgref import fit, granger_test, granger_tests
from tests.support import CHAIN, assert_same_fit, chain, edges, statistic


def test_too_many_gaps_name_the_series_to_leave_out():
    data = chain()
    data.loc[::2, "d"] = np.nan
    with pytest.raises(ValueError, match=r"exclude=\['d'\]"):
        granger_tests(data)
    assert edges(granger_tests(data, exclude=["d"])) == CHAIN


@pytest.mark.parametrize(("cell", "words"), [(np.inf, "is infinite in row 7"), ("oops", "row 7, series 'c'")])
def test_a_bad_cell_is_named(cell, words):
    data = chain().astype({"c": object})
    data.loc[7, "c"] = cell
    for function in (fit, granger_tests):
        with pytest.raises(ValueError, match=words):
            function(data)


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


def untidy():
    """Newest first, with the dates in a column, a missing day, a missing value and two subjects."""
    data = chain(200, freq="D").reset_index().assign(subject=np.arange(200) // 100)
    data.loc[30, "c"] = np.nan
    return data.drop(150)[::-1]


def test_all_three_doors_prepare_alike():
    problem, x = dwgref.Problem.from_series(untidy(), 2), chain(200).to_numpy()
    rows = [t for t in [*range(102, 200), *range(2, 100)] if not (30 <= t <= 32 or 150 <= t <= 152)]
    np.testing.assert_array_equal(problem.future, x[rows])
    np.testing.assert_array_equal(problem.past, [np.r_[x[t - 1], x[t - 2]] for t in rows])
    network, test = fit(untidy(), 2, bridge=False), granger_test(untidy(), source="a", target="b", order=2)
    assert network.n_rows == test.n_rows == len(rows)
    assert network.notes == test.notes == list(problem.notes)


def test_a_problem_keeps_every_value_unless_asked():
    data = chain()
    data.loc[100, "a"] = -9999
    assert len(dwgref.Problem.from_series(data, 1).future) == 399
    assert len(dwgref.Problem.from_series(data, 1, keep_glitches=False).future) == 397
    assert fit(data, 1).rows_used["a"] == 397


@pytest.mark.parametrize("value", ["from lab", ["row"], 7, None])
def test_a_frames_attrs_are_never_read(value):
    data = chain().assign(row=range(400))
    tagged = data.copy()
    tagged.attrs = dict.fromkeys(["notes", "series", "trial"], value)
    assert fit([tagged, tagged[:9]], 9).summary() == fit([data, data[:9]], 9).summary()
    assert tagged.attrs == dict.fromkeys(["notes", "series", "trial"], value)


def test_trials_may_be_named_by_several_columns():
    trials = [chain(50, seed) for seed in range(6)]
    long = pd.concat(trials, keys=itertools.product("xyz", [1, 2]), names=["subject", "trial", "step"])
    for data in (long, long.reset_index()):
        assert_same_fit(fit(trials, 1), fit(data, 1, trial=["subject", "trial"]))


@pytest.mark.parametrize(
    "form", [list, tuple, iter, pd.Index, np.array, pd.Series, lambda names: dict.fromkeys(names).keys()]
)
def test_names_may_come_in_any_collection(form):
    data, names = chain(), ["c", "d"]
    assert_same_fit(fit(data, 1, exog=names), fit(data, 1, exog=form(names)))
    assert_same_fit(fit(data[names], 1), fit(data, 1, columns=form(names)))
    assert_same_fit(
        fit(data.diff()[1:], 1, terms="trend"), fit(data, 1, transform=form(["diff"]), terms=form(["trend"]))
    )
    assert statistic(data, given=form(names)) == pytest.approx(statistic(data))


def test_numpy_scalars_and_numbered_columns_are_ordinary_arguments():
    data = chain()
    assert statistic(data, terms=np.int64(12), robust=np.True_, time=np.False_) == statistic(
        data, terms=12, robust=True
    )
    for exog in (3, [3], np.array([3]), range(3, 4)):
        np.testing.assert_allclose(
            fit(data.to_numpy(), 1, exog=exog).exog_coefs, fit(data, 1, exog="d").exog_coefs
        )


def test_a_table_of_exog_is_matched_by_its_labels():
    data = chain()
    series, exog = data[["b", "c"]], pd.DataFrame({5: data.a, 7: data.d})
    series.attrs = exog.attrs = {"mine": np.arange(3)}
    expected, network = fit(data, 1, exog=["a", "d"]), fit(series, 1, exog=exog[::-1])
    future = pd.DataFrame({7: [0.0, 3], 5: [2.0, 1]}, [401, 400])
    np.testing.assert_allclose(network.forecast(2, future), expected.forecast(2, [[1, 3], [2, 0]]))
    for form in (dict, polars.DataFrame):
        np.testing.assert_allclose(
            expected.forecast(2, form({"d": [3, 0], "a": [1, 2]})), network.forecast(2, future)
        )


def test_a_mask_is_not_read_as_the_columns_0_and_1():
    with pytest.raises(ValueError, match="not by a mask"):
        fit(chain().to_numpy(), columns=np.array([False, True, True, False]))
