"""What a network shows."""

import pickle

import numpy as np
import pytest
from scipy import signal

import dwgref
from dwgref import fit
from tests.support import CHAIN, ODD_NAMES, chain, said


def test_influence_and_networkx_point_from_source_to_target():
    network = fit(chain())
    assert set(network.to_networkx().edges) == CHAIN
    assert network.influence.loc[list("abcd"), ["out_degree", "in_degree"]].T.to_numpy().tolist() == [
        [1, 1, 0, 0],
        [0, 1, 1, 0],
    ]


def test_the_notebook_display_escapes_names():
    page = fit(chain().set_axis(ODD_NAMES, axis=1).assign(**{"<i>flat</i>": 1}))._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert not any(raw in page for raw in ("<b>x", "<i>", "$a_1$"))


@pytest.mark.parametrize(
    ("root", "verdict"), [(0.9, "stable ("), (1.02, "not stable, so forecasts will drift")]
)
def test_stability_is_that_of_the_root(root, verdict):
    x = signal.lfilter([1], [1, -root], np.random.default_rng(0).standard_normal((300, 2)), axis=0)
    network = fit(x, 1, terms=None, keep_glitches=True)
    assert network.spectral_radius == pytest.approx(root, abs=0.04)
    assert network.is_stable == network.process.is_stable == (root < 1)
    assert f"Stability {verdict}" in said(network)


def test_the_noise_is_that_of_the_regressions_in_the_data_units():
    data = chain() * [1, 100, 0.01, 5]
    x, network, residuals = data.to_numpy(), fit(data, 1), []
    for target, sources in enumerate([[0], [0, 1], [1, 2], [3]]):
        regressors = np.c_[np.ones(399), x[:-1, sources]]
        errors = x[1:, target] - regressors @ np.linalg.lstsq(regressors, x[1:, target])[0]
        residuals.append(errors / np.sqrt(399 - regressors.shape[1]))
    expected = np.array(residuals) @ np.array(residuals).T
    np.testing.assert_allclose(network.noise_cov, expected, rtol=1e-8)
    np.testing.assert_allclose(network.process.noise_cov, expected, rtol=1e-8)


def test_the_process_is_the_refit_in_any_units():
    units = np.array([1e-30, 1, 1e9, 1e40])
    plain, scaled = fit(chain(), 2), fit(chain() * units, 2).process
    known = dwgref.VARProcess(plain.coefs, plain.noise_cov)
    assert scaled.adjacency.equals(plain.adjacency)
    np.testing.assert_allclose(scaled.coefs, known.coefs * units[:, None] / units, rtol=1e-8)
    np.testing.assert_allclose(scaled.companion[:4], np.hstack(list(scaled.coefs)))
    np.testing.assert_allclose(
        scaled.autocovariance(2) / np.outer(units, units), known.autocovariance(2), 1e-7
    )
    np.testing.assert_allclose(scaled.state_cov[:4, :4], scaled.autocovariance(0)[0])
    np.testing.assert_allclose(scaled.variance_decomposition(), known.variance_decomposition(), atol=1e-9)
    pair = {"source": "a", "target": "c", "given": []}
    assert scaled.causality(**pair).forward == pytest.approx(known.causality(**pair).forward)
    np.testing.assert_allclose(scaled.simulate(5000, 0).std() / units, chain(5000).std(), rtol=0.15)


def test_a_network_can_be_pickled_once_it_has_been_used():
    network = fit(chain())
    assert pickle.loads(pickle.dumps((network, network.forecast(1))))[0].summary() == network.summary()
