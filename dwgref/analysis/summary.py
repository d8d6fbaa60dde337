"""A fitted network in plain words."""

import html
import textwrap
from typing import Any

import pandas as pd

from dwgref.analysis.model import Model
from dwgref.process.var import VARProcess
from dwgref.runtime.wording import counted, listing, printable
from dwgref.selection.choice import Selection
from dwgref.selection.nonlinear.equation import MOST_ROWS
from dwgref.series.terms import describe

Facts = list[tuple[str, str]]
_FEW_FALSE_EDGES = 0.1
_CAVEAT = "An edge means that the source's past helps to predict the target; it does not prove cause."


def facts(models: list[Model], selection: Selection, edges: pd.DataFrame, notes: list[str]) -> Facts:
    """There are several `models` only after a joint fit, and then none has adjustments or curves."""
    model, n_rows = models[0], sum(model.n_rows for model in models)
    trials = f" in {model.n_trials} trials" if model.n_trials > 1 else ""
    data_sets = f" in {len(models)} data sets, each with its own coefficients" if len(models) > 1 else ""
    terms = ", ".join(["constant", *terms_of(models)])
    exog = f"; exogenous: {listing(model.exog_names)}" if model.exog_names else ""
    longest = model.filters.order
    what = "curves and own lags" if model.curves else "own lags"
    own_lags = f"; {what} take the model to order {longest}" if longest > selection.order else ""
    return [
        ("Data", f"{len(model.names):,} series, {counted(n_rows, 'row')} fitted{trials}{data_sets}"),
        ("Order", _order(selection) + own_lags),
        ("Terms", terms + exog),
        *(("Adjusted", phrase) for phrase in model.adjustments.describe(model.names)),
        ("Graph", _graph(selection)),
        *(("False edges", phrase) for phrase in _false_edges(edges, selection)),
        *(("Nonlinear", phrase) for phrase in _nonlinear(model)),
        *(("Misfit", misfit) for misfit in selection.misfits),
        ("Certificate", _certificate(selection)),
        *([] if model.curves else [("Stability", _stability([model.process for model in models]))]),
        *(("Note", note) for note in notes),
    ]


def terms_of(models: list[Model]) -> list[str]:
    """Those that any of them has."""
    return list(dict.fromkeys(term for model in models for term in describe(model.terms)))


def _order(selection: Selection) -> str:
    order, tried, criterion = selection.order, selection.orders, selection.order_criterion
    if selection.chooses_lags:
        return f"up to {order}, with each edge's lags chosen by the {selection.penalty} penalty"
    if tried is None:
        return f"{order}, as given"
    if len(tried) == 1:
        return "1, the most that the data allow"
    if order == tried.idxmin():
        text = f"{order}, chosen from 1 to {tried.index[-1]} by {criterion}"
    else:
        alone = f"{criterion} alone prefers {tried.idxmin()}"
        text = f"{order}, because some evidence appears only at that lag ({alone})"
    if order == tried.index[-1]:
        text += "; that is the largest tried, so a higher order may fit better"
    return text


def _graph(selection: Selection) -> str:
    text = selection.description
    if selection.l2_ratio:
        text += f" (elastic net, l2_ratio = {selection.l2_ratio:g})"
    if selection.at_grid_end:
        text += f"; the choice fell at the {selection.at_grid_end} lambda tried"
    return text


def _false_edges(edges: pd.DataFrame, selection: Selection) -> list[str]:
    if "probability" not in edges or edges.empty:
        return []
    expected = (1 - edges.probability).sum()
    amount = f"about {expected:,.1f}" if expected >= _FEW_FALSE_EDGES else f"under {_FEW_FALSE_EDGES:g}"
    doubt = "; the misfits may add many more" if selection.misfits else ", if the model holds"
    return [f"{amount} of the {len(edges):,} expected from their probabilities{doubt}"]


