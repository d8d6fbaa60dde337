"""From a table of time series to a network, in one call."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from dwgref.analysis.model import Result
from dwgref.analysis.network import Network
from dwgref.analysis.refit import build_model
from dwgref.penalties import DWGLASSO
from dwgref.runtime.arguments import flag, number_in, whole_number
from dwgref.runtime.memory import require_memory
from dwgref.selection.graph import Request, choose_graph
from dwgref.selection.priors import Edges, edge_mask, prior_weights, share_among_twins
from dwgref.selection.proposer import Proposer
from dwgref.selection.rule import Rule
from dwgref.selection.rules import as_rule
from dwgref.series.adjustment import adjusted, unadjusted
from dwgref.series.collinear import notes_on_series
from dwgref.series.detection import Terms, choose_terms
from dwgref.series.door import DataOptions, as_panel
from dwgref.series.panel import Panel
from dwgref.series.standardised import Standardised
from dwgref.series.usage import notes_at, notes_on_bridges, require_rows


def fit(
    data: Any,
    order: int | None = None,
    select: str | Rule | None = None,
    *,
    fdr: float | None = None,
    lam: float | None = None,
    threshold: float | None = None,
    lams: ArrayLike | None = None,
    l2_ratio: float = 0.0,
    max_order: int | None = None,
    terms: Terms = "auto",
    exog: Any = None,
    adjust: bool = True,
    bridge: bool = True,
    require: Edges | None = None,
    forbid: Edges | None = None,
    tol: float = 1e-9,
    n_jobs: int | None = None,
    **options: Unpack[DataOptions],
) -> Network:
    """Learn which series drives which.

    The series are centred and scaled inside, own lags are never penalised, and the result is in the
    data's units. A missing value costs only the equations that need it.

    Parameters
    ----------
    data
        A pandas or Polars frame or an array, whose rows are time; or a list of them, one per trial.
    order, max_order
        The number of lags. By default it is chosen, up to `max_order` or a limit that suits the data.
    select
        How the graph is chosen: ``"stepwise"`` (the default), ``"bic"`` (the poster's procedure),
        ``"aic"``, ``"ebic"``, ``"cv"``, ``"intensity"`` (the thesis's) or ``"fixed"``. Or a
        :class:`~dwgref.selection.rule.Rule` of your own.
    fdr
        The share of false edges that the default rule aims at, 0.05 unless given. More finds more edges.
    lam
        A fixed lambda for the standardised series; implies ``select="fixed"``.
    threshold
        The edge intensity that an edge needs, set by BIC unless given; implies ``select="intensity"``.
    lams
        The lambdas that ``"bic"``, ``"aic"``, ``"cv"`` or ``"intensity"`` try.
    l2_ratio
        The elastic net's ridge share, below 1.
    terms
        Deterministic terms besides a constant. ``"auto"`` finds them and None fits none. Or list any of
        ``"trend"``, ``"quadratic"``, ``"daily"``, ``"weekly"``, ``"yearly"``, ``"levels"`` or
        ``"slopes"`` (one per trial), ``"response"`` (to the start of each trial), a period in steps, and
        ``"auto"``.
    exog
        Regressors that enter every equation unpenalised: a table, or names of columns.
    adjust
        Whether the default rule makes each edge beat the simpler explanations that the data support: logs,
        steps in level, trials' gains, the bias of short trials, lags of `exog`, long own lags, shared
        volatility and hidden factors. The summary names those that were taken up. No other rule adjusts.
    bridge
        Whether a missing source is bridged from its own past. False fits only complete lag windows.
    require, forbid
        Edges known to be present or absent, as (source, target) pairs or as a labelled graph.
    tol
        The relative duality gap that a solution must reach to be a candidate. It is this tight so that
        no edge at the margin depends on the order of the columns. Where rounding error puts it out of
        reach, the summary gives the true gap and the cause.
    n_jobs
        Threads, all cores by default. The result does not depend on it.
    columns, exclude
        The series to fit, or to leave out.
    time
        The column or columns that give the time. By default they are found; False takes the rows
        as evenly spaced, in the order given.
    trial
        The column or columns that say which trial each row belongs to.
    dayfirst
        Whether a date such as 01/02/2024 starts with the day, where the data do not tell.
    transpose
        Whether each row is a series, and time runs along the columns. By default that is so if dates or
        years head the columns, and a table that leaves it in doubt is refused.
    pivot
        For a table in long format, the column or columns that say which series each row belongs to. They
        are found if there is one column of values.
    missing
        More values that mean "missing", such as -1 or "mq".
    transform
        ``"log"``, ``"diff"``, ``"logdiff"`` or ``"growth"`` (the relative change); a list of them; or a
        mapping from series to either. Unless it is a mapping, it covers `exog` too, but for indicators
        and regressors that have no log.
    fill
        Carry the last value forward across gaps of at most this many steps.
    keep_glitches
        Fit every value. By default, a code such as -200 that is repeated far outside the rest is taken
        as missing, and so are up to three lone values about 100 standard deviations out.

    Examples
    --------
    >>> import dwgref
    >>> process = dwgref.VARProcess([[0.5, 0, 0], [0.6, 0.3, 0], [0, 0, 0.5]], names=["a", "b", "c"])
    >>> network = dwgref.fit(process.simulate(500, seed=0))
    >>> network.edges[["source", "target"]].to_numpy().tolist()
    [['a', 'b']]
    """
    rule = as_rule(select, fdr=fdr, threshold=threshold, lam=lam, lams=lams)
    adjust = flag("adjust", adjust) and rule.adjusts
    if order is not None and max_order is not None:
        raise ValueError("Give order or max_order, not both.")
    order = None if order is None else whole_number("order", order)
    max_order = None if max_order is None else whole_number("max_order", max_order)
    l2_ratio, tol = number_in("l2_ratio", l2_ratio, 0, 1), number_in("tol", tol, 0, 1, closed=False)
    if l2_ratio == 1:
        raise ValueError("l2_ratio must be below 1: pure ridge gives no graph. See dwgref.baselines.ridge.")

    panel = replace(as_panel(data, exog, **options), bridges=flag("bridge", bridge))
    require_memory(len(panel.values), panel.n_series, order or 1)
    required, forbidden = edge_mask(require, panel, "require"), edge_mask(forbid, panel, "forbid")
    series = _standardised(panel, terms, order or max_order or 1, int(required.sum(axis=1).max()))
    prepared = adjusted(series, terms) if adjust else unadjusted(series)
    series, ties = prepared.series, prepared.ties
    penalty = DWGLASSO(
        weights=prior_weights(required, forbidden, series.active, ties, panel.names), l2_ratio=l2_ratio
    )

    request = Request(rule, order, max_order, adjust, np.array(prepared.smoothed, dtype=np.int64))
    graph = choose_graph(request, Proposer(series, penalty, tol, n_jobs))
    scores = graph.scores
    scores[penalty.forbidden] = 0
    np.fill_diagonal(scores, 0)
    refit = graph.refitting.equations.fit(graph.support)
    filters = share_among_twins(refit, scores, forbidden, ties)
    model = build_model(prepared, panel, graph, filters)
    groups = [list(panel.names[group]) for group in ties.groups]
    lags = max(model.filters.order, len(model.lagged_drive))
    notes = [
        *notes_at(series.panel, lags),
        *notes_on_bridges(series.panel, model.n_rows, model.rows_used),
        *notes_on_series(series, groups, prepared.stepped),
    ]
    return Network._assemble(Result(model, scores, graph.selection, groups, notes))


def _standardised(panel: Panel, terms: Terms, lags: int, most_required: int) -> Standardised:
    """The series net of their terms, or an error if too few rows are left for `lags`."""
    advice = "A lower order needs fewer." if lags > 1 else ""
    require_rows(panel, lags, 2 * lags * min(2, panel.n_series) + 1, advice)
    series = choose_terms(panel, terms)
    needed = series.rows_needed(lags) + lags * most_required
    require_rows(panel, lags, needed, "Terms, exog and required edges each take rows.")
    return series
