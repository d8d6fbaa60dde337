"""One target's regression on any pieces, against the default rule's background."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from dwgref.design.curves import MEASURED, N_SHAPES, Piece, Reading, Shapes, is_linear, sources_of
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.memory import require_bytes
from dwgref.selection.evidence import scoring_of
from dwgref.selection.nonlinear.views import distinct_views
from dwgref.selection.proposer import Proposer
from dwgref.series.local import Absorbed, Local

MOST_ROWS = 20_000
_DEPENDENT = 1e-12  # an axis with a smaller share of the largest eigenvalue is rounding error
_ROUNDING = 1e-9  # of the target's squares
# The pieces only approximate a law. Without noise, any related series would predict what they miss. So this
# share of the errors that own lags leave is added to every sum of squares, as if it were noise.
_APPROXIMATION = 3e-3
_TINY = 1e-150


class Form(NamedTuple):
    """An equation's regressors: the linear lags of `sources`, the target among them, and `pieces`."""

    sources: tuple[int, ...]
    pieces: tuple[Piece, ...] = ()

    def having(self, *sources: int) -> "Form":
        return Form(tuple(sorted({*self.sources, *sources})), self.pieces)

    def adding(self, *pieces: Piece) -> "Form":
        return Form(self.sources, tuple(sorted({*self.pieces, *pieces})))

    def without(self, source: int) -> "Form":
        others = tuple(other for other in self.sources if other != source)
        return Form(others, tuple(piece for piece in self.pieces if source not in sources_of(piece)))

    @property
    def bent(self) -> tuple[Piece, ...]:
        """The pieces that are not linear."""
        return tuple(piece for piece in self.pieces if not is_linear(piece))


class Lags(NamedTuple):
    """How far back an equation reaches: with every source's linear lags, with its own, and with pieces."""

    order: int
    own: int
    depth: int


