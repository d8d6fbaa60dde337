"""Whether a few hidden drivers explain the series better than the edges that they replace."""

from dataclasses import dataclass

import numpy as np

from dwgref.runtime.arrays import Bools
from dwgref.runtime.wording import counted
from dwgref.selection.errors import Errors, latest_rows
from dwgref.selection.explanations.alternation import Account, Alternation
from dwgref.selection.explanations.contest import Candidate, Contest
from dwgref.selection.proposer import Proposer

_COUNTS = (1, 2, 3, 4, 6, 8)
_SERIES_PER_FACTOR = 3  # fewer could not tell a factor from edges among themselves
_ROWS_PER_FACTOR, _VALUES_PER_FACTOR = 30, 1000
_MOST_TAKEN = 1 / 8  # of the rows, by the terms of each trial. Shorter trials cannot show a factor's course.
_SURELY_TRIED = 3  # factors, before those that change little are taken for mere correlated noise
_GROWTH, _FEW_EDGES = 1.5, 5
_UNRESOLVED = "The errors move together in more ways than these data can resolve into hidden factors."


@dataclass(frozen=True, eq=False)
class Verdict:
    """The `account` with factors, if one has earned its place, and any `doubt` that remains, in words."""

    account: Account | None = None
    doubt: str | None = None


def find_factors(proposer: Proposer, support: Bools, errors: Errors) -> Verdict:
    """`support` is the graph without any, and `errors` are its own."""
    if not errors.move_together:
        return Verdict()
    n, n_rows = int(errors.distinct.sum()), min(len(errors.rows), proposer.design.spare_rows)
    most = min((n - 2) // _SERIES_PER_FACTOR, n_rows // _ROWS_PER_FACTOR, n * n_rows // _VALUES_PER_FACTOR)
    if most < 1 or proposer.leak.share > _MOST_TAKEN:
        has_edges = (support & ~proposer.penalty.free).any()
        return Verdict(doubt=_UNRESOLVED if has_edges else None)

    contest = Contest(proposer.at(proposer.order, latest_rows(proposer)), support, errors.distinct)
    candidates = _candidates(contest, most)
    best = min(candidates, key=lambda candidate: candidate.cost)
    if best.cost >= 0:
        return Verdict(doubt=_doubt(contest, candidates, most))
    # Too few factors leave false edges. So the next number costs less if the errors still move together.
    following = candidates[min(candidates.index(best) + 1, len(candidates) - 1)]
    if best.leaves_movement:
        best = min(best, following, key=lambda candidate: candidate.lenient_cost)
    best = contest.polished(best)

    doubt = None
    if (shown_by := contest.revealing_series(best)) is not None:
        name = repr(proposer.series.panel.names.tolist()[shown_by])
        if contest.is_only_a_hub(best, shown_by):
            return Verdict(doubt=f"The others follow {name} within a step, so they may take its edges.")
        doubt = f"A hidden factor is nearly {name} itself, and may have taken its edges."
    factors = Alternation(proposer, errors.distinct).extended(best.account.factors)
    return Verdict(Account(best.account.support, factors), doubt)


def have_made_edges(proposer: Proposer, first: Bools, last: Bools, errors: Errors) -> bool:
    """Whether the `last` graph has far more edges than the `first`, and factors leave its `errors` related.

    Such factors stand for noise that neighbours share. They fit it badly, and edges make up the rest.
    """
    before, after = (np.count_nonzero(graph & ~proposer.penalty.free) for graph in (first, last))
    has_grown = after > _GROWTH * before + _FEW_EDGES
    return bool(proposer.background.factors and has_grown and errors.move_together)


def _candidates(contest: Contest, most: int) -> list[Candidate]:
    """More and more factors, while they help or the errors still move together."""
    tried, least = list[Candidate](), 0.0
    for count in sorted({min(count, most) for count in _COUNTS}):
        tried.append(latest := contest.with_factors(count))
        mere_noise = count >= _SURELY_TRIED and contest.keeps_the_graph(latest)
        enough = least < 0 and not latest.leaves_movement
        if latest.cost >= least and (mere_noise or enough):
            break
        least = min(least, latest.cost)
    return tried


def _doubt(contest: Contest, candidates: list[Candidate], most: int) -> str | None:
    """Why factors may be behind the edges, although none has won."""
    rival, last = min(candidates, key=lambda one: one.lenient_cost - one.handicap), candidates[-1]
    if rival.lenient_cost < rival.handicap and not contest.keeps_the_graph(rival):
        return f"Hidden factors with {counted(rival.n_edges, 'edge')} would predict nearly as well."
    if last.leaves_movement and last.account.factors.model.count == most:
        return _UNRESOLVED
    return None
