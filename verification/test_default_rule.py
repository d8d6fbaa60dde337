"""The statistics behind the default rule, redone with one regression each."""

import numpy as np
import pytest
from scipy import stats

import dwgref


def design(x, sources, target, source, depth):
    """A constant, two lags of the other `sources`, and the first `depth` lags of `source`."""
    columns = [x[2 - lag : -lag, j] for j in {*sources, target} - {source} for lag in (1, 2)]
    return np.column_stack(
        [np.ones(len(x) - 2), *columns, *(x[2 - lag : -lag, source] for lag in (1, 2)[:depth])]
    )


def residual(regressors, y):
    return y - regressors @ np.linalg.lstsq(regressors, y)[0]


def likelihood_ratio(x, sources, target, source, depth):
    """Bartlett's form."""
    without, within = (design(x, sources, target, source, d) for d in (0, depth))
    errors = [np.sum(residual(regressors, x[2:, target]) ** 2) for regressors in (without, within)]
    return (len(without) - without.shape[1] - depth / 2 - 1) * np.log(errors[0] / errors[1])


def test_every_edge_passes_and_no_other_pair_does():
    """Each pair's likelihood ratios, given the other sources, against the level for that many edges."""
    x = dwgref.VARProcess.random(8, 2, 0.25, radius=0.7, seed=3).simulate(300, seed=3).to_numpy()
    network = dwgref.fit(x, 2, terms=None)
    found, graph = len(network.edges), network.adjacency.to_numpy()
    critical = stats.chi2.isf(0.05 * found / (56 + 1 - 0.95 * found) / 2, [1, 2])
    assert found > 5
    assert network.selection.threshold == pytest.approx(critical[1])
    for source, target in zip(*np.nonzero(1 - np.eye(8))):
        ratios = [likelihood_ratio(x, np.flatnonzero(graph[:, target]), target, source, d) for d in (1, 2)]
        assert ((ratios - critical).max() > 0) == graph[source, target]
        if graph[source, target]:
            assert network.scores.loc[source, target] == pytest.approx(
                (ratios - critical).max() + critical[1]
            )


def test_heavy_tails_cap_the_score_at_the_robust_statistic():
    """The self-normalised sum of clipped products, lag by lag."""
    x = np.random.default_rng(0).standard_t(2.5, (600, 3))
    x[2:, 1] += 0.6 * x[1:-1, 0] - 0.4 * x[:-2, 0]
    network = dwgref.fit(x, 2, terms=None)
    error, parts = residual(design(x, [], 1, 0, 0), x[2:, 1]), []
    for depth in (0, 1):
        lag = residual(design(x, [], 1, 0, depth), x[1 - depth : -1 - depth, 0])
        a, b = (np.clip(v / v.std(), -2, 2) for v in (lag, error))
        r, m = (a @ b - a.sum() * b.mean()) ** 2 / np.sum((a * b) ** 2), np.sum(a**2) ** 2 / np.sum(a**4)
        parts.append(-(m - 1.5) * np.log(1 - r / m))
    assert network.scores.loc[0, 1] == pytest.approx(sum(parts))
    assert sum(parts) < likelihood_ratio(x, [], 1, 0, 2)


def test_other_pairs_rank_by_their_mean_score_over_the_orders():
    """Each order has all its own rows, and the mean is squeezed to lie below every edge's score."""
    x = dwgref.VARProcess.random(6, 2, 0.25, radius=0.6, seed=3).simulate(300, seed=3).to_numpy()
    network = dwgref.fit(x, 2, terms=None)
    graph, threshold = network.adjacency.to_numpy(), network.selection.threshold
    decided = stats.chi2.isf(stats.chi2.sf(threshold, 2), [1, 2])
    others = np.argwhere(~graph & ~np.eye(6, dtype=bool))
    for source, target in others:
        sources = np.flatnonzero(graph[:, target])
        ratios = [likelihood_ratio(x, sources, target, source, depth) for depth in (1, 2)]
        at_two = (ratios - decided).max() + decided[1]
        without = np.c_[np.ones(299), x[:-1, [*sources, target]]]
        errors = [np.sum(residual(z, x[1:, target]) ** 2) for z in (without, np.c_[without, x[:-1, source]])]
        at_one = (299 - without.shape[1] - 1.5) * np.log(errors[0] / errors[1])
        mean = (at_one + at_two) / 2
        assert network.scores.loc[source, target] == pytest.approx(threshold * mean / (mean + threshold))
    assert len(others) > 10


@pytest.mark.parametrize(("own", "allowances"), [(0.2, 1), (1.0, 3)])
def test_the_level_of_a_random_walk_is_discounted(own, allowances):
    """By log T, or by three times that if the target wanders too."""
    x = np.random.default_rng(0).standard_normal((500, 2))
    x[:, 0] = x[:, 0].cumsum()
    for t in range(2, 500):
        x[t, 1] += own * x[t - 1, 1] + 0.6 * (x[t - 1, 0] - x[t - 2, 0]) + 0.04 * x[t - 1, 0] * (own < 1)
    network = dwgref.fit(x, 2, terms=None, adjust=False)
    first, both = (likelihood_ratio(x, [], 1, 0, depth) for depth in (1, 2))
    assert network.scores.loc[0, 1] == pytest.approx(both - min(first, allowances * np.log(498)))
