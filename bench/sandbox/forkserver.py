"""A Linux process that imports slow libraries once, then forks a confined worker for each request.

It runs none of the untrusted code and sees none of its input, so every worker starts clean. Each worker has a
supervisor outside the confinement, which ends it and its children when the launcher lets go or dies.
"""

import gc
import json
import os
import resource
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from bench.sandbox import landlock, linux, namespaces, seccomp
from bench.sandbox.errors import shell_status

_DEVICES = [Path("/dev", name) for name in ("null", "zero", "random", "urandom")]
_MOST_THREADS = 4096  # a backstop between two looks of the watchdog; counted for each user namespace
_MOST_REQUEST_BYTES = 2**20
Request = dict[str, Any]


def main(module: str, preload: list[str]) -> None:
    """Serve the socket on standard input. A request carries a worker's three pipes and its lifeline."""
    control = socket.socket(fileno=os.dup(0))
    serve = import_module(module).main
    _import_all(preload)
    while True:
        text, descriptors, _, _ = socket.recv_fds(control, _MOST_REQUEST_BYTES, 4)
        if not text:
            os._exit(0)
        request = json.loads(text)
        _import_all(request["preload"])
        _fork(_supervise, request, descriptors, serve, closing=control.fileno())
        for descriptor in descriptors:
            os.close(descriptor)
        _reap_ended_children()


def _import_all(modules: list[str]) -> None:
    gc.disable()  # imports make little garbage, and looking for it slows them
    for name in modules:
        with suppress(Exception):  # the program's own import then reports it
            import_module(name)
    gc.freeze()  # or each worker's collector would touch, and so copy, every page
    gc.enable()


def _reap_ended_children() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def probe(confinement: str, scratch: str) -> None:
    """Exit with 0 if this kind of confinement works here."""
    request: Request = {"confinement": confinement, "scratch": scratch, "memory": 2**32, "disk": 2**20}
    request |= {"readable": [], "writable": [], "listable": []}
    if confinement == "namespaces":
        namespaces.enter()
    child = _fork(_confine, request)
    sys.exit(_wait(child))


def _fork(function: Callable[..., int | None], *arguments: Any, closing: int | None = None) -> int:
    """Run a function in a child, which exits with its result and never returns to the caller."""
    child = os.fork()
    if child:
        return child
    status = 1
    try:
        if closing is not None:
            os.close(closing)
        status = function(*arguments) or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _wait(child: int) -> int:
    _, wait_status = os.waitpid(child, 0)
    return shell_status(os.waitstatus_to_exitcode(wait_status))


def _supervise(request: Request, descriptors: list[int], serve: Callable[[], None]) -> None:
    *pipes, lifeline = descriptors
    for target, descriptor in enumerate(pipes):
        os.dup2(descriptor, target)
        os.close(descriptor)
    os.write(lifeline, f"{os.getpid()}\n".encode())
    linux.call("prctl", linux.PR_SET_CHILD_SUBREAPER, 1)  # orphans stay where the watchdog counts them
    if request["confinement"] == "namespaces":
        namespaces.enter()
    child = _fork(_start, request, serve, closing=lifeline)
    os.closerange(0, 3)
    select.select([lifeline, linux.call("pidfd_open", child)], [], [])
    for end in (os.kill, os.killpg):
        with suppress(ProcessLookupError):
            end(child, signal.SIGKILL)
    status = _wait(child)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os.write(lifeline, f"{status}\n".encode())


def _start(request: Request, serve: Callable[[], None]) -> int | None:
    os.setsid()
    linux.call("prctl", linux.PR_SET_PDEATHSIG, signal.SIGKILL)
    _confine(request)
    if request["confinement"] == "landlock":
        serve()
        return 0
    for _ in range(request["interpreter"]):  # a thread uses up an id, so that workers' ids differ too
        thread = threading.Thread()
        thread.start()
        thread.join()
    # Process 1 ignores most signals, so a program would not behave there as it does elsewhere.
    worker = _fork(serve)
    os.closerange(0, 3)
    return _wait(worker)


def _confine(request: Request) -> None:
    scratch = Path(request["scratch"])
    readable = [Path(path) for path in request["readable"]]
    writable = [Path(path) for path in request["writable"]]
    listable = [Path(path) for path in request["listable"]]
    shared = request["confinement"] == "landlock"
    if not shared:
        namespaces.replace_root(scratch, [*readable, *_DEVICES], writable, request["disk"])
    linux.drop_privileges()
    if shared:
        landlock.restrict([*readable, Path("/proc/self")], [*writable, scratch, *_DEVICES], listable)
    seccomp.restrict(shared)
    _lower_limit(resource.RLIMIT_DATA, request["memory"])
    _lower_limit(resource.RLIMIT_FSIZE, request["disk"])
    _lower_limit(resource.RLIMIT_CORE, 0)
    if not shared:
        _lower_limit(resource.RLIMIT_NPROC, _MOST_THREADS)


def _lower_limit(kind: int, most: int) -> None:
    _, hard = resource.getrlimit(kind)
    if hard != resource.RLIM_INFINITY:
        most = min(most, hard)
    resource.setrlimit(kind, (most, most))
