"""A study in plain words."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis.network import Network
from dwgref.analysis.subjects.recordings import Label
from dwgref.analysis.summary import Facts
from dwgref.inference.subject_effects import SubjectEffects
from dwgref.runtime.wording import listing, percent

_FEW_ROWS = 30
_MOST_SERIES_NOTED = 5


def study_facts(
    networks: dict[Label, Network], effects: SubjectEffects, names: pd.Index, fdr: float
) -> Facts:
    n_subjects = len({label.subject for label in networks})
    conditions = list(dict.fromkeys(label.condition for label in networks if label.condition is not None))
    recordings = f" in {len(networks):,} recordings" if len(networks) > n_subjects else ""
    sizes = [len(network.edges) for network in networks.values()]
    by_key = {label.key: network for label, network in networks.items()}
    return [
        ("Data", f"{len(names):,} series, {n_subjects:,} subjects{recordings}"),
        *(
            [("Conditions", f"{listing(conditions)}, taken together; two can be compared")]
            if len(conditions) > 1
            else []
        ),
        ("Networks", f"each has {min(sizes):,} to {max(sizes):,} edges of its own"),
        ("Order", f"{effects.values.shape[-1]}, for the tests"),
        ("Graph", f"a mean effect, or an edge in most subjects, aiming at {percent(fdr)} false edges"),
        *(("Note", note) for note in _notes(by_key, effects, names)),
    ]


def _notes(networks: dict[Hashable, Network], effects: SubjectEffects, names: pd.Index) -> Iterator[str]:
    """Those of most subjects' own fits, and then what is amiss in some."""
    counts = Counter(note for network in networks.values() for note in network.notes)
    yield from (note for note, count in counts.items() if 2 * count > len(networks))

    keys = pd.Index(list(networks), tupleize_cols=False)
    known = ~np.isnan(effects.pvalues)
    tested = np.asarray(known.any(axis=1) | known.any(axis=2))  # [recording, series]
    has_tests = np.asarray(tested.any(axis=1) | (len(names) == 1))
    lacking = ~tested & has_tests[:, None] & (len(names) > 1)
    for series in np.flatnonzero(lacking.any(axis=0))[:_MOST_SERIES_NOTED]:
        who = listing(keys[lacking[:, series]])
        yield f"{listing(names[[series]])} is absent, constant or otherwise untestable in {who}."
    flaws: dict[str, Any] = {
        "Too few rows for the tests, so left out of them:": ~has_tests,
        f"Under {_FEW_ROWS} rows, which can bias the effects, in": [
            one.n_rows < _FEW_ROWS for one in networks.values()
        ],
        "The model misses something, which may make false edges, in": [
            bool(one.selection.misfits) for one in networks.values()
        ],
    }
    yield from (f"{phrase} {listing(keys[flawed])}." for phrase, flawed in flaws.items() if np.any(flawed))
