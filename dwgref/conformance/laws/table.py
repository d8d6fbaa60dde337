"""Each law, as a function that gives how far one random draw breaks it, relative to the sizes involved."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dwgref.conformance.laws.specimen import Specimen
from dwgref.problem.certificate import certify
from dwgref.runtime.arrays import EPS, Floats
from dwgref.solvers.admm import admm
from dwgref.solvers.proximal import proximal
from dwgref.solvers.solution import Solution

_ROUNDING = 1e4 * EPS
_CVXPY_VALUE = 1e-7
_CVXPY_POINT = 1e-4  # a minimiser is known only to about the root of its value's error
_MAX_ITER = 20_000
_TINY = 1e-300


@dataclass(frozen=True)
class Law:
    """`breach` may be up to `tolerance` in each of so many `draws`."""

    statement: str
    breach: Callable[[Specimen], float]
    tolerance: float = _ROUNDING
    draws: int = 20


def _excess(value: float, bound: float) -> float:
    return (value - bound) / (abs(value) + abs(bound) + _TINY)


def _distance(first: Floats, second: Floats, size: Floats) -> float:
    return float(np.linalg.norm(first - second) / (np.linalg.norm(size) + _TINY))


def _step(specimen: Specimen) -> float:
    return float(10 ** specimen.rng.uniform(-1.5, 0.7))


def _definite(specimen: Specimen) -> float:
    """A mere seminorm is likeliest to vanish where all lags are equal, or on a single one."""
    norm, x = specimen.norm, specimen.allowed_point()
    penalised = ~norm.free_entries(len(x))
    points = [x, np.ones(x.shape) * ~norm.forbidden_entries(len(x)), x * (np.abs(x) == np.abs(x).max())]
    vanishes = any((point * penalised).any() and not norm.value(point).sum() > 0 for point in points)
    return float(vanishes or norm.value(0 * x).any())


def _homogeneous(specimen: Specimen) -> float:
    norm, x = specimen.norm, specimen.allowed_point()
    factor = specimen.rng.choice([-1, 1]) * 10 ** specimen.rng.uniform(-12, 12)
    return abs(_excess(norm.value(factor * x).sum(), abs(factor) * norm.value(x).sum()))


def _triangle(specimen: Specimen) -> float:
    """Two parts of one point are tried too, since they show a norm that is concave between its kinks."""
    norm, x, y = specimen.norm, specimen.allowed_point(), specimen.allowed_point()
    part = x * (y > 0)
    return max(
        _excess(norm.value(a + b).sum(), norm.value(a).sum() + norm.value(b).sum())
        for a, b in ((x, y), (part, x - part))
    )


def _hoelder(specimen: Specimen) -> float:
    """At a random point, and at the prox, which comes near to equality."""
    norm, v = specimen.norm, specimen.dual_point()
    dual = float(norm.dual_norm(v).max())
    points = specimen.allowed_point(), norm.prox(v, 0.99 * dual)
    return max(_excess(float(np.vdot(v, x)), dual * norm.value(x).sum()) for x in points)


def _scales(specimen: Specimen) -> float:
    """The point is read-only, since the solvers go on using theirs."""
    norm, v, step = specimen.norm, specimen.point(), _step(specimen)
    factor, v.flags.writeable = 10 ** specimen.rng.uniform(-12, 12), False
    return _distance(norm.prox(factor * v, factor * step) / factor, norm.prox(v, step), v)


def _exact_zero(specimen: Specimen) -> float:
    v = specimen.dual_point()
    return float(specimen.norm.prox(v, specimen.rng.uniform(1.1, 3) * specimen.norm.dual_norm(v).max()).any())


def _firm(specimen: Specimen) -> float:
    step, u = _step(specimen), specimen.point()
    v = u + specimen.point() * 10 ** specimen.rng.uniform(-2, 0)
    change = specimen.penalty.prox(u, step) - specimen.penalty.prox(v, step)
    return float((np.sum(change**2) - np.vdot(change, u - v)) / (np.sum(u**2) + np.sum(v**2) + _TINY))


def _fenchel_young(specimen: Specimen) -> float:
    """The conjugate of a norm alone is 0 on the dual ball, so there the dual norm is checked in its place."""
    penalty, v = specimen.penalty, specimen.point()
    x = penalty.prox(v)
    slope, size = (v - x) * ~penalty.free_entries(len(v)), np.sum(v**2) + _TINY
    conjugate = penalty.conjugate(slope).sum() if penalty.l2_ratio else 0.0
    beyond = 0.0 if penalty.l2_ratio else penalty.dual_norm(slope).max() - 1
    return float(max(abs(penalty.value(x).sum() + conjugate - np.vdot(slope, x)) / size, beyond))


def _value(specimen: Specimen) -> float:
    x = specimen.allowed_point()
    return abs(_excess(specimen.penalty.value(x).sum(), specimen.twin_value(x)))


def _dual_norm(specimen: Specimen) -> float:
    v = specimen.dual_point()
    return abs(_excess(specimen.norm.dual_norm(v).max(), specimen.twin_dual_norm(v))) if v.any() else 0.0


def _prox(specimen: Specimen) -> float:
    v, step = specimen.point(), _step(specimen)
    return _distance(specimen.penalty.prox(v, step), specimen.twin_prox(v, step), v)


def _moreau(specimen: Specimen) -> float:
    v, step = specimen.point(), _step(specimen)
    return _distance(specimen.norm.prox(v, step) + specimen.twin_projection(v, step), v, v)


def _gap(specimen: Specimen) -> float:
    """At any distance from the minimiser. CVXPY's objective is attained, so the true excess is no less."""
    x = specimen.minimiser + specimen.allowed_point() * 10 ** specimen.rng.uniform(-7, 0)
    excess = 1 - specimen.objective(specimen.minimiser) / specimen.objective(x)
    return excess - certify(specimen.problem, specimen.lam, x).gap


