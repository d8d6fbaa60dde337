"""Format version 1, read into the fields of version 2.

This file is frozen. It imports nothing from the package, so that no later change can alter what it reads.
"""

from typing import Any

import pandas as pd

_CRITERIA = {"bic": "BIC", "aic": "AIC", "ebic": "extended BIC"}
_CURVES = {
    "bic": ("bic", "BIC"),
    "aic": ("aic", "AIC"),
    "cv": ("cv_error", "one-step prediction error"),
    "fixed": ("edges", "edges"),
}


def read(header: dict[str, Any], archive: Any) -> dict[str, Any]:
    model, selection = _decode(header["model"], archive), _decode(header["selection"], archive)
    rule, table, orders = selection["rule"], selection["table"], selection["orders"]
    curve = table.set_index("lam")[_CURVES[rule][0]].rename(_CURVES[rule][1]) if rule in _CURVES else None
    return {
        "series": _decode(header["names"], archive),
        "scores": _decode(header["scores"], archive),
        "not_identifiable": _decode(header["not_identifiable"], archive),
        "notes": header["notes"],
        "edge_targets": model["filters"]["targets"],
        "edge_sources": model["filters"]["sources"],
        "edge_lags": model["filters"]["values"],
        "centre": model["centre"],
        "scale": model["scale"],
        "terms": [
            [term[key] for key in ("kind", "scale", "degree", "n_trials", "local")] for term in model["terms"]
        ],
        "term_levels": model["levels"],
        "free_coefficients": model["drive"],
        "exog": model["exog_names"],
        "exog_centre": model["exog_centre"],
        "exog_scale": model["exog_scale"],
        "noise_sd": model["noise_sd"],
        "residuals": model["residuals"],
        "residual_runs": model["residual_runs"],
        "n_rows": model["n_rows"],
        "n_trials": model["n_trials"],
        "cadence": [model["cadence"][key] for key in ("unit", "size", "weekmask", "month_day")],
        "times": model["times"],
        "recent_values": model["recent"],
        "last_window": model["state"],
        "last_window_row": model["origin"],
        "last_window_step": model["origin_clock"],
        "steps_after_window": model["lead"],
        "rule": rule,
        "rule_description": _description(selection),
        "rule_table": table,
        "rule_curve": curve,
        "score_name": "edge intensity" if rule == "intensity" else "score",
        "lam": selection["lam"],
        "threshold": selection["threshold"],
        "fdr": selection["fdr"],
        "burst_rows": selection["burst_rows"],
        "at_grid_end": selection["at_grid_end"],
        "l2_ratio": selection["l2_ratio"],
        "gap": selection["gap"],
        "gap_cause": None,
        "order_criteria": orders,
        "order_criterion": None if orders is None else _CRITERIA[orders.name],
    }


def _description(selection: dict[str, Any]) -> str:
    """Version 1 stored the rule's name alone."""
    lam = f"lambda = {selection['lam'] or 0:.3g}"
    fdr, threshold = (f"{100 * (selection[key] or 0):.3g}%" for key in ("fdr", "threshold"))
    count, bursts = len(selection["table"]), selection["burst_rows"]
    graphs = f"{count:,} distinct graph{'' if count == 1 else 's'}"
    text = {
        "stepwise": f"proposed by DWGLASSO and decided by refits, aiming at {fdr} false edges",
        "ebic": "one lambda for each target, by extended BIC on the refit",
        "bic": f"the lowest BIC among {graphs} on one path, at {lam}",
        "aic": f"the lowest AIC among {graphs} on one path, at {lam}",
        "cv": f"the best one-step prediction in time-ordered cross-validation, at {lam}",
        "fixed": f"the support of DWGLASSO at the given {lam}",
        "intensity": f"edges present at {threshold} or more of {count} lambdas",
    }[selection["rule"]]
    if bursts:
        text += (
            f"; chosen without {bursts:,} row{'' if bursts == 1 else 's'} in which most series jump at once"
        )
    return text


def _decode(value: Any, archive: Any) -> Any:
    """Every object is tagged with its type. The package's own records come back as dictionaries."""
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    parts = {name: _decode(part, archive) for name, part in value.items()}
    match parts.pop("type"):
        case "array":
            return archive[parts["key"]]
        case "tuple":
            return tuple(parts["items"])
        case "timestamp":
            return pd.Timestamp(parts["text"])
        case "index":
            return _index(parts).rename(parts["name"])
        case "series":
            return pd.Series(parts["values"], parts["index"], name=parts["name"])
        case "frame":
            return pd.DataFrame(dict(zip(parts["names"], parts["columns"], strict=True)), parts["index"])
        case "Cadence" | "Filters" | "Model" | "Selection" | "Term":
            return parts
        case kind:
            raise ValueError(f"unknown type {kind!r}")


def _index(parts: dict[str, Any]) -> pd.Index:
    if "range" in parts:
        return pd.RangeIndex(*parts["range"])
    if "period" in parts:
        return pd.PeriodIndex.from_ordinals(parts["ordinals"], freq=parts["period"])
    index = pd.Index(parts["values"], tupleize_cols=False)
    return index.tz_localize("UTC").tz_convert(parts["zone"]) if "zone" in parts else index
