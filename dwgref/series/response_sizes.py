"""A response that is larger or later in some trials. What its mean leaves would reach each series in turn."""

from dataclasses import replace

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Floats
from dwgref.series.autoregression import LAGS, LEVEL
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.own_errors import OwnErrors
from dwgref.series.own_past import enough_lags
from dwgref.series.standardised import Standardised

_WORTHWHILE = 1.5  # times the spread of sizes that chance gives, in variance
_TINY = 1e-200


def at_one_response(series: Standardised, terms: Terms) -> Standardised:
    """With the last trial's response in every trial, if they differ; otherwise the same object."""
    by_step, panel = series.columns.by_step, series.panel
    if by_step is None or not series.active.any():
        return series
    course = series.levels.step - np.median(series.levels.step, axis=0)
    excess = np.zeros(panel.values.shape)
    for shape in (course, np.gradient(course, axis=0)):  # a delay adds a multiple of the slope
        values = by_step.fitted(np.arange(len(excess)), shape) * series.active
        extra, variances = _extra_sizes(series, values / series.scale)
        df = len(extra) - 1
        if np.sum(extra**2 / variances) > max(special.chdtri(df, LEVEL), _WORTHWHILE * df):
            extra *= np.maximum(1 - variances / np.mean(extra**2), 0)  # a trial that ends early says little
            excess += (extra - extra[-1])[panel.recording, None] * values
    return choose_terms(replace(panel, values=panel.values - excess), terms) if excess.any() else series


def _extra_sizes(series: Standardised, course: Floats) -> tuple[Floats, Floats]:
    """How much of the `course` each trial has beyond the mean, by least squares on the errors of all the
    series together; and that estimate's variance.
    """
    panel, lags = series.panel, min(LAGS, enough_lags(series))
    own = OwnErrors(series, panel.rows(lags), lags)
    blocks = (np.nan_to_num(errors) for _, errors in own.blocks())
    covariance = np.asarray(sum(errors.T @ errors for errors in blocks)) / len(panel.rows(lags))
    products, squares, noise = totals = np.zeros((3, panel.n_recordings))
    for rows, errors in own.blocks():
        whitened = own.whitened(course[:, series.active], rows) * ~np.isnan(errors)
        for total, other in zip(totals, (np.nan_to_num(errors), whitened, whitened @ covariance)):
            np.add.at(total, panel.recording[rows], (whitened * other).sum(axis=1))
    known = squares > _TINY
    squares = np.where(known, squares, 1)
    return products / squares, np.where(known, noise / squares**2 + _TINY, np.inf)
