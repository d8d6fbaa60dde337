"""Penalties. Each states its value, prox, dual norm and conjugate, and the solvers need no more."""

from dwgref.penalties.joint import Joint
from dwgref.penalties.low_rank import SparseLowRank
from dwgref.penalties.norms import DWGLASSO, Hierarchical, Lasso, SparseGroup
from dwgref.penalties.penalty import Penalty

__all__ = ["DWGLASSO", "Hierarchical", "Joint", "Lasso", "Penalty", "SparseGroup", "SparseLowRank"]
