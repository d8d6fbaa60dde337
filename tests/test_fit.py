"""`fit`, its rules and its options."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import dwgref
from dwgref import VARProcess, fit
from tests.support import CHAIN, assert_same_fit, chain, edges, said, unrelated

RULES = [{}, *({"select": name} for name in ("bic", "aic", "ebic", "cv", "intensity")), {"lam": 0.15}]


def test_default_finds_the_chain_and_says_how():
    network = fit(chain())
    assert edges(network) == CHAIN
    assert list(network.edges) == ["source", "target", "strength", "score"]
    assert network.edges.score.is_monotonic_decreasing
    assert network.adjacency.loc["a"].tolist() == [False, True, False, False]
    assert network.scores.stack().nlargest(2).index.isin(CHAIN).all()
    assert network.selection.gap <= 1e-9
    for words in ("a -> b", "1, chosen from 1 to 2", "duality gap", "stable", "5% false edges"):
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


@pytest.mark.parametrize("l2_ratio", [0, 0.3])
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_every_rule_honours_prior_knowledge(rule, l2_ratio):
    assert edges(fit(chain(), l2_ratio=l2_ratio, **rule)) >= CHAIN
    found = edges(fit(chain(), l2_ratio=l2_ratio, require=[("d", "a")], forbid=[("a", "b")], **rule))
    assert found >= {("d", "a"), ("b", "c")}
    assert ("a", "b") not in found


def test_cross_validation_predicts_later_rows_from_earlier_ones():
    x = chain(101).to_numpy()
    network = fit(x, 1, "cv", lams=[0.3, 0.05], terms=None, tol=1e-10)
    u = (x - x.mean(axis=0)) / x.std(axis=0)
    for lam, error in zip(network.selection.table.lam, network.selection.table.cv_error, strict=True):
        errors = []
        for cut in range(50, 100, 10):
            Z, Y = u[:-1] - u[:cut].mean(axis=0), u[1:] - u[1 : cut + 1].mean(axis=0)
            problem = dwgref.Problem.from_regression(Z[:cut], Y[:cut], penalize_own_lags=False)
            errors.append((Y - Z @ dwgref.solve(problem, lam, "admm", 1e-12).coefs[0].T)[cut : cut + 10] ** 2)
        assert error == pytest.approx(np.mean(errors), rel=1e-5)


def test_intensity_takes_its_threshold_from_bic_unless_given():
    assert edges(fit(chain(), 1, "intensity")) == edges(fit(chain(), 1, "bic")) == CHAIN
    assert edges(fit(chain(), 1, threshold=0.2)) > CHAIN


def test_a_choice_at_the_end_of_the_grid_is_reported():
    assert "fell at the smallest lambda" in said(fit(chain(), 1, "bic", lams=[0.9, 0.3]))
    assert "fell at" not in said(fit(chain(), 1, "bic"))


def test_default_beats_every_single_lambda_and_keeps_false_edges_rare():
    process = VARProcess.random(60, 3, 0.08, seed=0)
    data = process.simulate(600, seed=0)
    score, problem = dwgref.score_graph(fit(data), process), dwgref.Problem.from_series(data / data.std(), 3)
    best = max(
        dwgref.score_graph(point.coefs.any(axis=0).T, process).mcc for point in dwgref.solve_path(problem)
    )
    assert score.mcc > best
    assert score.false_share < 0.1


def test_fdr_trades_missed_edges_for_false_ones():
    data = VARProcess.random(30, 1, 0.15, seed=1).simulate(200, seed=1)
    strict, usual, loose = (len(fit(data, 1, fdr=fdr).edges) for fdr in (0.001, 0.05, 0.3))
    assert strict < usual < loose


def test_independent_series_mostly_give_an_empty_graph():
    assert sum(fit(unrelated(150, 10, seed)).edges.empty for seed in range(30)) >= 25


def test_the_order_is_found_and_its_limit_reported():
    coefs = np.zeros((3, 4, 4))
    coefs[0], coefs[2, 1, 0] = 0.3 * np.eye(4), 0.7
    data = VARProcess(coefs).simulate(600, seed=0)
    assert (fit(data).order, edges(fit(data))) == (3, {(0, 1)})
    seasonal = np.zeros((8, 6, 6))
    seasonal[7] = 0.4 * np.eye(6)
    assert fit(VARProcess(seasonal).simulate(800, seed=0)).order == 8
    assert "largest tried" in said(fit(data, max_order=3))


@pytest.mark.parametrize("rule", [{}, {"select": "bic"}, {"select": "aic"}, {"select": "cv"}], ids=str)
def test_nearly_interpolating_graphs_never_win(rule):
    assert fit(unrelated(21, 60), 1, **rule).influence.in_degree.max() < 10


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


def test_an_uncertified_graph_is_never_returned(monkeypatch):
    monkeypatch.setattr("dwgref.selection.search._MAX_SWEEPS", 1)
    data = VARProcess.random(20, 2, 0.3, noise_cov=0.9 + 0.1 * np.eye(20), seed=0).simulate(300, seed=0)
    with pytest.raises(dwgref.SolverError, match="certified"):
        fit(data, 2, lam=0.01, tol=1e-12)
    assert fit(data, 2, "bic", tol=1e-12).selection.gap <= 1e-12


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
        assert network.selection.gap <= 1e-9
        assert network.summary()
        return
    # Ours are whole sentences; NumPy's and pandas' own are not.
    assert kind is ValueError
    assert message.endswith((".", "?")), message
