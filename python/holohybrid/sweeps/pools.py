"""Where jobs run: local processes or a Dask cluster, each as a concurrent.futures executor.

A new worker imports this first, so it must not import NumPy before the threads are limited.
"""

import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

from holohybrid.errors import InputError, SolverError

Submit = Callable[..., Future[Any]]

ATTEMPTS = 2  # of a job whose local worker dies
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "JULIA")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}


def cores() -> int:
    """Those that this process may use, which in a batch allocation are not all of the node's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_thread() -> None:
    """For the libraries that are loaded and those that will be. Jobs are what runs in parallel."""
    from threadpoolctl import threadpool_limits

    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


@contextmanager
def local(workers: int) -> Iterator[Submit]:
    """A pool breaks as a whole when one process dies, so each worker has a pool of its own."""
    context, lane = _Context(), threading.local()
    lifeline, held = context.Pipe(duplex=False)

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        for _ in range(ATTEMPTS):
            if held.closed:
                break
            if getattr(lane, "pool", None) is None:
                lane.pool = pools.enter_context(
                    ProcessPoolExecutor(1, context, _start, (lifeline,))
                )
            try:
                return lane.pool.submit(function, *arguments).result()
            except BrokenProcessPool:
                lane.pool = None
        raise SolverError(f"its worker died {ATTEMPTS} times, perhaps for want of memory")

    with lifeline, held, ExitStack() as pools:
        threads = ThreadPoolExecutor(workers)
        try:
            yield lambda *task: threads.submit(call, *task)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            held.close()
            threads.shutdown()


@contextmanager
def cluster(scheduler: str) -> Iterator[Submit]:
    """`scheduler` is its address, or the file that it wrote. Dask reruns a lost worker's jobs."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    dask: Any = distributed
    where = {"scheduler_file" if os.path.isfile(scheduler) else "address": scheduler}
    if "address" in where and ":" not in scheduler:
        raise InputError(f"{scheduler!r} is no scheduler's file, nor an address, tcp://HOST:PORT")
    try:
        client = dask.Client(**where, set_as_default=False)
    except (ValueError, KeyError) as error:
        raise InputError(f"{scheduler} is no Dask scheduler's address or file: {error}") from None
    except OSError as error:
        raise SolverError(f"cannot reach the Dask scheduler: {error}") from None
    executor, over = client.get_executor(pure=False), threading.Event()
    futures: list[weakref.ref[Future[Any]]] = []  # a finished one may hold a job's files

    def submit(*task: Any) -> Future[Any]:
        future: Future[Any] = executor.submit(*task) if client.status == "running" else Future()
        futures.append(weakref.ref(future))
        return future

    def watch() -> None:
        """If the scheduler dies while it fetches a result, Dask leaves that future pending."""
        while not over.wait(0.5):
            if client.status != "running":
                for future in filter(None, (reference() for reference in futures)):
                    future.cancel()

    with client:
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield submit
        finally:
            over.set()


class _Process(SpawnProcess):
    """A process that does not run the user's script again, which so needs no `__main__` guard."""

    _turn = threading.Lock()

    def start(self) -> None:
        with self._turn:
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Process


def _start(lifeline: Connection) -> None:
    """Leave Ctrl-C to the sweep, and end as soon as it closes the lifeline or is itself killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    use_one_thread()
