"""The built-in penalties, by name."""

from dwgref.penalties.joint import Joint
from dwgref.penalties.low_rank import SparseLowRank
from dwgref.penalties.norms import DWGLASSO, Hierarchical, Lasso, SparseGroup
from dwgref.penalties.penalty import Penalty
from dwgref.runtime.arguments import position_of

PENALTIES: dict[str, type[Penalty]] = {
    "dwglasso": DWGLASSO,
    "lasso": Lasso,
    "sparse-group": SparseGroup,
    "hierarchical": Hierarchical,
    "joint": Joint,
    "low-rank": SparseLowRank,
}


def as_penalty(penalty: str | Penalty | None) -> Penalty:
    """The object that a name stands for, with its default parameters. None is DWGLASSO."""
    if penalty is None:
        return DWGLASSO()
    if isinstance(penalty, str):
        return list(PENALTIES.values())[position_of(penalty, PENALTIES, "penalty")]()
    if not isinstance(penalty, Penalty):
        raise ValueError(
            f"penalty must be a name, or an object such as dwgref.penalties.DWGLASSO(), not {penalty!r}."
        )
    return penalty


def name_of(penalty: Penalty) -> str:
    """Its name if it is built in, and otherwise that of its class."""
    names = {kind: name for name, kind in PENALTIES.items()}
    return names.get(type(penalty), type(penalty).__name__)


def is_euclidean(penalty: Penalty) -> bool:
    """Whether it is sure to be a sum of the groups' Euclidean norms. A subclass may be anything."""
    return type(penalty) in (DWGLASSO, Joint)
