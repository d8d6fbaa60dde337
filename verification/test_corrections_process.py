"""Chapter 2: the smallest case in which each printed statement fails and its correction holds."""

import numpy as np
import pytest

import dwgref
from dwgref import VARProcess


def test_autocovariance_depends_on_the_sign_of_the_lag():
    """Def. 2.7 asks for R(1) = R(-1). For (w(t), w(t-1)) each is the other's transpose."""
    process = VARProcess([[0, 0], [1, 0]], np.diag([1, 0]))
    ahead, x = process.autocovariance(1)[1], process.simulate(20_000, seed=0).to_numpy()
    np.testing.assert_allclose(ahead, [[0, 0], [1, 0]], atol=1e-12)
    behind = x[:-1].T @ x[1:] / len(x)
    np.testing.assert_allclose(behind, ahead.T, atol=0.03)
    assert np.abs(behind - ahead).max() > 0.9


def test_trace_is_not_bounded_by_the_spectral_radius():
    """Example 5: for I/2 the trace is 1 and the radius 1/2. The bound needs a factor n."""
    process = VARProcess(np.eye(2) / 2)
    assert process.spectral_radius < np.trace(process.companion) <= 2 * process.spectral_radius


def test_uncentred_series_seem_to_predict_each_other():
    """Without a constant in the space, one independent series of mean 1 helps to predict another."""
    x = 1 + np.random.default_rng(0).standard_normal((200_000, 2))
    errors = [np.linalg.lstsq(past, x[1:, 0])[1][0] / len(x) for past in (x[:-1, :1], x[:-1])]
    assert errors[0] - errors[1] == pytest.approx(1 / 6, abs=0.01)
    assert dwgref.geweke(x, source=1, target=0, order=1, measure="variance").forward < 1e-4


def test_def_2_10_predicts_one_step_ahead():
    """As printed it skips a step, and finds nothing in x1(t) = x2(t-1) + e."""
    process = VARProcess([[0, 1], [0, 0]])
    assert not process.autocovariance(2)[2].any()  # so the past up to t-2 predicts nothing
    lagged = process.causality(source=1, target=0, measure="variance")
    assert (lagged.forward, lagged.instantaneous) == pytest.approx((1, 0))
    together = VARProcess(np.zeros((2, 2)), [[1, 1], [1, 2]]).causality(
        source=1, target=0, measure="variance"
    )
    assert (together.forward, together.instantaneous) == pytest.approx((0, 3 / 2))


def test_a_delay_is_not_a_harmless_filter():
    """Prop. 2.2 needs a causal inverse: delaying the source removes the edge. A gain rescales the measure."""
    process = VARProcess([[0, 1], [0, 0]])
    delayed, doubled = process.with_filtered(1, [0, 1], "late"), process.with_filtered(0, [2], "twice")
    assert delayed.causality(source="late", target=0, given=[], measure="variance").forward == 0
    assert doubled.causality(source=1, target="twice", given=[], measure="variance").forward == pytest.approx(
        4
    )


def test_a_filter_can_create_an_edge():
    """Remark 10 holds for minimum-phase filters only: 1 + 2/z makes an edge of 3/2, and 2 + 1/z none."""
    process = VARProcess(np.zeros((2, 2)), [[1, 1], [1, 2]])
    for taps, expected in (([1, 2], 3 / 2), ([2, 1], 0)):
        exact = process.with_filtered(0, taps, "f").causality(
            source=1, target="f", given=[], measure="variance"
        )
        assert exact.forward == pytest.approx(expected, abs=1e-9)


def test_a_coefficient_is_an_edge_only_with_full_rank_noise():
    """Prop. 2.4: with one innovation shared by both series, a non-zero coefficient adds nothing."""
    coefs = [[0, 1 / 2], [0, 1 / 2]]
    assert VARProcess(coefs, np.ones((2, 2))).causality(source=1, target=0).forward == 0
    assert VARProcess(coefs).causality(source=1, target=0).forward > 0.1


def test_the_restricted_model_must_be_refitted():
    """Prop. 2.4's proof deletes a coefficient, for an error of 7/3. The projection's is (9 + sqrt 65) / 8."""
    process = VARProcess([[0, 1], [0, 1 / 2]])
    assert process.autocovariance(0)[0, 0, 0] == pytest.approx(7 / 3)
    assert 1 + process.causality(source=1, target=0, measure="variance").forward == pytest.approx(
        (9 + 65**0.5) / 8
    )


def test_zero_eigenvalues_are_not_roots():
    """Prop. 2.5, and the p blocks of 2.26: for lags (1/2, 0), 0 is an eigenvalue and 1/2 the only root."""
    companion = VARProcess([[[1 / 2]], [[0]]]).companion
    assert sorted(np.linalg.eigvals(companion)) == [0, 1 / 2]
    assert np.roots([1, -1 / 2]).tolist() == [1 / 2]


def test_a_markov_process_need_not_be_a_var():
    """Remark 15: a first-order Markov process with no linear dependence at lag 1 still has a strong edge."""
    u = np.random.default_rng(0).choice([-3.0, -1, 1, 3], 50_000)
    g = np.interp(u, [-3, -1, 1, 3], [-1, 3, -3, 1])
    x = np.column_stack([u[:-2], g[1:-1], u[2:]])
    assert np.abs(dwgref.refit(dwgref.Problem.from_series(x, 1), np.ones((3, 3)))).max() < 0.02
    assert dwgref.geweke(x, source=2, target=0, order=2, measure="variance").forward == pytest.approx(
        5, rel=0.02
    )
