"""Judging one answer.

A solver claims an accuracy: that its objective is within that share of the minimum. Nothing more is asked,
so an answer that keeps the claim is never rejected.
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any

import numpy as np

from dwgref.conformance import formulas
from dwgref.conformance.case import Case
from dwgref.conformance.diagnosis import gains_of, likely_cause
from dwgref.conformance.options import COARSEST_ACCURACY, DEFAULT_ACCURACY, FINEST_ACCURACY
from dwgref.problem.certificate import certify
from dwgref.problem.problem import Problem
from dwgref.runtime.arguments import number_in
from dwgref.runtime.arrays import Bools, Floats

_LEAST_MINIMUM = 1e-3
_CONSTANT = 1e-20  # a variance below this share of the mean square is rounding error
_ROUNDING = 1e-10  # of a typical coefficient: what an equality constraint may leave in a forbidden group


@dataclass(frozen=True)
class Verdict:
    """How one answer fared. For a path, the figures are its worst, and the edges are summed.

    Attributes
    ----------
    failures
        What went wrong, by the name of the check. It is empty if the answer passed.
    excess
        The objective's relative excess over the minimum.
    gap
        The answer's own gap, from :func:`dwgref.certify`. It may be far above `excess`, and is not judged.
    distance
        From the known minimiser, over that minimiser's norm. Others may be as good.
    edges, true_edges, shared_edges
        The groups that are not exactly zero in the answer, in the known minimiser, and in both.
    no_zeros
        Whether the penalty should have emptied some group, and emptied none.
    cause
        The likely mistake.
    """

    failures: dict[str, str] = field(default_factory=dict)
    excess: float = nan
    gap: float = nan
    distance: float = nan
    edges: int | None = None
    true_edges: int | None = None
    shared_edges: int | None = None
    no_zeros: bool | None = None
    cause: str | None = None

    @property
    def passed(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        lines = [f"{check}: {what}" for check, what in self.failures.items()] or ["passed"]
        if self.cause:
            lines.append(f"likely cause: {self.cause}")
        return "\n".join(lines)


class NoAnswer(Exception):
    """A solver gave nothing that could be judged. The arguments are a check's name, what happened and why."""

    @property
    def verdict(self) -> Verdict:
        check, what, *cause = self.args
        return Verdict({check: what}, cause=next(iter(cause), None))


def checked_accuracy(accuracy: float) -> float:
    return number_in("accuracy", accuracy, FINEST_ACCURACY, COARSEST_ACCURACY)


def judge(solver: Callable[..., Any], case: Case, accuracy: float = DEFAULT_ACCURACY) -> Verdict:
    """Run `solver` on one case in this process, where a debugger can follow it, and check its answer.

    Examples
    --------
    >>> from dwgref.conformance import Catalogue, shelf
    >>> judge(shelf.missing_one_half, Catalogue()["well-conditioned"]).cause
    'lambda is off by a factor of 0.5 (the loss is divided by 2T, and the 2 may be missing)'
    """
    accuracy = checked_accuracy(accuracy)
    try:
        return judge_answer(case, answer_of(solver, case.problem, case.arguments), accuracy)
    except NoAnswer as failure:
        return failure.verdict


