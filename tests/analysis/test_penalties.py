"""fit(penalty=...)."""

import numpy as np
import pandas as pd
import pytest

import dwgref
from dwgref import fit
from dwgref.penalties import Hierarchical, Joint
from tests.support import CHAIN, chain, edges, said, unrelated


def mixed_orders(rows=2000):
    coefs = np.zeros((4, 3, 3))
    coefs[0, 1, 0], coefs[:3, 2, 1] = 0.5, 0.35
    return dwgref.VARProcess(coefs, names=list("abc")).simulate(rows, seed=1)


def subjects(rows=60):
    """The chain, with effects whose signs, and series whose units and levels, differ between subjects."""
    made = []
    for k, sign in enumerate([1, -1] * 4):
        coefs = 0.3 * np.eye(4) + sign * np.diag([0.5, 0.5, 0], k=-1)
        data = dwgref.VARProcess(coefs, names=list("abcd")).simulate(rows + k, seed=k)
        made.append(data * (1 + k * np.arange(4)) + 10 * k)
    return made


def least_squares(data, order, lags):
    """Each target on a constant and its `lags[lag - 1, target, source]`: the coefficients and variances."""
    x = data.to_numpy()
    past = np.stack([x[order - lag : -lag] for lag in range(1, order + 1)], axis=1)
    coefs, variances = np.zeros(lags.shape), []
    for target in range(x.shape[1]):
        columns = np.c_[past[:, lags[:, target]], np.ones(len(past))]
        solution, squares = np.linalg.lstsq(columns, x[order:, target])[:2]
        coefs[:, target][lags[:, target]] = solution[:-1]
        variances.append(squares[0] / len(past) / x[:, target].var())
    return coefs, np.array(variances)


@pytest.mark.parametrize("select", [None, "bic"])
def test_each_edge_gets_its_order_and_is_refitted_on_those_lags(select):
    network = fit(data := mixed_orders(), 5, select, penalty="hierarchical")
    assert network.edges.set_index(["source", "target"]).order.to_dict() == {("a", "b"): 1, ("b", "c"): 3}
    assert network.selection.gap <= 1e-9
    np.testing.assert_allclose(network.coefs, least_squares(data, 5, network.coefs != 0)[0], atol=1e-9)


@pytest.mark.parametrize("select", ["bic", "ebic"])
def test_no_edge_is_left_over_from_the_start_of_the_path(select):
    assert fit(unrelated(400, 6), 3, select, penalty="hierarchical", l2_ratio=0.1).edges.empty


def test_bic_counts_only_the_lags_that_are_kept():
    network = fit(data := mixed_orders(), 5, "bic", penalty=Hierarchical())
    lags, rows = network.coefs != 0, len(data) - 5
    variances = least_squares(data, 5, lags)[1]
    expected = rows * (np.log(2 * np.pi * variances) + 1).sum() + lags.sum() * np.log(rows)
    assert network.selection.table.bic.min() == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"select": "cv"}, marks=pytest.mark.slow),
        {"select": "intensity"},
        {"lam": 0.15},
        {"l2_ratio": 0.1},
    ],
)
@pytest.mark.parametrize("penalty", ["hierarchical", "sparse-group"])
def test_the_other_rules_work_with_gaps(penalty, options):
    data = chain().mask(np.random.default_rng(0).random((400, 4)) < 0.02)
    network = fit(data, 2, penalty=penalty, forbid=[("d", "a")], **options)
    assert edges(network) >= CHAIN
    assert ("d", "a") not in edges(network)


def test_one_graph_is_found_where_pooling_cancels_it():
    joint = fit(data := subjects(), penalty="joint")
    assert (edges(joint), joint.order, joint.n_rows) == (CHAIN, 1, sum(len(x) - 1 for x in data))
    assert not edges(fit(data)) >= CHAIN
    assert "in 8 data sets" in said(joint)

    lags, bic = (joint.adjacency.to_numpy().T | np.eye(4, dtype=bool))[None], 0
    for x, own in zip(data, joint.data_sets.values(), strict=True):
        coefs, variances = least_squares(x, 1, lags)
        np.testing.assert_allclose(own.coefs, coefs, atol=1e-8)
        assert own.forecast(1).index[0] == len(x)
        bic += (len(x) - 1) * (np.log(2 * np.pi * variances) + 1).sum() + lags.sum() * np.log(
            joint.n_rows / 8
        )
    assert joint.selection.table.bic.min() == pytest.approx(bic, rel=1e-8)


def test_periods_follow_an_effect_that_changes_its_sign():
    first, second = (
        x.set_axis(list("abcd"), axis=1) for x in (chain(200), chain(200, seed=1) * [1, -1, 1, 1])
    )
    data = pd.concat([first, second]).set_axis(pd.date_range("2020-01-01", periods=400))
    network = fit(data, penalty=Joint(periods=2))
    assert edges(network) == CHAIN
    effects = {name: own.coefs[0, 1, 0] for name, own in network.data_sets.items()}
    assert effects == pytest.approx({"period 1": 0.6, "period 2": -0.6}, abs=0.15)
    assert network.data_sets["period 2"].forecast(1).index[0] == pd.Timestamp("2021-02-04")


def test_a_response_that_the_subjects_share_makes_no_edges():
    delays = np.arange(80)[:, None] - [20, 23, 26, 29]
    data = [x.iloc[:80] / x.std() + 6 * np.exp(-(delays**2) / 20) for x in subjects(80)]
    joint = fit(data, penalty="joint")
    assert edges(joint) == CHAIN
    assert "A response to the start of each trial was taken out" in said(joint)


def test_a_series_that_one_subject_lacks_keeps_its_edges():
    data = subjects()
    data[0]["b"] = 7.0
    joint = fit(data, 1, penalty="joint")
    first, second, *_ = joint.data_sets.values()
    assert (edges(joint), edges(first), edges(second)) == (CHAIN, set(), CHAIN)


@pytest.mark.parametrize("penalty", ["joint", "hierarchical"])
def test_it_saves_and_loads(penalty, tmp_path):
    (network := fit(subjects(), 2, penalty=penalty)).save(tmp_path / "net")
    loaded = dwgref.load(tmp_path / "net")
    assert (loaded.summary(), list(loaded.data_sets)) == (network.summary(), list(network.data_sets))
    pd.testing.assert_frame_equal(loaded.edges, network.edges)
    for name, own in network.data_sets.items():
        pd.testing.assert_frame_equal(loaded.data_sets[name].forecast(2), own.forecast(2))


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: fit(chain(), penalty="joint"), "needs several data sets"),
        (lambda: fit([chain(), chain(4)], penalty="joint"), "In the data set '1'.*Too few rows"),
        (lambda: fit(subjects(8), penalty="joint"), "at least 13 are needed"),
        (lambda: fit(dict(enumerate(subjects())), penalty="joint"), "Trials go in a list"),
        (lambda: fit(subjects(), penalty="joint").coefs, r"network.data_sets\['0'\]"),
        (lambda: fit(subjects(), penalty="joint", select="cv"), "does not go with penalty='joint'"),
        (lambda: fit(chain(), penalty="hierarchical", select="stepwise"), "does not go with"),
        (lambda: fit(chain(), penalty="low-rank"), "finds hidden factors by itself"),
        (lambda: fit(chain(), penalty=Hierarchical(weights=np.eye(4))), "Use require and forbid"),
        (lambda: fit(chain(), penalty="hierarchial"), "hierarchical"),
    ],
)
def test_what_cannot_be_done_is_refused(ask, words):
    with pytest.raises(ValueError, match=words):
        ask()
