"""Trials that were recorded at another gain. Left so, the loudest would decide the pooled graph."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.autoregression import LAGS, LEVEL
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.own_errors import OwnErrors
from dwgref.series.own_past import enough_lags
from dwgref.series.standardised import Standardised

_WORTHWHILE = 1.3  # times the typical gain, or over it
_FLAT = 1e-9  # a trial with errors so much smaller than all the trials' has none
_FEWEST_ERRORS = 4
_TOLERANCE = 0.02  # in the mean logarithm of the errors' size


@dataclass(frozen=True, eq=False)
class _Sizes:
    """As [trial, series], the logarithm of the errors' size in the data's units, or NaN; and their `df`."""

    logs: pd.DataFrame
    df: pd.DataFrame

    @classmethod
    def of(cls, series: Standardised) -> "_Sizes":
        panel, lags = series.panel, min(LAGS, enough_lags(series))
        errors = OwnErrors(series, panel.rows(lags), lags)
        counts, _, squares = errors.moments_by(panel.recording)
        known = (counts >= _FEWEST_ERRORS) & (squares > _FLAT**2 * counts)
        df = np.where(known, counts - 1, np.nan)
        logs = np.log(np.sqrt(squares / df) * errors.spread * series.scale[series.active])
        tables = (pd.DataFrame(values, columns=np.flatnonzero(series.active)) for values in (logs, df))
        return cls(*(table.reindex(columns=range(panel.n_series)) for table in tables))

    def gains(self, among: Bools) -> Floats:
        """Over the median trial's; 1 where the difference is slight, or could be one series' chance.

        It goes by the median series, so that one channel's trouble is no gain.
        """
        relative = self._over_the_median_trial().loc[:, among].median(axis=1)
        log_gains = (relative - relative.quantile(0.5, interpolation="lower")).fillna(0).to_numpy()
        df = self.df.loc[:, among].mean(axis=1).fillna(1).to_numpy()
        below = special.chdtr(df, df * np.exp(2 * log_gains))
        unlikely = np.minimum(below, 1 - below) < LEVEL / (2 * len(df))
        return np.where(unlikely & (np.abs(log_gains) > np.log(_WORTHWHILE)), np.exp(log_gains), 1)

    def following(self, gains: Floats) -> Bools:
        """The series whose errors grow with the `gains`, as a stimulus's or another instrument's do not."""
        relative, log_gains = self._over_the_median_trial(), np.log(gains)
        return np.asarray(log_gains @ relative.fillna(0) > log_gains**2 @ relative.notna() / 2)

    def _over_the_median_trial(self) -> pd.DataFrame:
        return self.logs - self.logs.quantile(0.5, interpolation="lower")


def at_one_gain(series: Standardised, terms: Terms) -> tuple[Standardised, Floats]:
    """The trials at the last one's gain, with their `terms` chosen again, and each one's gain before.

    A trial that is only noisier responds to terms and exog as the others do. Scaling it would then make the
    errors larger, and is not done.
    """
    panel, gains = series.panel, np.ones(series.panel.n_recordings)
    if len(gains) == 1 or not series.active.any():
        return series, gains
    sizes, amplified = _Sizes.of(series), series.active
    # What the trials share is fitted to them all, and hides how quiet a quiet one is. So first it is left in.
    bare = Standardised(replace(panel, exog=panel.exog[:, :0], exog_names=[]), series.terms[:1])
    for first_estimate in (_Sizes.of(bare), None, None):
        estimate = first_estimate or sizes
        if (gains == 1).all():
            amplified = estimate.following(estimate.gains(series.active))
        if not amplified.any() or ((change := estimate.gains(amplified)) == 1).all():
            continue
        values = panel.values.copy()
        values[:, amplified] = _rescaled(values[:, amplified], panel.recording, gains * change)
        scaled = choose_terms(replace(panel, values=values), terms)
        after = _Sizes.of(scaled)
        growth = (after.logs - sizes.logs).add(np.log(change / change[-1]), axis=0).loc[:, amplified]
        if (growth * sizes.df).sum().sum() <= _TOLERANCE * sizes.df.loc[:, amplified].sum().sum():
            series, gains, sizes = scaled, gains * change, after
    return series, gains


def _rescaled(values: Floats, trials: Ints, gains: Floats) -> Floats:
    """Each trial over its gain. A loud trial's distance from the others shrinks, but no quiet one's grows.

    The last trial stays as it is, so that forecasts need no correction.
    """
    starts = np.flatnonzero(np.diff(trials, prepend=-1))
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(counts, 1)
    shrinking = 1 / np.maximum(gains, 1)[:, None]
    weights = counts * shrinking**2
    centre = (weights * means).sum(axis=0) / weights.sum(axis=0)
    offsets = shrinking * (means - centre)
    new_means = np.where(counts[-1] > 0, means[-1] - gains[-1] * offsets[-1], centre) + gains[-1] * offsets
    return new_means[trials] + (values - means[trials]) * (gains[-1] / gains)[trials, None]
