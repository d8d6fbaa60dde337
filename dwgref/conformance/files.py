"""Problems and answers as plain files, in the format that the manual describes."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from dwgref.conformance import formulas
from dwgref.conformance.case import Case
from dwgref.conformance.catalogue import Catalogue
from dwgref.conformance.drawn_penalties import parameters
from dwgref.conformance.judging import NoAnswer
from dwgref.conformance.options import Terms
from dwgref.penalties import Penalty
from dwgref.penalties.names import as_penalty
from dwgref.problem.problem import Problem
from dwgref.runtime.arrays import Floats

ANSWER = "coefs.csv"
_INDEX = "problems.json"
_FORMAT = 1


def export(
    folder: str | os.PathLike[str],
    *,
    mode: str = "single",
    unsupported: str | Iterable[str] = (),
    seed: int = 0,
    fresh: int = 0,
    harsh: bool = False,
    penalty: str = "dwglasso",
) -> list[str]:
    """Write the problems of a :class:`Catalogue` into a new or empty `folder`, and return their names.

    Each gets a folder of its own, to which a solver adds ``coefs.csv``. Then call :func:`judge_answers`.
    """
    catalogue = Catalogue(mode, unsupported, seed, fresh, harsh, penalty)
    supported = (case for case in catalogue.values() if case.features.isdisjoint(catalogue.terms.unsupported))
    return save(supported, Path(folder), catalogue.terms, complete=True)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} is not an empty folder, and nothing will be replaced. Choose a new one.")


def save(cases: Iterable[Case], folder: Path, terms: Terms, complete: bool) -> list[str]:
    """The index is written last, so a folder that was left half made is never taken for a set."""
    require_empty(folder)
    names = []
    for case in cases:
        (folder / case.name).mkdir(parents=True)
        write_question(case, folder / case.name)
        _write(folder / case.name / "minimiser.csv", np.vstack([formulas.stacked(B) for B in case.truths]))
        names.append(case.name)
    index = {"format": _FORMAT, "terms": asdict(terms), "complete": complete, "problems": names}
    (folder / _INDEX).write_text(json.dumps(index, indent=1) + "\n", "utf-8")
    return names


class Saved(Mapping[str, Case]):
    """The problems in a `folder` that :func:`export` wrote, or in which a failure was saved, by name."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / _INDEX).is_file():
            raise ValueError(f"{self.folder} has no {_INDEX}, so it is no folder of problems from dwgref.")
        try:
            index = json.loads((self.folder / _INDEX).read_bytes())
            known = index["format"] == _FORMAT
            self._names = [Path(name).name for name in index["problems"]]
            self.terms = Catalogue(**index["terms"]).terms
            self.complete: bool = index["complete"]
        except (KeyError, TypeError, ValueError):
            known = False
        if not known:
            raise ValueError(f"{self.folder / _INDEX} is damaged, or from a later version of dwgref.")

    def __getitem__(self, name: str) -> Case:
        if name not in self._names:
            raise KeyError(name)
        folder = self.folder / name
        try:
            past, future, weights = (_read(folder / f"{part}.csv") for part in ("past", "future", "weights"))
            l2_ratio, penalty = (
                _read(folder / "l2_ratio.csv").item(),
                _read_penalty(self.terms.penalty, folder),
            )
            problem = Problem.from_regression(past, future, l2_ratio, weights=weights, penalty=penalty)
            lams = _read(folder / "lambda.csv").ravel()
            shape = problem.design.shape
            truths = formulas.unstacked(_read(folder / "minimiser.csv")).reshape(len(lams), *shape)
            start = None
            if self.terms.mode == "warm-start":
                start = formulas.unstacked(_read(folder / "start.csv")).reshape(shape)
        except ValueError as error:
            raise ValueError(f"The problem in {folder} has been changed: {error}") from None
        return Case(name, problem, lams, truths, self.terms.mode, start)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def write_question(case: Case, folder: Path) -> None:
    """All that a solver is told."""
    problem = case.problem
    tables = {"past": problem.past, "future": problem.future, "weights": problem.weights}
    tables |= {"l2_ratio": np.array([problem.l2_ratio]), "lambda": case.lams}
    tables |= {name: np.atleast_1d(getattr(problem.penalty, name)) for name in parameters(problem.penalty)}
    if case.start is not None:
        tables["start"] = formulas.stacked(case.start)
    for name, table in tables.items():
        _write(folder / f"{name}.csv", table)


def read_answer(case: Case, folder: Path) -> Floats:
    """B, or for a path one B under another, laid out as a Python solver returns it."""
    n = case.problem.n_series
    rows = len(case.lams) * case.problem.width * n
    try:
        matrix = _read(folder / ANSWER)
    except ValueError as error:
        cause = "write numbers alone, with commas between them: no header, row names, quotes or NA"
        raise NoAnswer("file", f"{ANSWER} cannot be read: {error}", cause) from None
    if matrix.shape != (rows, n):
        what = f"{ANSWER} must be {rows} by {n}, and is {len(matrix)} by {matrix.shape[1]}"
        raise NoAnswer("shape", what, "write B, with a column for each target, and no header or row names")
    return formulas.unstacked(matrix).reshape(case.truths.shape if case.mode == "path" else case.truth.shape)


def _read_penalty(name: str, folder: Path) -> Penalty:
    penalty = as_penalty(name)
    stored = {parameter: _read(folder / f"{parameter}.csv") for parameter in parameters(penalty)}
    values: dict[str, Any] = {
        parameter: table.ravel().astype(int) if parameter == "lengths" else table.item()
        for parameter, table in stored.items()
    }
    return replace(penalty, **values)


def _write(path: Path, table: Floats) -> None:
    """The shortest digits that give each number back. R, Octave, Julia and NumPy all read ``Inf``."""
    rows: Any = table.reshape(len(table), -1).tolist()
    text = "".join(",".join(map(repr, row)) + "\n" for row in rows)
    path.write_text(text.replace("inf", "Inf"), "ascii", newline="\n")


def _read(path: Path) -> Floats:
    lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    if not lines:
        raise ValueError("it is empty")
    return np.loadtxt(lines, delimiter=",", quotechar='"', ndmin=2)
