"""Calls in worker processes, which are forked from this one where that is safe.

A fresh worker imports the model's libraries again, which takes seconds. A fork has them already. But a fork
keeps only the thread that made it, so a lock that another thread held would stay locked in it for good.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from bench.core.threads import one_thread_each, using_cores

Value = TypeVar("Value")

_OWN_THREADS = Path("/proc/self/task")  # Linux has an entry here for each, those of compiled code included
_THREAD_EXIT_SECONDS = 0.05  # a thread that has just been joined stays listed for a moment
_calls_of_fork: list[Callable[[], Any]] = []  # a fork inherits them, so only an index is sent to it


def in_processes(calls: Sequence[Callable[[], Value]], workers: int) -> Iterator[tuple[int, Value]]:
    """Each call's index and value, as it ends. With one worker, the calls run in this process.

    Each has one thread. If a worker dies, `BrokenExecutor` is raised.
    """
    with one_thread_each():
        if workers == 1:
            yield from ((index, call()) for index, call in enumerate(calls))
        elif can_fork():
            yield from _in_forks(calls, workers)
        else:
            yield from _in_fresh_processes(calls, workers)


def can_fork() -> bool:
    """Whether this process has one thread, and holds no GPU."""
    if not _OWN_THREADS.is_dir() or threading.active_count() > 1:
        return False
    if multiprocessing.parent_process() is not None:  # a worker of another pool, which has its own rules
        return False
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        return False
    if _thread_count() > 1:
        _fork_and_exit()  # libraries that are made for it, such as OpenBLAS, end their threads at a fork
    if _thread_count() > 1:
        time.sleep(_THREAD_EXIT_SECONDS)
    return _thread_count() == 1


def _thread_count() -> int:
    return len(list(_OWN_THREADS.iterdir()))


def _fork_and_exit() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of deadlocks, in a fork that takes no lock
        child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)


def _in_forks(calls: Sequence[Callable[[], Value]], workers: int) -> Iterator[tuple[int, Value]]:
    if not calls:
        return
    with _fork_pool(calls, workers) as start:
        indices = {start(index): index for index in range(len(calls))}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()


def in_order(calls: Sequence[Callable[[], Value]], workers: int) -> Iterator[Value]:
    """Each call's value in turn, with about `workers` in memory at once.

    The calls are never pickled. They run in this process if it cannot be forked, or once a worker has died.
    """
    done = 0
    if workers > 1 and len(calls) > 1 and can_fork():
        with suppress(BrokenExecutor), _fork_pool(calls, workers) as start:
            ahead = min(workers + 1, len(calls))  # one waits, so that no worker does
            running = deque(start(index) for index in range(ahead))
            while running:
                value = running.popleft().result()
                if done + ahead < len(calls):
                    running.append(start(done + ahead))
                done += 1
                yield value
    for call in calls[done:]:
        yield call()


@contextmanager
def _fork_pool(calls: Sequence[Callable[[], Any]], workers: int) -> Iterator[Callable[[int], Future[Any]]]:
    """Yield a function that starts the call of an index in a fork of this process."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        min(workers, len(calls)),
        context=multiprocessing.get_context("fork"),
        initializer=_start_fork,
        initargs=(os.getpid(), calls),
    )
    try:
        yield partial(pool.submit, _call_in_fork)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _start_fork(parent: int, calls: Sequence[Callable[[], Any]]) -> None:
    _calls_of_fork[:] = calls
    gc.freeze()  # or each collection would walk through all that was inherited, and so copy its pages
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # past the parent's progress bars
    _end_with(parent)


def _call_in_fork(index: int) -> Any:
    from joblib import parallel_config

    # A model's own `n_jobs` gets threads, as it does in joblib's workers.
    with parallel_config("threading"), using_cores(1):
        return _calls_of_fork[index]()


def _in_fresh_processes(calls: Sequence[Callable[[], Value]], workers: int) -> Iterator[tuple[int, Value]]:
    from joblib import Parallel, delayed

    parallel = Parallel(
        workers,
        "loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    environment = _Environment.current()
    yield from parallel(delayed(environment.run)(index, call) for index, call in enumerate(calls))


def _end_with(parent: int) -> None:
    """Have this worker exit if the run is killed, rather than train on for nobody."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            run = psutil.Process(parent)
            while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@dataclass(frozen=True)
class _Environment:
    """What a user's code finds around it. Fresh workers outlive a run, and would keep their first's."""

    process: int
    variables: dict[str, str]
    import_path: list[str]

    @classmethod
    def current(cls) -> Self:
        return cls(os.getpid(), dict(os.environ), list(sys.path))

    def run(self, index: int, call: Callable[[], Value]) -> tuple[int, Value]:
        if os.getpid() != self.process:
            self._adopt()
        return index, call()

    def _adopt(self) -> None:
        for name in os.environ.keys() - self.variables.keys():
            if not name.endswith("THREADS"):  # joblib's limits for its workers
                del os.environ[name]
        os.environ.update(self.variables)
        sys.path[:] = self.import_path
