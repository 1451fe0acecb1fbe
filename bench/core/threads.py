"""One thread per fold. The cores go to folds instead, and results do not depend on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

from bench.core.errors import InputError

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

Item = TypeVar("Item")
Value = TypeVar("Value")
_cores: ContextVar[int | None] = ContextVar("cores for the work in hand", default=None)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Limit the numerical libraries that are loaded, and by the environment those that load meanwhile."""
    before = {name: os.environ.get(name) for name in THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    try:
        with threadpool_limits(1):
            yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def worker_count(jobs: int | None) -> int:
    """`jobs`, or every core that this process may use."""
    if jobs is None or jobs == -1:
        from joblib import cpu_count

        return int(cpu_count())
    if jobs < 1:
        raise InputError(f"--jobs {jobs} is not usable. Give 1 or more, or leave it out to use every core.")
    return jobs


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Let the work in the block spread over so many cores. None leaves the number as it is."""
    token = _cores.set(_cores.get() if jobs is None else worker_count(jobs))
    try:
        yield
    finally:
        _cores.reset(token)


def given_cores() -> int | None:
    """The number that `using_cores` has set, if any."""
    return _cores.get()


def map_in_threads(function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    """`map`, on the cores that `using_cores` gave. Each call has one, so no value depends on their number."""
    items = list(items)
    cores = given_cores() or 1
    if cores == 1 or len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(cores) as pool:  # its threads start without cores to hand on
        yield from pool.map(function, items)
