"""The compiled coordinate solver: one target's whole path at a time.

Everything works on `Rotated` moments, in which each source's lags are rotated and scaled so that its Gram
block is diagonal with largest entry 1, and each target has mean square 1. At each lambda:

1. Start on the line through the last two solutions.
2. Sweep the working set with exact block updates, mixing the last few iterates (Anderson).
   The sweeps track only the *change* in the correlations, so single precision is enough.
3. Screen all other sources in single precision, admitting any that rounding leaves in doubt.
4. Recompute the working set's correlations in double precision, and stop on the duality gap.

A Newton step on the support takes over where sweeps are slow.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwgref.runtime.arrays import EPS, Floats, Ints
from dwgref.runtime.compiled import allocator, helper, inlined, kernel
from dwgref.solvers.simd import LANES, subtract_rows

Singles = NDArray[np.float32]
MEMORY = 5  # iterates that Anderson mixing combines
_ADMIT = 0.98  # a source joins the working set when it is predicted to come this near its threshold
_SINGLE_EPS = 2.0**-23
_PIVOT = 1e-12
_STALLS_TO_PERSIST, _STALLS_TO_GIVE_UP = 10, 200  # rounds in a row that leave the gap no lower
RESOLUTION = 2 * EPS  # the moments cannot show a smaller gap than this share of a target's mean square


class Rotated(NamedTuple):
    """The moments as the kernel wants them, shared by all targets."""

    gram: Floats
    gram_single: Singles  # the same rows, with columns ordered by lag so that screening vectorises
    cross: Floats
    basis: Floats  # (n, p, p): takes a source's rotated coefficients back to its lags
    source_scale: Floats
    largest_scale: float
    target_scale: Floats
    weights: Floats
    norm_share: float  # the penalty's, on a group's norm and on its square
    ridge_share: float


class Screen(NamedTuple):
    """What is known of the sources outside the working set, in single precision."""

    cross: Singles
    now: Singles  # their correlations, and the same at the previous point of the path
    before: Singles
    cost: Singles  # threshold over lambda; infinite for members and forbidden sources
    excess: Singles


class Work(NamedTuple):
    """The working set's state. A slot is one source; a column is one of a slot's lags."""

    members: Ints  # slot -> source
    columns: Ints  # column -> its place in the Gram matrix
    threshold: Floats  # slot -> factor on the norm, at this lambda
    ridge: Floats  # slot -> twice the factor on the squared norm
    block: Floats  # the Gram matrix of the columns
    block_single: Singles
    cross: Floats
    curvature: Floats  # the diagonal of `block`
    coef: Floats
    base: Floats  # the correlations are base + change
    change: Singles
    last_coef: Floats  # the previous point of the path
    last_base: Floats
    scratch: Floats  # a few rows of temporaries
    coef_log: Floats  # Anderson's last iterates, their `change`, and the steps that led to them
    change_log: Singles
    step_log: Floats
    overlaps: Floats  # inner products of the steps, and room to solve with them
    support: Ints  # the slots of a Newton step, and room for its factorisation
    factor: Floats


@helper
def _padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@allocator
def _aligned(rows: int, columns: int, like: NDArray[Any]) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    flat = np.zeros(rows * columns + 16, like.dtype)
    skip = (-np.int64(flat.ctypes.data) % 64) // flat.itemsize
    return flat[skip : skip + rows * columns].reshape((rows, columns))


@allocator
def _allocate(n: int, slots: int, p: int) -> Work:
    width = _padded(slots * p) + LANES
    width += LANES * (width % 64 == 0)  # rows a power of two apart would fight over the cache
    double, single = np.zeros(1), np.zeros(1, np.float32)
    vectors = _aligned(6, width, double)
    return Work(
        np.zeros(n, np.int64),
        np.zeros(slots * p, np.int64),
        np.zeros(slots),
        np.zeros(slots),
        _aligned(slots * p, width, double),
        _aligned(slots * p, width, single),
        vectors[0],
        vectors[1],
        vectors[2],
        vectors[3],
        _aligned(1, width, single)[0],
        vectors[4],
        vectors[5],
        _aligned(3, width, double),
        _aligned(MEMORY + 1, width, double),
        _aligned(MEMORY + 1, width, single),
        _aligned(MEMORY + 1, width, double),
        _aligned(2 * MEMORY + 1, MEMORY, double),
        np.zeros(slots, np.int64),
        _aligned(slots * p, width, double),
    )


@inlined
def _subtract_group(
    out: NDArray[Any], matrix: NDArray[Any], row: int, scales: Floats, at: int, p: int, length: int
) -> None:
    """``out -= scales[at : at + p] @ matrix[row : row + p]``, three rows to a pass."""
    k = 0
    while p - k >= 3:
        subtract_rows(out, matrix, row + k, (scales[at + k], scales[at + k + 1], scales[at + k + 2]), length)
        k += 3
    if p - k == 2:
        subtract_rows(out, matrix, row + k, (scales[at + k], scales[at + k + 1]), length)
    elif p - k == 1:
        subtract_rows(out, matrix, row + k, (scales[at + k],), length)


@inlined
def _square(x: Floats, at: int, p: int) -> float:
    total = 0.0
    for a in range(p):
        total += x[np.uint64(at + a)] ** 2
    return total


@helper
def _block_norm(v: Floats, curvature: Floats, at: int, p: int, threshold: float, ridge: float) -> float:
    """The norm h of the block minimiser, from ``sum(v^2 / (d h + threshold)^2) = 1``.

    Newton's method on the inverse square root of that sum, which is concave, rises to it from below.
    """
    h = (np.sqrt(_square(v, 0, p)) - threshold) / (1 + ridge)
    for _ in range(50):
        value = slope = 0.0
        for a in range(p):
            d = curvature[at + a] + ridge
            q = 1 / (d * h + threshold)
            value += (v[a] * q) ** 2
            slope += (v[a] * q) ** 2 * d * q
        h += value * (np.sqrt(value) - 1) / slope
        if value < 1 + 1e-4:
            break
    return h


@inlined
def _sweep(w: Work, size: int, p: int) -> tuple[float, float]:
    """Minimise over each slot in turn, ending with the free ones; returns the objective and gap."""
    coef, base, change, curvature, v = w.coef, w.base, w.change, w.curvature, w.scratch[0]
    matrix, thresholds, ridges = w.block_single, w.threshold, w.ridge
    for slot in range(size - 1, -1, -1):
        at, threshold, ridge = slot * p, thresholds[np.uint64(slot)], ridges[np.uint64(slot)]
        pull = old = 0.0
        for a in range(p):
            k = np.uint64(at + a)
            v[a] = base[k] + curvature[k] * coef[k] + change[k]
            pull += v[a] ** 2
            old += coef[k] ** 2
        if pull <= threshold**2 * (1 + 1e-13):
            if old == 0:
                continue
            for a in range(p):
                v[a] = 0.0
        elif p == 1:
            v[0] = (v[0] - np.copysign(threshold, v[0])) * (1 / (1 + ridge))
        elif threshold == 0:
            for a in range(p):
                v[a] /= curvature[at + a] + ridge
        else:
            h, value, slope = np.sqrt(old), 0.0, 0.0
            for a in range(p):
                d = curvature[np.uint64(at + a)] + ridge
                q = 1 / (d * h + threshold)
                value += (v[a] * q) ** 2
                slope += (v[a] * q) ** 2 * (d * q)
            step = (value - 1) / (2 * slope)
            if abs(value - 1) > 0.02 or abs(step) > 0.2 * h:  # too far for one Newton step from the old norm
                h, step = _block_norm(v, curvature, at, p, threshold, ridge), 0.0
            for a in range(p):
                q = 1 / ((curvature[np.uint64(at + a)] + ridge) * h + threshold)
                v[a] *= q * (h + step * (threshold * q))
        for a in range(p):
            k = np.uint64(at + a)
            coef[k], v[a] = v[a], v[a] - coef[k]
        _subtract_group(change, matrix, at, v, 0, p, size * p)
    return _gap(w, size, p)


@inlined
def _gap(w: Work, size: int, p: int) -> tuple[float, float]:
    """The objective and absolute gap, to stop on, given that the free slots are optimal."""
    coef, base, change, cross, thresholds, ridges = w.coef, w.base, w.change, w.cross, w.threshold, w.ridge
    penalty = alignment = explained = conjugate = 0.0
    worst, worst_threshold = 1.0, 1.0  # squared; their ratio is the largest violation
    for slot in range(size):
        threshold, ridge = thresholds[slot], ridges[slot]
        pull = square = aligned = 0.0
        for a in range(p):
            k = np.uint64(slot * p + a)
            correlation = base[k] + change[k]
            pull += correlation**2
            square += coef[k] ** 2
            aligned += correlation * coef[k]
            explained += (cross[k] + correlation) * coef[k]
        alignment += aligned if threshold + ridge > 0 else 0.0
        penalty += threshold * np.sqrt(square) + ridge * square / 2
        if threshold + ridge > 0 and pull * worst_threshold > worst * threshold**2:
            worst, worst_threshold = pull, threshold**2
        if ridge > 0:
            conjugate += max(np.sqrt(pull) - threshold, 0.0) ** 2 / (2 * ridge)
        elif threshold > 0:
            conjugate = np.inf
    mean_square, shrink = max(1 - explained, 0.0), np.sqrt(worst_threshold / worst)
    gap = penalty + min((1 - shrink) ** 2 * mean_square / 2 - shrink * alignment, conjugate - alignment)
    return mean_square / 2 + penalty, max(gap, 0.0)


@helper
def _improvement(w: Work, size: int, p: int, coef: Floats, change: Singles) -> float:
    """How much lower the objective is at `coef`, computed from differences so that it stays accurate."""
    now, base, now_change, thresholds, ridges = w.coef, w.base, w.change, w.threshold, w.ridge
    total = 0.0
    for slot in range(size):
        growth = old = new = 0.0
        for a in range(p):
            k = np.uint64(slot * p + a)
            step = coef[k] - now[k]
            total += step * (base[k] + 0.5 * (np.float64(change[k]) + now_change[k]))
            growth += step * (coef[k] + now[k])
            old += now[k] ** 2
            new += coef[k] ** 2
        total -= growth * (thresholds[slot] / (np.sqrt(old) + np.sqrt(new) + 1e-300) + ridges[slot] / 2)
    return total


@helper
def _mix(w: Work, size: int, p: int, logged: int) -> None:
    """Log the last sweep, and move to the affine mix of the logged ones whose step is shortest."""
    length, newest, count = size * p, logged % MEMORY, min(logged + 1, MEMORY)
    coef, change, coefs, changes, steps, overlaps = (
        w.coef, w.change, w.coef_log, w.change_log, w.step_log, w.overlaps,
    )  # fmt: skip
    for k in range(length):
        steps[newest, k] = coef[k] - steps[MEMORY, k]
        coefs[newest, k] = coef[k]
    for k in range(length):
        changes[newest, k] = change[k]
    for i in range(count):
        total = 0.0
        for k in range(length):
            total += steps[i, k] * steps[newest, k]
        overlaps[i, newest] = overlaps[newest, i] = total
    if count < 2:
        return
    # Gaussian elimination for overlaps @ shares = 1.
    shares = overlaps[2 * MEMORY]
    for i in range(count):
        shares[i] = 1.0
        for j in range(count):
            overlaps[MEMORY + i, j] = overlaps[i, j] * (1 + 1e-10 * (i == j))
    for i in range(count):
        for j in range(count):
            if j != i:
                ratio = overlaps[MEMORY + j, i] / overlaps[MEMORY + i, i]
                shares[j] -= ratio * shares[i]
                for k in range(i, count):
                    overlaps[MEMORY + j, k] -= ratio * overlaps[MEMORY + i, k]
    total = 0.0
    for i in range(count):
        shares[i] /= overlaps[MEMORY + i, i]
        total += shares[i]
    if not 0 < total < np.inf:
        return
    mixed, mixed_change = coefs[MEMORY], changes[MEMORY]
    for k in range(length):
        mixed[k], mixed_change[k] = coef[k], change[k]
    for i in range(count):
        if i != newest:
            share = shares[i] / total
            for k in range(length):
                mixed[k] += share * (coefs[i, k] - coef[k])
            for k in range(length):
                mixed_change[k] += np.float32(share) * (changes[i, k] - change[k])
    if _improvement(w, size, p, mixed, mixed_change) > 0:
        for k in range(length):
            coef[k], change[k] = mixed[k], mixed_change[k]


@helper
def _descend(w: Work, size: int, p: int, tol: float, budget: int) -> tuple[int, bool]:
    """Sweep until the estimated gap is within `tol`; returns the sweeps used and whether it is."""
    coef, steps = w.coef, w.step_log
    for sweeps in range(budget):
        for k in range(size * p):
            steps[MEMORY, k] = coef[k]
        if p == 1:
            objective, gap = _sweep(w, size, 1)
        elif p == 2:
            objective, gap = _sweep(w, size, 2)
        elif p == 3:
            objective, gap = _sweep(w, size, 3)
        else:
            objective, gap = _sweep(w, size, p)
        if gap <= 0.9 * max(tol * objective, RESOLUTION):
            return sweeps + 1, True
        _mix(w, size, p, sweeps)
    return budget, False


@helper
def _refresh(w: Work, size: int, p: int) -> None:
    """Recompute the working set's correlations exactly."""
    base, change, cross, coef, block = w.base, w.change, w.cross, w.coef, w.block
    for k in range(_padded(size * p)):
        base[k], change[k] = cross[k], 0.0
    for slot in range(size):
        if _square(coef, slot * p, p) > 0:
            _subtract_group(base, block, slot * p, coef, slot * p, p, size * p)


