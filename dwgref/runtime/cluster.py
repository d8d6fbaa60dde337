"""Running tasks on a Dask cluster whose workers each receive the shared data once."""

import contextlib
import uuid
import weakref
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

import distributed

Result = TypeVar("Result")


class Cluster:
    """Holds `shared` on every worker for as long as this object lives.

    It travels as a worker plugin, which also reaches a worker that joins later. Scattered data would
    not do: Dask trims it to one copy, and it is lost with the worker that holds that copy.
    """

    def __init__(self, client: Any, shared: object) -> None:
        self._client, self._name = client, f"dwgref-{uuid.uuid4().hex}"
        client.register_plugin(_Holder(shared), name=self._name)
        weakref.finalize(self, _release, client, self._name).atexit = False

    def run(self, calls: Iterable[Callable[[Any], Result]]) -> Generator[Result, None, None]:
        """Each call's result on the shared data, in order."""
        futures = [self._client.submit(_with_shared, call, self._name, pure=False) for call in calls]
        try:
            yield from (future.result() for future in futures)
        finally:
            self._client.cancel(futures)


class _Holder(distributed.WorkerPlugin):  # type: ignore[misc]
    def __init__(self, shared: object) -> None:
        self.shared = shared


def _with_shared(call: Callable[[Any], Result], name: str) -> Result:
    return call(distributed.get_worker().plugins[name].shared)


def _release(client: Any, name: str) -> None:
    """A finaliser may run on any thread, so it must not wait."""

    async def unregister() -> None:
        with contextlib.suppress(OSError, ValueError):  # the cluster or a worker has gone meanwhile
            if client.status == "running":
                await client.scheduler.unregister_worker_plugin(name=name)

    if client.status == "running":
        client.loop.add_callback(unregister)
