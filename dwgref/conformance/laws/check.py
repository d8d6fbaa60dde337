"""Holding a penalty to every law, in every setting."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.conformance.function import described
from dwgref.conformance.laws.specimen import Specimen, specimens
from dwgref.conformance.laws.table import LAWS, Law
from dwgref.penalties import Penalty
from dwgref.penalties.names import as_penalty
from dwgref.reference.twins import NoTwin
from dwgref.runtime.arguments import as_list, whole_number
from dwgref.runtime.errors import SolverError
from dwgref.runtime.wording import printable

_LONGEST_ORDER = 12
_REDRAWS = 3


@dataclass(frozen=True, eq=False, repr=False)
class LawReport:
    """What :func:`dwgref.check_penalty` found. It is true only if every law was tried and held.

    Attributes
    ----------
    table
        A row for each law: its `statement`; its `outcome`, which is ``"holds"``, ``"broken"`` or
        ``"not tried"``; the worst relative `breach` and the `tolerance`; and a `remark` on where or why.
    """

    penalty: str
    table: pd.DataFrame

    @property
    def broken(self) -> list[str]:
        """The names of the laws that it breaks."""
        return list(self.table.index[self.table.outcome == "broken"])

    def __bool__(self) -> bool:
        return bool((self.table.outcome == "holds").all())

    def __repr__(self) -> str:
        lines = []
        for name, law in self.table.iterrows():
            lines.append(f"{name:14} {law.outcome:10} {law.statement}")
            lines += [f"{'':25} {law.remark}"] if law.outcome == "broken" else []
        untried = self.table.remark[self.table.outcome == "not tried"]
        verdict = f"breaks {len(self.broken)} of the" if self.broken else "keeps all"
        if not self.broken and len(untried):
            verdict = f"was tried on only {len(self.table) - len(untried)} of the"
        return printable(
            "\n".join([*lines, *untried.unique(), f"{self.penalty} {verdict} {len(self.table)} laws."])
        )


def check_penalty(
    penalty: str | Penalty, *, orders: int | Iterable[int] = (1, 3, 7), seed: int = 0
) -> LawReport:
    """Hold a penalty to the laws of a norm, of its prox and dual, and of the certificate and the solvers.

    Each is tried on random points, with plain, uneven, free and forbidden weights, with and without a ridge
    term, and on more and fewer rows than unknowns. Seven laws compare with CVXPY, and so need a twin from
    :func:`dwgref.reference.group_norm`. An exception breaks the law that raised it.

    Parameters
    ----------
    orders
        The numbers of lags to try, up to 12.
    seed
        Another gives other points.

    Examples
    --------
    >>> from dwgref.penalties import DWGLASSO
    >>> class Squared(DWGLASSO):
    ...     def group_norm(self, groups):
    ...         return (groups**2).sum(axis=0)
    >>> check_penalty(Squared(), orders=2).broken[:2]
    ['homogeneous', 'triangle']
    """
    penalty, orders = as_penalty(penalty), [whole_number("each order", order) for order in as_list(orders)]
    if not orders or max(orders) > _LONGEST_ORDER:
        raise ValueError(f"orders must be one or more numbers of lags, up to {_LONGEST_ORDER}.")
    settings = list(specimens(penalty, orders, whole_number("seed", seed, 0)))
    rows = {name: {"statement": law.statement, **_tried(law, settings)} for name, law in LAWS.items()}
    return LawReport(type(penalty).__name__, pd.DataFrame.from_dict(rows, "index").rename_axis("law"))


def _tried(law: Law, settings: list[Specimen]) -> dict[str, Any]:
    """Up to the first setting that breaks it, which is the simplest."""

    def row(outcome: str, breach: float, remark: str = "") -> dict[str, Any]:
        return {"outcome": outcome, "breach": breach, "tolerance": law.tolerance, "remark": remark}

    worst = 0.0
    for specimen in settings:
        try:
            with np.errstate(all="ignore"):  # a NaN is reported as one
                breach = float(np.max([_breach(law, specimen) for _ in range(law.draws)]))
        except (NoTwin, SolverError) as error:
            return row("not tried", np.nan, str(error))
        except Exception as error:
            return row("broken", np.nan, f"{described(error)}, at {specimen.setting}")
        if not breach <= law.tolerance:
            how = "it gave NaN" if np.isnan(breach) else f"by a share of {breach:.1e}"
            return row("broken", breach, f"{how}, at {specimen.setting}")
        worst = max(worst, breach)
    return row("holds", worst)


def _breach(law: Law, specimen: Specimen) -> float:
    """A point at which CVXPY falls short says nothing of the penalty, so another is drawn."""
    for _ in range(_REDRAWS):
        with suppress(SolverError):
            return law.breach(specimen)
    return law.breach(specimen)
