"""Every pair's effects in each subject, on a scale that subjects share."""

from dataclasses import dataclass, replace

import numpy as np

from dwgref.classical.controls import Controls
from dwgref.classical.products import Products
from dwgref.classical.statistics import Statistic
from dwgref.classical.testers import Selecting
from dwgref.design.own_moments import OwnMoments
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.proposer import Proposer

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class SubjectEffects:
    """Each table is indexed [recording, target, source], with NaN where a pair could not be tested.

    An effect is the target's response to a typical shock of the source, in typical shocks of the target. So
    it depends neither on a channel's gain nor, as a correlation would, on the other edges.

    Attributes
    ----------
    values, covariances
        With one further axis for the lags, and two.
    pvalues
        Of the test after double selection.
    """

    values: Floats
    covariances: Floats
    pvalues: Floats

    @classmethod
    def unknown(cls, n_recordings: int, n_series: int, order: int) -> "SubjectEffects":
        pairs = n_recordings, n_series, n_series
        return cls(*(np.full(pairs + lags, np.nan) for lags in [(order,), (order, order), ()]))

    def measure(self, recording: int, proposer: Proposer, places: Ints, shocks: Floats) -> None:
        """Fill in one, in the equations that its own graph was chosen in.

        Its series stand at those `places`, and their one-step errors have the sizes of the `shocks`.
        """
        moments, order = proposer.equations.moments, proposer.order
        sizes = np.sqrt(np.maximum(moments.power / moments.shares, _TINY))
        fitted = np.flatnonzero((moments.power > 0) & (shocks > 0))
        of_sources = Controls(_products(moments, moments.shared.gram, proposer.spare_rows, sizes), order)
        for run, lost in moments.runs(fitted) if len(fitted) else []:
            first = fitted[run][0]
            gram = (moments.shared.gram - lost @ lost.T) / moments.shares[first]
            products = _products(moments, gram, int(moments.spare_rows[first]), sizes)
            tester = Selecting(replace(products, n_rows=int(moments.n_rows[first])), order, None, of_sources)
            for target, sources, contrasts in tester.pairs(fitted[run]) if tester.has_room else []:
                units = shocks[sources] * sizes[target] / shocks[target]
                at = recording, places[target], places[sources]
                self.values[at] = contrasts.coefficients[:, :, 0] * units[:, None]
                self.covariances[at] = contrasts.covariances[:, 0] * units[:, None, None] ** 2
                self.pvalues[at] = Statistic().evaluate(contrasts).pvalues

    def merged(self, units: list[list[int]]) -> "SubjectEffects":
        """With one entry for each list of recordings: their mean, and Bonferroni's p-value for any."""
        merged = self.unknown(len(units), *self.values.shape[2:])
        for at, recordings in enumerate(units):
            counts = (~np.isnan(self.values[recordings, :, :, 0])).sum(axis=0)
            shares = 1 / np.where(counts > 0, counts, np.nan)[:, :, None]
            merged.values[at] = np.nansum(self.values[recordings], axis=0) * shares
            merged.covariances[at] = np.nansum(self.covariances[recordings], axis=0) * shares[..., None] ** 2
            merged.pvalues[at] = np.minimum(np.fmin.reduce(self.pvalues[recordings]) * len(recordings), 1)
        return merged

    def whitened(self) -> tuple[Floats, Floats]:
        """The first lag's effect by itself, then what each later one adds, in typical standard errors.

        With them comes the part of their sum of squares that is due to each subject's own standard errors.
        """
        order, known = self.values.shape[-1], ~np.isnan(self.values[..., 0])
        typical = np.nansum(self.covariances, axis=0) / np.maximum(known.sum(axis=0), 1)[..., None, None]
        typical[~(np.linalg.eigvalsh(typical)[..., 0] > 0)] = np.eye(order)
        precision = np.linalg.inv(typical)
        lower = np.linalg.cholesky((precision + precision.swapaxes(-1, -2)) / 2)
        return np.einsum("rtsa,tsab->rtsb", self.values, lower), np.einsum(
            "rtsab,tsab->rts", self.covariances, precision
        )


def _products(moments: OwnMoments, gram: Floats, spare_rows: int, sizes: Floats) -> Products:
    """With each target over its size. Products between targets are never needed, and are left at zero."""
    n, cross = len(sizes), moments.cross / (moments.shares * sizes)[:, None]
    whole = np.block([[gram, cross.T], [cross, np.eye(n)]])
    lags = np.arange(len(gram)).reshape(n, -1)
    return Products(whole, lags, len(gram) + np.arange(n), moments.shared.n_rows, spare_rows)
