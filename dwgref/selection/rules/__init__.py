"""The built-in rules, by name."""

from dataclasses import fields
from typing import Any

from dwgref.runtime.arguments import position_of
from dwgref.selection.rule import Rule
from dwgref.selection.rules.extended_bic import ExtendedBIC
from dwgref.selection.rules.single_lambda import AIC, BIC, CrossValidation, Fixed, Intensity
from dwgref.selection.rules.stepwise import Stepwise

RULES: list[Any] = [Stepwise, ExtendedBIC, BIC, AIC, CrossValidation, Intensity, Fixed]


def as_rule(select: str | Rule | None, default: type[Rule] = Stepwise, **options: Any) -> Rule:
    """The rule that `select` names, with those of the `options` that were given.

    With no name, `lam` or `threshold` implies its own rule, and otherwise it is the `default`.
    """
    given = {option: value for option, value in options.items() if value is not None}
    if isinstance(select, Rule):
        if given:
            raise ValueError(f"{next(iter(given))} has no effect on a rule that is passed as an object.")
        return select
    implied = Fixed if "lam" in given else Intensity if "threshold" in given else default
    kind = implied if select is None else RULES[position_of(select, [rule.name for rule in RULES], "rule")]
    for option in given:
        if not _takes(kind, option):
            owners = " or ".join(repr(rule.name) for rule in RULES if _takes(rule, option))
            raise ValueError(
                f"{option} has no effect with select={kind.name!r}; it belongs to select={owners}."
            )
    return kind(**given)


def _takes(kind: Any, option: str) -> bool:
    return option in [field.name for field in fields(kind)]
