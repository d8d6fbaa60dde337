"""The classical methods against statsmodels and CVXPY, and their error rates in simulation."""

import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.api import VAR

import dwgref
from dwgref import Problem, VARProcess, baselines, reference
from verification.strategies import generators


def sample(rng, n=4, rows=120):
    process = VARProcess.random(n, 2, 0.5, noise_cov=0.6 * np.eye(n) + 0.4, seed=rng)
    return process.simulate(rows, rng).to_numpy() * rng.uniform(0.5, 5, n) + rng.uniform(-9, 9, n)


def regression(x, order, target):
    problem = Problem.from_series(x, order)
    return OLS(problem.future[:, target], np.column_stack([problem.past, np.ones(len(problem.past))]))


def results(x):
    tests = [
        dwgref.granger_test(x, source=[0, 3], target=[1, 2], order=2, kind=k, df="system")
        for k in ("f", "wald")
    ]
    criteria = dwgref.order_criteria(x, 3)[["aic", "bic", "hqic"]].to_numpy().T
    coefs = [
        fit.coefs
        for fit in (dwgref.granger_tests(x, 2), baselines.var(x, 2), dwgref.fit(x, 2, lam=0, terms=None))
    ]
    return [[[test.statistic, test.pvalue] for test in tests], criteria, coefs]


@given(generators)
def test_agreement_with_statsmodels_var(rng):
    """Coefficients, criteria, F and Wald agree to 1e-8, and do not move when 1e8 is added to a column."""
    shift = np.array([0, 1e8, 0, 0])
    x = (sample(rng) + shift) - shift  # rounded already, so that the addition is exact
    fitted, ics = VAR(x).fit(2), VAR(x).select_order(3).ics
    tests = [fitted.test_causality([1, 2], [0, 3], kind=kind) for kind in ("f", "wald")]
    expected = [
        [[t.test_statistic, t.pvalue] for t in tests],
        [ics[k] for k in ("aic", "bic", "hqic")],
        [fitted.coefs] * 3,
    ]
    for data in (x, x + shift):
        for ours, theirs in zip(results(data), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10)


@given(generators)
def test_single_equation_tests_agree_with_ols(rng):
    """F, likelihood ratio, both sandwiches (3.13 and 3.14) and lag augmentation."""
    x, pair = sample(rng), {"source": 0, "target": 1, "order": 2}
    model, restriction = regression(x, 2, 1), np.eye(9)[[0, 4]]
    expected, test = model.fit().f_test(restriction), dwgref.granger_test(x, **pair)
    assert (test.statistic, test.pvalue) == pytest.approx((expected.fvalue, expected.pvalue), rel=1e-8)
    assert test.df == (expected.df_num, expected.df_denom)
    ratio, test = (
        model.fit().compare_lr_test(regression(x[:, 1:], 2, 0).fit()),
        dwgref.granger_test(x, **pair, kind="lr"),
    )
    assert (test.statistic, test.pvalue) == pytest.approx(ratio[:2], rel=1e-8)
    for sandwich in ("HC0", "HC3"):
        wald = model.fit(cov_type=sandwich).wald_test(restriction, scalar=True).statistic
        assert dwgref.granger_test(x, **pair, kind="wald", robust=sandwich).statistic == pytest.approx(
            wald, rel=1e-8
        )
    augmented = regression(x, 3, 1).fit().f_test(np.eye(13)[[0, 4]]).fvalue
    assert dwgref.granger_test(x, **pair, augment=1).statistic == pytest.approx(augmented, rel=1e-8)


@pytest.mark.parametrize(("correction", "method"), [("bh", "fdr_bh"), ("bonferroni", "bonferroni")])
def test_all_pairs_equal_one_regression_each(correction, method):
    """One factorisation gives every pair's p-value, and the graph is that of the corrected ones."""
    x = sample(np.random.default_rng(0))
    tests = dwgref.granger_tests(x, 2, correction=correction)
    pairs = list(zip(tests.table.source, tests.table.target))
    pvalues = [regression(x, 2, i).fit().f_test(np.eye(9)[[j, j + 4]]).pvalue for j, i in pairs]
    np.testing.assert_allclose(tests.table.pvalue, pvalues, rtol=1e-8)
    chosen = multipletests(pvalues, 0.05, method)[0]
    assert 0 < chosen.sum() < len(chosen)
    assert [tests.adjacency.loc[pair] for pair in pairs] == chosen.tolist()


def rejection_rate(make, runs, **options):
    """The share of tests at 5% that reject among four unrelated series, and that share's sampling error."""
    rng = np.random.default_rng(0)
    pvalues = np.array([dwgref.granger_tests(make(rng), **options).table.pvalue for _ in range(runs)])
    rates = (pvalues < 0.05).mean(axis=1)
    return rates.mean(), rates.std() / np.sqrt(runs)


@pytest.mark.parametrize(
    "options", [{"kind": "f"}, {"kind": "wald"}, {"kind": "lr"}, {"robust": True}], ids=str
)
def test_null_is_rejected_at_the_nominal_rate(options):
    """Each test rejects 5% of true nulls, within three standard errors."""
    process = VARProcess(np.diag([0.6, 0.3, 0, -0.4]), 0.7 * np.eye(4) + 0.3)
    rate, error = rejection_rate(lambda rng: process.simulate(500, rng), 200, order=2, **options)
    assert abs(rate - 0.05) < 3 * error < 0.02


