"""Edge probabilities in a network: what they honour, and what cannot change them."""

import numpy as np
import pandas as pd
import pytest

from dwgref import VARProcess, fit
from tests.support import CHAIN, RULES, chain, said, unrelated


def doubtful(seed=0):
    """Short and with correlated errors, so that many pairs are sampled."""
    process = VARProcess.random(25, 2, 0.15, noise_cov=0.3 * np.eye(25) + 0.7, seed=seed)
    return process.simulate(120, seed=seed).add_prefix("x")


def likely(network):
    chances = network.probabilities.stack()
    return set(chances[chances > 0.9].index)


def test_threads_units_and_the_order_of_columns_change_nothing():
    data = doubtful()
    chances = fit(data, 2, n_jobs=1, adjust=False).probabilities
    assert ((chances > 0.1) & (chances < 0.9)).sum().sum() > 20
    pd.testing.assert_frame_equal(
        fit(data, 2, n_jobs=3, adjust=False).probabilities, chances, check_exact=True
    )
    turned = fit(data.iloc[:, ::-1] * np.geomspace(1e-3, 1e3, 25), 2, adjust=False).probabilities
    pd.testing.assert_frame_equal(turned.iloc[::-1, ::-1], chances, atol=1e-4)


def test_edges_and_the_summary_report_them():
    network = fit(doubtful(), 2, adjust=False)
    edges = network.edges
    assert list(edges.probability) == [
        network.probabilities.loc[pair] for pair in zip(edges.source, edges.target)
    ]
    assert f"False edges about {(1 - edges.probability).sum():.1f} of the {len(edges)} expected" in said(
        network
    )
    assert not np.diag(network.probabilities).any()


@pytest.mark.parametrize("options", [*RULES, {"lam": 0}, {"penalty": "hierarchical"}], ids=str)
def test_they_do_not_depend_on_the_rule(options):
    """Not even where it keeps every pair."""
    chances = fit(chain(), 1, **options).probabilities
    pd.testing.assert_frame_equal(chances, fit(chain(), 1).probabilities, atol=1e-4)


def test_what_is_known_is_honoured_and_passed_on():
    """With a -> b forbidden, a's near copy takes its place."""
    data = chain().assign(d=lambda x: x.a + 0.5 * x.d)
    assert fit(data, 1).probabilities.loc["d", "b"] < 0.3
    chances = fit(data, 1, require=[("c", "a")], forbid=[("a", "b")]).probabilities
    assert (chances.loc["c", "a"], chances.loc["a", "b"]) == (1, 0)
    assert chances.loc["d", "b"] > 0.99


def test_near_copies_share_an_edge():
    data = chain().assign(d=lambda x: x.a + 0.02 * x.d)
    chances = fit(data, 1).probabilities.loc[["a", "d"], "b"]
    assert chances.between(0.2, 0.85).all()
    assert 1 <= chances.sum() < 1.25


def test_duplicates_and_constants():
    chances = fit(chain().assign(twin=lambda x: -2 * x.a, flat=1.0), 1).probabilities
    assert chances.loc["twin", "b"] == chances.loc["a", "b"] == pytest.approx(0.5)
    assert not chances.loc["flat"].any()
    assert not chances["flat"].any()


def test_the_adjustments_count():
    driver = VARProcess([[0.8]]).simulate(602, seed=1)[0].to_numpy()
    data = unrelated(600, 15) + np.column_stack([driver[k % 3 :][:600] for k in range(15)])
    assert fit(data).probabilities.sum().sum() < 2
    plain = fit(data, adjust=False)
    assert len(likely(plain)) > 10
    assert "the misfits may add many more" in said(plain)


@pytest.mark.parametrize("select", ["stepwise", "bic"])
def test_two_outliers_that_line_up_are_no_evidence(select):
    data = unrelated(300, 6)
    data.iloc[100, 0] = data.iloc[101, 1] = 12
    assert fit(data, 1, select).probabilities.loc[0, 1] < 0.3


def test_noise_gets_next_to_nothing():
    totals = [fit(unrelated(200, 12, seed)).probabilities.sum().sum() for seed in range(10)]
    assert np.median(totals) < 0.4


def test_a_curve_counts_only_in_a_nonlinear_fit():
    data = unrelated(400, 4).set_axis(list("abcd"), axis=1)
    data["b"] += 1.5 * np.cos(2 * data.a.shift(fill_value=0))
    assert likely(fit(data, 1)) == set()
    assert likely(fit(data, 1, nonlinear=True)) == {("a", "b")}


def test_a_joint_fit_adds_up_evidence_of_either_sign():
    data_sets = [chain(40, seed) * [(-1) ** seed, 1, (-1) ** seed, 1] for seed in range(6)]
    assert likely(fit(data_sets, 1, penalty="joint")) == CHAIN


def test_near_copies_share_an_edge_of_a_joint_fit():
    data_sets = [chain(60, seed).assign(d=lambda x: x.a + 0.01 * x.d) for seed in range(4)]
    chances = fit(data_sets, 1, penalty="joint").probabilities.loc[["a", "d"], "b"]
    assert chances.between(0.2, 0.85).all()
