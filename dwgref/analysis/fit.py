"""From a table of time series to a network, in one call."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from dwgref.analysis.job import TOLERANCE, Job
from dwgref.analysis.joint import fit_jointly
from dwgref.analysis.network import Network
from dwgref.penalties import DWGLASSO, Joint, Penalty
from dwgref.penalties.names import as_penalty, name_of
from dwgref.runtime.arguments import flag, number_in
from dwgref.runtime.memory import require_memory
from dwgref.runtime.wording import option
from dwgref.selection.graph import Request
from dwgref.selection.priors import Edges, edge_mask
from dwgref.selection.rule import Rule
from dwgref.selection.rules import as_rule
from dwgref.selection.rules.extended_bic import ExtendedBIC
from dwgref.selection.rules.single_lambda import BIC, CrossValidation
from dwgref.selection.rules.stepwise import Stepwise
from dwgref.series.detection import Terms
from dwgref.series.door import DataOptions, as_panel

_DEFAULT_RULES: dict[type[Penalty], type[Rule]] = {DWGLASSO: Stepwise, Joint: BIC}


def fit(
    data: Any,
    order: int | None = None,
    select: str | Rule | None = None,
    *,
    penalty: str | Penalty | None = None,
    nonlinear: bool = False,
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
    tol: float = TOLERANCE,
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
    penalty
        In place of DWGLASSO's. ``"hierarchical"`` gives each edge its own order, up to `order` or
        `max_order`, and ``"lasso"`` and ``"sparse-group"`` keep any lags; their default rule is ``"ebic"``.
        ``"joint"`` finds one graph for all the trials, by ``"bic"``, and fits each by itself: see
        :attr:`Network.data_sets`. An object from :mod:`dwgref.penalties` sets parameters, as in
        ``Joint(periods=4)``, and may be your own.
    nonlinear
        Whether a source may also act through smooth functions of its lags, and through products with the
        target's other sources. `edges` then says which are `linear`, and :meth:`Network.shape` gives their
        effects. It belongs to the default rule.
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
    penalty = as_penalty(penalty)
    default_rule = _DEFAULT_RULES.get(type(penalty), ExtendedBIC)
    rule = as_rule(select, default_rule, fdr=fdr, threshold=threshold, lam=lam, lams=lams)
    _require_to_go_together(penalty, rule, flag("nonlinear", nonlinear))
    request = Request.checked(rule, order, max_order, adjust, nonlinear)
    l2_ratio = number_in("l2_ratio", l2_ratio, 0, 1) or number_in("l2_ratio", penalty.l2_ratio, 0, 1)
    tol = number_in("tol", tol, 0, 1, closed=False)
    if l2_ratio == 1:
        raise ValueError("l2_ratio must be below 1: pure ridge gives no graph. See dwgref.baselines.ridge.")

    panel = replace(as_panel(data, exog, **options), bridges=flag("bridge", bridge))
    require_memory(len(panel.values), panel.n_series, request.order or 1)
    required, forbidden = edge_mask(require, panel, "require"), edge_mask(forbid, panel, "forbid")
    job = Job(request, replace(penalty, l2_ratio=l2_ratio), terms, required, forbidden, tol, n_jobs)
    if isinstance(penalty, Joint):
        return Network._assemble(*fit_jointly(job, panel, penalty))
    result = job.run(panel)
    return Network._assemble({"": result}, result.notes)


def _require_to_go_together(penalty: Penalty, rule: Rule, nonlinear: bool) -> None:
    chosen, is_joint = option("penalty", name_of(penalty)), isinstance(penalty, Joint)
    if nonlinear and type(penalty) is not DWGLASSO:
        raise ValueError(f"nonlinear belongs to the default rule, and does not go with {chosen}.")
    if nonlinear and not isinstance(rule, Stepwise):
        raise ValueError(
            f"nonlinear belongs to the default rule, and does not go with {option('select', rule.name)}."
        )
    if not is_joint and (penalty.n_parts > 1 or not penalty.separable):
        raise ValueError(
            f"fit cannot refit a graph under {chosen}. Its default rule finds hidden factors by itself. "
            "For the convex form, pass the penalty to dwgref.Problem.from_series, and solve that."
        )
    if (rule.adjusts and type(penalty) is not DWGLASSO) or (is_joint and isinstance(rule, CrossValidation)):
        raise ValueError(f"{option('select', rule.name)} does not go with {chosen}. Try 'bic' or 'ebic'.")
    if np.any(penalty.weights != 1):
        raise ValueError("fit sets the penalty's weights itself. Use require and forbid.")
