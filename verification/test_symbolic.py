"""Derivations in SymPy. Each result is also evaluated against the numeric code."""

import numpy as np
import pytest
import sympy as sp

import dwgref
from dwgref.convex import LossProx, prox_penalty
from dwgref.problem import from_standard, loss_gradient, to_standard


def symbols(name, rows, columns):
    return sp.Matrix(rows, columns, sp.symbols(f"{name}:{rows * columns}", real=True))


def evaluate(expression, *pairs):
    """Substitute arrays for symbolic matrices, and numbers for symbols."""
    values = {
        s: v for symbol, value in pairs for s, v in zip(sp.flatten([symbol]), np.ravel(value), strict=True)
    }
    return np.array(expression.xreplace(values).evalf(), dtype=float)


def squares(matrix):
    return sum(entry**2 for entry in matrix)


def test_gradient_of_the_loss():
    """Differentiating ``|Y - ZB|^2 / 2T`` gives Z'(ZB - Y) / T."""
    Z, Y, B = symbols("z", 3, 4), symbols("y", 3, 2), symbols("b", 4, 2)
    gradient = B.applyfunc((squares(Y - Z * B) / 6).diff)
    assert (gradient - Z.T * (Z * B - Y) / 3).expand().is_zero_matrix
    z, y, b = (np.random.default_rng(k).standard_normal(M.shape) for k, M in enumerate((Z, Y, B)))
    numeric = loss_gradient(dwgref.Problem.from_regression(z, y), from_standard(b))
    np.testing.assert_allclose(to_standard(numeric), evaluate(gradient, (Z, z), (Y, y), (B, b)))


def test_loss_prox_formula():
    """The stationarity condition of Props. 3.12 and 3.14 is the printed linear system."""
    Z, Y, V, B = symbols("z", 3, 2), symbols("y", 3, 1), symbols("v", 2, 1), symbols("b", 2, 1)
    mu, ridge = sp.symbols("mu r", positive=True)
    slope = B.applyfunc((squares(Y - Z * B) / 6 + ridge * squares(B) + squares(B - V) / (2 * mu)).diff)
    system, side = Z.T * Z / 3 + (1 + 2 * mu * ridge) / mu * sp.eye(2), Z.T * Y / 3 + V / mu
    assert (slope - (system * B - side)).expand().is_zero_matrix
    z, y, v = (np.random.default_rng(k).standard_normal(M.shape) for k, M in enumerate((Z, Y, V)))
    expected = evaluate(system.LUsolve(side), (Z, z), (Y, y), (V, v), (mu, 0.3), (ridge, 0.2))
    np.testing.assert_allclose(LossProx(z.T @ z / 3, z.T @ y / 3)(v, 0.3, 0.2), expected)


def test_group_prox_formula():
    """Props. 3.13 and 3.15: for a group longer than the threshold, the formula zeroes the gradient."""
    t, excess, ridge, angle = sp.symbols("t e r theta", positive=True)
    x, v = symbols("x", 2, 1), (t + excess) * sp.Matrix([sp.cos(angle), sp.sin(angle)])
    slope = x.applyfunc((t * sp.sqrt(squares(x)) + ridge * squares(x) + squares(x - v) / 2).diff)
    formula = (1 - t / (t + excess)) * v / (1 + 2 * ridge)
    assert sp.simplify(slope.subs(dict(zip(x, sp.simplify(formula))))).is_zero_matrix
    point = (t, 0.7), (excess, 1.1), (ridge, 0.4), (angle, 2.0)
    np.testing.assert_allclose(prox_penalty(evaluate(v, *point), 0.7, 0.4), evaluate(formula, *point))


@pytest.mark.parametrize(("n", "order"), [(2, 2), (1, 3)])
def test_companion_determinant(n, order):
    """Prop. 2.5 as corrected: det(zI - C) = z^(np) det(I - B(z))."""
    z, lags = sp.Symbol("z"), [symbols(f"a{lag}_", n, n) for lag in range(order)]
    C = sp.Matrix.vstack(sp.Matrix.hstack(*lags), sp.eye(n * order)[:-n, :])
    transfer = sum((A / z ** (lag + 1) for lag, A in enumerate(lags)), sp.zeros(n))
    polynomial = sp.expand(z ** (n * order) * (sp.eye(n) - transfer).det())
    assert sp.expand((z * sp.eye(n * order) - C).det() - polynomial) == 0
    coefs = np.random.default_rng(0).standard_normal((order, n, n))
    expected = evaluate(sp.Matrix(sp.Poly(polynomial, z).all_coeffs()), *zip(lags, coefs))
    np.testing.assert_allclose(np.poly(dwgref.VARProcess(coefs).companion), expected.ravel())


def test_elastic_net_reparametrisation():
    """Section 3.5.3's first penalty at (l, a) is its second, and ours, at (l (1 + a), a / (1 + a))."""
    lam, a, b, level, share = sp.symbols("l a b L s", positive=True)
    first, second = lam * (a * b**2 + b), level * (share * b**2 + (1 - share) * b)
    [converted] = sp.solve(sp.Poly(first - second, b).coeffs(), [level, share], dict=True)
    assert sp.simplify(converted[level] - lam * (1 + a)) == 0
    assert sp.simplify(converted[share] - a / (1 + a)) == 0
    [minimiser] = sp.solve(((1 - b) ** 2 / 2 + first).diff(b), b)
    point = (lam, 0.5), (a, 0.5)
    problem = dwgref.Problem.from_regression([[1]], [[1]], float(evaluate(converted[share], *point)))
    solution = dwgref.solve(problem, float(evaluate(converted[level], *point)))
    assert solution.coefs.item() == pytest.approx(evaluate(minimiser, *point)) == pytest.approx(1 / 3)
