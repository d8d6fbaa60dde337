"""Spreading targets over threads, or over the joblib backend that the caller has configured."""

import sys
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, Generic, TypeVar

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from numpy.typing import NDArray

from dwgref.runtime.arguments import whole_number
from dwgref.runtime.arrays import Ints

Shared = TypeVar("Shared")
Result = TypeVar("Result")
StopFlag = NDArray[np.uint8]

_BLOCKS_PER_WORKER = 8
_LARGEST_BLOCK = 128


class Workers(Generic[Shared]):
    """Runs tasks on blocks of targets that all read one `shared` object.

    A task is ``task(shared, targets, stop, *rows)``. It should return soon after
    ``stop[0]`` is set. Targets are independent, so the split never changes a result.
    """

    def __init__(self, shared: Shared, n_jobs: int | None) -> None:
        if n_jobs not in (None, -1):
            whole_number("n_jobs (or -1 for all cores)", n_jobs)
        backend, configured = get_active_backend(prefer="threads")[0], get_active_backend()[1]
        self.shared = shared
        self._in_process = bool(getattr(backend, "supports_sharedmem", False))
        self._count = int(backend.effective_n_jobs(n_jobs or configured or -1))
        self._cluster = None
        if hasattr(backend, "client"):
            from dwgref.runtime.cluster import Cluster

            self._cluster = Cluster(backend.client, shared)

    def map(
        self, task: Callable[..., Result], targets: Ints, *per_target: NDArray[Any], label: str = "Solving"
    ) -> list[Result]:
        """The task's results on consecutive blocks of `targets`, each with its rows of `per_target`."""
        from dwgref.runtime.compiled import announcing

        count = max(_BLOCKS_PER_WORKER * self._count, -(-len(targets) // _LARGEST_BLOCK))
        blocks = np.array_split(targets, max(1, min(len(targets), count)))
        stop = np.zeros(1, np.uint8)
        calls = (partial(_run, task, block, stop, [rows[block] for rows in per_target]) for block in blocks)
        if self._in_process:
            with announcing():  # compile here, where Ctrl-C reaches
                task(self.shared, targets[:0], stop, *(rows[:0] for rows in per_target))
            outcomes = self._on_threads(calls, stop)
        elif self._cluster is not None:
            outcomes = self._cluster.run(calls)
        else:
            parallel = joblib.Parallel(self._count, batch_size=1, return_as="generator")
            outcomes = parallel(joblib.delayed(call)(self.shared) for call in calls)
        results = []
        with closing(outcomes), progress_bar(len(targets), label) as bar:
            for outcome, block in zip(outcomes, blocks, strict=True):
                results.append(outcome)
                bar.update(len(block))
        return results

    def _on_threads(
        self, calls: Iterator[Callable[[Shared], Result]], stop: StopFlag
    ) -> Generator[Result, None, None]:
        # joblib's own threads are polled every 10 ms, which is as long as a small path takes.
        pool = ThreadPoolExecutor(self._count)
        try:
            yield from pool.map(lambda call: call(self.shared), calls)
        finally:
            stop[0] = 1
            pool.shutdown(cancel_futures=True)


def _run(
    task: Callable[..., Result], block: Ints, stop: StopFlag, rows: list[NDArray[Any]], shared: object
) -> Result:
    return task(shared, block, stop, *rows)


def progress_bar(total: int, label: str, unit: str = "series") -> Any:
    """A bar that appears after two seconds, on a terminal or in a notebook only."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(total=total, desc=label, unit=f" {unit}", delay=2, leave=False, disable=not watched)
