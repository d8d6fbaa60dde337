"""The VAR process, its exact Granger causality, and Geweke's measures from data."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from statsmodels.tsa.vector_ar import var_model

import dwgref
from dwgref import VARProcess
from verification.strategies import generators


def correlated_process(rng, n=3, order=2):
    mixing = np.eye(n) + 0.3 * rng.standard_normal((n, n))
    return VARProcess.random(
        n, order, 0.5, radius=0.7, noise_cov=mixing @ mixing.T + 0.1 * np.eye(n), seed=rng
    )


def projection_error(process, series, lags=80):
    """The error of predicting `series` from a long finite past, by the normal equations."""
    R = process.autocovariance(lags)[:, series][:, :, series]
    gram = np.block([[R[b - a] if b >= a else R[a - b].T for b in range(lags)] for a in range(lags)])
    cross = np.hstack(list(R[1:]))
    return R[0] - cross @ np.linalg.solve(gram, cross.T)


@pytest.mark.parametrize(
    ("lags", "stable"),
    [([0.999], True), ([1], False), ([0.5, 0.5], False), ([2, -1], False), ([1.2, -0.5], True)],
)
def test_a_unit_root_is_not_stable(lags, stable):
    """Stability needs every eigenvalue of the companion strictly inside the unit circle."""
    assert VARProcess(np.reshape(lags, (-1, 1, 1))).is_stable == stable


@given(generators)
def test_autocovariance_is_the_sum_over_the_wold_weights(rng):
    """R(h) equals the sum of Psi(k + h) Sigma Psi(k)', with the weights from statsmodels."""
    process = correlated_process(rng)
    weights = var_model.ma_rep(process.coefs, 120)
    expected = [
        np.einsum("kab,bc,kdc->ad", weights[h : h + 115], process.noise_cov, weights[:115]) for h in range(4)
    ]
    np.testing.assert_allclose(process.autocovariance(3), expected, atol=1e-9)


def test_simulation_is_stationary_from_its_first_row():
    """Across many runs of a persistent process, the first two rows have the exact covariances."""
    process, rng = VARProcess([[0.95, 0], [0.3, 0.5]], [[1, 0.5], [0.5, 1]]), np.random.default_rng(0)
    runs, R = np.array([process.simulate(2, rng).to_numpy() for _ in range(3000)]), process.autocovariance(1)
    np.testing.assert_allclose(runs[:, 0].T @ runs[:, 0] / 3000, R[0], rtol=0.1)
    np.testing.assert_allclose(runs[:, 1].T @ runs[:, 0] / 3000, R[1], rtol=0.1)


def test_random_systems_are_sparse_and_stable_at_any_size():
    """The sparse eigensolver agrees with the dense one, and 2,000 series simulate."""
    medium = VARProcess.random(400, 2, 0.02, radius=0.8, seed=0)
    assert np.abs(np.linalg.eigvals(medium.companion)).max() == pytest.approx(
        medium.spectral_radius, rel=1e-5
    )
    large = VARProcess.random(2000, 1, 0.002, seed=0)
    assert large.spectral_radius <= 0.9 + 1e-6
    assert large.adjacency.to_numpy().mean() == pytest.approx(0.002, rel=0.05)
    x = large.simulate(50, seed=0).to_numpy()
    assert (x[1:] - x[:-1] @ large.coefs[0].T).std() == pytest.approx(1, rel=0.02)


@given(generators)
def test_exact_causality_is_the_projection_on_the_whole_past(rng):
    """The Riccati solution equals a projection on 80 lags, in every term of Prop. 2.1."""
    process = correlated_process(rng)
    x, y, both = (projection_error(process, series) for series in ([0], [1], [0, 1]))
    exact = process.causality(source=0, target=1, given=[])
    assert exact.forward == pytest.approx(np.log(y.item() / both[1, 1]), abs=1e-5)
    assert exact.backward == pytest.approx(np.log(x.item() / both[0, 0]), abs=1e-5)
    assert exact.total == pytest.approx(np.log(x.item() * y.item() / np.linalg.det(both)), abs=1e-5)


