"""The four matrix norms induced by the depth-wise norm and its dual (Props. 3.5 to 3.8).

Only Prop. 3.5 is an equality. The other three formulas are upper bounds on values that are NP-hard
to compute, so those norms come as a bracket.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dwgref.runtime.arguments import whole_number
from dwgref.runtime.arrays import Floats
from dwgref.runtime.errors import SolverError

Space = Literal["norm", "dual"]
_CLOSED = 1e-12  # a bracket this narrow is rounding error


@dataclass(frozen=True, eq=False)
class NormBracket:
    """Bounds on an induced norm.

    Attributes
    ----------
    lower, upper
        The norm lies between them.
    vector
        Has norm 1 in the domain, and its image has norm `lower`. A group's entries are adjacent.
    """

    lower: float
    upper: float
    vector: Floats

    @property
    def exact(self) -> bool:
        """Whether the bracket is closed, so that `lower` is the norm."""
        return self.upper - self.lower <= _CLOSED * self.upper


def printed_norm_bound(matrix: ArrayLike, order: int, *, domain: Space, codomain: Space) -> float:
    """The thesis's formula (3.24 to 3.27) in the blocks' top singular values: an upper bound.

    Examples
    --------
    >>> printed_norm_bound([[1, 1], [1, -1]], 1, domain="dual", codomain="norm")
    4.0
    """
    tops = _top_singular_values(_blocks(matrix, order, domain, codomain))
    rows = tops.sum(axis=0) if codomain == "norm" else tops
    return float((rows.sum(axis=-1) if domain == "dual" else rows).max())


def induced_norm(
    matrix: ArrayLike, order: int, *, domain: Space, codomain: Space, restarts: int = 32, seed: int = 0
) -> NormBracket:
    """Bracket the largest ``codomain(matrix @ x)`` over ``domain(x) <= 1``.

    The lower bound comes from alternating maximisation, and the upper from a semidefinite
    relaxation. The bracket closes wherever the printed formula is tight.

    Parameters
    ----------
    matrix
        Made of `order`-by-`order` blocks.
    domain, codomain
        ``"norm"`` for the depth-wise norm, ``"dual"`` for its dual. Props. 3.5 to 3.8 are
        (norm, dual), (dual, dual), (norm, norm) and (dual, norm).

    Examples
    --------
    >>> bracket = induced_norm([[1, 1], [1, -1]], 1, domain="dual", codomain="norm")
    >>> round(bracket.lower, 3), round(bracket.upper, 3)
    (2.0, 2.828)
    """
    blocks = _blocks(matrix, order, domain, codomain)
    n, _, m, _ = blocks.shape
    scale = float(np.abs(blocks).max()) or 1.0
    blocks, rng = blocks / scale, np.random.default_rng(seed)
    # The extreme points of the depth-wise ball have one non-zero group, so the search splits.
    rows = [slice(i, i + 1) for i in range(n)] if codomain == "dual" else [slice(None)]
    columns = [slice(j, j + 1) for j in range(m)] if domain == "norm" else [slice(None)]
    parts = [(blocks[row, :, column], column) for row in rows for column in columns]
    attained = [_ascend(part, restarts, rng) for part, _ in parts]
    best = int(np.argmax([value for value, _ in attained]))
    lower = upper = attained[best][0]
    for part, _ in parts:
        if _top_singular_values(part).sum() > upper * (1 + _CLOSED):
            upper = max(upper, _relaxation(part))
    vector = np.zeros((m, order))
    vector[parts[best][1]] = attained[best][1]
    return NormBracket(scale * lower, scale * upper, vector.ravel())


def _blocks(matrix: ArrayLike, order: int, *spaces: Space) -> Floats:
    matrix, order = np.asarray(matrix, dtype=float), whole_number("order", order)
    if not set(spaces) <= {"norm", "dual"}:
        raise ValueError(f"domain and codomain must each be 'norm' or 'dual', not {spaces}.")
    if matrix.ndim != 2 or not matrix.size or matrix.shape[0] % order or matrix.shape[1] % order:
        raise ValueError(f"A matrix of shape {matrix.shape} is not made of {order}-by-{order} blocks.")
    if not np.isfinite(matrix).all():
        raise ValueError("The matrix holds NaN or infinity.")
    return matrix.reshape(-1, order, matrix.shape[1] // order, order)


def _top_singular_values(blocks: Floats) -> Floats:
    return np.linalg.norm(blocks, 2, axis=(1, 3))


def _unit_groups(x: Floats) -> Floats:
    norms = np.linalg.norm(x, axis=-1, keepdims=True)
    return np.where(norms > 0, x / np.where(norms > 0, norms, 1.0), np.eye(x.shape[-1])[0])


def _aligned_start(blocks: Floats) -> Floats:
    """The maximiser, when one choice of unit vectors attains every block's top singular value.

    Such a choice is a null vector of the sum over blocks of the forms
    ``s (|u|^2 + |v|^2) - 2 u'Av``, which are all non-negative.
    """
    n, p, m, _ = blocks.shape
    tops, flat = _top_singular_values(blocks), blocks.reshape(n * p, m * p)
    rows, columns = (np.diag(np.repeat(tops.sum(axis=axis), p)) for axis in (1, 0))
    values, vectors = np.linalg.eigh(np.block([[rows, -flat], [-flat.T, columns]]))
    null = vectors[n * p :, values <= values[0] + _CLOSED * values[-1]]
    return (null @ np.sqrt(np.arange(2, null.shape[1] + 2))).reshape(1, m, p)


def _ascend(blocks: Floats, restarts: int, rng: np.random.Generator) -> tuple[float, Floats]:
    """Maximise the sum of ``u_i' A_ij v_j`` over unit vectors, one side at a time."""
    _, p, m, _ = blocks.shape
    v = _unit_groups(np.concatenate([_aligned_start(blocks), rng.standard_normal((restarts, m, p))]))
    reached = np.zeros(len(v))
    for _ in range(1000):
        image = np.einsum("iajb,rjb->ria", blocks, v)
        previous, reached, best = reached, np.linalg.norm(image, axis=2).sum(axis=1), v
        if (reached <= previous * (1 + 1e-14)).all():
            break
        v = _unit_groups(np.einsum("iajb,ria->rjb", blocks, _unit_groups(image)))
    return float(reached.max()), best[reached.argmax()]


