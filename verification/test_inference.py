"""Tests after double selection, edge probabilities and the graph within a step, against exact answers."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.api import OLS

import dwgref
from dwgref import Problem, VARProcess
from dwgref.penalties import DWGLASSO
from dwgref.selection.evidence import settle
from dwgref.selection.probability.chances import edge_probabilities
from dwgref.selection.probability.law import SIZES, EdgeLaw, size_law
from dwgref.selection.probability.ratios import Ratios
from dwgref.selection.probability.sampler import Candidates, average_over_graphs
from dwgref.selection.proposer import Proposer
from dwgref.series.detection import choose_terms
from dwgref.series.door import as_panel


def run(coefs, shocks):
    """The autoregression on these shocks, less its first 100 rows."""
    x = shocks.copy()
    for t in range(len(coefs), len(x)):
        x[t] += sum(matrix @ x[t - lag] for lag, matrix in enumerate(coefs, 1))
    return x[100:]


def null_pvalues(process, x, order, **options):
    table = dwgref.granger_tests(x, order, double_selection=True, **options).table
    return table.pvalue[~process.adjacency.to_numpy()[table.source, table.target]]


def all_related(rows=600):
    """Each of five series predicts every other, and their lags, so strongly that none can be left out."""
    rng = np.random.default_rng(0)
    coefs = 0.3 * np.linalg.qr(rng.choice([-1.0, 1.0], (5, 5)) + 0.1 * np.eye(5))[0]
    shocks = rng.standard_normal((rows + 100, 5)) + 2 * rng.standard_normal((rows + 100, 1))
    return run([coefs, 0.2 * np.eye(5)], shocks) * [1, 10, 0.1, 3, 1e4] + 7


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kind": "wald", "df": "system"},
        {"kind": "lr"},
        {"robust": True},
        {"robust": "HC0"},
        {"augment": 1},
    ],
    ids=str,
)
def test_with_every_control_selected_the_test_is_the_classical_one(options):
    """For every pair, and for groups of sources and targets. Equal degrees of freedom show that all were."""
    x = all_related()
    classical, selected = (
        dwgref.granger_tests(x, 2, double_selection=flag, **options) for flag in (False, True)
    )
    pd.testing.assert_frame_equal(selected.table, classical.table, rtol=1e-7, atol=0)
    pd.testing.assert_frame_equal(selected.effects, classical.effects, rtol=1e-7, atol=0)

    groups = {"source": [3, 0], "target": [1, 4], "order": 2}
    classical, selected = (
        dwgref.granger_test(x, **groups, double_selection=flag, **options) for flag in (False, True)
    )
    assert (selected.df, selected.statistic) == (classical.df, pytest.approx(classical.statistic, rel=1e-8))
    pd.testing.assert_frame_equal(selected.effects, classical.effects, rtol=1e-7, atol=0)


@pytest.mark.parametrize("robust", [False, "HC3", "HC0"])
def test_effects_and_intervals_are_those_of_least_squares(robust):
    """Against statsmodels, in the data's units, for two sources and two targets."""
    x = all_related(200)
    problem = Problem.from_series(x, 2)
    design = np.column_stack([problem.past, np.ones(len(problem.past))])
    test = dwgref.granger_test(x, source=[3, 0], target=[1, 4], order=2, robust=robust, confidence=0.9)
    assert len(test.effects) == 8
    for row in test.effects.itertuples():
        fit = OLS(problem.future[:, row.target], design).fit(cov_type=robust or "nonrobust", use_t=True)
        column = (row.lag - 1) * 5 + row.source
        expected = fit.params[column], fit.bse[column], *fit.conf_int(0.1)[column]
        np.testing.assert_allclose(
            [row.effect, row.standard_error, row.lower, row.upper], expected, rtol=1e-7
        )


