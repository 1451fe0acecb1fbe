"""A Linux process that imports torch once, then forks a confined worker for each request.

It runs none of a submission's code and sees no windows, so every worker starts clean. Each worker has a
supervisor outside the confinement, which ends it and its children when the auditor lets go or dies.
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

_DEVICES = [Path("/dev", name) for name in ("null", "zero", "random", "urandom")]
_MOST_THREADS = 4096  # a backstop between two looks of the watchdog; counted for each user namespace
Request = dict[str, Any]


def main() -> None:
    """Serve the socket on standard input. A request carries a worker's three pipes and its lifeline."""
    control = socket.socket(fileno=os.dup(0))
    serve = import_module("bench.submission.worker").main
    while True:
        gc.freeze()  # or each worker's collector would touch, and so copy, every page
        text, descriptors, _, _ = socket.recv_fds(control, 2**20, 4)
        if not text:
            os._exit(0)
        request = json.loads(text)
        for name in request["preload"]:
            with suppress(Exception):  # the submission's own import then reports it
                import_module(name)
        _fork(_supervise, request, descriptors, serve, closing=control.fileno())
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def probe(confinement: str, scratch: str) -> None:
    """Exit with 0 if this kind of confinement works here."""
    request: Request = {"confinement": confinement, "scratch": scratch, "readable": [], "writable": []}
    if confinement == "namespaces":
        namespaces.enter()
    sys.exit(_wait(_fork(_confine, request | {"memory": 2**32, "disk": 2**20})))


def _fork(function: Callable[..., int | None], *arguments: Any, closing: int | None = None) -> int:
    """Run a function in a child, which exits with its result and never returns to the caller."""
    if child := os.fork():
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
    """A child's exit status as a shell gives it: 128 plus the signal's number, if one ended it."""
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code if code >= 0 else 128 - code


def _supervise(request: Request, descriptors: list[int], serve: Callable[[], None]) -> None:
    for target, descriptor in enumerate(descriptors[:3]):
        os.dup2(descriptor, target)
        os.close(descriptor)
    lifeline = descriptors[3]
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
        (thread := threading.Thread()).start()
        thread.join()
    # Process 1 ignores most signals, so a submission would not behave there as it does elsewhere.
    worker = _fork(serve)
    os.closerange(0, 3)
    return _wait(worker)


def _confine(request: Request) -> None:
    scratch = Path(request["scratch"])
    readable, writable = ([Path(path) for path in request[key]] for key in ("readable", "writable"))
    shared = request["confinement"] == "landlock"
    if not shared:
        namespaces.replace_root(scratch, [*readable, *_DEVICES], writable, request["disk"])
    linux.drop_privileges()
    if shared:
        landlock.restrict([*readable, Path("/proc/self")], [*writable, scratch, *_DEVICES])
    seccomp.restrict(shared)
    limits = {resource.RLIMIT_DATA: request["memory"], resource.RLIMIT_FSIZE: request["disk"]}
    limits |= {resource.RLIMIT_CORE: 0} | ({} if shared else {resource.RLIMIT_NPROC: _MOST_THREADS})
    for limit, most in limits.items():
        hard = resource.getrlimit(limit)[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(limit, (most, most))
