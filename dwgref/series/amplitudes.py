"""Trials that were recorded at another gain. Left so, the loudest would decide the pooled graph."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Floats
from dwgref.series.autoregression import LAGS, LEVEL
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.own_errors import OwnErrors
from dwgref.series.own_past import enough_lags
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised

_WORTHWHILE = 1.3  # times the typical gain, or over it
_FLAT = 1e-9  # a trial with errors so much smaller than all the trials' has none
_FEWEST_ERRORS = 4
_ROUNDS = 3  # terms that the trials share blur the first estimates
_TOLERANCE = 0.02  # in the mean logarithm of the errors' size


@dataclass(frozen=True, eq=False)
class _Sizes:
    """Each trial's errors: the logarithm of their size in the data's units, and their degrees of freedom."""

    logs: Floats
    df: Floats

    @classmethod
    def of(cls, series: Standardised) -> "_Sizes":
        """By the median series, so that one channel's trouble is no gain."""
        panel, lags = series.panel, min(LAGS, enough_lags(series))
        errors = OwnErrors(series, panel.rows(lags), lags)
        counts, _, squares = errors.moments_by(panel.recording)
        known = (counts >= _FEWEST_ERRORS) & (squares > _FLAT**2 * counts)
        variances = np.ma.masked_array(squares / np.maximum(counts - 1, 1), ~known)
        relative = np.ma.median(np.ma.log(variances) / 2, axis=1).filled(0)  # type: ignore[no-untyped-call]
        unit = np.log(errors.spread * series.scale[series.active]).mean()
        return cls(relative + unit, np.ma.masked_array(counts - 1, ~known).mean(axis=1).filled(0))

    def gains(self) -> Floats:
        """Over the median trial's; 1 where the difference is slight, or could be one series' chance."""
        known = self.df > 0
        if not known.any():
            return np.ones(len(known))
        gains, df = np.exp(self.logs - np.quantile(self.logs[known], 0.5, method="lower")), self.df + ~known
        below = special.chdtr(df, df * gains**2)
        unlikely = np.minimum(below, 1 - below) < LEVEL / (2 * len(df))
        return np.where(known & unlikely & (np.abs(np.log(gains)) > np.log(_WORTHWHILE)), gains, 1)


def at_one_gain(series: Standardised, terms: Terms) -> tuple[Standardised, Floats]:
    """The trials at the last one's gain, with their `terms` chosen again, and each one's gain before.

    A trial that is only noisier responds to terms and exog as the others do. Scaling it would then make the
    errors larger, and is not done.
    """
    panel, gains = series.panel, np.ones(series.panel.n_recordings)
    if len(gains) == 1 or not series.active.any():
        return series, gains
    sizes = _Sizes.of(series)
    for _ in range(_ROUNDS):
        if (sizes.gains() == 1).all():
            break
        proposed = gains * sizes.gains()
        scaled = choose_terms(_rescaled(panel, proposed), terms)
        after = _Sizes.of(scaled)
        jacobian = np.log(proposed / proposed[-1]) - np.log(gains / gains[-1])
        if np.average(after.logs + jacobian - sizes.logs, weights=sizes.df) > _TOLERANCE:
            break
        series, gains, sizes = scaled, proposed, after
    return series, gains


def _rescaled(panel: Panel, gains: Floats) -> Panel:
    """Each trial over its gain. A loud trial's distance from the others shrinks, but no quiet one's grows.

    The last trial stays as it is, so that forecasts need no correction.
    """
    starts = np.flatnonzero(np.diff(panel.recording, prepend=-1))
    counts = np.add.reduceat(~np.isnan(panel.values), starts, dtype=float)
    means = np.add.reduceat(np.nan_to_num(panel.values), starts) / np.maximum(counts, 1)
    shrinking = 1 / np.maximum(gains, 1)[:, None]
    weights = counts * shrinking**2
    centre = (weights * means).sum(axis=0) / weights.sum(axis=0)
    offsets = shrinking * (means - centre)
    new_means = np.where(counts[-1] > 0, means[-1] - gains[-1] * offsets[-1], centre) + gains[-1] * offsets
    deviations = (panel.values - means[panel.recording]) * (gains[-1] / gains)[panel.recording, None]
    return replace(
        panel, values=np.where(panel.constant, panel.values, new_means[panel.recording] + deviations)
    )