@pytest.mark.parametrize("robust", [False, True])
def test_intervals_cover_with_more_coefficients_than_rows(robust):
    """95% intervals cover 92% to 98% of the edges' coefficients, and of the zeros, with 120 in 100 rows."""
    covered, is_edge = [], []
    for seed in range(6):
        process = VARProcess.random(60, 2, 0.04, seed=seed)
        tests = dwgref.granger_tests(
            process.simulate(100, seed=seed), 2, double_selection=True, robust=robust
        )
        effects = tests.effects
        truth = process.coefs[effects.lag - 1, effects.target, effects.source]
        covered.append((effects.lower < truth) & (truth < effects.upper))
        is_edge.append(truth != 0)
    covered, is_edge = np.concatenate(covered), np.concatenate(is_edge)
    assert 0.92 <= covered[is_edge].mean() <= 0.98
    assert 0.92 <= covered[~is_edge].mean() <= 0.98


def test_only_the_robust_test_keeps_its_size_under_shared_volatility():
    plain, robust = [], []
    for seed in range(3):
        rng, process = np.random.default_rng(seed), VARProcess.random(50, 2, 0.04, seed=seed)
        log_scale = VARProcess([[0.97]]).simulate(300, seed=seed).to_numpy()
        x = run(process.coefs, rng.standard_normal((300, 50)) * np.exp(0.6 * log_scale / log_scale.std()))
        plain.append(null_pvalues(process, x, 2))
        robust.append(null_pvalues(process, x, 2, robust=True))
    assert np.mean(np.concatenate(plain) < 0.05) > 0.1
    assert 0.025 <= np.mean(np.concatenate(robust) < 0.05) <= 0.065


@pytest.mark.parametrize("double_selection", [False, True])
def test_the_robust_test_keeps_its_size_for_a_one_off_event(double_selection):
    """The row after it is fitted exactly, so its residual is no guide to its error."""
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(10):
        x = np.column_stack([np.arange(200) == 77, rng.standard_normal((200, 30))])
        table = dwgref.granger_tests(x, 1, robust=True, double_selection=double_selection).table
        pvalues += list(table.pvalue[table.source == 0])
    assert 0.02 < np.mean(np.array(pvalues) < 0.05) < 0.08


def test_only_the_augmented_test_keeps_its_size_among_many_random_walks():
    rng, unrelated = np.random.default_rng(0), VARProcess(np.zeros((60, 60)))
    walks = [rng.standard_normal((300, 60)).cumsum(axis=0) for _ in range(3)]
    plain, augmented = (
        np.concatenate([null_pvalues(unrelated, x, 1, augment=k) for x in walks]) for k in (0, 1)
    )
    assert np.mean(plain < 0.05) > 0.08
    assert 0.035 <= np.mean(augmented < 0.05) <= 0.07


def test_selecting_for_the_source_catches_what_the_target_misses():
    """A confounder that is faint in the target's equation, among thirty other series."""
    noise, coefs = np.eye(33), np.zeros((33, 33))
    noise[0, 1] = noise[1, 0] = 0.9
    coefs[2, 1] = 0.15
    process, pair = VARProcess(coefs, noise), {"source": 0, "target": 2, "order": 1}
    samples = [process.simulate(200, seed=seed) for seed in range(150)]
    assert np.mean([dwgref.granger_test(x, **pair, given=[]).pvalue < 0.05 for x in samples]) > 0.3
    assert (
        np.mean([dwgref.granger_test(x, **pair, double_selection=True).pvalue < 0.05 for x in samples]) < 0.1
    )