@given(generators)
def test_conditional_causality_is_zero_exactly_where_coefficients_are(rng):
    """Prop. 2.4, for noise of full rank."""
    process = correlated_process(rng, n=4)
    for source, target in itertools.permutations(range(4), 2):
        assert (process.causality(source=source, target=target).forward > 0) == process.adjacency.loc[
            source, target
        ]


def test_pairwise_causality_is_not_sufficient():
    """2.15: in the chain w -> y -> x, w predicts x only while y is hidden."""
    process = VARProcess([[0, 0, 0], [1, 0, 0], [0, 1, 0]], names=["w", "y", "x"])
    assert process.causality(source="w", target="x", given=[], measure="variance").forward == pytest.approx(1)
    assert process.causality(source="w", target="x", measure="variance").forward == 0


def test_pairwise_causality_is_not_necessary():
    """2.16: x says nothing of w until y is known."""
    coefs = np.zeros((2, 3, 3))
    coefs[0, 1, 0], coefs[0, 2, 1], coefs[1, 2, 0] = 1, 1, -1
    process = VARProcess(coefs, np.diag([1, 1, 0]), names=["x", "y", "w"])
    assert process.causality(source="x", target="w", given=[], measure="variance").forward == 0
    assert process.causality(source="x", target="w", measure="variance").forward == pytest.approx(1 / 2)


@given(generators)
def test_minimum_phase_filters_leave_causality_unchanged(rng):
    """Prop. 2.2 as corrected, for the log ratio in both directions."""
    process, (a, b) = correlated_process(rng, n=2), rng.uniform(-0.7, 0.7, 2)
    filtered = process.with_filtered(0, 3 * np.poly([a, b]), "x").with_filtered(1, [0.5, 0.2], "y")
    before, after = (
        process.causality(source=0, target=1),
        filtered.causality(source="x", target="y", given=[]),
    )
    assert (after.forward, after.backward) == pytest.approx((before.forward, before.backward), abs=1e-8)


@pytest.mark.parametrize("measure", ["log", "variance"])
@pytest.mark.parametrize(
    "roles",
    [
        {"source": 0, "target": 1},
        {"source": 2, "target": 0, "given": []},
        {"source": [0, 1], "target": [2, 3]},
    ],
)
def test_sample_geweke_measures_converge_to_the_exact_ones(roles, measure):
    """Conditional, pairwise and between groups, with errors that shrink as the rows grow."""
    coefs = 0.3 * np.eye(4) + 0.5 * np.eye(4, k=-1) + 0.3 * np.eye(4, k=2)
    process = VARProcess(0.9 * coefs, 0.7 * np.eye(4) + 0.3)
    exact, x, errors = process.causality(**roles, measure=measure), process.simulate(60_000, seed=0), []
    for rows in (300, 60_000):
        sample = dwgref.geweke(x[:rows], **roles, order=8, measure=measure)
        errors.append(
            max(abs(getattr(sample, k) - getattr(exact, k)) for k in ("forward", "backward", "instantaneous"))
        )
    assert exact.forward > 0.05
    assert errors[1] < min(errors[0] / 3, 0.03)


def test_a_wider_modelling_space_sees_a_quadratic_edge():
    """Example 3: y(t) = x(t-1)^2 + e is invisible to linear prediction, and worth log 3 with squares."""
    x, e = np.random.default_rng(0).standard_normal((2, 40_000))
    data = {"x": x[1:], "y": x[:-1] ** 2 + e[1:]}
    assert dwgref.geweke(data, source="x", target="y", order=1).forward < 1e-3
    wider = dwgref.geweke(data, source="x", target="y", order=1, features=np.square)
    assert wider.forward == pytest.approx(np.log(3), abs=0.05)
