"""Arithmetic with more digits than usual, and bounds on its error."""

import math

import numpy as np

from dwgref.runtime.arrays import EPS, Floats

_MANTISSA_BITS = 53


def accurate_product(left: Floats, right: Floats) -> tuple[Floats, Floats, Floats]:
    """``left @ right`` as a large part, a small part, and a bound on each entry's error in their sum.

    Both matrices are split into leading bits and a remainder, as Ozaki, Ogita, Oishi and Rump do. The
    leading parts are so short that their product is exact, in any order of summation. Only the products
    with a remainder are rounded, and they are about a million times smaller. It costs three products.
    """
    length = len(right)
    bits = _leading_bits(length)
    left_head, left_tail = _split(left, bits, axis=1)
    right_head, right_tail = _split(right, bits, axis=0)
    exact = left_head @ right_head
    rounded = left_head @ right_tail + left_tail @ right
    rounded_size = _sizes(left_head, right_tail) + _sizes(left_tail, right)
    return exact, rounded, EPS * (length + 2) * rounded_size


def rounded_once(left: Floats, right: Floats) -> Floats:
    """That product as one array."""
    large, small, _ = accurate_product(left, right)
    return large + small


def rounded_once_error(length: int) -> float:
    """Its error for sums of that `length`, as a share of the two vectors' norms multiplied together."""
    tail = math.sqrt(length) * 2.0 ** -_leading_bits(
        length
    )  # the most that a remainder's norm is of the whole's
    return EPS * (1 + 3 * (length + 2) * tail)


def exact_difference(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """``first - second`` as it is rounded, and exactly what the rounding lost (Knuth's two-sum)."""
    difference = first - second
    taken = first - difference
    return difference, (first - (difference + taken)) + (taken - second)


def exact_sums(matrix: Floats) -> Floats:
    """Each column's sum, rounded once."""
    return np.array([math.fsum(column) for column in matrix.T.tolist()])


def _leading_bits(length: int) -> int:
    """So few that a sum of `length` products of two such numbers is still exact."""
    return (_MANTISSA_BITS - length.bit_length()) // 2


def _split(matrix: Floats, bits: int, axis: int) -> tuple[Floats, Floats]:
    """Whole multiples of one power of two along `axis`, of at most `bits` bits, and the exact remainder."""
    exponent = np.frexp(np.abs(matrix).max(axis=axis, keepdims=True))[1] - bits
    head = np.ldexp(np.rint(np.ldexp(matrix, -exponent)), exponent)
    return head, matrix - head


def _sizes(left: Floats, right: Floats) -> Floats:
    """At least ``abs(left) @ abs(right)``, by Cauchy and Schwarz."""
    return np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=0))