def _nonlinear(model: Model) -> list[str]:
    if model.nonlinearity is None:
        return []
    if model.curves is None:
        return ["no curve or product was needed"]
    bent = (model.nonlinearity.strengths > 0) & model.filters.support()
    own, n_edges = bent.diagonal(), int(bent.sum() - bent.trace())
    of_own = f", and the own lags of {listing(model.names[own])}" if own.any() else ""
    latest = f"; found in the latest {MOST_ROWS:,} rows" if model.n_rows > MOST_ROWS else ""
    return [f"curves or products for {counted(n_edges, 'edge')}{of_own}{latest}"]


def _certificate(selection: Selection) -> str:
    gap = f"a relative duality gap of {selection.gap:.1e}"
    problem = "DWGLASSO" if selection.penalty == "dwglasso" else f"the {selection.penalty} problem"
    if selection.cause:
        return f"{problem} solved only to {gap}, because {selection.cause}"
    return f"{problem} solved to {gap}"


def _stability(processes: list[VARProcess]) -> str:
    process = max(processes, key=lambda process: process.spectral_radius)
    if 0 < (unstable := sum(not one.is_stable for one in processes)) < len(processes):
        return f"not stable in {counted(unstable, 'data set')}, which can be chance in a short one"
    verdict = (
        "stable" if process.is_stable else "not stable, so forecasts will drift; try logs or differences"
    )
    return f"{verdict} (spectral radius {process.spectral_radius:.3f})"


def _headline(edges: pd.DataFrame) -> str:
    return f"Granger network with {counted(len(edges), 'edge')}"


def as_lines(listed: Facts) -> list[str]:
    """Each fact beside its heading."""
    lines = []
    for heading, fact in listed:
        lines += textwrap.wrap(
            fact, 100, initial_indent=f"{heading:13}", subsequent_indent=" " * 13, break_on_hyphens=False
        )
    return lines


def as_text(listed: Facts, edges: pd.DataFrame, shown: int) -> str:
    lines = [_headline(edges), "", *as_lines(listed)]
    if edges.empty:
        return printable("\n".join([*lines, "", "No edge was found."]))
    top = edges.head(shown)
    arrows = [f"{source} -> {target}" for source, target in zip(top.source, top.target)]
    width = max(map(len, [*arrows, "Best supported"]))
    further = "  probability" if "probability" in edges else ""
    lines += ["", f"{'Best supported':{width + 2}}  strength     score{further}"]
    for arrow, edge in zip(arrows, top.to_dict("records")):
        decimals = 1 if edge["score"] > 1 else 2
        numbers = f"{edge['strength']:8.3f}  {edge['score']:8.{decimals}f}{_chance(edge)}"
        lines.append(f"  {arrow:{width}}  {numbers}{_remark(edge)}")
    if len(top) < len(edges):
        lines.append(f"  and {len(edges) - len(top):,} more")
    return printable("\n".join([*lines, "", _CAVEAT]))


def _chance(edge: dict[str, Any]) -> str:
    return f"  {edge['probability']:11.2f}" if "probability" in edge else ""


def _remark(edge: dict[str, Any]) -> str:
    if "order" in edge:
        return f"  order {edge['order']}"
    return "" if edge.get("linear", True) else "  nonlinear"


def as_html(listed: Facts, edges: pd.DataFrame) -> str:
    left = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {left}>{heading}</th><td {left}>{html.escape(fact)}</td></tr>" for heading, fact in listed
    )
    table = edges.head(10).to_html(index=False, float_format="{:.3f}".format, border=0) if len(edges) else ""
    more = f"<p>and {len(edges) - 10:,} more in <code>.edges</code></p>" if len(edges) > 10 else ""
    body = f"<p><b>{_headline(edges)}</b></p><table>{rows}</table>{table}{more}"
    # MathJax would typeset a name such as $a_1$; a dollar in an element of its own starts no formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body.replace("$", "<span>$</span>")}</div>'
