r"""The evidence for a source: the best that any few of its pieces add to a fit, less the price of looking.

Each piece has a share :math:`\pi` of the level, and the shares sum to 1. A set of k pieces gets
:math:`2^{-k} k! \prod \pi`, which sums to at most 1 over all sets. So by Bonferroni's inequality, a set's
chance over its share is a valid level however the set was found. Evidence is minus the log of that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from dwgref.design.curves import LINE, N_SHAPES, STEP, Piece, Reading
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.evidence import lag_test_shares
from dwgref.selection.nonlinear.equation import Equation, Fit

PRODUCT_LAGS = 2
_MOST_PIECES = 5  # that a source is tried with at a time
_LINEAR_SHARE = 0.5  # of the level, for the default rule's test of the first 1, 2, ... linear lags
_SHAPE_SHARES = np.array([0.25, 0.1, 0.03, 0.06, 0.08, 0.05, 0.035, 0.025, 0.02])
_PRODUCT_SHARE, _OWN_PRODUCT_SHARE = 0.32, 0.03  # with the other sources, and with its own other lags
_SWITCH_SHARE = 0.2  # of the products: those with a step in the other source, as in a threshold model
_DEPENDENT = 1e-9  # a piece with no more of its squares left repeats the regressors
_CELLS_AT_ONCE = 2**20
_SMALLEST = 1e-300


@dataclass(frozen=True, eq=False)
class Offer:
    """A source's `evidence`, and its best `pieces`, whether or not they beat its linear lags."""

    evidence: float
    pieces: list[Piece]
    evidence_for_pieces: float