def _relaxation(blocks: Floats) -> float:
    """An upper bound that holds whatever the accuracy of the semidefinite solver.

    Any positive a and b certify ``sqrt(sum(a) sum(b)) * s1(Da^-1/2 A Db^-1/2)``; the solver only
    proposes good ones.
    """
    import cvxpy as cp

    n, p, m, _ = blocks.shape
    flat = blocks.reshape(n * p, m * p)
    coupling = np.block([[np.zeros((n * p, n * p)), flat], [flat.T, np.zeros((m * p, m * p))]])
    multipliers = cp.Variable(n + m)
    diagonal = cp.diag(np.repeat(np.eye(n + m), p, axis=0) @ multipliers)
    program = cp.Problem(cp.Minimize(cp.sum(multipliers) / 2), [diagonal - coupling >> 0])
    program.solve(cp.CLARABEL, tol_gap_abs=1e-7, tol_gap_rel=1e-7, tol_feas=1e-7)
    if multipliers.value is None:
        raise SolverError(f"The semidefinite relaxation ended with status {program.status!r}.")
    a, b = np.split(np.maximum(multipliers.value, 1e-9), [n])
    scaled = flat / np.sqrt(np.outer(np.repeat(a, p), np.repeat(b, p)))
    certified = np.sqrt(a.sum() * b.sum()) * np.linalg.norm(scaled, 2)
    return float(min(certified, _top_singular_values(blocks).sum()))
