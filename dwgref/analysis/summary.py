"""A fitted network in plain words."""

import html
import textwrap

import pandas as pd

from dwgref.analysis.model import Model
from dwgref.process.stability import is_stable
from dwgref.runtime.wording import counted, listing, printable
from dwgref.selection.choice import Selection
from dwgref.series.terms import describe

Facts = list[tuple[str, str]]
_CRITERIA = {"bic": "BIC", "aic": "AIC", "ebic": "extended BIC"}
_CAVEAT = "An edge means that the source's past helps to predict the target; it does not prove cause."


def facts(model: Model, selection: Selection, radius: float, notes: list[str]) -> Facts:
    trials = f" in {model.n_trials} trials" if model.n_trials > 1 else ""
    terms = ", ".join(["constant", *describe(model.terms)])
    exog = f"; exogenous: {listing(model.exog_names)}" if model.exog_names else ""
    verdict = (
        "stable" if is_stable(radius) else "not stable, so forecasts will drift; try logs or differences"
    )
    return [
        ("Data", f"{model.filters.n_series:,} series, {counted(model.n_rows, 'row')} fitted{trials}"),
        ("Order", _order(model.filters.order, selection.orders)),
        ("Terms", terms + exog),
        ("Graph", _rule(selection)),
        ("Certificate", f"DWGLASSO solved to a relative duality gap of {selection.gap:.1e}"),
        ("Stability", f"{verdict} (spectral radius {radius:.3f})"),
        *(("Note", note) for note in notes),
    ]


def _order(order: int, tried: pd.Series | None) -> str:
    if tried is None:
        return f"{order}, as given"
    if len(tried) == 1:
        return "1, the most that the data allow"
    text = f"{order}, chosen from 1 to {tried.index[-1]} by {_CRITERIA[tried.name]}"
    if order != tried.idxmin():
        alone = f"{_CRITERIA[tried.name]} alone prefers {tried.idxmin()}"
        text = f"{order}, because some evidence appears only at that lag ({alone})"
    return text + (
        "; that is the largest tried, so a higher order may fit better" if order == tried.index[-1] else ""
    )


def _rule(selection: Selection) -> str:
    lam = f"lambda = {selection.lam or 0:.3g}"
    fdr, threshold = (f"{100 * (share or 0):.3g}%" for share in (selection.fdr, selection.threshold))
    graphs = counted(len(selection.table), "distinct graph")
    text = {
        "stepwise": f"proposed by DWGLASSO and decided by refits, aiming at {fdr} false edges",
        "ebic": "one lambda for each target, by extended BIC on the refit",
        "bic": f"the lowest BIC among {graphs} on one path, at {lam}",
        "aic": f"the lowest AIC among {graphs} on one path, at {lam}",
        "cv": f"the best one-step prediction in time-ordered cross-validation, at {lam}",
        "fixed": f"the support of DWGLASSO at the given {lam}",
        "intensity": f"edges present at {threshold} or more of {len(selection.table)} lambdas",
    }[selection.rule]
    if selection.l2_ratio:
        text += f" (elastic net, l2_ratio = {selection.l2_ratio:g})"
    if selection.burst_rows:
        text += f"; chosen without {counted(selection.burst_rows, 'row')} in which most series jump at once"
    if selection.at_grid_end:
        text += f"; the choice fell at the {selection.at_grid_end} lambda tried"
    return text


def _headline(edges: pd.DataFrame) -> str:
    return f"Granger network with {counted(len(edges), 'edge')}"


def as_text(listed: Facts, edges: pd.DataFrame, shown: int) -> str:
    lines = [_headline(edges), ""]
    for heading, fact in listed:
        lines += textwrap.wrap(
            fact, 100, initial_indent=f"{heading:13}", subsequent_indent=" " * 13, break_on_hyphens=False
        )
    if edges.empty:
        return printable("\n".join([*lines, "", "No edge was found."]))
    top = edges.head(shown)
    arrows = [f"{source} -> {target}" for source, target in zip(top.source, top.target)]
    width = max(map(len, [*arrows, "Best supported"]))
    lines += ["", f"{'Best supported':{width + 2}}  strength     score"]
    lines += [
        f"  {arrow:{width}}  {a:8.3f}  {b:8.{1 if b > 1 else 2}f}"
        for arrow, a, b in zip(arrows, top.strength, top.score)
    ]
    lines += [f"  and {len(edges) - len(top):,} more"] * (len(top) < len(edges))
    return printable("\n".join([*lines, "", _CAVEAT]))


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