def offers(equation: Equation, fit: Fit, sources: Ints) -> list[Offer]:
    """What each of the `sources` would add to the `fit`, which may hold them already."""
    menu = _Menu(equation, fit)
    step = max(1, _CELLS_AT_ONCE // (len(menu.shares) * len(equation.rows)))
    chunks = (sources[first : first + step] for first in range(0, len(sources), step))
    return [offer for chunk in chunks for offer in _offers(equation, fit, menu, chunk)]


def log_chance(statistics: Floats, freedom: int) -> Floats:
    """That a chi-squared variable exceeds them. Far out, the density stands in for what would underflow."""
    chances, halves = special.chdtrc(freedom, statistics), np.maximum(statistics / 2, 1)
    far = (freedom / 2 - 1) * np.log(halves) - halves - special.gammaln(freedom / 2)
    return np.where(chances > _SMALLEST, np.log(np.maximum(chances, _SMALLEST)), far)


class _Menu:
    """What any source may bring: shapes of its lags, with the linear ones first, and then products."""

    def __init__(self, equation: Equation, fit: Fit) -> None:
        self._equation, sample = equation, equation.sample
        shaped = [_Shaped(equation, view) for view in sample.tables]
        products = [_Products(equation, fit.form.sources, view) for view in sample.multiplied_views]
        self._blocks: list[_Shaped | _Products] = [*shaped, *products]
        self.shares = np.concatenate([one.shares / len(kind) for kind in (shaped, products) for one in kind])

    def pieces(self, source: int) -> list[Piece]:
        return [piece for block in self._blocks for piece in block.pieces(source)]

    def regressors(self, sources: Ints) -> Floats:
        """Those `pieces` of all the `sources`, as [source, piece, row]."""
        blocks = [block.regressors(sources) for block in self._blocks]
        return self._equation.weighted(np.concatenate(blocks, axis=1))


class _Shaped:
    """Every shape of every lag, in one view."""

    def __init__(self, equation: Equation, view: int) -> None:
        self._equation, self._view, self._lags = equation, view, np.arange(1, equation.lags.depth + 1)
        self.shares = np.outer(_SHAPE_SHARES, _lag_shares(len(self._lags))).ravel()

    def pieces(self, source: int) -> list[Piece]:
        lags = self._lags.tolist()
        return [(Reading(source, lag, shape, self._view),) for shape in range(N_SHAPES) for lag in lags]

    def regressors(self, sources: Ints) -> Floats:
        table, rows = self._equation.sample.tables[self._view], self._equation.rows
        return table[sources].take(rows - self._lags[:, None], axis=2).reshape(len(sources), -1, len(rows))


class _Products:
    """In one view: the first lags times those of the `others` or a step in them, and times each other."""

    def __init__(self, equation: Equation, others: tuple[int, ...], view: int) -> None:
        self._equation, self._view = equation, view
        self._lags = lags = range(1, min(PRODUCT_LAGS, equation.lags.depth) + 1)
        self._partners = [Reading(other, lag, LINE, view) for other in others for lag in lags]
        self._partners += [Reading(other, 1, STEP, view) for other in others]
        self._pairs = list(combinations(lags, 2))

        of_lines = np.tile((1 - _SWITCH_SHARE) * _lag_shares(len(lags)), len(others))
        of_partners = np.r_[of_lines, np.full(len(others), _SWITCH_SHARE)] / len(others)
        with_others = _PRODUCT_SHARE * np.outer(_lag_shares(len(lags)), of_partners).ravel()
        self.shares = np.r_[with_others, [_OWN_PRODUCT_SHARE / len(self._pairs) for _ in self._pairs]]

    def pieces(self, source: int) -> list[Piece]:
        lines = {lag: Reading(source, lag, LINE, self._view) for lag in self._lags}
        products = [(line, partner) for line in lines.values() for partner in self._partners]
        products += [(lines[first], lines[second]) for first, second in self._pairs]
        return [tuple(sorted(readings)) for readings in products]

    def regressors(self, sources: Ints) -> Floats:
        table, rows = self._equation.sample.tables[self._view], self._equation.rows
        lines = table[sources, LINE].take(rows - np.array(self._lags)[:, None], axis=1)
        with_others = lines[:, :, None] * np.array([*map(self._equation.read, self._partners)])
        with_itself = [lines[:, [first - 1]] * lines[:, [second - 1]] for first, second in self._pairs]
        return np.concatenate([with_others.reshape(len(sources), -1, len(rows)), *with_itself], axis=1)


def _lag_shares(count: int) -> Floats:
    inverses = 1 / np.arange(1, count + 1)
    return inverses / inverses.sum()


def _offers(equation: Equation, fit: Fit, menu: _Menu, sources: Ints) -> Iterator[Offer]:
    additions = _Additions(fit, menu.regressors(sources), equation.sample.handicaps[equation.target, sources])
    order, log_shares = equation.lags.order, np.log(menu.shares)

    _, chances = additions.follow(order, lambda step, ratios: np.full(len(sources), step))
    linear = (np.log(_LINEAR_SHARE * lag_test_shares(order))[:, None] - chances).max(axis=0)

    picks, chances = additions.follow(
        _MOST_PIECES, lambda step, ratios: (ratios + 2 * log_shares).argmax(axis=1)
    )
    sizes = np.arange(1, _MOST_PIECES + 1)[:, None]
    of_sets = log_shares[picks].cumsum(axis=0) + special.gammaln(sizes + 1) - sizes * np.log(2) - chances
    for at, source in enumerate(sources.tolist()):
        count, pieces = int(of_sets[:, at].argmax()) + 1, menu.pieces(source)
        for_pieces = float(of_sets[count - 1, at])
        evidence = max(float(linear[at]), for_pieces + float(np.log(1 - _LINEAR_SHARE)))
        yield Offer(evidence, [pieces[pick] for pick in picks[:count, at]], for_pieces)


class _Additions:
    """Adding regressors to a `fit` one at a time, for several sources side by side."""

    def __init__(self, fit: Fit, regressors: Floats, handicaps: Floats) -> None:
        self._fit, self._regressors, self._handicaps = fit, regressors, handicaps
        n_sources, n_pieces, n_rows = regressors.shape
        self._coordinates = (regressors.reshape(-1, n_rows) @ fit.basis.T).reshape(n_sources, n_pieces, -1)
        self._whole = np.einsum("spt,spt->sp", regressors, regressors)
        self._unexplained = self._whole - (self._coordinates**2).sum(axis=2)
        self._products = regressors @ fit.errors

    def follow(self, count: int, pick: Callable[[int, Floats], Ints]) -> tuple[Ints, Floats]:
        """Add `count`, which `pick` chooses by their ratios. Gives those, and the log chance after each."""
        fit, every = self._fit, np.arange(len(self._regressors))
        unexplained, products = self._unexplained.copy(), self._products.copy()
        squares, explained = np.full(len(every), fit.squares), np.zeros((len(every), len(fit.errors)))
        directions, picks, chances = list[Floats](), [], []
        for step in range(count):
            usable = unexplained > _DEPENDENT * self._whole
            ratios = fit.spare_rows * products**2 / np.where(usable, unexplained, 1) / squares[:, None]
            picks.append(picked := pick(step, np.where(usable, ratios, -np.inf)))
            direction = self._regressors[every, picked] - self._coordinates[every, picked] @ fit.basis
            directions.append(direction := _orthonormal(direction, directions) * usable[every, picked, None])

            gained, overlaps = direction @ fit.errors, (self._regressors @ direction[:, :, None])[:, :, 0]
            unexplained -= overlaps**2
            products -= overlaps * gained[:, None]
            explained += direction * gained[:, None]
            squares = np.maximum(squares - gained**2, _DEPENDENT * fit.squares)
            chances.append(log_chance(self._statistics(step + 1, squares, explained), step + 1))
        return np.array(picks), np.array(chances)

    def _statistics(self, count: int, squares: Floats, explained: Floats) -> Floats:
        """Bartlett's likelihood ratio, over the factor by which the errors are larger where the effect is.

        That factor makes it the robust score test along the `explained` direction, so that outliers which
        happen to line up, or a source that only makes the target noisier, are no evidence.
        """
        fit, weights = self._fit, explained**2
        ratios = max(fit.spare_rows - (count + 2) / 2, 0) * np.log(fit.squares / squares)
        if_even = weights.sum(axis=1) * fit.squares / len(fit.errors)
        inflation = weights @ fit.errors**2 / np.maximum(if_even, _SMALLEST)
        return np.maximum(ratios / np.maximum(inflation, 1) - self._handicaps, 0)


def _orthonormal(vectors: Floats, earlier: list[Floats]) -> Floats:
    for other in earlier:
        vectors -= other * np.einsum("st,st->s", other, vectors)[:, None]
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _SMALLEST)