@pytest.mark.parametrize("order", [1, 3])
def test_the_sampler_converges_to_the_sum_over_all_graphs(order):
    """To 0.01, among six correlated sources of which two are nearly copies, with one price for each."""
    rng, price, rows = np.random.default_rng(order), -1.5 - order, 80
    past = rng.standard_normal((rows, 7, order)) + rng.standard_normal((rows, 1, order))
    past[:, 2] = past[:, 1] + 0.1 * past[:, 2]
    future = past[:, :5, 0] @ [0.5, 0.8, 0, 0.2, 0.2] + rng.standard_normal(rows)
    start = np.arange(7) < 2  # the target's own lags, and one of the copies

    def squares(graph):
        return np.linalg.lstsq(past[:, graph].reshape(rows, -1), future)[1][0]

    def log_weight(graph):
        spare_rows = rows - 1 - order * graph.sum()
        return price * graph.sum() - spare_rows / 2 * np.log(squares(graph) / squares(start))

    graphs = np.array([(True, *rest) for rest in product([False, True], repeat=6)])
    exact = special.softmax([*map(log_weight, graphs)]) @ graphs

    odds = [log_weight(start | one) - log_weight(start & ~one) for one in np.eye(7, dtype=bool)[1:]]
    candidates = Candidates(
        np.arange(7)[None], start[None], np.full((1, 7), order), np.array([[np.inf, *odds]])
    )
    design, chances = past.reshape(rows, -1), special.expit(candidates.log_odds).astype(np.float32)
    assert np.abs(chances - exact).max() > 0.2
    average_over_graphs(
        design.T @ design / rows, np.zeros((7 * order, 0)), np.tile(future @ design / rows, (7, 1)),
        np.full(7, np.mean(future**2)), float(rows), np.arange(1), candidates, rng.random((50_000, 16)),
        np.zeros(1, np.uint8), chances,
    )  # fmt: skip
    np.testing.assert_allclose(chances[0], exact, atol=0.01)


def exact_probabilities(x, order, share, typical_size):
    """Sum over all graphs, with the noise integrated out and Zellner's prior on the sources' effects."""
    problem, n = Problem.from_series(x, order), x.shape[1]
    past, chances, g = problem.past.reshape(-1, order, n), np.zeros((n, n)), typical_size**2 / order

    def squares(target, sources):
        design = np.column_stack([np.ones(len(past)), past[:, :, [target, *sources]].reshape(len(past), -1)])
        return np.linalg.lstsq(design, problem.future[:, target])[1][0]

    for target in range(n):
        graphs = np.array([graph for graph in product([False, True], repeat=n) if not graph[target]])
        left = np.array([squares(target, np.flatnonzero(graph)) for graph in graphs]) / squares(target, [])
        sizes, rows = graphs.sum(axis=1), len(past) - order - 1
        log_factors = (rows - order * sizes) / 2 * np.log1p(g) - rows / 2 * np.log1p(g * left)
        chances[target] = special.softmax(log_factors + sizes * special.logit(share)) @ graphs
    return chances


@pytest.mark.parametrize("order", [1, 2])
def test_probabilities_equal_those_of_enumerating_every_graph(order):
    """For a Gaussian prior, within the error of Laplace's approximation and of 200 sweeps.

    Two sources are nearly copies, so the odds given one graph are far from the answer.
    """
    coefs, noise = np.zeros((order, 5, 5)), np.eye(5)
    coefs[0] = 0.3 * np.eye(5)
    coefs[:, 2, 0], coefs[:, 3, 1], coefs[:, 4, 2] = 0.2, 0.15, 0.1
    noise[0, 1] = noise[1, 0] = 0.95
    law = EdgeLaw(0.2, size_law(5, order), np.eye(order)[-1])
    errors, errors_given_one_graph = [], []
    for seed in range(10):
        x = VARProcess(coefs, noise).simulate(500, seed=seed).to_numpy()
        proposer = Proposer(choose_terms(as_panel(x), None), DWGLASSO(weights=1 - np.eye(5)), 1e-9, 1, order)
        ratios, exact = (
            Ratios.of(proposer, settle(proposer, np.eye(5, dtype=bool))[0]),
            exact_probabilities(x, order, 0.2, 5),
        )
        errors.append(np.abs(edge_probabilities(proposer, ratios, law) - exact))
        ratios.comparable[:] = False
        errors_given_one_graph.append(np.abs(edge_probabilities(proposer, ratios, law) - exact))
    assert np.max(errors_given_one_graph) > 0.3
    assert np.max(errors) < {1: 0.05, 2: 0.11}[order]
    assert np.mean(errors) < 0.005


