"""What the benchmarks share: their options, a stopwatch, and calls to peers in other environments."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Run:
    """The options of one run. `peers` maps each peer that was found to a Python that can import it."""

    names: list[str]
    peers: dict[str, str]
    quick: bool
    seed: int
    out: Path

    @classmethod
    def from_command_line(cls, description: str | None, names: list[str], peers: list[str]) -> "Run":
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; all by default")
        parser.add_argument(
            "--peers", nargs="+", default=[], metavar="PYTHON", help="other environments to look in"
        )
        parser.add_argument(
            "--quick", action="store_true", help="tiny sizes, only to check that the code runs"
        )
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--out", type=Path, default=Path("benchmarks/output"), help="where figures go")
        given = parser.parse_args()
        if unknown := set(given.names) - set(names):
            parser.error(f"there is no benchmark named {unknown.pop()!r}")
        pythons = [sys.executable, *given.peers]
        found = {peer: python for peer in peers for python in pythons if _can_import(python, peer)}
        if absent := [peer for peer in peers if peer not in found]:
            print(f"Not installed, and left out: {', '.join(absent)}. See --peers.")
        given.out.mkdir(parents=True, exist_ok=True)
        return cls(given.names or names, found, given.quick, given.seed, given.out)

    def ask(self, peer: str, patience: float | None = None, **arrays: Any) -> dict[str, Any]:
        """The peer's answer and times, or `subprocess.TimeoutExpired` after `patience` seconds."""
        with tempfile.TemporaryDirectory() as folder:
            np.savez(file := Path(folder) / "exchange.npz", **arrays)
            command = [self.peers[peer], Path(__file__).with_name("peer.py"), peer, file]
            subprocess.run(command, check=True, timeout=patience)
            return dict(np.load(file))


def _can_import(python: str, module: str) -> bool:
    return subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode == 0


def timed(
    function: Callable[..., Any], *arguments: Any, repeats: int = 3, **options: Any
) -> tuple[float, Any]:
    """The fastest of a few calls, the first of which may compile, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times), result


def show(title: str, table: pd.DataFrame, digits: str = "{:.3g}") -> None:
    print(f"\n{title}\n{table.to_string(float_format=digits.format, na_rep='-')}", flush=True)
