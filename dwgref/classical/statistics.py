"""The F, Wald and likelihood-ratio statistics of leaving some regressors out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from dwgref.classical.contrasts import Contrasts
from dwgref.runtime.arguments import is_flag, position_of
from dwgref.runtime.arrays import Floats, Ints

KINDS = {"f": "F", "wald": "Wald", "lr": "Likelihood ratio"}
_SANDWICHES = ("HC3", "HC0")
_CONVENTIONS = ("equation", "system")
_EXACT = 1e-11  # the share of the restricted error that an exact fit leaves


class Outcomes(NamedTuple):
    """An entry for each test, with NaN for one that has nothing to test. `df` has two columns."""

    statistics: Floats
    pvalues: Floats
    df: Ints


@dataclass(frozen=True)
class Statistic:
    """Which test to make. `sandwich` is None for errors of constant variance."""

    kind: str = "f"
    sandwich: str | None = None
    convention: str = "equation"

    @classmethod
    def named(cls, kind: str, robust: bool | str, df: str) -> "Statistic":
        kind = list(KINDS)[position_of(str(kind).lower(), KINDS, "kind of test")]
        if robust and kind == "lr":
            raise ValueError("The likelihood ratio has no robust form; use the F or the Wald test.")
        wanted = "HC3" if is_flag(robust) else robust
        sandwich = _SANDWICHES[position_of(wanted, _SANDWICHES, "sandwich")] if robust else None
        return cls(kind, sandwich, _CONVENTIONS[position_of(df, _CONVENTIONS, "df convention")])

    def evaluate(self, contrasts: Contrasts, n_equations: int = 1) -> Outcomes:
        effects, rows, identity = contrasts.effects, contrasts.n_rows, np.eye(contrasts.effects.shape[2])
        # The floor makes a target that is predicted exactly without the source show no gain.
        full = contrasts.squares + 1e-22 * rows * identity
        whitened = np.linalg.solve(np.linalg.cholesky(full + 1e-15 * full * identity), effects.swapaxes(1, 2))
        gains = np.linalg.svd(whitened, compute_uv=False) ** 2  # restricted over full error, less 1

        if self.kind == "lr":
            values = rows * np.log1p(gains).sum(axis=1)
        elif contrasts.fillings is not None:  # 3.14 as corrected
            flat, inverses = (
                effects.reshape(len(effects), -1),
                np.linalg.pinv(contrasts.fillings, hermitian=True),
            )
            values = np.einsum("ta,tab,tb->t", flat, inverses, flat)
        else:
            values = contrasts.spare_rows * gains.sum(axis=1)
        values[gains.max(axis=1) > 1 / _EXACT] = np.inf
        values[gains.max(axis=1) < 1e-12 / rows] = 0
        values[contrasts.n_directions == 0] = np.nan

        restrictions = contrasts.n_directions * len(identity)
        residual = contrasts.spare_rows * (n_equations if self.convention == "system" else 1)
        df = np.column_stack([restrictions, residual]) * (restrictions > 0)[:, None]
        if self.kind == "f":
            values /= np.maximum(restrictions, 1)
            return Outcomes(values, special.fdtrc(restrictions, residual, values), df)
        return Outcomes(values, special.chdtrc(restrictions, values), df)

    def __str__(self) -> str:
        return f"{KINDS[self.kind]} test" + (
            f", robust to heteroskedasticity ({self.sandwich})" if self.sandwich else ""
        )