def test_the_odds_are_a_ratio_of_densities():
    """Against SciPy's chi-squared laws, at each depth."""
    law = EdgeLaw(0.1, size_law(4, 2), np.array([0.5, 0.2, 0.3]))
    ratios = np.random.default_rng(0).exponential(8, (50, 3)).cumsum(axis=1)
    depths = np.arange(1, 4)
    of_edges = stats.ncx2.pdf(ratios[..., None], depths[:, None], SIZES**2) @ law.sizes
    expected = law.depths * of_edges / stats.chi2.pdf(ratios, depths) / 9
    np.testing.assert_allclose(law.odds_by_depth(ratios)[0], expected, rtol=2e-3)


def equal_effects(size, seed):
    rng = np.random.default_rng(seed)
    return VARProcess(
        0.3 * np.eye(50) + np.tril(rng.random((50, 50)) < 0.08, -1) * rng.choice([-size, size], (50, 50))
    )


def twins(seed):
    return VARProcess.random(40, 1, 0.05, noise_cov=np.kron(np.eye(20), [[1, 0.97], [0.97, 1]]), seed=seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "rows"),
    [
        (lambda seed: VARProcess.random(50, 2, 0.05, seed=seed), 100),
        (lambda seed: equal_effects(0.2, seed), 300),
        (lambda seed: equal_effects(0.28, seed), 300),
        (twins, 200),
    ],
    ids=["short", "equal effects", "strong equal effects", "twins"],
)
def test_probabilities_are_calibrated(system, rows):
    """Within 0.1, and sampling error, in each of four bins."""
    said, true = [], []
    for seed in range(12):
        process = system(seed)
        others = ~np.eye(len(process.adjacency), dtype=bool)
        said.append(dwgref.fit(process.simulate(rows, seed=seed)).probabilities.to_numpy()[others])
        true.append(process.adjacency.to_numpy()[others])
    pairs = pd.DataFrame({"said": np.concatenate(said), "true": np.concatenate(true)})
    bins = pairs.groupby(np.digitize(pairs.said, [0.1, 0.5, 0.9]))
    said, true = bins.said.mean(), bins.true.mean()
    assert ((said - true).abs() <= 0.1 + 2 * np.sqrt(said * (1 - said) / bins.size())).all()
    assert true.iloc[-1] > 0.95


def chain_of_errors(n, rows, seed):
    """A sparse autoregression whose errors have a partial correlation of 0.35 between neighbours only."""
    precision = np.eye(n) - 0.35 * (np.eye(n, k=1) + np.eye(n, k=-1))
    process = VARProcess.random(n, 1, 2 / n, noise_cov=np.linalg.inv(precision), seed=seed)
    return process.simulate(rows, seed=seed), precision < 0


def test_partial_correlations_are_those_of_the_inverse_covariance():
    """Exactly, where every pair is linked."""
    network = dwgref.fit(all_related(3000), 2, adjust=False)
    precision = np.linalg.inv(network.noise_cov)
    expected = np.eye(5) - precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    np.testing.assert_allclose(network.within_step().partial_correlations, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("n", "rows", "disguise"),
    [
        (150, 150, lambda x, rng: x),
        (30, 500, lambda x, rng: x.mask(rng.random(x.shape) < 0.03)),
        (30, 500, lambda x, rng: x * np.exp(np.sin(np.arange(500) / 20))[:, None]),
        (
            40,
            600,
            lambda x, rng: x + VARProcess([[0.8]]).simulate(600, rng).to_numpy() * rng.uniform(0.5, 1.5, 40),
        ),
    ],
    ids=["as many series as rows", "gaps", "shared volatility", "a hidden factor"],
)
def test_the_graph_within_a_step_is_found(n, rows, disguise):
    x, truth = chain_of_errors(n, rows, seed=0)
    found = dwgref.fit(disguise(x, np.random.default_rng(1))).within_step().adjacency.to_numpy()
    assert found[truth].mean() > 0.65
    assert (found & ~truth).sum() <= 0.12 * found.sum()