def answer_of(solver: Callable[..., Any], problem: Problem, arguments: tuple[Any, ...]) -> Floats:
    """What `solver` returns, as an array. A solution, or a sequence of them, gives its `coefs`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # only the answer is on trial
        answer = solver(problem, *arguments)
        if np.ndim(arguments[0]) and isinstance(answer, Iterable):
            answer = [getattr(point, "coefs", point) for point in answer]
        try:
            return np.asarray(getattr(answer, "coefs", answer)).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            kind = type(answer).__name__
            raise NoAnswer("shape", f"expected an array of real numbers, got {kind}") from None


def judge_answer(case: Case, answer: Floats, accuracy: float) -> Verdict:
    """Check coefficients that are laid out as a solver returns them."""
    expected = case.truths.shape if case.mode == "path" else case.truth.shape
    if answer.shape != expected:
        lags = "lag - 1" if case.problem.width == case.problem.order else "the lags of each part in turn"
        layout = f"[{'lambda, ' * (case.mode == 'path')}{lags}, target, source]"
        is_b = answer.ndim == len(expected) - 1
        cause = "B has a row for each lag and source; dwgref.problem.from_standard converts it"
        what = f"expected {expected} as {layout}, got {answer.shape}"
        return Verdict({"shape": what}, cause=cause if is_b else None)
    if not np.isfinite(answer).all():
        cause = "0/0 on a zero group, 0 times an infinite weight, or steps that diverged"
        return Verdict({"finite": "the coefficients hold NaN or infinity"}, cause=cause)

    answers = answer.reshape(case.truths.shape)
    with np.errstate(all="ignore"):  # an answer that diverged may overflow
        points = [_point(case.problem, *point, accuracy) for point in zip(case.lams, answers, case.truths)]
        worst = max(range(len(points)), key=lambda k: (not points[k].passed, points[k].excess))
        if points[worst].passed:
            return _together(points, worst)
        mistake = likely_cause(case.problem, case.lams[worst], answers[worst])
    return replace(_together(points, worst), cause=mistake)


def _point(problem: Problem, lam: float, coefs: Floats, truth: Floats, accuracy: float) -> Verdict:
    unit = formulas.rms(problem.future) / formulas.rms(problem.past)
    failures, (edges, true_edges) = {}, (formulas.edges_of(problem, B) for B in (coefs, truth))

    trespass = np.where(np.isinf(problem.weights), formulas.sizes(edges), 0)
    if trespass.max() > _ROUNDING * unit:
        failures["forbidden"] = f"{_group(trespass)} is forbidden, and has norm {trespass.max():.1e}"

    minimum = formulas.objective(problem, lam, truth)
    excess = (formulas.objective(problem, lam, coefs) - minimum) / max(minimum, _least_minimum(problem))
    excess = float(np.nan_to_num(excess, nan=np.inf, posinf=np.inf))
    if excess > accuracy:
        worst = _group(gains_of(problem, lam, coefs))
        failures["objective"] = (
            f"above the minimum by a share of {excess:.1e}; {worst} is the most out of balance"
        )

    found, true = np.asarray(edges.any(axis=0)), np.asarray(true_edges.any(axis=0))
    emptied = ~true & np.isfinite(problem.weights) & _between_live_series(problem)
    return Verdict(
        failures,
        excess=max(excess, 0.0),
        gap=certify(problem, lam, coefs).gap,
        distance=float(np.linalg.norm(coefs - truth) / (np.linalg.norm(truth) or unit)),
        edges=int(found.sum()),
        true_edges=int(true.sum()),
        shared_edges=int((found & true).sum()),
        no_zeros=bool(found[emptied].all()) if emptied.any() else None,
    )


def _least_minimum(problem: Problem) -> float:
    """An exact fit has no relative error, so a minimum counts as at least a small share of Y's variation."""
    Y = problem.future
    variation, size = Y.var(axis=0).sum() / 2, (Y**2).mean(axis=0).sum() / 2
    return float(_LEAST_MINIMUM * (variation if variation > _CONSTANT * size else size)) or 1.0


def _between_live_series(problem: Problem) -> Bools:
    """A zero series has zero groups under any solver."""
    sources = problem.past.reshape(-1, problem.n_series).any(axis=0)
    return np.logical_and.outer(problem.future.any(axis=0), sources)


def _together(points: list[Verdict], worst: int) -> Verdict:
    where = f"at lams[{worst}], " if len(points) > 1 else ""
    sparse = [point.no_zeros for point in points if point.no_zeros is not None]
    return Verdict(
        {check: where + what for check, what in points[worst].failures.items()},
        excess=max(point.excess for point in points),
        gap=max(point.gap for point in points),
        distance=max(point.distance for point in points),
        edges=sum(point.edges or 0 for point in points),
        true_edges=sum(point.true_edges or 0 for point in points),
        shared_edges=sum(point.shared_edges or 0 for point in points),
        no_zeros=all(sparse) if sparse else None,
    )


def _group(badness: Floats) -> str:
    target, source = np.unravel_index(badness.argmax(), badness.shape)
    return f"the group {source} -> {target}"