def _solves(solver: Callable[..., Solution], specimen: Specimen) -> float:
    minimum = specimen.objective(specimen.minimiser)
    solution = solver(specimen.problem, specimen.lam, tol=_CVXPY_VALUE / 10, max_iter=_MAX_ITER)
    return max(abs(specimen.objective(solution.coefs) / minimum - 1), solution.gap)


LAWS = {
    "definite": Law("N(x) = 0 only at zero and on the free groups", _definite),
    "homogeneous": Law("N(c x) = |c| N(x)", _homogeneous),
    "triangle": Law("N(x + y) <= N(x) + N(y)", _triangle),
    "Hoelder": Law("<v, x> <= N*(v) N(x)", _hoelder),
    "scales": Law("the prox of c t N at c v is c times that of t N at v", _scales),
    "exact zero": Law("the prox is exactly 0 within the dual ball, so that a graph can be read", _exact_zero),
    "firm": Law("the prox is firmly non-expansive", _firm),
    "Fenchel-Young": Law("g(x) + g*(v - x) = <v - x, x> at x = prox(v)", _fenchel_young),
    "value": Law("the value is the CVXPY twin's", _value, draws=5),
    "dual norm": Law("N*(v) is CVXPY's largest <v, x> on the unit ball", _dual_norm, _CVXPY_VALUE, draws=1),
    "prox": Law("the prox is CVXPY's minimiser", _prox, _CVXPY_POINT, draws=2),
    "Moreau": Law("v = prox(v) + CVXPY's projection of v on the dual ball", _moreau, _CVXPY_POINT, draws=1),
    "gap": Law("the certificate's gap is at least the true excess", _gap, draws=6),
    "admm": Law("ADMM reaches CVXPY's minimum, and proves it", partial(_solves, admm), _CVXPY_VALUE, draws=1),
    "proximal": Law("so does proximal gradient", partial(_solves, proximal), _CVXPY_VALUE, draws=1),
}
