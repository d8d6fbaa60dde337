"""`fit` and its options."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import dwgref
from dwgref import VARProcess, fit
from dwgref.solvers.traces import trace
from tests.support import CHAIN, RULES, assert_same_fit, chain, edges, said


@pytest.mark.slow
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


def test_default_finds_the_chain_and_says_how():
    network = fit(chain())
    assert edges(network) == CHAIN
    assert list(network.edges) == ["source", "target", "strength", "score", "probability"]
    assert network.edges.score.is_monotonic_decreasing
    assert network.adjacency.loc["a"].tolist() == [False, True, False, False]
    assert network.scores.stack().nlargest(2).index.isin(CHAIN).all()
    assert network.selection.gap <= 1e-9
    for words in ("a -> b", "1, chosen from 1 to 2", "duality gap", "Stability stable (", "5% false edges"):
        assert words in said(network)


def test_coefs_are_least_squares_in_the_data_units():
    data = chain() * [1, 100, 0.01, 5] + [3, -500, 1, 0]
    x, network = data.to_numpy(), fit(data, order=1)
    expected = np.linalg.lstsq(np.column_stack([x[:-1, :2], np.ones(399)]), x[1:, 1])[0]
    np.testing.assert_allclose(network.coefs[0, 1], [*expected[:2], 0, 0])


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_units_shifts_and_column_order_do_not_matter(rule):
    data = VARProcess.random(12, 2, 0.15, seed=0).simulate(200, seed=0).add_prefix("s")
    changed = data * np.geomspace(1e-6, 1e6, 12) * np.resize([1, -1], 12)
    changed["s7"] += 1e8
    first, second = fit(data, **rule), fit(changed.iloc[:, ::-1], **rule)
    assert len(first.edges) > 3
    assert_same_fit(first, second, rtol=1e-5)


def test_trials_are_not_lagged_across_their_joins():
    trials = [chain(30, seed) for seed in range(12)]
    x = np.array(trials)
    network = fit(trials, 1, terms=None)
    design = np.column_stack([x[:, :-1, :2].reshape(-1, 2), np.ones(12 * 29)])
    assert network.n_rows == 12 * 29
    np.testing.assert_allclose(network.coefs[0, 1, :2], np.linalg.lstsq(design, x[:, 1:, 1].ravel())[0][:2])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"order": 0}, "order must be a whole number"),
        ({"order": 1.5}, "order must be a whole number"),
        ({"order": 300}, "Too few rows"),
        ({"select": "bci"}, "Did you mean 'bic'"),
        ({"select": "bic", "fdr": 0.1}, "belongs to select='stepwise'"),
        ({"select": "fixed"}, "lam must be"),
        ({"l2_ratio": 1}, "pure ridge"),
        ({"fdr": 5}, "between 0 and 1"),
        ({"require": [("A", "b")]}, "Did you mean 'a'"),
        ({"require": ("a", "b")}, "pairs"),
        ({"require": [("a", "b")], "forbid": [("a", "b")]}, "both required and forbidden"),
        ({"terms": "daily"}, "needs dated rows"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        fit(chain(), **options)


cells = st.one_of(st.floats(-3, 3), st.integers(-2, 2).map(float), st.floats())


@st.composite
def tables(draw):
    shape, rng = (
        (draw(st.integers(0, 60)), draw(st.integers(0, 6))),
        np.random.default_rng(draw(st.integers(0, 99))),
    )
    values = draw(arrays.arrays(float, shape, elements=cells))
    if draw(st.booleans()):  # mostly ordinary numbers, with a few of the drawn cells among them
        values = np.where(
            rng.random(shape) < 0.05, values, rng.standard_normal(shape).round(draw(st.integers(0, 3)))
        )
    names = st.one_of(st.text(max_size=3), st.sampled_from(["time", "year", "trial", "month", "date"]))
    table = pd.DataFrame(
        values, columns=draw(st.lists(names, min_size=shape[1], max_size=shape[1], unique=True))
    )
    index = pd.date_range("2024-01-01", periods=shape[0], freq=draw(st.sampled_from(["h", "B", "ME"])))
    return draw(st.sampled_from([values, table, table.set_axis(index), [table, table[::2]]]))


@settings(max_examples=6 * settings.default.max_examples)
@given(tables(), st.sampled_from(RULES), st.sampled_from([None, 1, 2]))
def test_any_small_table_gives_a_valid_network_or_a_clear_error(table, rule, order):
    try:
        network = fit(table, order, **rule)
    except ValueError as error:
        message, kind = str(error), type(error)
    else:
        assert np.isfinite(network.coefs).all()
        assert np.isfinite(network.scores).all(axis=None)
        assert network.adjacency.sum().sum() == len(network.edges)
        assert not np.diagonal(network.adjacency).any()
        assert (network.selection.gap <= 1e-9) == (network.selection.cause is None)
        assert network.summary()
        return
    # Ours are whole sentences; NumPy's and pandas' own are not.
    assert kind is ValueError
    assert message.endswith((".", "?")), message


def test_the_chosen_point_is_certified_apart_from_the_kernel(monkeypatch):
    """A kernel that claims a tiny gap for the wrong coefficients is caught."""

    def lying(*arguments, **options):
        traces = trace(*arguments, **options)
        return dataclasses.replace(traces, values=1.01 * traces.values)

    monkeypatch.setattr("dwgref.selection.proposer.trace", lying)
    for rule in RULES:
        with pytest.raises(dwgref.SolverError, match="certified only to a gap"):
            fit(chain(), 1, **rule)
