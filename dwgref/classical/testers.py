"""The two ways to hold the other series fixed in a test: fit them all, or select among them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from dwgref.classical.contrasts import Contrasts, sandwich_fillings
from dwgref.classical.controls import Controls, Selected, union
from dwgref.classical.products import DEPENDENT, Products
from dwgref.classical.sample import LeastSquares, Sample
from dwgref.runtime.arrays import Floats, Ints

Stack = tuple[Ints | int, Ints | int, Contrasts]  # targets, sources, and a test of each pair


@dataclass(frozen=True, eq=False)
class Dense:
    """Tests of the first `order` lags in one regression on all the series."""

    sample: Sample
    order: int
    sandwich: str | None

    @property
    def cut_short(self) -> set[int]:
        """No series' controls ever are."""
        return set()

    @cached_property
    def fit(self) -> LeastSquares:
        return self.sample.regress(self.sample.past, self.sample.future)

    @property
    def has_room(self) -> bool:
        return self.fit.spare_rows > 0

    def on(self, sample: Sample) -> "Dense":
        """The same on fewer rows."""
        return replace(self, sample=sample)

    def together(self, sources: list[int], targets: list[int]) -> Contrasts:
        return self._contrasts(sources, np.array([targets]))

    def pairs(self, targets: Ints) -> Iterator[Stack]:
        for source in range(self.sample.future.shape[1]):
            if len(others := targets[targets != source]):
                yield others, source, self._contrasts([source], others[:, None])

    def tied_to(self, series: list[int]) -> Ints:
        """The series whose lags share an exact relation with these."""
        columns = self.fit.dependent_on(self.sample.columns(series, self.order))
        return np.unique(columns[columns < self.sample.past.shape[1]] % self.sample.future.shape[1])

    def equations(self, targets: Ints) -> tuple[Floats, Floats]:
        """Their coefficients as in the thesis's B, and residuals whose products estimate the noise's."""
        fit = self.fit
        coefficients = fit.coefficients[: self.sample.past.shape[1], targets]
        return coefficients, fit.residuals[:, targets] / np.sqrt(fit.spare_rows)

    def _contrasts(self, sources: list[int], groups: Ints) -> Contrasts:
        """A test for each row of targets."""
        fit, columns = self.fit, self.sample.columns(sources, self.order)
        own = fit.own_directions(columns)
        directions = np.pad(own, [(0, 0), (0, len(columns) - own.shape[1])])
        to_coefs = fit.to_coefs[columns] @ directions * (1 if own.shape == directions.shape else np.nan)
        errors, fillings = fit.residuals.T[groups], None  # [test, target, row]
        if self.sandwich:
            leverage = fit.leverage if self.sandwich == "HC3" else None
            fillings = sandwich_fillings((fit.basis @ directions)[None], errors.swapaxes(1, 2), leverage)
        return Contrasts(
            effects=(directions.T @ fit.explained)[:, groups].swapaxes(0, 1),
            squares=errors @ errors.swapaxes(1, 2),
            to_coefs=np.broadcast_to(to_coefs, (len(groups), *to_coefs.shape)),
            n_directions=np.full(len(groups), own.shape[1]),
            spare_rows=np.full(len(groups), fit.spare_rows),
            n_rows=len(self.sample.rows),
            fillings=fillings,
        )


@dataclass(frozen=True, eq=False)
class Selecting:
    """Tests of the first `order` lags, each in a regression on its own controls.

    Attributes
    ----------
    of_sources
        Selects for the sources, on all the rows. `of_targets` has only those of the `products`.
    cut_short
        Gathers the series whose selection the rows cut short.
    """

    products: Products
    order: int
    sandwich: str | None
    of_sources: Controls
    cut_short: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, products: Products, order: int, sandwich: str | None = None) -> "Selecting":
        return cls(products, order, sandwich, Controls(products, order))

    @cached_property
    def of_targets(self) -> Controls:
        return Controls(self.products, self.order)

    @property
    def has_room(self) -> bool:
        return self.products.spare_rows >= rows_to_select(self.products.lags.shape[1])

    def on(self, sample: Sample) -> "Selecting":
        """The same on fewer rows."""
        return replace(self, products=sample.products)

    def together(self, sources: list[int], targets: list[int]) -> Contrasts:
        products = self.products
        controls = union([*map(self._for_source, sources), *map(self._for_target, targets)]).series
        controls[sources] = False
        given = np.r_[products.lags[controls].ravel(), products.lags[sources, self.order :].ravel()]
        tested = products.lags[sources, : self.order].T.ravel()
        return products.contrasts(given[None], tested[None], products.targets[targets][None], self.sandwich)

    def pairs(self, targets: Ints) -> Iterator[Stack]:
        n = len(self.products.lags)
        for_sources = np.array([self._for_source(source).series for source in range(n)])
        for target in targets.tolist():
            sources = np.flatnonzero(np.arange(n) != target)
            controls = for_sources[sources] | self._for_target(target).series
            controls[np.arange(n - 1), sources] = False
            for tested, contrasts in self.products.each_source(
                target, sources, controls, self.order, self.sandwich
            ):
                yield target, tested, contrasts

    def tied_to(self, series: list[int]) -> Ints:
        """The series whose lags share an exact relation with these."""
        near = np.flatnonzero(union(map(self._for_source, series)).series)
        columns = self.products.lags[near].ravel()
        variances, axes = np.linalg.eigh(self.products.gram[np.ix_(columns, columns)])
        null, owners = axes[:, variances < DEPENDENT], near.repeat(self.products.lags.shape[1])
        shared = np.abs(null @ null[np.isin(owners, series)].T).max(axis=1) > np.sqrt(DEPENDENT)
        return np.union1d(owners[shared], series)

    def equations(self, targets: Ints) -> tuple[Floats, Floats]:
        """As for `Dense`, with each target on the series that were selected for it."""
        products = self.products
        assert products.values is not None
        coefficients, spare_rows = np.zeros((products.lags.size, len(targets))), np.zeros(len(targets))
        for at, target in enumerate(targets.tolist()):
            columns = products.lags[self._for_target(target).series].ravel()
            inverse, rank = linalg.pinvh(products.gram[np.ix_(columns, columns)], DEPENDENT, return_rank=True)
            coefficients[columns, at] = inverse @ products.gram[columns, products.targets[target]]
            spare_rows[at] = products.spare_rows - rank
        fitted = products.values[: len(coefficients)].T @ coefficients
        return coefficients, (products.values[products.targets[targets]].T - fitted) / np.sqrt(spare_rows)

    def _for_source(self, series: int) -> Selected:
        return self._noted(series, self.of_sources.of_source(series))

    def _for_target(self, series: int) -> Selected:
        return self._noted(series, self.of_targets.of_target(series))

    def _noted(self, series: int, selected: Selected) -> Selected:
        if selected.cut_short:
            self.cut_short.add(series)
        return selected


def rows_to_select(lags: int) -> int:
    """For the target, the source and a control for each, with as many again to spare."""
    return 8 * lags
