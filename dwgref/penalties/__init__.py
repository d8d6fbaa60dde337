"""Penalties: a weighted sum over edges of one norm, with an optional ridge term."""

from dwgref.penalties.depthwise import DWGLASSO
from dwgref.penalties.penalty import Penalty

__all__ = ["DWGLASSO", "Penalty"]
