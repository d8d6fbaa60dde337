"""One lambda for all targets: the part of a path that every one of them reached."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError
from dwgref.selection.proposer import Point, Proposer, RefitPath
from dwgref.selection.rule import Choice


@dataclass(frozen=True, eq=False)
class CommonPath:
    """The first `len(lams)` columns of `refits`."""

    lams: Floats
    refits: RefitPath

    @classmethod
    def follow(cls, proposer: Proposer, lams: Floats, limit: int | None, *, refittable: bool) -> "CommonPath":
        """Go down `lams` for as long as every target is solved and, if asked, far from interpolating."""
        refits = proposer.path(lams, limit)
        usable = np.asarray((np.isfinite(refits.residuals) if refittable else refits.solved).all(axis=0))
        if not refits.solved[:, 0].all():
            raise SolverError(f"No solution could be certified to a gap of {proposer.tol:g}; raise tol.")
        if not usable[0]:
            raise ValueError(
                f"At lambda {lams[0]:g} the graph is already too dense to refit on {len(proposer.rows)} rows."
            )
        first_unusable = int(np.argmin(np.r_[usable, False]))
        return cls(lams[:first_unusable], refits)

    def points(self) -> list[Point]:
        return [self.refits.point(column) for column in range(len(self.lams))]

    def table(self) -> pd.DataFrame:
        """Each lambda's number of edges."""
        own_lags = self.refits.problem.penalty.free.diagonal().sum()
        return pd.DataFrame({"lam": self.lams, "edges": self._groups() - own_lags})

    def criteria(self) -> pd.DataFrame:
        """The `table`, with each refit's likelihood, AIC and BIC."""
        problem, table = self.refits.problem, self.table()
        coefficients, fitted = self.refits.coefficients[:, : len(self.lams)], problem.moments.power > 0
        n_rows, variances = self.refits.n_rows, self.refits.residuals[fitted, : len(self.lams)]
        table["coefficients"] = coefficients.sum(axis=0)
        table["log_likelihood"] = -n_rows[fitted] / 2 @ (np.log(2 * np.pi * variances) + 1)
        table["aic"] = -2 * table.log_likelihood + 2 * table.coefficients
        table["bic"] = -2 * table.log_likelihood + self.refits.prices @ coefficients
        return table

    def lowest(self, table: pd.DataFrame, criterion: str) -> Choice:
        """The row of `table`, whose index counts points of the path, that has the lowest `criterion`."""
        column = int(table[criterion].idxmin())
        ends = {table.index[0]: "largest", table.index[-1]: "smallest"} if len(table) > 1 else {}
        point = self.refits.point(column)
        return Choice(
            point.support,
            [point],
            table.reset_index(drop=True),
            criterion=float(table[criterion].min()),
            lam=float(self.lams[column]),
            at_grid_end=ends.get(column),
        )

    def _groups(self) -> Floats:
        return self.refits.sizes[:, : len(self.lams)].sum(axis=0)
