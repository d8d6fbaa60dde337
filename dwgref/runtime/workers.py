"""Spreading targets over threads, or over the joblib backend that the caller has configured."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from numpy.typing import NDArray

from dwgref.runtime.types import Ints, whole_number

Shared = TypeVar("Shared")
Result = TypeVar("Result")
StopFlag = NDArray[np.uint8]

_BLOCKS_PER_WORKER = 8
_LARGEST_BLOCK = 128


class Workers(Generic[Shared]):
    """Runs tasks on blocks of targets that all read one `shared` object.

    A task is ``task(shared, targets, stop, *arguments)``. It should return soon after
    ``stop[0]`` is set. Targets are independent, so the split never changes a result.
    """

    def __init__(self, shared: Shared, n_jobs: int | None) -> None:
        if n_jobs not in (None, -1):
            whole_number("n_jobs (or -1 for all cores)", n_jobs)
        backend, configured = get_active_backend(prefer="threads")[0], get_active_backend()[1]
        self.shared = shared
        self._in_process = bool(getattr(backend, "supports_sharedmem", False))
        self._count = int(backend.effective_n_jobs(n_jobs or configured or -1))
        self._handle: Any = shared
        if hasattr(backend, "client"):
            # Dask: every worker gets its copy once, so that losing one worker loses no data.
            self._handle = backend.client.scatter([shared], broadcast=True, hash=False)[0]

    def map(
        self, task: Callable[..., Result], targets: Ints, *arguments: Any, label: str = "Solving"
    ) -> list[Result]:
        """The task's results on consecutive blocks of `targets`."""
        from dwgref.runtime.compiled import announcing

        count = max(_BLOCKS_PER_WORKER * self._count, -(-len(targets) // _LARGEST_BLOCK))
        blocks = np.array_split(targets, max(1, min(len(targets), count)))
        stop = np.zeros(1, np.uint8)
        if self._in_process:
            with announcing():  # compile here, where Ctrl-C reaches
                task(self.shared, targets[:0], stop, *arguments)
            outcomes = self._on_threads(task, blocks, stop, arguments)
        else:
            calls = (joblib.delayed(task)(self._handle, block, stop, *arguments) for block in blocks)
            outcomes = joblib.Parallel(self._count, batch_size=1, return_as="generator")(calls)
        results = []
        try:
            with progress_bar(len(targets), label) as bar:
                for outcome, block in zip(outcomes, blocks, strict=True):
                    results.append(outcome)
                    bar.update(len(block))
        finally:
            stop[0] = 1
        return results

    def _on_threads(
        self, task: Callable[..., Result], blocks: list[Ints], stop: StopFlag, arguments: tuple[Any, ...]
    ) -> Iterator[Result]:
        # joblib's own threads are polled every 10 ms, which is as long as a small path takes.
        pool = ThreadPoolExecutor(self._count)
        try:
            yield from pool.map(lambda block: task(self.shared, block, stop, *arguments), blocks)
        finally:
            stop[0] = 1
            pool.shutdown(cancel_futures=True)


def progress_bar(total: int, label: str, unit: str = "series") -> Any:
    """A bar that appears after two seconds, on a terminal or in a notebook only."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(total=total, desc=label, unit=f" {unit}", delay=2, leave=False, disable=not watched)
