"""Least squares in which each target has its own rows, so that a gap costs one equation and not all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dwgref.design.design import Design
from dwgref.design.layouts import Filters
from dwgref.design.lost_rows import Combination, LostRows
from dwgref.design.own_moments import OwnMoments
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.cohorts import Cohorts

_NOISE = 1e-13  # a fit leaves alone an axis whose value is a smaller share than this of the largest
_FLAT = 1e-12  # of a mean square over all rows. What is left after taking some off is rounding below this.
_FEWEST_SPARE = 26  # rows, for a target that has lost most. With fewer, twelve own lags could fit it exactly.


@dataclass(frozen=True, eq=False)
class Correction:
    """What is to be added to each target's `cross` and `power`."""

    cross: Floats
    power: Floats


@dataclass(frozen=True, eq=False)
class Equations:
    """The `design`'s regressions, each over those of its rows that are `counted` for the target.

    Each is exactly what leaving out the other rows would give, with the free columns fitted again.
    """

    design: Design
    counted: Cohorts
    correction: Correction | None = None

    def corrected(self, correction: Correction) -> "Equations":
        """The work on lost rows is not done again."""
        equations = Equations(self.design, self.counted, correction)
        vars(equations).update(lost=self.lost, _plain_moments=self._plain_moments)
        return equations

    @cached_property
    def n_rows(self) -> Ints:
        """Each target's, which is none if too few would be left for a fit."""
        counts, design = self.counted.counts(self.design.rows), self.design
        spare_rows = counts - (len(design.rows) - design.spare_rows)
        too_few = spare_rows < min(max(_FEWEST_SPARE, 2 * design.regressors.width), design.spare_rows / 2)
        return np.where(too_few, 0, counts)

    def mask(self, rows: Ints) -> Bools:
        """Whether each of these rows counts, as [row, target]."""
        return self.counted.mask(rows) & (self.n_rows > 0)

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.n_rows < len(self.design.rows)).any())

    @cached_property
    def lost(self) -> LostRows:
        fitted = np.bincount(self.counted.labels, self.n_rows, len(self.counted)) > 0
        return LostRows.of(self.design, ~self.counted.has[self.design.rows] & fitted)

    @cached_property
    def moments(self) -> OwnMoments:
        plain, correction = self._plain_moments, self.correction
        if correction is None:
            return plain
        has_errors = plain.power > 0
        cross = plain.cross + correction.cross * has_errors[:, None]
        power = np.maximum(plain.power + correction.power * has_errors, 0)
        return OwnMoments(
            plain.shared, cross, power, plain.n_rows, plain.spare_rows, plain.cohorts, plain.lost
        )

    def fit(self, support: Bools) -> Filters:
        """Each target on its groups or single columns in `support`. Collinear ones share their effect.

        It works from the moments. The rows would resolve the rounding error by which a total differs from
        its parts, and fit that too.
        """
        moments, width = self.moments, self.design.regressors.width
        sizes = moments.shared.past_size
        per_unit = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
        counts = support.sum(axis=1) * (len(sizes) // support.shape[1])
        values, firsts = np.zeros(counts.sum()), np.cumsum(counts) - counts
        for targets, columns, grams in moments.batches(support):
            scaling = per_unit[columns]
            spreads, axes = np.linalg.eigh(grams * scaling[:, :, None] * scaling[:, None])
            kept = spreads > np.maximum(_NOISE * spreads[:, -1:], _FLAT * self.has_gaps)
            whitening = scaling[:, :, None] * axes / np.sqrt(np.where(kept, spreads, np.inf))[:, None]
            coordinates = moments.cross[targets[:, :, None], columns[:, None]] @ whitening
            values[firsts[targets, None] + np.arange(columns.shape[1])] = coordinates @ whitening.swapaxes(
                1, 2
            )
        by_group = support.reshape(len(support), len(sizes) // width, -1)
        edges = by_group.any(axis=2)
        lags = np.zeros((np.count_nonzero(edges), width))
        lags[np.broadcast_to(by_group[edges], lags.shape)] = values
        edge_targets, edge_sources = np.nonzero(edges)
        return Filters(edge_targets, edge_sources, lags, *edges.shape)

    def residuals(
        self, filters: Filters, rows: Ints | None = None, *, doubts: bool = False
    ) -> Iterator[tuple[Ints, Floats]]:
        """A few of the rows at a time, and ``Y - ZB`` there, with zeros where they do not count."""
        for block, values in self.unmasked_residuals(filters, rows, doubts=doubts):
            yield block, values * self.mask(block) if self.has_gaps else values

    def errors(self, filters: Filters, rows: Ints | None = None) -> Floats:
        """The `residuals` as one matrix."""
        return np.vstack([values for _, values in self.residuals(filters, rows)])

    def unmasked_residuals(
        self, filters: Filters, rows: Ints | None = None, *, doubts: bool = False
    ) -> Iterator[tuple[Ints, Floats]]:
        residual = _residual_of(filters)
        offsets = self.offsets(np.arange(filters.n_series), residual)
        for block in self.design.labelled(rows, doubts=doubts):
            values = residual(block.past, block.future)
            yield block.rows, values - block.free @ offsets if self.lost.losses else values

    def free_coefficients(self, filters: Filters) -> Floats:
        """The free columns' coefficients that go with `filters`, with a column for each target."""
        offsets = self.offsets(np.arange(filters.n_series), _residual_of(filters))
        return (self.design.free_coefficients(filters) + offsets) * (self.n_rows > 0)

    def offsets(self, targets: Ints, combination: Combination) -> Floats:
        """The free columns' coefficients for each column of the `combination`, over its target's rows."""
        offsets = np.zeros((len(self.design.free_gram), len(targets)))
        if not self.lost.losses:
            return offsets
        values, cohorts = combination(self.lost.past, self.lost.future), self.counted.labels[targets]
        for cohort, loss in self.lost.losses.items():
            columns = np.flatnonzero(cohorts == cohort)
            offsets[:, columns] = loss.free_fit(loss.factor(values[np.ix_(loss.positions, columns)]))
        return offsets

    @cached_property
    def _plain_moments(self) -> OwnMoments:
        shared, lost, design = self.design.moments, self.lost, self.design
        cross, power = shared.cross, shared.power
        spare_rows = np.maximum(self.n_rows - (len(design.rows) - design.spare_rows), 0)
        if self.has_gaps:
            cross, power = cross.copy(), power.copy()
            for cohort, loss in lost.losses.items():
                targets = np.flatnonzero(self.counted.labels == cohort)
                future = loss.factor(lost.future[np.ix_(loss.positions, targets)])
                cross[targets] -= future.T @ loss.factor(lost.past[loss.positions]) / shared.n_rows
                power[targets] -= (future**2).sum(axis=0) / shared.n_rows
            flat = (power <= _FLAT * shared.power) | (self.n_rows == 0)
            cross[flat] = power[flat] = 0
        return OwnMoments(shared, cross, power, self.n_rows, spare_rows, self.counted.labels, lost)


def _residual_of(filters: Filters) -> Combination:
    coefs = filters.by_target()
    return lambda past, future: future - (coefs @ past.T).T
