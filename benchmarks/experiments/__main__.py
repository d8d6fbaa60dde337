"""Repeat the papers' simulations: draw each figure, and print the numbers behind its verdict."""

import argparse
from collections.abc import Callable
from pathlib import Path

from . import admm, bic, consistency, cross_validation, guessing, intensity, recovery, ridge_roc
from .plan import Outcome, Plan

EXPERIMENTS: dict[str, tuple[str, Callable[[Plan], Outcome]]] = {
    "admm": ("Thesis, figure 3.2: convergence of ADMM", admm.run),
    "consistency": ("Thesis, figure 3.3: error in the coefficients", consistency.run),
    "guessing": ("Thesis, figure 3.4: scores of a random guess", guessing.run),
    "recovery": ("Thesis, figure 3.5: recovery of the graph", recovery.run),
    "intensity": ("Thesis, figures 3.6 and 3.7: edge intensity", intensity.run),
    "cross-validation": ("Thesis, section 3.6.3: cross-validation's lambda", cross_validation.run),
    "ridge-roc": ("Poster: ROC curves against ridge", ridge_roc.run),
    "bic": ("Poster: BIC against cross-validation", bic.run),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.experiments", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="small sizes, only to check that the code runs")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--out", type=Path, default=Path("benchmarks/output"), metavar="DIR", help="default: %(default)s"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in EXPERIMENTS]:
        parser.error(f"no experiment is called {unknown[0]!r}; choose from {', '.join(EXPERIMENTS)}")
    if arguments.seed < 0:
        parser.error("--seed must be 0 or more")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot use {arguments.out} as the output folder: {error.strerror}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    plan, names = Plan(arguments.seed, arguments.quick), arguments.names or list(EXPERIMENTS)
    if plan.quick:
        print("Quick mode: these sizes are too small to support a verdict.\n")
    for position, name in enumerate(names, start=1):
        title, run = EXPERIMENTS[name]
        print(f"[{position}/{len(names)}] {title}\n", flush=True)
        outcome = run(plan)
        for caption, table in outcome.tables.items():
            print(f"{caption}\n{table.to_string(float_format='{:.4g}'.format)}\n")
        outcome.figure.savefig(file := arguments.out / f"{name}.png", dpi=80 if plan.quick else 150)
        print(f"Wrote {file}\n", flush=True)


if __name__ == "__main__":
    main()
