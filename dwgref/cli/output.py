"""Results as text for a pipe, and as files in a folder."""

import json
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis.network import Network
from dwgref.runtime.replacing import replacing
from dwgref.runtime.wording import printable

FILES = ("edges.csv", "network.graphml", "network.png", "summary.txt", "network.npz")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_QUOTED_OR_LINE_END = re.compile(r'("[^"]*")|\r\n')
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def show(
    form: str, text: str, key: str, table: pd.DataFrame, about: dict[str, Any], notes: list[str]
) -> None:
    """Print a result as `text`, as the CSV of `table` alone, or as JSON with the table under `key`."""
    if form == "text":
        print(text)
    elif form == "csv":
        sys.stdout.write(as_csv(table))
        print(*map(printable, notes), sep="\n", end="\n" * bool(notes), file=sys.stderr)
    else:  # JSON has no NaN or infinity
        rows = (
            table.replace(np.inf, sys.float_info.max)
            .astype(object)
            .where(table.notna(), None)
            .to_dict("records")
        )
        print(json.dumps({**about, "notes": notes, key: rows}, indent=1, ensure_ascii=False, default=str))


def as_csv(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets the leading apostrophe that marks text."""

    def guarded(name: object) -> object:
        return f"'{name}" if isinstance(name, str) and _FORMULA.match(name) else name

    names = {column: [guarded(name) for name in table[column]] for column in ("source", "target")}
    # A cell is quoted for either character of the line end, so write both and then keep one.
    text = table.assign(**names).to_csv(index=False, lineterminator="\r\n")
    return _QUOTED_OR_LINE_END.sub(lambda found: found[1] or "\n", text)


def check_folder(folder: Path, overwrite: bool) -> None:
    """Raise an error unless a result may be written to `folder`."""
    if blocker := next(
        (path for path in (folder, *folder.parents) if path.exists() and not path.is_dir()), None
    ):
        raise ValueError(f"{blocker} is a file, and --out needs a folder.")
    present = [name for name in FILES if (folder / name).exists()]
    if present and not overwrite:
        raise ValueError(
            f"{folder} already holds {', '.join(present)}. Choose another folder, or add --overwrite."
        )
    if nested := [name for name in present if (folder / name).is_dir()]:
        raise ValueError(f"{folder / nested[0]} is a folder, and will not be replaced.")


def write_result(network: Network, folder: Path, overwrite: bool) -> None:
    """Write all of `FILES` or none of them. Other files in the folder are left alone."""
    if folder.is_dir():
        with replacing([folder / name for name in FILES]) as staged:
            _write_files(network, staged)
            check_folder(folder, overwrite)  # again, since the fit may have been long
    else:
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        with replacing([folder]) as (staged_folder,):
            staged_folder.mkdir()
            _write_files(network, [staged_folder / name for name in FILES])


def _write_files(network: Network, paths: list[Path]) -> None:
    import networkx
    from matplotlib.figure import Figure

    from dwgref.graphs.drawing import figure_size

    edges, graphml, picture, summary, saved = paths
    edges.write_text(as_csv(network.edges), "utf-8", newline="")
    labels = {name: _NOT_XML.sub(lambda found: repr(found[0])[1:-1], str(name)) for name in network.names}
    networkx.write_graphml(networkx.relabel_nodes(network.to_networkx(), labels), graphml)
    figure = Figure(figure_size(len(network.names)), layout="constrained")
    with warnings.catch_warnings(record=True) as caught:  # such as a script that no installed font has
        warnings.simplefilter("always", UserWarning)
        network.plot(figure.subplots())
        figure.savefig(picture, dpi=150)
    if any("missing from font" in str(warning.message) for warning in caught):
        print(
            "No installed font has all the names' characters, so the picture shows boxes.",
            file=sys.stderr,
        )
    summary.write_text(network.summary() + "\n", "utf-8")
    network.save(saved)
