"""Least squares in which each target has its own groups, and which knows when it cannot be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dwgref.design.design import Design
from dwgref.design.layouts import Filters, from_rows
from dwgref.design.residuals import FromMoments, Residuals, Source, target_blocks
from dwgref.runtime.arrays import EPS, Bools, Floats, Ints

_BATCH_COLUMNS = 1024  # factorised at a time
_NOISE = 1e-13  # a step leaves alone an axis whose value is a smaller share than this of the largest
_MOST_DOUBT = 0.5  # the relative error in a value beyond which its axis may not exist
_TRUSTED = 1e-4  # a worst-case relative error that the moments may have; the real one is far smaller
_MOST_REFINEMENTS = 12
_SETTLED = 1e-6  # a refinement that gains less of the mean square has reached the coefficients' own rounding


def batches(allowed: Bools, width: int, cohorts: Ints | None = None) -> Iterator[tuple[Ints, Ints]]:
    """The distinct rows of `allowed`, gathered into stacks of one shape.

    Each stack has a row of the targets that share a set of groups, and a row of that set's columns.
    Targets of different `cohorts` never share.
    """
    sharers: dict[tuple[bytes, int], list[int]] = {}
    for target, packed in enumerate(np.packbits(allowed, axis=1)):
        sharers.setdefault((packed.tobytes(), 0 if cohorts is None else cohorts[target]), []).append(target)
    sizes = np.count_nonzero(allowed, axis=1).tolist()
    alike: dict[tuple[int, int], list[list[int]]] = {}
    for targets in sharers.values():
        if size := sizes[targets[0]]:
            alike.setdefault((size, len(targets)), []).append(targets)
    for (size, _), sets in alike.items():
        step = max(1, _BATCH_COLUMNS // (size * width))
        for first in range(0, len(sets), step):
            stack = np.array(sets[first : first + step])
            groups = np.nonzero(allowed[stack[:, 0]])[1]
            yield stack, (groups[:, None] * width + np.arange(width)).reshape(len(stack), -1)


@dataclass(frozen=True, eq=False)
class _Basis:
    """A batch, with matrices W that make its columns orthonormal: ``(ZW)'(ZW) = T I``."""

    targets: Ints
    columns: Ints
    whitening: Floats

    @property
    def entries(self) -> tuple[Ints, Ints]:
        """Indexes a matrix of correlations as [set, target, column]."""
        return self.targets[:, :, None], self.columns[:, None]


class Span:
    """The space that each target's `allowed` groups span. `allowed` may also speak of each column.

    `doubt` bounds the relative error of each target's basis. It is infinite where a direction may have
    been lost to rounding: nearly dependent columns cannot then be told from dependent ones.
    """

    def __init__(self, source: Source, allowed: Bools) -> None:
        self.doubt: Floats = np.zeros(len(allowed))
        self._bases = []
        for targets, columns in batches(allowed, len(source.sizes) // allowed.shape[1]):
            spectrum = source.spectrum(columns)
            kept = spectrum.values > _NOISE * spectrum.values.max(axis=1, keepdims=True)
            gains = np.divide(1, spectrum.spreads, out=np.zeros(kept.shape), where=kept)
            per_unit = (source.sizes[columns] > 0) / source.units[columns]
            self._bases.append(
                _Basis(targets, columns, per_unit[:, :, None] * spectrum.axes * gains[:, None])
            )

            doubt = spectrum.error / np.where(kept, spectrum.values, np.inf).min(axis=1)
            complete = (kept.sum(axis=1) >= spectrum.rank) & (doubt < _MOST_DOUBT)
            self.doubt[targets] = np.where(complete, doubt, np.inf)[:, None]

    def step(self, correlation: Floats) -> Floats:
        """The change in the coefficients that fits residuals of that `correlation`; twins share it."""
        step = np.zeros(correlation.shape)
        for basis in self._bases:
            coordinates = correlation[basis.entries] @ basis.whitening
            step[basis.entries] = coordinates @ basis.whitening.swapaxes(1, 2)
        return step

    def reach(self, residuals: Residuals) -> Floats:
        """An upper bound on the root mean square of each exact residual's projection on the span."""
        reach = np.zeros(len(self.doubt))
        for basis in self._bases:
            correlation = residuals.correlation[basis.entries]
            error = residuals.correlation_error[basis.entries]
            error += EPS * basis.columns.shape[1] * np.abs(correlation)
            coordinates = np.abs(correlation @ basis.whitening) + error @ np.abs(basis.whitening)
            reach[basis.targets] = np.linalg.norm(coordinates, axis=2)
        lost = np.isinf(self.doubt)
        return np.where(lost, np.inf, reach / (1 - np.where(lost, 0, self.doubt)))


@dataclass(frozen=True, eq=False)
class Fitted:
    """Consecutive targets' least-squares coefficients, and their residuals' correlations: a row for each."""

    targets: slice
    coefs: Floats
    correlation: Floats


def fitted_blocks(
    design: Design,
    allowed: Bools,
    start: Filters | None = None,
    *,
    use_rows: bool = True,
    separable: bool = True,
) -> Iterator[Fitted]:
    """Fit each target's `allowed` groups or single columns, holding the others at `start` or at zero.

    It works from the moments, and then, with `use_rows`, from the rows where those are not enough.
    """
    source = FromMoments(design.moments)
    for targets in target_blocks(design.shape, separable):
        at_start = np.zeros(design.moments.cross[targets].shape) if start is None else start.rows(targets)
        span = Span(source, allowed[targets])
        coefs = at_start + span.step(source.residuals(targets, at_start).correlation)
        residuals = source.residuals(targets, coefs)
        blurred = residuals.mean_square_error > _TRUSTED * residuals.mean_square
        if use_rows and (blurred | (span.doubt > _TRUSTED)).any():
            yield _refined(design.from_rows(), allowed[targets], targets, at_start)
        else:
            yield Fitted(targets, coefs, residuals.correlation)


def least_squares(design: Design, allowed: Bools, start: Filters | None = None) -> Filters:
    """All the `fitted_blocks`' coefficients. An allowed group is listed even if it comes out as zero."""
    width, *shape = design.shape
    parts = []
    for fitted in fitted_blocks(design, allowed, start):
        coefs = from_rows(fitted.coefs, width)
        listed = allowed[fitted.targets].reshape(*coefs.shape[1:], -1).any(axis=2)
        targets, sources = np.nonzero(listed | coefs.any(axis=0))
        parts.append(Filters(fitted.targets.start + targets, sources, coefs[:, targets, sources].T, *shape))
    return Filters.joined(parts)


def _refined(source: Source, allowed: Bools, targets: slice, coefs: Floats) -> Fitted:
    """Iterative refinement. Each step gains as many digits as the condition number leaves."""
    span, residuals = Span(source, allowed), source.residuals(targets, coefs)
    for _ in range(_MOST_REFINEMENTS):
        before = residuals.mean_square
        coefs = coefs + span.step(residuals.correlation)
        residuals = source.residuals(targets, coefs)
        if (residuals.mean_square >= (1 - _SETTLED) * before).all():
            break
    # What is left is too small to add to the coefficients, but large columns still feel it.
    left = source.residuals(targets, coefs, span.step(residuals.correlation))
    return Fitted(targets, coefs, left.correlation)
