"""Time dwgref against its peers and against the size of the data."""

import os

# Set before NumPy loads, and inherited by the peers.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from benchmarks.harness import Run
from benchmarks.speed import fitting, solvers

PARTS = {
    "paths": solvers.paths,
    "one-lambda": solvers.one_lambda,
    "threads": solvers.threads,
    "growth": fitting.growth,
    "limits": fitting.limits,
    "all-pairs": fitting.all_pairs,
    "reading": fitting.reading,
    "start": fitting.start,
}

run = Run.from_command_line(__doc__, list(PARTS), ["adelie", "skglm"])
for name in run.names:
    PARTS[name](run)