@dataclass(frozen=True, eq=False)
class Sample:
    """What all the equations share, over the latest rows.

    Attributes
    ----------
    tables
        For each view that is tried, every shape of every series, as [series, shape, time]. `rows` counts
        that time.
    values
        The targets as [row, target], with the rows that are `counted` for each.
    gains, free, by_trial, panel_rows
        The background: each row's factor, the free columns, and the terms that each trial has to itself.
    handicaps
        How much of a statistic does not count, as [target, source], since the source wanders.
    """

    shapes: Shapes
    tables: dict[int, Floats]
    rows: Ints
    values: Floats
    counted: Bools
    gains: Floats
    free: Floats
    by_trial: Local | None
    panel_rows: Ints
    weights: Floats
    handicaps: Floats

    @property
    def multiplied_views(self) -> list[int]:
        """A product of measured series would hold their terms' product, which is no evidence of an edge."""
        return [view for view in self.tables if view != MEASURED]

    @classmethod
    def of(cls, proposer: Proposer, reach: int) -> "Sample":
        """For lags up to `reach`. The proposer's background has the views."""
        series, background, n = proposer.series, proposer.background, proposer.n_series
        rows = proposer.rows[series.panel.history[proposer.rows] >= reach][-MOST_ROWS:]
        seen = np.unique(rows[:, None] - np.arange(reach + 1))
        views, tried = background.views, distinct_views(background.views)
        table_bytes = 8 * len(tried) * n * N_SHAPES * len(seen)
        require_bytes(table_bytes, "The series' curves", "Use fewer series or rows.")
        shapes, every_shape = Shapes.of(views[:, series.panel.usable]), np.arange(N_SHAPES)[:, None]
        tables = {view: np.empty((n, N_SHAPES, len(seen))) for view in tried}
        for view, source in product(tried, range(n)):
            tables[view][source] = shapes(views, seen, np.array(source), every_shape, np.array(view))

        scoring, local = scoring_of(proposer), series.columns.by_trial
        handicaps = np.outer(np.take(scoring.handicaps, scoring.wandering.astype(int)), scoring.wandering)
        np.fill_diagonal(handicaps, 0)
        return cls(
            shapes=shapes,
            tables=tables,
            rows=np.searchsorted(seen, rows),
            values=series.read(rows),
            counted=proposer.equations.mask(rows),
            gains=background.gains_at(rows),
            free=proposer.drawn_free_columns(rows),
            by_trial=local.weighted(background.gains) if local else None,
            panel_rows=rows,
            weights=proposer.penalty.weights,
            handicaps=handicaps,
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """Least squares on a `form`.

    Attributes
    ----------
    basis
        Orthonormal rows that span the regressors.
    squares
        The `errors`' sum of squares, with the allowance for approximation.
    coefs, ratios
        For each of the form's pieces: its coefficient, and the likelihood ratio for dropping it.
    """

    form: Form
    basis: Floats
    errors: Floats
    squares: float
    spare_rows: int
    coefs: Floats
    ratios: Floats


@dataclass(frozen=True, eq=False)
class Equation:
    """The `target`'s regressions at these `lags`. Regressors are rows of a matrix, with time along them."""

    sample: Sample
    target: int
    lags: Lags
    _readings: dict[Reading, Floats] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Ints:
        return self.sample.rows[self._counted]

    @cached_property
    def gains(self) -> Floats:
        return self.sample.gains[self._counted]

    @property
    def spare_rows(self) -> int:
        """Those that the background leaves."""
        return len(self.rows) - len(self._free) - self._taken

    @property
    def required(self) -> Form:
        return Form(tuple(np.flatnonzero(self.sample.weights[self.target] == 0).tolist()))

    def outsiders(self, form: Form) -> Ints:
        """The sources that could be added."""
        return np.setdiff1d(np.flatnonzero(np.isfinite(self.sample.weights[self.target])), form.sources)

    def linear_lags(self, source: int) -> int:
        return self.lags.own if source == self.target else self.lags.order

    def n_coefficients(self, form: Form) -> int:
        return sum(map(self.linear_lags, form.sources)) + len(form.pieces)

    def has_room(self, form: Form) -> bool:
        """For another source. A fit that uses over half of the rows is close to interpolating."""
        return 2 * (self.n_coefficients(form) + self.lags.order) <= self.spare_rows

    def read(self, reading: Reading) -> Floats:
        if reading not in self._readings:
            source, lag, shape, view = reading
            self._readings[reading] = self.sample.tables[view][source, shape, self.rows - lag]
        return self._readings[reading]

    def regressors(self, pieces: list[Piece]) -> Floats:
        return self.weighted(np.array([np.prod([*map(self.read, piece)], axis=0) for piece in pieces]))

    def weighted(self, regressors: Floats) -> Floats:
        """Times the rows' gains, which is done in place, and net of each trial's own terms."""
        regressors *= self.gains
        return self._within_trials(regressors)

    def fit(self, form: Form) -> Fit:
        basis, errors, coefs, losses = self._least_squares(form)
        squares, spare_rows = float(errors @ errors) + self._floor, len(errors) - len(basis) - self._taken
        return Fit(form, basis, errors, squares, spare_rows, coefs, spare_rows * np.log1p(losses / squares))

    def _least_squares(self, form: Form) -> tuple[Floats, Floats, Floats, Floats]:
        linear: list[Piece] = [
            (Reading(source, lag),)
            for source in form.sources
            for lag in range(1, self.linear_lags(source) + 1)
        ]
        regressors = np.vstack([self._free, self.regressors([*linear, *form.pieces])])
        lengths = np.maximum(np.linalg.norm(regressors, axis=1), _TINY)
        regressors /= lengths[:, None]
        spreads, axes = np.linalg.eigh(regressors @ regressors.T)
        kept = spreads > _DEPENDENT * spreads[-1]
        whitening = axes[:, kept] / np.sqrt(spreads[kept])
        basis = whitening.T @ regressors
        coordinates = basis @ self._values
        errors = self._values - coordinates @ basis
        errors -= (basis @ errors) @ basis  # what rounding left

        of_pieces = slice(len(regressors) - len(form.pieces), None)
        effects = whitening[of_pieces] @ coordinates
        losses = effects**2 / np.maximum((whitening[of_pieces] ** 2).sum(axis=1), _TINY)
        return basis, errors, effects / lengths[of_pieces], losses

    def _within_trials(self, regressors: Floats) -> Floats:
        if self._absorbed is None:
            return regressors
        return self._absorbed.net(regressors.reshape(-1, len(self.rows)).T).T.reshape(regressors.shape)

    @property
    def _counted(self) -> Bools:
        return self.sample.counted[:, self.target]

    @cached_property
    def _absorbed(self) -> Absorbed | None:
        by_trial = self.sample.by_trial
        return Absorbed(by_trial, self.sample.panel_rows[self._counted]) if by_trial else None

    @property
    def _taken(self) -> int:
        return self._absorbed.rank if self._absorbed else 0

    @cached_property
    def _free(self) -> Floats:
        return self._within_trials(self.sample.free[self._counted].T)

    @cached_property
    def _values(self) -> Floats:
        return self.weighted(self.sample.values[self._counted, self.target])

    @cached_property
    def _floor(self) -> float:
        _, given_own_lags, _, _ = self._least_squares(Form((self.target,)))
        return float(_ROUNDING * np.sum(self._values**2) + _APPROXIMATION * np.sum(given_own_lags**2) + _TINY)
