"""The ways of choosing a graph, by name."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dwgref.runtime.arguments import number_in, position_of
from dwgref.runtime.arrays import Floats
from dwgref.selection import single_lambda
from dwgref.selection.choice import Choice
from dwgref.selection.order import largest_order, select_order
from dwgref.selection.per_target import extended_bic
from dwgref.selection.search import Search, Setting
from dwgref.selection.stepwise import evidence, stepwise

# Each rule, and the options that belong to it.
RULES = {
    "stepwise": ["fdr"],
    "ebic": [],
    "bic": ["lams"],
    "aic": ["lams"],
    "cv": ["lams"],
    "intensity": ["threshold", "lams"],
    "fixed": ["lam"],
}


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule with its options checked."""

    name: str
    fdr: float
    threshold: float | None
    lam: float
    lams: Floats | None

    @classmethod
    def named(
        cls,
        select: str | None,
        fdr: float | None,
        threshold: float | None,
        lam: float | None,
        lams: ArrayLike | None,
    ) -> "Rule":
        implied = "fixed" if lam is not None else "intensity" if threshold is not None else "stepwise"
        name = list(RULES)[position_of(select or implied, RULES, "rule")]
        for option, value in {"fdr": fdr, "threshold": threshold, "lam": lam, "lams": lams}.items():
            if value is not None and option not in RULES[name]:
                owners = " or ".join(repr(rule) for rule, options in RULES.items() if option in options)
                raise ValueError(
                    f"{option} has no effect with select={name!r}; it belongs to select={owners}."
                )
        if lams is not None and (np.ndim(lams) != 1 or not np.size(lams)):
            raise ValueError("lams must be a non-empty list of numbers.")
        return cls(
            name,
            number_in("fdr", 0.05 if fdr is None else fdr, 0, 1, closed=False),
            None if threshold is None else number_in("threshold", threshold, 1e-9, 1),
            number_in("lam", lam, 0) if name == "fixed" else 0.0,
            None
            if lams is None
            else np.array([number_in("Each of lams", value, 0) for value in np.asarray(lams)]),
        )

    def choose(self, search: Search) -> Choice:
        match self.name:
            case "stepwise":
                return stepwise(search, self.fdr)
            case "ebic":
                return extended_bic(search)
            case "bic" | "aic":
                return single_lambda.information_criterion(search, self.name, self.lams)
            case "cv":
                return single_lambda.cross_validation(search, self.lams)
            case "intensity":
                return single_lambda.edge_intensity(search, self.threshold, self.lams)
        return single_lambda.fixed_lambda(search, self.lam)


def apply_rule(
    rule: Rule, setting: Setting, order: int | None, max_order: int | None
) -> tuple[Search, Choice]:
    """Settle the order, then choose the graph on all the rows that this order can use."""
    orders = None
    if order is None:
        # BIC and AIC compare orders themselves. The other rules have no criterion that could.
        by = rule.choose if rule.name in ("bic", "aic") else extended_bic
        order, orders = select_order(setting, by, max_order or largest_order(setting))
    search = Search(setting, setting.regression.panel.rows(order), order)
    choice = rule.choose(search)
    scores = evidence(search, choice.support) if choice.scores is None else choice.scores
    selection = replace(choice.selection, orders=orders, l2_ratio=setting.l2_ratio)
    return search, replace(choice, selection=selection, scores=scores)
