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
from bench.sandbox.environment import Program, python_command, readable_paths, scrubbed_environment
from bench.sandbox.errors import shell_status
from bench.sandbox.limits import Limits
from bench.sandbox.linux import MACHINES

Confinement = Literal["namespaces", "landlock", "none"]
_FORK_SERVER = "bench.sandbox.forkserver"


@dataclass(frozen=True)
class Files:
    """The files that a program is given."""

    folder: Path
    members: tuple[Path, ...] | None = None  # if set, it can read only these of the folder's entries
    writable: bool = False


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
        program = Program(_FORK_SERVER)
        command = python_command(program.python, program.module, call)
        environment = scrubbed_environment(program, Path(scratch), hash_seed=0)
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def best_confinement(trusted: bool) -> Confinement:
    """Namespaces, else Landlock, else none, which only `trusted` allows."""
    if works("namespaces"):
        return "namespaces"
    if works("landlock"):
        return "landlock"
    if not trusted:
        raise InputError(
            "This would run other people's code, and nothing on this machine can confine it: that takes "
            "Linux with user namespaces or Landlock (6.2 or later). If you trust its author, add --trusted."
        )
    return "none"


class Launcher:
    """Starts any number of workers of one program. Close it, or use it as a context manager.

    It keeps `interpreters` fork servers. They hash text differently, as separately started programs do.
    Each begins to import the installed modules in `preload` at once. Any thread may start a worker.
    """

    def __init__(
        self, program: Program, confinement: Confinement, interpreters: int = 2, preload: Sequence[str] = ()
    ) -> None:
        self.program = program
        self.confinement = confinement
        self._home = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
        self._log = Path(self._home.name, "log")
        self._readable = readable_paths(program)
        self._servers: list[_ForkServer] = []
        if confinement != "none":
            self._servers = [self._start_server(number, preload) for number in range(interpreters)]

    def _start_server(self, interpreter: int, preload: Sequence[str]) -> "_ForkServer":
        call = f"main({self.program.module!r}, {list(preload)!r})"
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, self._log.open("ab") as log:
            process = subprocess.Popen(
                python_command(self.program.python, _FORK_SERVER, call),
                env=scrubbed_environment(self.program, Path(self._home.name), hash_seed=interpreter + 1),
                cwd=self._home.name,
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return _ForkServer(process, ours, threading.Lock())

    def start(
        self, files: Files, scratch: Path, limits: Limits, preload: Sequence[str] = (), interpreter: int = 0
    ) -> Handle:
        """A new worker. `preload` names installed modules that are safe to import outside the confinement."""
        if self.confinement == "none":
            return _Spawned(self.program, scratch, interpreter)
        given = [files.folder] if files.members is None else list(files.members)
        readable = self._readable if files.writable else self._readable + given
        writable = given if files.writable else []
        request = {
            "confinement": self.confinement,
            "scratch": str(scratch),
            "readable": [str(path) for path in readable],
            "writable": [str(path) for path in writable],
            "listable": [str(files.folder)],
            "memory": limits.memory,
            "disk": limits.disk,
            "preload": list(preload),
            "interpreter": interpreter,
        }
        server = self._servers[interpreter]
        try:
            with server.lock:
                return _Forked(server.control, request, self.confinement)
        except (OSError, ValueError) as error:
            lines = self._log.read_text(errors="replace").strip().splitlines()
            cause = lines[-1] if lines else error
            executable = self.program.python.executable
            raise InputError(f"Cannot start a worker: {cause}. Check that {executable} works.") from error

    def close(self) -> None:
        for server in self._servers:
            server.control.close()
            server.process.kill()
            server.process.wait()
        self._home.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class _ForkServer:
    process: subprocess.Popen[bytes]
    control: socket.socket
    lock: threading.Lock


class _Forked:
    """A confined worker. Its supervisor ends it when our end of the lifeline closes."""

    def __init__(self, control: socket.socket, request: dict[str, object], confinement: Confinement) -> None:
        their_in, requests = os.pipe()
        replies, their_out = os.pipe()
        output, their_err = os.pipe()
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
        # A parent is listed before its children, so the namespace's process 1 comes first.
        return family[1:] if self._has_init else family

    def kill(self) -> None:
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def wait(self) -> int:
        with self._lifeline, self._news:
            return int(self._news.readline() or 1)


class _Spawned:
    """An unconfined worker in an interpreter of its own, on any platform."""

    def __init__(self, program: Program, scratch: Path, interpreter: int) -> None:
        self._child = subprocess.Popen(
            python_command(program.python, program.module, "main()"),
            env=scrubbed_environment(program, scratch, hash_seed=interpreter + 1),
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
        return shell_status(self._child.wait())
