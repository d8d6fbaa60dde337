"""Threads, forks, clusters and interrupts."""

import contextlib
import os
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import dwgref
from dwgref import VARProcess, fit
from dwgref.runtime.workers import Workers
from dwgref.solvers.rotated import rotate
from dwgref.solvers.traces import trace
from tests.support import assert_same_fit, posix, python

DATA = VARProcess.random(40, 2, 0.08, seed=0).simulate(300, seed=0)


def test_results_do_not_depend_on_the_number_of_workers():
    problem = dwgref.Problem.from_series(DATA, 2)
    np.testing.assert_array_equal(*(dwgref.solve_path(problem, n_jobs=k)[-1].coefs for k in (1, 5)))
    np.testing.assert_array_equal(*(fit(DATA, n_jobs=k).scores for k in (1, 5)))


def test_concurrent_calls_from_threads():
    with ThreadPoolExecutor(4) as pool:
        for network in pool.map(fit, [DATA] * 4):
            assert_same_fit(network, fit(DATA))


@posix
def test_calls_from_forked_processes():
    python("""
        import multiprocessing, dwgref
        def count(_): return len(dwgref.fit(dwgref.datasets.macro()).edges)
        before = count(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(count, range(2)) == [before, before]
    """)


@posix
def test_an_interrupt_stops_running_kernels(request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    problem, stopped = dwgref.Problem.from_series(DATA, 2), []

    def waiting(rotated, targets, stop):
        if len(targets) and targets[0] == 0:
            threading.Timer(0.5, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        while len(targets) and not stop[0]:
            time.sleep(0.01)
        stopped.append(trace(rotated, targets, stop, lams=np.array([0.01]), tol=1e-8))

    with pytest.raises(KeyboardInterrupt):
        Workers(rotate(problem), 2).map(waiting, np.arange(40))
    assert 1 < len(stopped) < 16  # of 16 blocks, the queued ones never start
    assert not any(traces.sweeps.any() for traces in stopped)


class NewOnArrival:
    """Becomes a different value each time that it is unpickled."""

    def __reduce__(self):
        return uuid.uuid4, ()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.slow
def test_a_dask_cluster_gets_the_moments_once_and_survives_a_dead_worker(tmp_path):
    distributed = pytest.importorskip("distributed")

    class KillOneWorker(distributed.WorkerPlugin):
        finished = 0

        def transition(self, key, start, finish, **_):
            self.finished += start == "executing" and finish == "memory"
            if self.finished == 5:
                with contextlib.suppress(FileExistsError):
                    (tmp_path / "killed").touch(exist_ok=False)
                    os._exit(1)

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": tmp_path,
        "silence_logs": 50,
    }
    local = fit(DATA, 2)
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        copies = Workers(NewOnArrival(), None).map(lambda shared, *_: (os.getpid(), shared), np.arange(40))
        assert len(set(copies)) == len(dict(copies)) < len(copies)
        assert os.getpid() not in dict(copies)
        assert_same_fit(local, fit(DATA, 2))
        client.register_plugin(KillOneWorker())
        assert_same_fit(local, fit(DATA, 2))
    assert (tmp_path / "killed").exists()
