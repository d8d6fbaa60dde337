"""The ways of choosing a graph."""

import dataclasses

import numpy as np
import pytest
from matplotlib.figure import Figure

import dwgref
from dwgref import VARProcess, fit
from dwgref.selection.common_path import CommonPath
from dwgref.selection.rule import Rule
from tests.support import (
    CHAIN,
    RULES,
    chain,
    edges,
    said,
    unrelated,
)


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


@pytest.mark.parametrize("rule", [{}, {"select": "bic"}, {"select": "aic"}, {"select": "cv"}], ids=str)
def test_nearly_interpolating_graphs_never_win(rule):
    assert fit(unrelated(21, 60), 1, **rule).influence.in_degree.max() < 10


def test_an_uncertified_graph_is_never_returned(monkeypatch):
    monkeypatch.setattr("dwgref.selection.proposer._MAX_SWEEPS", 1)
    data = VARProcess.random(20, 2, 0.3, noise_cov=0.9 + 0.1 * np.eye(20), seed=0).simulate(300, seed=0)
    with pytest.raises(dwgref.SolverError, match="certified"):
        fit(data, 2, lam=0.01, tol=1e-12)
    assert fit(data, 2, "bic", tol=1e-12).selection.gap <= 1e-12


def test_prior_knowledge_may_be_a_graph():
    known = fit(chain()).adjacency.iloc[::-1, [1, 0, 3, 2]]
    assert not edges(fit(chain(), 1, forbid=known)) & CHAIN
    assert edges(fit(unrelated(200, 4).set_axis(list("abcd"), axis=1), 1, require=known)) == CHAIN


@dataclasses.dataclass(frozen=True)
class FirstToEnter(Rule):
    count: int

    name = "first"

    def choose(self, proposer):
        lams = proposer.lambda_max * np.geomspace(1, 0.01, 200)
        path = CommonPath.follow(proposer, lams, proposer.most_sources, refittable=True)
        table = path.table()
        return path.lowest(table.assign(miss=abs(table.edges - self.count)), "miss")

    def describe(self, choice):
        return f"the first {self.count} edges to enter"

    def curve(self, choice):
        return choice.table.set_index("lam").miss


def test_a_new_rule_is_one_object(tmp_path):
    """It is certified, described, plotted and saved, and the file opens without it."""
    fit(chain(), select=FirstToEnter(2)).save(tmp_path / "net")
    network = dwgref.load(tmp_path / "net")
    assert (edges(network), network.selection.rule) == (CHAIN, "first")
    assert 0 < network.selection.gap <= 1e-9
    assert "Graph the first 2 edges to enter" in said(network)
    assert dwgref.plots.selection(network, Figure().subplots()).get_ylabel() == "miss"
