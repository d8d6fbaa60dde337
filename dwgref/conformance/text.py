"""A run's results in words: the table, the failures and the notes."""

import math
from collections import Counter

from dwgref.conformance.judging import Verdict
from dwgref.conformance.result import Result
from dwgref.runtime.wording import counted

_CAUSES_SHOWN = 3
_TELLING_FAILURES = 3  # fewer would share features by chance


def table(results: list[Result]) -> list[str]:
    width = max(len(result.problem) for result in results)
    lines = [f"{'problem':{width}}{'excess':>10}{'gap':>10}{'distance':>10}{'edges':>8}{'true':>8}  verdict"]
    for result in results:
        verdict = result.verdict
        figures = [
            "-" if math.isnan(x) else f"{x:.1e}" for x in (verdict.excess, verdict.gap, verdict.distance)
        ]
        counts = ["-" if count is None else str(count) for count in (verdict.edges, verdict.true_edges)]
        cells = [figure.rjust(10) for figure in figures] + [count.rjust(8) for count in counts]
        outcome = "FAILED" if result.outcome == "failed" else result.outcome
        reason = f" ({result.reason})" if result.reason else ""
        lines.append(f"{result.problem:{width}}{''.join(cells)}  {outcome}{reason}")
    return lines


def failure(title: str, description: str, verdict: Verdict) -> list[str]:
    return [f"{title} ({description})", *(f"  {line}" for line in str(verdict).splitlines()), ""]


def notes(results: list[Result]) -> list[str]:
    judged = [result.verdict for result in results if result.verdict.edges is not None]
    found = [_edges(judged), _no_zeros(judged), _dust(judged), _shared_features(results)]
    causes = Counter(result.verdict.cause for result in results if result.verdict.cause)
    found += [
        f"Likely cause, on {count} of them: {cause}." for cause, count in causes.most_common(_CAUSES_SHOWN)
    ]
    return [note for note in found if note]


def _edges(judged: list[Verdict]) -> str | None:
    if not judged:
        return None
    found = sum(verdict.edges or 0 for verdict in judged)
    true = sum(verdict.true_edges or 0 for verdict in judged)
    shared = sum(verdict.shared_edges or 0 for verdict in judged)
    return (
        f"It found {shared:,} of the {true:,} true edges, and {found - shared:,} others. "
        "They are not judged, since a minimiser need not be unique."
    )


def _no_zeros(judged: list[Verdict]) -> str | None:
    dense = [verdict.no_zeros for verdict in judged if verdict.no_zeros is not None]
    if sum(dense) <= len(dense) / 2:
        return None
    return (
        f"It returns no exact zeros on {sum(dense)} of the {len(dense)} problems that have them, "
        "so its graph cannot be read off."
    )


def _dust(judged: list[Verdict]) -> str | None:
    if not (uncertified := sum(verdict.passed and verdict.gap == math.inf for verdict in judged)):
        return None
    return (
        f"On {counted(uncertified, 'problem')} it leaves rounding error in forbidden groups. "
        "That passes, but has no certificate: set those groups to zero."
    )


def _shared_features(results: list[Result]) -> str | None:
    """Those that every failure has, and most problems lack."""
    failed = [set(result.features) for result in results if result.outcome == "failed"]
    run = [result.features for result in results if result.outcome in ("passed", "failed")]
    if len(failed) < _TELLING_FAILURES:
        return None
    frequency = Counter(feature for features in run for feature in features)
    rare = [feature for feature in set.intersection(*failed) if frequency[feature] < len(run) / 2]
    rare.sort(key=lambda feature: (frequency[feature], feature))
    return f"All {len(failed)} failures have these features: {', '.join(rare)}." if rare else None
