"""fit(nonlinear=True)."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import dwgref
from dwgref import fit
from tests.support import CHAIN, ODD_NAMES, chain, edges, said, unrelated

BENT = {("a", "b"), ("b", "c"), ("d", "f"), ("e", "f")}


def mean_after(last, before):
    """a -> b is a V, b -> c is linear, and f is the product of d and e."""
    a, b, _, d, _, _ = last
    return np.array([0.5 * a, np.abs(a), 0.6 * b, 0, 0, 0.8 * d * before[4]])


def bent(rows=1500, seed=0):
    x = np.random.default_rng(seed).standard_normal((rows, 6))
    for t in range(2, rows):
        x[t] += mean_after(x[t - 1], x[t - 2])
    return pd.DataFrame(x, pd.date_range("2020-01-01", periods=rows), list("abcdef"))


@pytest.fixture(scope="module")
def network():
    return fit(bent(), nonlinear=True)


def test_curves_and_products_are_found_and_named(network):
    linear = network.edges.set_index(["source", "target"]).linear
    assert linear.to_dict() == {edge: edge == ("b", "c") for edge in BENT}
    assert network.scores.to_numpy()[~network.adjacency.to_numpy()].max() < network.edges.score.min()
    assert "curves or products for 3 edges" in said(network)
    assert network.to_networkx().edges["a", "b"]["linear"] is False
    a, b = bent().a, bent().b
    assert network.edges.set_index("source").strength["a"] == pytest.approx(a.abs().std() / b.std(), abs=0.06)


def test_the_default_says_to_try_it_only_where_it_would_help():
    assert "Try nonlinear=True" in said(fit(bent()))
    rare_events = np.random.default_rng(0).random((1500, 10)) < 0.02
    heavy_tails = np.random.default_rng(0).standard_t(3, (1000, 10))
    assert not any("nonlinear" in said(fit(x)) for x in (chain(2000), rare_events * 1.0, heavy_tails))


def test_shapes_are_the_true_functions_in_the_data_s_units():
    data = bent(4000) * [10, 3, 1, 2, 1, 5] + [100, 0, 0, -7, 0, 0]
    network = fit(data, nonlinear=True)
    v = network.shape("a", "b")[1, ""]
    error = v - 3 * np.abs(v.index - 100) / 10
    assert error.std() < 0.1 * v.std()
    product = network.shape("d", "f")[1]
    slopes = [np.polyfit(product.index, product[f"e {word} at lag 2"], 1)[0] for word in ("low", "high")]
    np.testing.assert_allclose(slopes, [-0.8 * 5 / 2, 0.8 * 5 / 2], atol=0.2)


@pytest.mark.parametrize("missing", [None, (-1, 1), (-2, 5)], ids=["whole", "ragged", "gap"])
def test_one_step_is_the_conditional_mean(missing):
    data = bent(4000)
    data.iloc[-3:] = [[2.5, 0, 0, 0, 0, 0], [2.2, 2.5, 0, 0, 1.5, 0], [-2, 2.2, 0, 1.5, 0, 0]]
    expected = mean_after(*data.to_numpy()[:-3:-1])
    if missing:  # the missing b is then at its own conditional mean
        data.iloc[missing] = np.nan
    interval = fit(data, nonlinear=True).forecast_interval(1)
    np.testing.assert_allclose(interval.mean.iloc[0], expected, atol=0.2)
    np.testing.assert_allclose((interval.upper - interval.mean).iloc[0, [0, 1, 3, 5]], 1.96, atol=0.1)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda n: n.forecast(2), "one step only"),
        (lambda n: fit(bent().assign(a=lambda x: x.a[:-1]), nonlinear=True).forecast(1), "predict 'b' need"),
        (lambda n: n.coefs, "is nonlinear"),
        (lambda n: n.is_stable, "is nonlinear"),
        (lambda n: n.impulse_response(), "is nonlinear"),
        (lambda n: n.variance_decomposition(), "is nonlinear"),
        (lambda n: n.shape("c", "a"), "no edge c -> a"),
        (lambda n: fit(chain()).shape("a", "b"), "Only a fit with nonlinear=True"),
        (lambda n: fit(chain(), select="bic", nonlinear=True), "belongs to the default rule"),
        (lambda n: fit(chain(), penalty="lasso", nonlinear=True), "belongs to the default rule"),
        (lambda n: fit(chain(), nonlinear="yes"), "nonlinear must be"),
    ],
)
def test_what_has_no_meaning_is_refused(network, ask, words):
    with pytest.raises(ValueError, match=words):
        ask(network)


def test_it_saves_and_loads(network, tmp_path):
    network.save(tmp_path / "net")
    loaded = dwgref.load(tmp_path / "net")
    assert loaded.summary() == network.summary()
    for part in (
        lambda n: n.edges,
        lambda n: n.forecast(1),
        lambda n: n.shape("d", "f"),
        lambda n: n.noise_cov,
    ):
        pd.testing.assert_frame_equal(part(loaded), part(network))


def test_linear_data_get_the_default_s_model():
    wider, default = fit(chain(), nonlinear=True), fit(chain())
    assert (edges(wider), wider.is_linear, wider.edges.linear.all()) == (CHAIN, True, True)
    np.testing.assert_allclose(wider.coefs, default.coefs)
    pd.testing.assert_frame_equal(wider.forecast(3), default.forecast(3))


def test_the_result_depends_on_neither_the_columns_order_nor_threads(network):
    other = fit(bent().iloc[:, ::-1], nonlinear=True, n_jobs=1)
    assert edges(other) == edges(network)
    np.testing.assert_allclose(other.scores.loc[network.names, network.names], network.scores, rtol=1e-6)


def with_gaps(data):
    return data.mask(np.random.default_rng(1).random(data.shape) < 0.03)


def in_trials(data):
    rng = np.random.default_rng(1)
    return [data.iloc[first : first + 50].to_numpy() + rng.normal(0, 3, 6) for first in range(0, 1500, 50)]


@pytest.mark.parametrize(
    "disguise", [with_gaps, in_trials, lambda data: data.add(np.arange(1500) / 100, axis=0)]
)
def test_it_keeps_the_default_s_preparation(disguise):
    found = fit(disguise(bent()), nonlinear=True).adjacency.to_numpy()
    assert {("abcdef"[source], "abcdef"[target]) for source, target in np.argwhere(found)} == BENT


@pytest.mark.parametrize(
    "course",
    [8 * np.sin(np.arange(1200) * np.pi / 12), np.linspace(-8, 8, 1200), np.repeat([-6, 6], 600)],
    ids=["cycle", "trend", "step"],
)
def test_a_curve_acts_on_the_source_as_measured(course):
    """The two other series share the course, and are driven by nothing."""
    x = np.random.default_rng(0).standard_normal((1200, 4)) * [2, 0.5, 1, 1] + np.outer(
        course, [1, 0, 1, 0.5]
    )
    x[1:, 1] += np.abs(x[:-1, 0])
    network = fit(x + [15, 0, 0, 0], nonlinear=True)
    assert edges(network) == {(0, 1)}
    assert network.shape(0, 1)[1, ""].idxmin() == pytest.approx(15, abs=1.5)
    assert network.forecast(1).iloc[0, 1] == pytest.approx(abs(x[-1, 0]), abs=0.8)


def test_a_curve_acts_on_the_source_net_of_exog():
    nuisance = pd.Series(np.random.default_rng(1).standard_normal(1500), bent().index, name="nuisance")
    assert edges(fit(bent().add(2 * nuisance, axis=0), exog=nuisance.to_frame(), nonlinear=True)) == BENT


def test_hindsight_in_the_factors_makes_no_edges():
    """Their mean, which was estimated from the targets too, would show in a series net of it."""
    hidden = dwgref.VARProcess([[0.8]]).simulate(1500, seed=0).to_numpy()
    x = np.c_[bent(), np.random.default_rng(1).standard_normal((1500, 6))] + 0.7 * hidden
    network = fit(x, nonlinear=True)
    assert len(network.factors) == 1
    assert len(network.edges) < 7


def test_required_and_forbidden_edges():
    network = fit(bent(), nonlinear=True, require=[("c", "b")], forbid=[("e", "f")])
    assert edges(network) == {("a", "b"), ("b", "c"), ("c", "b")}


def test_a_late_curve_is_found_beyond_the_linear_order():
    data = unrelated(1500, 4).to_numpy().copy()
    data[9:, 1] += np.cos(2 * data[:-9, 0])
    network = fit(data, nonlinear=True)
    assert (edges(network), network.shape(0, 1).std().idxmax()) == ({(0, 1)}, (9, ""))
    assert fit(data, nonlinear=True, max_order=8).edges.empty


def test_a_source_of_variance_alone_is_no_edge():
    x = np.random.default_rng(0).standard_normal((1000, 12))
    x[1:, 6:] *= np.exp(x[:-1, :6])
    assert fit(x, nonlinear=True).edges.empty


def test_hidden_factors_stay_beside_a_curve():
    rng = np.random.default_rng(0)
    hidden = dwgref.VARProcess([[0.8]]).simulate(1001, seed=0).to_numpy()
    x = rng.standard_normal((1000, 14)) + hidden[1:] * rng.uniform(0.5, 1, 14)
    x[1:, 1] += 1.5 * np.cos(x[:-1, 0])
    network = fit(x, nonlinear=True)
    assert (edges(network), len(network.factors)) == ({(0, 1)}, 1)


def test_lorenz_96_needs_the_start_from_one_lag():
    rng, times = np.random.default_rng(0), 0.05 * np.arange(600)

    def flow(_, x):
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 10

    x = solve_ivp(flow, (0, 30), rng.standard_normal(10), t_eval=times, rtol=1e-6).y.T[200:]
    truth = np.any([np.roll(np.eye(10), offset, axis=0) for offset in (1, -1, -2)], axis=0)
    assert dwgref.score_graph(fit(x + rng.normal(0, 0.1, x.shape), nonlinear=True), truth).mcc > 0.85


def test_a_shape_is_drawn_with_its_names_as_text():
    network = fit(bent().set_axis([*ODD_NAMES, "$e", "f"], axis=1), nonlinear=True)
    ax = dwgref.plots.shape(network, ODD_NAMES[3], "f")
    ax.figure.canvas.draw()
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines[1:]}
    plt.close(ax.figure)
    table = network.shape(ODD_NAMES[3], "f")
    np.testing.assert_array_equal(drawn[r"lag 1, \$e high at lag 2"], table[1, "$e high at lag 2"])


@pytest.mark.slow
def test_the_share_of_false_edges_is_near_its_aim():
    """Each target has one weak curve, so that false edges have to compete with true ones."""
    false = found = 0
    for seed in range(20):
        x = np.random.default_rng(seed).standard_t(6, (400, 20))
        for t in range(1, len(x)):
            x[t] += 0.3 * x[t - 1] + 0.7 * np.cos(1.5 * np.roll(x[t - 1], 1))
        table = fit(x, nonlinear=True).edges
        false, found = false + ((table.source + 1) % 20 != table.target).sum(), found + len(table)
    assert found > 350
    assert false / found < 0.06
