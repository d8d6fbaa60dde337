"""Tables with missing values, from the fit to its forecasts."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import dwgref
from dwgref import VARProcess, fit, granger_test, granger_tests
from tests.disguises import persistent
from tests.support import CHAIN, RULES, assert_same_fit, chain, edges, said


def scattered(data, share, seed=0):
    return data.mask(np.random.default_rng(seed).random(data.shape) < share)


def alike(rows, n, persistence, seed=0):
    """Unrelated series whose noise is strongly correlated."""
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((rows, n)) + 1.5 * rng.standard_normal((rows, 1))
    return pd.DataFrame(signal.lfilter([1], [1, -persistence], noise, axis=0))


def test_a_missing_value_costs_only_its_own_equation():
    data = chain()
    data.loc[[50, 200], "d"] = np.nan
    network, whole = fit(data, 1), fit(chain(), 1)
    assert network.rows_used.to_dict() == {"a": 399, "b": 399, "c": 399, "d": 395}
    np.testing.assert_allclose(network.coefs[:, :3], whole.coefs[:, :3], atol=1e-12)
    assert "Bridged 2 missing values (0.13%) in 1 series" in said(network)
    assert "Of the 399, fewest are left to 'd' (395)" in said(network)


@pytest.mark.parametrize("order", [1, 2])
def test_a_late_target_is_scored_and_refitted_as_if_the_table_began_with_it(order):
    data = chain(900)
    data.loc[:599, "c"] = np.nan
    late, short = fit(data, order, adjust=False, terms=None), fit(data[600:], order, adjust=False, terms=None)
    assert edges(late) == edges(short) == CHAIN
    tolerance = 1e-9 if late.rows_used["c"] == short.n_rows else 0.02  # the first row may count too
    np.testing.assert_allclose(late.coefs[:, 2], short.coefs[:, 2], atol=tolerance)
    assert late.scores.loc["b", "c"] == pytest.approx(short.scores.loc["b", "c"], rel=tolerance)
    assert late.noise_cov.loc["c", "c"] == pytest.approx(short.noise_cov.loc["c", "c"], rel=tolerance)


def test_the_criterion_sums_each_targets_likelihood_over_its_own_rows():
    data = chain()
    data.loc[:199, "d"] = np.nan
    table = fit(data, 1, "bic", lams=[10], terms=None).selection.table
    expected = 0
    for _, series in data.items():
        u = stats.zscore(series.dropna().to_numpy())
        errors = u[1:] - np.polyval(np.polyfit(u[:-1], u[1:], 1), u[:-1])
        expected += -2 * stats.norm.logpdf(errors, scale=errors.std()).sum() + np.log(len(errors))
    assert table.bic[0] == pytest.approx(expected)


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_every_rule_fits_a_table_with_hardly_a_complete_row(rule):
    others = pd.DataFrame(np.random.default_rng(1).standard_normal((1000, 30))).add_prefix("x")
    data = scattered(chain(1000).join(others), 0.12)
    network = fit(data, 1, **rule)
    assert len(data.dropna()) < 25
    assert set(zip(network.edges.source[:2], network.edges.target[:2])) == CHAIN
    assert network.selection.gap <= 1e-9


@pytest.mark.parametrize("persistence", [0.6, 1])
@pytest.mark.parametrize("pattern", ["scattered", "same rows", "same outages", "same start"])
def test_gaps_that_fall_together_make_no_edges(pattern, persistence):
    data, steps = alike(3000, 8, persistence), np.arange(3000)
    rows = {"same rows": steps % 7 == 0, "same outages": steps % 300 < 60, "same start": steps < 2500}
    data = (
        scattered(data, 0.15)
        if pattern == "scattered"
        else data.mask(np.outer(rows[pattern], np.arange(8) < 5))
    )
    assert len(fit(data).edges) <= 1


@pytest.mark.parametrize("rule", [{}, {"select": "bic"}], ids=str)
@pytest.mark.parametrize("gap", [np.s_[:400], np.s_[:1600], np.s_[-200:], np.arange(2000) % 200 < 24])
def test_a_missing_hub_is_replaced_by_neither_its_targets_nor_a_factor(gap, rule):
    coefs = np.diag([0.9, 0.5, 0.5, 0.5, 0.5])
    coefs[1:4, 0] = 0.5
    data = VARProcess(coefs).simulate(2000, seed=1)
    data.iloc[gap, 0] = np.nan
    network = fit(data, **rule)
    assert edges(network) >= {(0, 1), (0, 2), (0, 3)}
    assert len(network.edges) <= 3 + 1
    assert network.coefs == pytest.approx(coefs[None], abs=0.08)
    assert network.rows_used[1] < network.rows_used[4] == 1999


def test_a_gap_in_a_source_that_follows_exog_does_not_shrink_its_effect():
    drive = 3 * persistent(np.random.default_rng(1), 2000, 0.9)[:, None]
    data = chain(2000) + signal.lfilter([1], [1, -0.5], drive, axis=0) * [1, 0, 0, 0]
    data.b += signal.lfilter([0, 0.6], np.convolve([1, -0.5], [1, -0.3]), drive[:, 0])
    data.loc[:600, "a"] = np.nan
    assert fit(data[["a", "b"]], 1, exog=drive).coefs[0, 1, 0] == pytest.approx(0.6, abs=0.05)


def test_a_hidden_factor_is_found_through_gaps():
    rng = np.random.default_rng(0)
    course = persistent(rng, 1001, 0.6)
    delayed = np.column_stack([course[1 - j % 2 : 1001 - j % 2] for j in range(15)])
    data = scattered(pd.DataFrame(rng.standard_normal((1000, 15)) + delayed), 0.15)
    data.iloc[:700, :3] = np.nan
    assert len(fit(data).edges) <= 2 < 20 < len(fit(data, adjust=False).edges)


def test_a_late_start_is_no_step_and_logs_are_still_taken():
    data = np.exp(chain(800) / 2)
    data.loc[:499, "b"] = np.nan
    network = fit(data)
    assert network.adjustments == ["logs of 'a', 'b', 'c', 'd'"]
    assert edges(network) == CHAIN


def test_a_series_without_two_values_in_a_row_is_only_a_source():
    data = chain(1000)
    data.loc[::2, "a"] = np.nan
    network = fit(data, 1)
    assert edges(network) == CHAIN
    assert network.rows_used["a"] == 0
    assert "only a source: 'a'" in said(network)
    assert network.noise_cov.loc["a", "a"] == pytest.approx(data.a.var(ddof=0))


def test_twins_are_known_through_gaps_and_no_others_are():
    assert fit(scattered(chain().assign(e=lambda x: 2 * x.a), 0.02), 1).not_identifiable == [["a", "e"]]
    assert fit(scattered(alike(300, 80, 0.99), 0.1), 1, adjust=False).not_identifiable == []


def test_the_noise_is_as_correlated_as_where_both_series_are_seen():
    data = alike(3000, 3, 0.5)
    data.loc[:2400, 0] = np.nan
    np.testing.assert_allclose(fit(data, 1).noise_cov, 2.25 + np.eye(3), rtol=0.12)


def test_late_starts_leave_the_residuals_white():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((1000, 10)))
    data.iloc[:800, :5] = np.nan
    check = fit(data, 1).whiteness()
    assert check.statistic == pytest.approx(check.df, rel=0.15)


def test_a_forecast_starts_from_the_ragged_end(tmp_path):
    data = chain(freq="D")
    data.iloc[-3, 0] += 4
    data.iloc[-2:, 1] = np.nan
    network = fit(data, 1, terms=None)
    A, x, variances = network.coefs[0], data.to_numpy(copy=True), np.diag(network.noise_cov)
    mean = network.forecast(300).iloc[-1].to_numpy()
    for row in (-2, -1):
        x[row, 1] = (mean + A @ (x[row - 1] - mean))[1]
    doubt = variances[1] * (1 + A[1, 1] ** 2)

    network.save(tmp_path / "net")
    for result in (network, dwgref.load(tmp_path / "net")):
        interval = result.forecast_interval(1)
        assert interval.mean.index[0] == data.index[-1] + pd.Timedelta(days=1)
        np.testing.assert_allclose(interval.mean.iloc[0], mean + A @ (x[-1] - mean))
        half_width = (interval.upper - interval.mean).iloc[0]
        np.testing.assert_allclose(
            half_width, stats.norm.ppf(0.975) * np.sqrt(variances + A[:, 1] ** 2 * doubt)
        )
        assert result.rows_used["b"] == 397


def test_a_series_that_has_just_resumed_goes_on_from_where_it_is():
    """Its second lag is missing, and the stale value from before the gap would throw the forecast far."""
    data = pd.DataFrame(
        signal.lfilter([1], [1, -1.6, 0.61], np.random.default_rng(0).standard_normal((3000, 2)), axis=0)
    )
    data.iloc[-150:-1, 0] = np.nan
    data.iloc[-1, 0] = data.iloc[-151, 0] + 30
    assert fit(data, 2, terms=None, adjust=False).forecast(1).iloc[0, 0] == pytest.approx(
        data.iloc[-1, 0], abs=3
    )


def test_without_bridges_only_complete_windows_are_used():
    data = chain()
    data.loc[[50, 200], "d"] = np.nan
    network = fit(data, 2, bridge=False)
    assert_same_fit(network, fit([data[:50], data[51:200], data[201:]], 2, terms=None))
    assert "392 of 398 rows usable. Most values are missing from 'd' (2)" in said(network)


def test_rows_without_any_value_blame_no_series():
    text = said(fit(chain(freq="D").drop(["2023-03-01", "2023-06-01"]), 1, transform="diff"))
    assert "Time steps are missing in 2 places. There is no value at all in 2 rows." in text
    assert "missing from" not in text


def test_the_classical_tests_use_complete_windows_unless_asked():
    data, pair = chain(), {"source": "a", "target": "b", "order": 2}
    data.loc[[50, 200], "d"] = data.loc[300:, "c"] = np.nan
    assert granger_test(data, **pair).n_rows == 292
    assert granger_test(data, **pair, bridge=True).n_rows == 302  # but for the long gap
    assert granger_test(data, **pair, given=[]).n_rows == 398
    table = granger_tests(data, 2, bridge=True).table.set_index(["source", "target"])
    for source, target in [("a", "b"), ("b", "c"), ("c", "d")]:
        one = granger_test(data, source=source, target=target, order=2, bridge=True)
        assert table.loc[(source, target), ["statistic", "df_denom"]].tolist() == pytest.approx(
            [one.statistic, one.df[1]]
        )


def test_bridged_tests_keep_their_size():
    pvalues = [
        granger_tests(scattered(alike(600, 5, 0.7, k), 0.1, k), 1, bridge=True).table.pvalue
        for k in range(40)
    ]
    assert np.mean(np.array(pvalues) < 0.05) == pytest.approx(0.05, abs=0.025)


@pytest.mark.slow
def test_the_flu_file_uses_all_its_weeks(real_data):
    table = dwgref.read_table(real_data("flu/data.txt"))
    network = fit(table, 1, adjust=False)
    assert len(table.dropna()) < 300
    assert network.n_rows == network.rows_used.max() == len(table) - 1
