"""Lets checks share the cores, and the probes that several of them need.

A check spends its time waiting for a worker, so it is a thread that stands for one busy core.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

Value = TypeVar("Value")


class Cancelled(BaseException):
    """The command is ending, so no more work begins."""


class Cores:
    """So many tasks run at once, over all the audits of one command."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._free = threading.Semaphore(count)
        self._cancelled = False
        self._stoppers: list[Callable[[], None]] = []

    @contextmanager
    def one(self) -> Iterator[None]:
        """Hold a core in this thread."""
        self._take()
        try:
            yield
        finally:
            self._free.release()

    def start(self, task: Callable[[], Value]) -> Future[Value]:
        """Run `task` in a new thread once a core is free. Tasks begin in the order of these calls."""
        future: Future[Value] = Future()

        def run() -> None:
            try:
                _settle(future, task)
            finally:
                self._free.release()

        self._take()
        threading.Thread(target=run, daemon=True).start()
        return future

    def wait_for(self, future: Future[Value]) -> Value:
        """The result of another task. The caller's core is free meanwhile."""
        if future.done():
            return future.result()
        self._free.release()
        try:
            return future.result()
        finally:
            self._free.acquire()

    @contextmanager
    def stopping_with(self, stop: Callable[[], None]) -> Iterator[None]:
        """Have `cancel` call `stop` while the block runs."""
        self._stoppers.append(stop)
        try:
            yield
        finally:
            self._stoppers.remove(stop)

    def cancel(self) -> None:
        self._cancelled = True
        for stop in list(self._stoppers):
            stop()

    def _take(self) -> None:
        self._free.acquire()
        if self._cancelled:
            self._free.release()
            raise Cancelled


class SharedValues:
    """Values that are each computed once, by the first task that asks. So is an exception."""

    def __init__(self, cores: Cores) -> None:
        self._cores = cores
        self._futures: dict[Hashable, Future[Any]] = {}

    def get(self, name: Hashable, compute: Callable[[], Value]) -> Value:
        new: Future[Value] = Future()
        future = self._futures.setdefault(name, new)  # atomic, so only one task finds its own future there
        if future is new:
            _settle(future, compute)
        return self._cores.wait_for(future)

    def known(self, name: Hashable) -> Any:
        """The value, if it has been computed without an error, or else None."""
        future = self._futures.get(name)
        if future is None or not future.done() or future.exception():
            return None
        return future.result()


def _settle(future: Future[Value], task: Callable[[], Value]) -> None:
    try:
        future.set_result(task())
    except BaseException as error:
        future.set_exception(error)