def test_only_the_robust_test_survives_changing_variance():
    """When all series are loud at the same times, the plain test rejects far too often."""

    def make(rng):
        return rng.standard_normal((800, 4)) * np.where(np.arange(800) // 50 % 4, 1, 4)[:, None]

    rate, error = rejection_rate(make, 200, order=2, robust=True)
    assert abs(rate - 0.05) < 3 * error < 0.02
    assert rejection_rate(make, 50, order=2)[0] > 0.2


def test_only_the_augmented_test_survives_random_walks():
    """One untested lag restores the nominal rate."""

    def make(rng):
        return rng.standard_normal((300, 4)).cumsum(axis=0)

    rate, error = rejection_rate(make, 200, order=1, augment=1)
    assert abs(rate - 0.05) < 3 * error < 0.02
    assert rejection_rate(make, 50, order=1)[0] > 0.1


def test_penalised_baselines_match_cvxpy():
    """Ridge with its factor 2T, and the lasso with own lags free, on the standardised series."""
    x = sample(np.random.default_rng(1))
    scale, raw = x.std(axis=0), Problem.from_series(x / x.std(axis=0), 2)
    Z, Y = raw.past - raw.past.mean(axis=0), raw.future - raw.future.mean(axis=0)
    for name, own in (("ridge", True), ("lasso", False)):
        expected = getattr(reference, name)(Problem.from_regression(Z, Y, penalize_own_lags=own)).solve(0.05)
        ours = getattr(baselines, name)(x, 2, lam=0.05).coefs
        np.testing.assert_allclose(ours * scale / scale[:, None], expected, atol=1e-5)


def test_yule_walker_is_least_squares_on_data_padded_with_zeros():
    """That is what the divisor N means, and it keeps the fit stable even on explosive data."""
    x = sample(np.random.default_rng(2)) + 1.05 ** np.arange(120)[:, None]
    padded = Problem.from_series(np.pad(x - x.mean(axis=0), ((2, 2), (0, 0))), 2)
    coefs = baselines.yule_walker(x, 2).coefs
    np.testing.assert_allclose(coefs, reference.constrained_least_squares(padded, np.ones((4, 4))), atol=1e-7)
    assert VARProcess(coefs).is_stable


@given(generators)
def test_graph_scores_match_their_definitions(rng):
    """MCC is the correlation of the two graphs, and the ROC area is Mann and Whitney's U, with ties."""
    truth, scores = rng.random((8, 8)) < 0.4, rng.integers(0, 4, (8, 8))
    for loops in (False, True):
        real, ranks = (matrix[~np.eye(8, dtype=bool) | loops] for matrix in (truth, scores))
        score, found = dwgref.score_graph(scores > 1, truth, self_loops=loops), ranks > 1
        assert score.mcc == pytest.approx(np.corrcoef(found, real)[0, 1])
        assert (score.precision, score.recall) == pytest.approx((real[found].mean(), found[real].mean()))
        assert score.f1 == pytest.approx(stats.hmean([score.precision, score.recall]))
        u = stats.mannwhitneyu(ranks[real], ranks[~real]).statistic
        assert dwgref.roc_curve(scores, truth, self_loops=loops).area == pytest.approx(
            u / real.sum() / (~real).sum()
        )


def test_dynamics_of_the_full_graph_are_those_of_statsmodels():
    """Forecasts, intervals, impulse responses, variance shares and the portmanteau statistic."""
    x = sample(np.random.default_rng(3), rows=200)
    network, fitted = dwgref.fit(x, 2, lam=0, terms=None), VAR(x).fit(2)
    interval = network.forecast_interval(6, level=0.9)
    np.testing.assert_allclose(
        [interval.mean, interval.lower, interval.upper], fitted.forecast_interval(x[-2:], 6, 0.1)
    )
    for orthogonal, expected in ((False, fitted.ma_rep(5)), (True, fitted.orth_ma_rep(5))):
        np.testing.assert_allclose(
            network.impulse_response(5, orthogonal=orthogonal)[2, 3], expected[:, 3, 2]
        )
    np.testing.assert_allclose(network.variance_decomposition(5), fitted.fevd(5).decomp[:, -1].T)
    ours, theirs = network.whiteness(10), fitted.test_whiteness(10, adjusted=True)
    assert (ours.statistic, ours.df, ours.critical_value) == pytest.approx(
        (theirs.test_statistic, theirs.df, theirs.crit_value)
    )


@pytest.mark.slow
def test_forecast_intervals_cover():
    """After the default selection, nominal 95% intervals hold 92% to 98% of outcomes at each horizon."""
    covered = []
    for seed in range(150):
        x = 10 + VARProcess.random(8, 2, 0.2, seed=seed).simulate(305, seed=seed)
        interval = dwgref.fit(x[:300]).forecast_interval(5)
        covered.append((interval.lower <= x[300:]) & (x[300:] <= interval.upper))
    coverage = np.mean(covered, axis=(0, 2))
    assert (coverage > 0.92).all(), coverage
    assert (coverage < 0.98).all(), coverage
