"""The summary says what the errors show to be missing, and then promises nothing."""

import numpy as np
import pytest
from scipy import signal

from dwgref import VARProcess, fit
from tests.disguises import behind_factors, connected, unrelated
from tests.support import chain, said


def a_late_edge():
    x = chain(600)
    return fit(x.assign(d=x.d + 0.6 * x.a.shift(15, fill_value=0)))


def a_change_of_regime():
    halves = [
        VARProcess([[0.3, 0], [effect, 0.3]], names=["a", "b"]).simulate(400, seed=0) for effect in (0.8, 0)
    ]
    return fit(np.vstack(halves))


def filtered():
    return fit(signal.filtfilt(*signal.butter(4, 0.3), chain(800), axis=0), 2)


def an_unadjusted_season():
    return fit(signal.lfilter([1], np.r_[1, np.zeros(11), -0.6], chain(), axis=0), 1, adjust=False)


def unadjusted_factors():
    rng = np.random.default_rng(0)
    return fit(behind_factors(unrelated(rng, 12, 400), rng, 1, 0.8), adjust=False)


def too_few_series_for_a_factor():
    rng = np.random.default_rng(0)
    return fit(behind_factors(unrelated(rng, 4, 1000), rng, 1, 0.8, 2))


def more_factors_than_the_series_can_show():
    rng = np.random.default_rng(1)
    return fit(
        behind_factors(unrelated(rng, 7, 2000), rng, 1, 0.9)
        + 0.8 * np.repeat(rng.standard_normal((2000, 3)), [3, 2, 2], axis=1)
    )


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (a_late_edge, "evidence at lag 15, beyond the order, for a -> d. Try order=15."),
        (a_change_of_regime, "The effects on 1 change over time"),
        (filtered, "A filter seems to have smoothed"),
        (an_unadjusted_season, "still depend on their own past"),
        (unadjusted_factors, "no hidden factor was looked for"),
        (too_few_series_for_a_factor, "more ways than these data can resolve"),
        (more_factors_than_the_series_can_show, "more ways than these data can resolve"),
    ],
)
def test_a_misfit_is_named_and_ends_the_promise(make, words):
    network = make()
    assert any(words in misfit for misfit in network.selection.misfits)
    assert words in said(network)
    assert "share of false edges is unknown" in said(network)
    assert "5%" not in said(network)


def test_a_model_that_fits_has_no_misfit():
    rng = np.random.default_rng(0)
    samples = [connected(10, 300, seed)[0] for seed in range(10)]
    samples += [rng.standard_t(4, (300, 10)), rng.standard_normal((300, 10)).cumsum(axis=0)]
    samples += [behind_factors(connected(20, 600, 0)[0], rng, 1, 0.7, 2)]
    assert [fit(x).selection.misfits for x in samples] == [()] * len(samples)
