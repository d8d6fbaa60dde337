"""From the ratios to each pair's probability: first given the graph, and then over the graphs near it."""

from functools import cache, partial

import numpy as np
from scipy import special

from dwgref.runtime.arrays import Bools, Floats, Ints
from dwgref.runtime.workers import StopFlag
from dwgref.selection.probability.law import EdgeLaw
from dwgref.selection.probability.ratios import Ratios
from dwgref.selection.probability.sampler import Candidates, average_over_graphs
from dwgref.selection.proposer import Proposer, Workload, most_sources
from dwgref.series.blocks import row_blocks

_SWEEPS, _DRAWS_PER_SWEEP = 200, 256
_LOOKALIKES = 3  # series that are tried in each source's place
_MOST_LIKELY = 16  # outsiders that are tried for being likelier than not
_FEW_OUTSIDERS = 6  # which are then all tried


def edge_probabilities(proposer: Proposer, ratios: Ratios, law: EdgeLaw | None = None) -> Floats:
    """As [target, source], in single precision. The `law` is learnt unless given."""
    penalty, n_rows = proposer.penalty, proposer.equations.n_rows
    open_pairs = ~penalty.free & ~penalty.forbidden
    law = law or ratios.learnt_law(open_pairs & (n_rows > 0)[:, None])
    lookalikes = _lookalikes(proposer.design.moments.gram, proposer.order)
    task = partial(_block, law=law, lookalikes=lookalikes)
    per_target = ratios.values, ratios.support, ratios.comparable
    chances = np.vstack(proposer.workers.map(task, np.arange(len(n_rows)), *per_target, label="Averaging"))
    chances[n_rows == 0] = law.share  # no row speaks for or against
    chances *= law.any_edges
    return with_what_is_known(chances, proposer)


def with_what_is_known(chances: Floats, proposer: Proposer) -> Floats:
    """Required and forbidden edges are certain, and own lags are no edge."""
    chances[proposer.penalty.forbidden] = 0
    chances[proposer.penalty.free] = 1
    np.fill_diagonal(chances, 0)
    return chances


def _lookalikes(gram: Floats, order: int) -> Ints:
    """For each series, those whose lags are most correlated with its own. It is among them."""
    n = len(gram) // order
    by_series, count, blocks = gram.reshape(n, order, n, order), min(_LOOKALIKES + 1, n), []
    for rows in row_blocks(np.arange(n), order * len(gram), least=1):
        likeness = np.einsum("rajb,rajb->rj", by_series[rows], by_series[rows])
        blocks.append(np.argpartition(-likeness, count - 1, axis=1)[:, :count].copy())
    return np.vstack(blocks)


def _block(
    workload: Workload,
    targets: Ints,
    stop: StopFlag,
    ratios: Floats,
    support: Bools,
    comparable: Bools,
    *,
    law: EdgeLaw,
    lookalikes: Ints,
) -> Floats:
    moments, weights, order = workload.moments, workload.weights[targets], ratios.shape[2]
    log_odds, depths = law.log_odds(ratios)
    log_odds[weights == 0], depths[weights == 0] = np.inf, order
    log_odds[weights == np.inf] = -np.inf
    chances = special.expit(log_odds).astype(np.float32)

    sampled = comparable & (moments.power[targets] > 0)
    room = [most_sources(spare_rows, order) for spare_rows in moments.spare_rows[targets] * sampled]
    sources = _shortlists(log_odds, support, lookalikes, room)
    listed = partial(np.take_along_axis, indices=sources, axis=1)
    candidates = Candidates(sources, listed(support), listed(depths), listed(log_odds))
    averages = listed(chances)
    for run, lost in moments.runs(targets):
        average_over_graphs(
            moments.shared.gram, lost, moments.cross, moments.power,
            float(moments.spare_rows[targets[run]].max(initial=0)), targets[run],
            candidates.of(run), _uniforms(), np.require(stop, requirements="W"),
            averages[run],
        )  # fmt: skip
    chances[np.nonzero(sources >= 0)[0], sources[sources >= 0]] = averages[sources >= 0]
    return chances


def _shortlists(log_odds: Floats, support: Bools, lookalikes: Ints, room: list[int]) -> Ints:
    """Each target's sources, the outsiders that are likelier than not, and their lookalikes, given `room`.

    A crowd of fainter outsiders keep their odds given the graph. The law was fitted to just those, and making
    them compete would understate neighbours that act together. All are ranked by the data, so that the order
    of the columns changes no draw.
    """
    lists = []
    for odds, members, most in zip(log_odds, support, room):
        inside, outside = np.flatnonzero(members), np.flatnonzero(~members & (odds > -np.inf))
        if len(outside) > _FEW_OUTSIDERS:
            likely = outside[odds[outside] > 0]
            leaders = np.r_[inside[odds[inside] < np.inf], likely[np.argsort(-odds[likely])[:_MOST_LIKELY]]]
            outside = np.intersect1d(outside, np.r_[leaders, lookalikes[leaders].ravel()])
        ranked = np.concatenate([group[np.argsort(-odds[group])] for group in (inside, outside)])
        lists.append(ranked[: max(most, len(inside)) if most else 0])
    sources = np.full((len(lists), max([1, *map(len, lists)])), -1)
    for row, ranked in zip(sources, lists):
        row[: len(ranked)] = ranked
    return sources


@cache
def _uniforms() -> Floats:
    """The same for every target. Over the sweeps, each draw takes evenly spaced values, to cut the noise."""
    spaced = (np.arange(_SWEEPS)[:, None] + np.full(_DRAWS_PER_SWEEP, 0.5)) / _SWEEPS
    return np.random.default_rng(0).permuted(spaced, axis=0)
