"""The F, Wald and likelihood-ratio statistics of leaving some regressors out."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dwgref.classical.sample import LeastSquares
from dwgref.runtime.arguments import is_flag, position_of
from dwgref.runtime.arrays import Floats, Ints

KINDS = {"f": "F", "wald": "Wald", "lr": "Likelihood ratio"}
_SANDWICHES = ("HC3", "HC0")
_CONVENTIONS = ("equation", "system")
_EXACT = 1e-11  # the share of the restricted error that an exact fit leaves


@dataclass(frozen=True)
class Statistic:
    """Which test to make. `sandwich` is None for errors of constant variance."""

    kind: str
    sandwich: str | None
    convention: str

    @classmethod
    def named(cls, kind: str, robust: bool | str, df: str) -> "Statistic":
        kind = list(KINDS)[position_of(str(kind).lower(), KINDS, "kind of test")]
        if robust and kind == "lr":
            raise ValueError("The likelihood ratio has no robust form; use the F or the Wald test.")
        wanted = "HC3" if is_flag(robust) else robust
        sandwich = _SANDWICHES[position_of(wanted, _SANDWICHES, "sandwich")] if robust else None
        return cls(kind, sandwich, _CONVENTIONS[position_of(df, _CONVENTIONS, "df convention")])

    def evaluate(
        self, fit: LeastSquares, directions: Floats, groups: Ints
    ) -> tuple[Floats, Floats, tuple[int, int]]:
        """Statistics, p-values and degrees of freedom for dropping `directions`, for each row of targets."""
        rows, n = fit.residuals.shape
        effects = (directions.T @ fit.explained)[:, groups].swapaxes(0, 1)  # [group, direction, target]
        errors = fit.residuals.T[groups]  # [group, target, row]
        # The floor makes a target that is predicted exactly without the source show no gain.
        full = errors @ errors.swapaxes(1, 2) + 1e-22 * rows * np.eye(groups.shape[1])
        whitened = np.linalg.solve(
            np.linalg.cholesky(full + 1e-15 * full * np.eye(groups.shape[1])), effects.swapaxes(1, 2)
        )
        gains = np.linalg.svd(whitened, compute_uv=False) ** 2  # restricted over full error, less 1

        if self.kind == "lr":
            values = rows * np.log1p(gains).sum(axis=1)
        elif self.sandwich:
            values = self._sandwich_wald(fit, directions, effects, errors)
        else:
            values = fit.spare_rows * gains.sum(axis=1)
        values = np.where(
            gains.max(axis=1) > 1 / _EXACT, np.inf, np.where(gains.max(axis=1) < 1e-12 / rows, 0, values)
        )
        df = effects[0].size, fit.spare_rows * (n if self.convention == "system" else 1)
        if self.kind == "f":
            return values / df[0], special.fdtrc(*df, values / df[0]), df
        return values, special.chdtrc(df[0], values), df

    def _sandwich_wald(
        self, fit: LeastSquares, directions: Floats, effects: Floats, errors: Floats
    ) -> Floats:
        """3.14 as corrected. The regressors are orthonormal here, so only the sandwich's filling is left."""
        regressors = fit.basis @ directions
        if self.sandwich == "HC3":  # undoes the shrinking of each residual by its own row's leverage
            regressors = regressors / np.maximum(1 - fit.leverage, 1e-8)[:, None]
        values = []
        for effect, error in zip(effects, errors):
            products = (regressors[:, :, None] * error.T[:, None, :]).reshape(len(regressors), -1)
            values.append(
                effect.ravel() @ np.linalg.pinv(products.T @ products, hermitian=True) @ effect.ravel()
            )
        return np.array(values)

    def __str__(self) -> str:
        return f"{KINDS[self.kind]} test" + (
            f", robust to heteroskedasticity ({self.sandwich})" if self.sandwich else ""
        )