@helper
def _newton(w: Work, size: int, p: int, free_only: bool) -> float:
    """One damped Newton step on the support, or an exact one on the free slots alone.

    Needs exact correlations and keeps them so. Returns the decrease that the quadratic model promised.
    """
    coef, base, block, thresholds, ridges = w.coef, w.base, w.block, w.threshold, w.ridge
    slots, count = w.support, 0
    for slot in range(size):
        free = thresholds[slot] + ridges[slot] == 0
        if free or (not free_only and (thresholds[slot] == 0 or _square(coef, slot * p, p) > 0)):
            slots[count] = slot
            count += 1
    m = count * p
    factor, step, move = w.factor, w.scratch[0], w.scratch[1]
    for s in range(count):
        at = slots[s] * p
        square = max(_square(coef, at, p), 1e-300)
        bend = thresholds[slots[s]] / np.sqrt(square)
        for a in range(p):
            row = s * p + a
            for t in range(s, count):
                for b in range(p):
                    factor[row, t * p + b] = block[at + a, slots[t] * p + b]
            for b in range(p):
                factor[row, s * p + b] += bend * ((a == b) - coef[at + a] * coef[at + b] / square) * (p > 1)
            factor[row, row] += ridges[slots[s]]
            factor[row, m] = base[at + a] - (bend + ridges[slots[s]]) * coef[at + a]
    promised = 0.0
    for i in range(m):  # Cholesky by rows; column m carries the forward solve along
        least, line = _PIVOT * factor[i, i], factor[i, i : m + 1]
        for k in range(i):
            above = factor[k, i : m + 1]
            scale = above[0]
            for j in range(len(line)):
                line[j] -= scale * above[j]
        # A dependent free column is left alone. A penalised one slides until some group vanishes.
        dependent = not line[0] > least
        if dependent and (least == 0 or thresholds[slots[i // p]] + ridges[slots[i // p]] == 0):
            for j in range(len(line)):
                line[j] = 0.0
            line[0] = np.inf
        else:
            line[0] = max(line[0], least)
            scale = 1 / np.sqrt(line[0])
            for j in range(len(line)):
                line[j] *= scale
        promised += factor[i, m] ** 2 / 2
    for i in range(m - 1, -1, -1):
        total = factor[i, m]
        for j in range(i + 1, m):
            total -= factor[i, j] * step[j]
        step[i] = total / factor[i, i]

    reach, vanishing = 1.0, -1
    for s in range(count):
        at, inward = slots[s] * p, 0.0
        for a in range(p):
            inward -= coef[at + a] * step[s * p + a]
        if thresholds[slots[s]] > 0 and _square(coef, at, p) < reach * inward:
            reach, vanishing = _square(coef, at, p) / inward, s
    trial, moved = w.coef_log[MEMORY], w.scratch[2]
    for _ in range(8):
        for k in range(_padded(size * p)):
            move[k] = moved[k] = 0.0
        for s in range(count):
            for a in range(p):
                k = slots[s] * p + a
                move[k] = -coef[k] if s == vanishing else reach * step[s * p + a]
            _subtract_group(moved, block, slots[s] * p, move, slots[s] * p, p, size * p)
        bowl = 0.0
        for k in range(size * p):
            trial[k] = coef[k] + move[k]
            bowl += move[k] * moved[k] / 2
        if free_only or _improvement(w, size, p, trial, w.change) + bowl > 0:
            for k in range(size * p):
                coef[k] = trial[k]
                base[k] += moved[k]
            break
        reach, vanishing = (reach, -1) if vanishing >= 0 else (reach / 3, -1)
    return promised


@helper
def _screen(w: Work, s: Screen, size: int, p: int, gram: Singles) -> float:
    """Update every source's correlations; returns a bound on their rounding error."""
    coef, members, now, cross, total, terms = w.coef, w.members, s.now, s.cross, 1.0, 4
    for k in range(len(now)):
        now[k] = cross[k]
    for slot in range(size):
        square = _square(coef, slot * p, p)
        if square > 0:
            _subtract_group(now, gram, members[slot] * p, coef, slot * p, p, len(now))
            total += np.sqrt(p * square)
            terms += p
    return _SINGLE_EPS * terms * total * np.sqrt(p)


@helper
def _find_entrants(
    s: Screen, members: Ints, size: int, p: int, level: float, ahead: float, doubt: float
) -> int:
    """List after the members the sources whose correlations, carried `ahead`, pass their thresholds."""
    cost, excess, n, t = s.cost, s.excess, len(s.cost), np.float32(ahead)
    for j in range(n):
        excess[j] = 0.0
    for a in range(p):
        new, old = s.now[a * n : (a + 1) * n], s.before[a * n : (a + 1) * n]
        for j in range(n):
            excess[j] += (new[j] + t * (new[j] - old[j])) * (new[j] + t * (new[j] - old[j]))
    count = np.int32(0)
    for j in range(n):
        excess[j] = np.sqrt(excess[j]) + np.float32(doubt) - np.float32(level) * cost[j]
        count += np.int32(excess[j] > 0)
    if count == 0:
        return size
    found, bar = n + 1, 0.0
    while True:  # a cold start can violate everything, so take the worst offenders first
        listed, total, largest = size, 0.0, 0.0
        for j in range(n):
            if excess[j] > bar:
                members[listed] = j
                listed += 1
                total += excess[j]
                largest = max(largest, excess[j])
        bar = total / (listed - size)
        if listed <= 2 * size + 24 or not bar < largest or listed == found or level == 0:
            return listed
        found = listed


@helper
def _admit(w: Work, s: Screen, size: int, grown: int, p: int, gram: Floats, cross: Floats) -> None:
    """Bring the slots from `size` to `grown` into the working set, at zero."""
    block, single, coef, last_coef, columns = w.block, w.block_single, w.coef, w.last_coef, w.columns
    old, new = size * p, grown * p
    for slot in range(size, grown):
        s.cost[w.members[slot]] = np.inf
        for a in range(p):
            columns[slot * p + a] = w.members[slot] * p + a
    for row in range(old, new):
        entries, copy, copy_single = gram[columns[row]], block[row], single[row]
        for k in range(new):
            copy[k] = entries[np.uint64(columns[k])]
        for k in range(new):
            copy_single[k] = copy[k]
        now = before = w.cross[row] = cross[columns[row]]
        for k in range(old):
            now -= copy[k] * coef[k]
            before -= copy[k] * last_coef[k]
        w.base[row], w.last_base[row] = now, before
        w.curvature[row] = copy[row] if copy[row] > 0 else 1.0
        coef[row] = last_coef[row] = w.change[row] = 0.0
    for k in range(old):
        for row in range(np.uint64(old), np.uint64(new)):
            block[k, row] = single[k, row] = block[row, k]


@helper
def _price(w: Work, size: int, d: Rotated, target: int, lam: float) -> None:
    """Set the slots' penalties, in the rotated units."""
    weights, scales, members, thresholds, ridges = (
        d.weights[target],
        d.source_scale,
        w.members,
        w.threshold,
        w.ridge,
    )
    on_norm, on_square = lam * d.norm_share / d.target_scale[target], 2 * lam * d.ridge_share
    for slot in range(size):
        inverse = 1 / scales[members[slot]]
        thresholds[slot] = on_norm * weights[members[slot]] * inverse
        ridges[slot] = on_square * weights[members[slot]] * inverse**2


@helper
def _solve_point(
    w: Work, s: Screen, size: int, d: Rotated, target: int, lam: float, ahead: float, tol: float,
    max_sweeps: int, stop: NDArray[np.uint8],
) -> tuple[int, int, float, float]:  # fmt: skip
    """Solve at `lam`; returns the working set's size (-1 if it overflowed), sweeps, objective and gap."""
    p, capacity = d.basis.shape[1], len(w.threshold)
    coef, base, last_coef, last_base = w.coef, w.base, w.last_coef, w.last_base
    level = lam * d.norm_share / d.target_scale[target] / d.largest_scale
    grown = _find_entrants(s, w.members, size, p, _ADMIT * level, ahead, 0.0)
    for k in range(len(s.now)):
        s.before[k] = s.now[k]
    for k in range(size * p):
        coef[k], last_coef[k] = coef[k] + ahead * (coef[k] - last_coef[k]), coef[k]
        base[k], last_base[k] = base[k] + ahead * (base[k] - last_base[k]), base[k]
    _price(w, size, d, target, lam)
    sweeps, stalls, best, settled = 0, 0, np.inf, True
    while True:
        if grown > capacity:
            return -1, 0, 0.0, 0.0
        if grown > size:
            _admit(w, s, size, grown, p, d.gram, d.cross[target])
            _price(w, grown, d, target, lam)
            size, stalls, best = grown, 0, np.inf
        # Sweep for about as long as a Newton step would take.
        columns = p * _count_active(w, size, p)
        budget = 12 + columns * columns // (size * p + 150) // 2 + columns // 4
        budget = budget if settled else budget // 4
        used, settled = _descend(w, size, p, tol, min(budget, max_sweeps - sweeps))
        sweeps += used
        _refresh(w, size, p)
        if not settled and sweeps < max_sweeps:
            # A sweep can let in a tiny group that then cuts every Newton step short. So once the gap
            # stalls, step again for as long as groups vanish.
            for _ in range(1 if stalls < _STALLS_TO_PERSIST else size):
                active = _count_active(w, size, p)
                _newton(w, size, p, False)
                if _count_active(w, size, p) == active:
                    break
        unsettled = 0.0
        if size and (lam == 0 or w.threshold[0] + w.ridge[0] == 0):
            unsettled = _newton(w, size, p, True)
        objective, gap = _gap(w, size, p)
        gap += unsettled
        stalls, best = (0, gap) if gap < best else (stalls + 1, best)
        give_up = sweeps >= max_sweeps or stalls > _STALLS_TO_GIVE_UP or stop[0] != 0
        solved = gap <= max(tol * objective, RESOLUTION)
        grown = _find_entrants(s, w.members, size, p, level, 0.0, _screen(w, s, size, p, d.gram_single))
        if grown == size and (solved or give_up):
            return size, sweeps, objective, gap


@helper
def _count_active(w: Work, size: int, p: int) -> int:
    coef, count = w.coef, 0
    for slot in range(size):
        count += _square(coef, slot * p, p) > 0
    return count


@helper
def _begin(w: Work, s: Screen, d: Rotated, target: int, start: Floats) -> int:
    """Fill the working set with the free sources, then the warm start's; -1 if they overflow it."""
    (n, p, _), weights, cross, scales = d.basis.shape, d.weights[target], d.cross[target], d.source_scale
    size, top = 0, d.largest_scale
    for j in range(n):
        s.cost[j] = weights[j] * (top / scales[j])
        for a in range(p):
            s.cross[a * len(s.cost) + j] = cross[j * p + a]
        if weights[j] == 0:
            w.members[size] = j
            size += 1
    for j in range(n if len(start) else 0):
        if 0 < weights[j] < np.inf and _square(start, j * p, p) > 0:
            w.members[size] = j
            size += 1
    if size > len(w.threshold):
        return -1
    _admit(w, s, 0, size, p, d.gram, cross)
    for k in range(size * p if len(start) else 0):
        w.coef[k] = start[w.members[k // p] * p + k % p]
    _refresh(w, size, p)
    _price(w, size, d, target, 1.0)
    _newton(w, size, p, True)  # free groups first, so that at lambda_max nothing else ever enters
    _screen(w, s, size, p, d.gram_single)
    return size


@helper
def _store(w: Work, size: int, d: Rotated, target: int, sources: Ints, values: Floats, stored: int) -> int:
    """Append the non-zero groups in the data's units; returns the new number stored."""
    p, coef, basis, members, unit = d.basis.shape[1], w.coef, d.basis, w.members, d.target_scale[target]
    for slot in range(size):
        if _square(coef, slot * p, p) > 0:
            sources[stored] = members[slot]
            for lag in range(p):
                total = 0.0
                for a in range(p):
                    total += basis[members[slot], lag, a] * coef[slot * p + a]
                values[stored * p + lag] = unit * total
            stored += 1
    return stored


@allocator
def _enlarged(array: NDArray[Any], used: int, length: int) -> NDArray[Any]:
    larger = np.empty(length, array.dtype)
    for k in range(used):
        larger[k] = array[k]
    return larger


@kernel
def trace_paths(
    d: Rotated, targets: Ints, lams: Floats, limit: int, start: Floats, tol: float, max_sweeps: int,
    stop: NDArray[np.uint8], counts: Ints, sweeps: Ints, objectives: Floats, gaps: Floats,
) -> tuple[Ints, Floats]:  # fmt: skip
    """Solve each target along its row of descending `lams`, until its support outgrows `limit`.

    Fills the last four arrays, in the rotated units, for the points reached. Returns the sources
    and lag coefficients of the non-zero groups, target by target and point by point.
    """
    n, p, _ = d.basis.shape
    like, padded = np.zeros(1, np.float32), _padded(n)
    wide, narrow = _aligned(3, padded * p, like), _aligned(2, padded, like)
    s = Screen(wide[0], wide[1], wide[2], narrow[0], narrow[1])
    for j in range(padded):
        s.cost[j] = np.inf
    w = _allocate(n, min(n, max(8, 384 // p)), p)
    room = 1024 + len(targets) * lams.shape[1] * min(n // 2, 64)
    sources, values, stored, t = np.empty(room, np.int64), np.empty(room * p), 0, 0
    while t < len(targets) and not stop[0]:
        first, size = stored, _begin(w, s, d, targets[t], start[t])
        for k in range(lams.shape[1] if size >= 0 else 0):
            ahead = 0.0
            if k >= 2 and lams[t, k - 2] > lams[t, k - 1]:
                ahead = min((lams[t, k - 1] - lams[t, k]) / (lams[t, k - 2] - lams[t, k - 1]), 2.0)
            size, sweeps[t, k], objectives[t, k], gaps[t, k] = _solve_point(
                w, s, size, d, targets[t], lams[t, k], ahead, tol, max_sweeps, stop
            )
            if size < 0:
                break
            if stored + size > len(sources):
                sources = _enlarged(sources, stored, 2 * (stored + size))
                values = _enlarged(values, stored * p, len(sources) * p)
            counts[t, k] = _store(w, size, d, targets[t], sources, values, stored) - stored
            stored += counts[t, k]
            if counts[t, k] > limit or stop[0]:
                break
        if size < 0:  # the working set overflowed: take this target again with more room
            w, stored = _allocate(n, min(n, 2 * len(w.threshold)), p), first
            for k in range(lams.shape[1]):
                counts[t, k] = -1
        else:
            t += 1
    return sources[:stored], values[: stored * p]
