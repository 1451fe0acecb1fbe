"""Starts workers in the best confinement that this machine offers."""

import json
import os
import platform
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Literal, Protocol, Self

import psutil

from bench.core.errors import InputError
from bench.sandbox.environment import python_command, readable_paths, scrubbed_environment
from bench.sandbox.linux import MACHINES

Confinement = Literal["namespaces", "landlock", "none"]
GIB = 2**30


@dataclass(frozen=True)
class Limits:
    """What one worker and its children may use."""

    memory: int = 8 * GIB
    disk: int = 4 * GIB
    output: int = 64 * 2**20  # bytes printed
    processes: int = 64
    load_seconds: float = 900.0
    window_seconds: float = 60.0


class Handle(Protocol):
    """A started worker."""

    requests: IO[bytes]
    replies: IO[bytes]
    output: IO[bytes]

    def processes(self) -> list[psutil.Process]:
        """The worker and its living descendants."""

    def kill(self) -> None:
        """End them all. Any thread may call this, any number of times."""

    def wait(self) -> int:
        """The worker's exit status, after `kill`."""


@cache
def works(confinement: Confinement) -> bool:
    """Whether this machine allows a kind of confinement, found by trying it."""
    if sys.platform != "linux" or platform.machine() not in MACHINES:
        return False
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        call = f"probe({confinement!r}, {str(Path(scratch).resolve())!r})"
        command = python_command("bench.sandbox.forkserver", call)
        environment = scrubbed_environment(Path(scratch), 0)
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def best_confinement(trusted: bool) -> Confinement:
    """Namespaces, else Landlock, else none, which only `trusted` allows."""
    if works("namespaces"):
        return "namespaces"
    if works("landlock"):
        return "landlock"
    if not trusted:
        raise InputError(
            "A submission is code that runs on this machine, and nothing here can confine it: that takes "
            "Linux with user namespaces or Landlock (6.2 or later). If you trust its author, add --trusted."
        )
    return "none"


class Launcher:
    """Starts workers for any number of submissions. Close it, or use it as a context manager.

    It keeps `interpreters` fork servers. They hash text differently, as separately started programs do.
    """

    def __init__(self, confinement: Confinement, interpreters: int = 2) -> None:
        self.confinement = confinement
        self._home = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
        self._readable = readable_paths()
        self._lock = threading.Lock()
        self._servers = [] if confinement == "none" else [self._serve(n) for n in range(interpreters)]

    def _serve(self, interpreter: int) -> tuple[subprocess.Popen[bytes], socket.socket]:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, Path(self._home.name, "log").open("ab") as log:
            server = subprocess.Popen(
                python_command("bench.sandbox.forkserver", "main()"),
                env=scrubbed_environment(Path(self._home.name), interpreter + 1),
                cwd=self._home.name,
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return server, ours

    def start(
        self,
        folder: Path,
        scratch: Path,
        limits: Limits,
        *,
        writable: bool = False,
        preload: Sequence[str] = (),
        interpreter: int = 0,
    ) -> Handle:
        """A new worker that can read `folder`. `preload` names installed modules that are safe to import."""
        if self.confinement == "none":
            return _Spawned(scratch, interpreter)
        request = {
            "confinement": self.confinement,
            "scratch": str(scratch),
            "readable": [str(path) for path in (self._readable if writable else [*self._readable, folder])],
            "writable": [str(folder)] if writable else [],
            "memory": limits.memory,
            "disk": limits.disk,
            "preload": list(preload),
            "interpreter": interpreter,
        }
        try:
            with self._lock:
                return _Forked(self._servers[interpreter][1], request, self.confinement)
        except (OSError, ValueError) as error:
            log = Path(self._home.name, "log").read_text(errors="replace").strip().splitlines()
            cause = log[-1] if log else error
            raise InputError(f"Cannot start a worker: {cause}. Check that `import torch` works.") from error

    def close(self) -> None:
        for server, control in self._servers:
            control.close()
            server.kill()
            server.wait()
        self._home.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Forked:
    """A confined worker. Its supervisor ends it when our end of the lifeline closes."""

    def __init__(self, control: socket.socket, request: dict[str, object], confinement: Confinement) -> None:
        (their_in, requests), (replies, their_out), (output, their_err) = (os.pipe() for _ in range(3))
        self.requests: IO[bytes] = os.fdopen(requests, "wb")
        self.replies: IO[bytes] = os.fdopen(replies, "rb")
        self.output: IO[bytes] = os.fdopen(output, "rb", buffering=0)
        self._lifeline, theirs = socket.socketpair()
        descriptors = [their_in, their_out, their_err, theirs.detach()]
        try:
            socket.send_fds(control, [json.dumps(request).encode()], descriptors)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        self._news = self._lifeline.makefile("rb")
        self._supervisor = int(self._news.readline())
        self._has_init = confinement == "namespaces"

    def processes(self) -> list[psutil.Process]:
        family = psutil.Process(self._supervisor).children(recursive=True)
        return family[self._has_init :]  # a parent is listed before its children

    def kill(self) -> None:
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def wait(self) -> int:
        with self._lifeline, self._news:
            return int(self._news.readline() or 1)


class _Spawned:
    """An unconfined worker in an interpreter of its own, on any platform."""

    def __init__(self, scratch: Path, interpreter: int) -> None:
        self._child = subprocess.Popen(
            python_command("bench.submission.worker", "main()"),
            env=scrubbed_environment(scratch, interpreter + 1),
            cwd=scratch,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self.requests, self.replies, self.output = self._child.stdin, self._child.stdout, self._child.stderr
        self._seen = {psutil.Process(self._child.pid)}  # orphans can be found no other way

    def processes(self) -> list[psutil.Process]:
        for process in list(self._seen):
            with suppress(psutil.Error):
                self._seen = self._seen | set(process.children(recursive=True))
        return [process for process in self._seen if process.is_running()]

    def kill(self) -> None:
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()

    def wait(self) -> int:
        code = self._child.wait()
        return code if code >= 0 else 128 - code
