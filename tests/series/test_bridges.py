"""What stands in for a missing value, and which rows then count."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from dwgref.series.bridges import OwnModel
from dwgref.series.detection import choose_terms
from dwgref.series.door import as_panel
from tests.support import chain

MODEL = OwnModel(np.array([1.2, -0.5, 0.1]), 1.0)


def bridging(data, terms=None):
    return choose_terms(replace(as_panel(data), bridges=True), terms)


def gappy(seed=0):
    rng = np.random.default_rng(seed)
    missing = rng.random(200) < 0.2
    missing[:3] = missing[90:120] = True
    return np.where(missing, 0, rng.standard_normal(200)), missing


def test_a_bridged_value_never_depends_on_later_rows():
    values, missing = gappy()
    bridged = MODEL.bridge(values, missing, np.arange(200))
    for row in np.flatnonzero(missing):
        other_values, other_missing = gappy(seed=row + 1)
        other_values[: row + 1], other_missing[: row + 1] = values[: row + 1], missing[: row + 1]
        again = MODEL.bridge(other_values, other_missing, np.arange(200))
        np.testing.assert_array_equal(again[: row + 1], bridged[: row + 1])


def test_nor_does_it_in_a_table_once_the_parameters_are_fixed(monkeypatch):
    """The later rows are reversed, which keeps each series' mean and scale."""
    monkeypatch.setattr(OwnModel, "fit", lambda *_: MODEL)
    data = chain().mask(np.random.default_rng(0).random((400, 4)) < 0.1).to_numpy(copy=True)
    data[199, 0] = np.nan
    before, after = (bridging(x).read(slice(None)) for x in (data, np.r_[data[:200], data[:199:-1]]))
    np.testing.assert_allclose(after[:200], before[:200], atol=1e-12)
    assert before[199, 0] == pytest.approx(MODEL.coefs @ before[198:195:-1, 0])


def test_a_gap_is_the_forecast_from_its_start_and_never_from_another_trial():
    values, missing = np.r_[1.0, 2, 4, 0, 0, 0, 0, 5, 0], np.array([0, 0, 0, 1, 1, 1, 1, 0, 1], dtype=bool)
    bridged = MODEL.bridge(values, missing, np.r_[0:6, 0:3])
    poles = np.r_[1, -MODEL.coefs]
    forecast, _ = signal.lfilter([1], poles, np.zeros(3), zi=signal.lfiltic([1], poles, [4, 2, 1]))
    np.testing.assert_allclose(bridged, [1, 2, 4, *forecast, 0, 5, 1.2 * 5])


def test_the_own_model_is_recovered_through_gaps():
    x = signal.lfilter([1], [1, -1.2, 0.5], np.random.default_rng(0).standard_normal(5000))
    panel = replace(as_panel(np.c_[np.where(np.arange(5000) % 17, x, np.nan), x[::-1]]), bridges=True)
    model = OwnModel.fit(np.nan_to_num(panel.values[:, 0]), panel.history_of(~panel.gaps[:, 0]))
    np.testing.assert_allclose(model.coefs, [1.2, -0.5], atol=0.04)
    assert model.variance == pytest.approx(1, abs=0.06)


def test_a_row_counts_unless_its_target_or_an_own_lag_that_matters_is_missing():
    noise = np.random.default_rng(0).standard_normal((2000, 3))
    data = np.c_[noise[:, :2], signal.lfilter([1], [1, -0.9], noise[:, 2])]
    data[100, 1:] = np.nan
    counted = bridging(data).counted.mask(slice(None))
    assert [np.flatnonzero(~column).tolist() for column in counted.T] == [[], [100], [100, 101]]


def test_terms_are_fitted_to_the_values_that_each_series_has():
    data = chain() + np.arange(400)[:, None] / 20
    data.iloc[:250, 0] = data.iloc[::3, 1] = np.nan
    series = bridging(data, "trend")
    for at, name in enumerate(data):
        seen = data[name].dropna()
        left = seen - np.polyval(np.polyfit(seen.index, seen, 1), seen.index)
        np.testing.assert_allclose(
            series.read(slice(None))[seen.index, at], left / left.std(ddof=0), atol=1e-9
        )
