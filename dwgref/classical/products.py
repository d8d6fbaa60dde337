"""Many small regressions from one Gram matrix, each with its own controls."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dwgref.classical.contrasts import Contrasts, sandwich_fillings
from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.series.blocks import row_blocks

RIDGE = 1e-13  # for each column. It is above the rounding error, so that collinear ones can be factorised.
DEPENDENT = 1e-9  # a standardised column with less of its mean square left is a combination of others


@dataclass(frozen=True, eq=False)
class Products:
    """The mean products of standardised columns, which are net of the regressors that every equation has.

    Attributes
    ----------
    lags, targets
        Where each series' lags stand, as [series, lag - 1], and where its present value does.
    values, leverage
        For robust tests: the columns as [column, row], and each row's leverage in those regressors.
    """

    gram: Floats
    lags: Ints
    targets: Ints
    n_rows: int
    spare_rows: int
    values: Floats | None = None
    leverage: Floats | None = None

    @classmethod
    def among(cls, gram: Floats, n_rows: int, n_taken: int = 0, values: Floats | None = None) -> "Products":
        """Of series at one time, so that each column stands both as the one lag and as the present.

        They are residuals of fits that have taken `n_taken` rows.
        """
        series, leverage = np.arange(len(gram)), np.full(n_rows, n_taken / n_rows)
        return cls(gram, series[:, None], series, n_rows, n_rows - n_taken, values, leverage)

    def contrasts(
        self, controls: Ints, tested: Ints, targets: Ints, sandwich: str | None = None
    ) -> Contrasts:
        """Each argument has a row of columns for each test."""
        columns = np.hstack([controls, tested, targets])
        first, end, size = controls.shape[1], columns.shape[1] - targets.shape[1], columns.shape[1]
        grams = self.gram[columns[:, :, None], columns[:, None]]
        lower = np.linalg.cholesky(grams + RIDGE * size * np.eye(size))
        independent = np.einsum("tcc->tc", lower) ** 2 > DEPENDENT

        scale = np.sqrt(self.n_rows)
        effects = scale * (lower[:, end:, first:end] * independent[:, None, first:end]).swapaxes(1, 2)
        errors = scale * lower[:, end:, end:] * independent[:, None, end:]
        # A target that the controls predict exactly leaves only rounding error to the tested columns.
        effects *= ((lower[:, end:, first:] ** 2).sum(axis=2) > DEPENDENT)[:, None]
        to_coefs = np.linalg.inv(scale * lower[:, first:end, first:end]).swapaxes(1, 2)
        to_coefs[~independent[:, first:end].all(axis=1)] = np.nan
        return Contrasts(
            effects=effects,
            squares=errors @ errors.swapaxes(1, 2),
            to_coefs=to_coefs,
            n_directions=independent[:, first:end].sum(axis=1),
            spare_rows=self.spare_rows - independent[:, :end].sum(axis=1),
            n_rows=self.n_rows,
            fillings=self._fillings(columns, lower, independent, first, end, sandwich) if sandwich else None,
        )

    def each_source(
        self, target: int, sources: Ints, controls: Bools, order: int, sandwich: str | None = None
    ) -> Iterator[tuple[Ints, Contrasts]]:
        """Tests of each source's first `order` lags, given its later ones and its row of `controls`.

        They come in stacks that have equally many controls, each with its sources.
        """
        counts = controls.sum(axis=1)
        for count in np.unique(counts).tolist():
            width = (count + 1) * self.lags.shape[1]
            cells = width * (self.n_rows if sandwich else width)
            for tests in row_blocks(np.flatnonzero(counts == count), cells, least=1):
                others = self.lags[np.nonzero(controls[tests])[1]].reshape(len(tests), -1)
                own, targets = self.lags[sources[tests]], np.full((len(tests), 1), self.targets[target])
                given = np.hstack([others, own[:, order:]])
                yield sources[tests], self.contrasts(given, own[:, :order], targets, sandwich)

    def _fillings(
        self, columns: Ints, lower: Floats, independent: Bools, first: int, end: int, sandwich: str
    ) -> Floats:
        assert self.values is not None
        whitening = np.linalg.inv(lower) * independent[:, :, None]
        orthogonal = whitening @ self.values[columns]  # [test, column, row], each with a mean square of 1
        errors = lower[:, end:, end:] @ orthogonal[:, end:]
        basis = orthogonal[:, :end]
        leverage = self.leverage + np.einsum("tcr,tcr->tr", basis, basis) / self.n_rows
        directions = basis[:, first:].swapaxes(1, 2) / np.sqrt(self.n_rows)
        return sandwich_fillings(directions, errors.swapaxes(1, 2), leverage if sandwich == "HC3" else None)
