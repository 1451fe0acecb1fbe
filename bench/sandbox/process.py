"""Our end of one worker: requests, untrusted replies, and a watchdog that enforces the limits."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil
from pydantic import BaseModel

from bench.sandbox import wire
from bench.sandbox.errors import (
    SIGNAL_STATUS,
    Died,
    OutOfTime,
    OverLimit,
    ProgramError,
    Raised,
    Unsupported,
    WrongDevice,
)
from bench.sandbox.launcher import Handle
from bench.sandbox.limits import GIB, Limits, TimeBudget

_MOST_REPLY_BYTES = 2**22
_MOST_EVENTS = 10_000
_MOST_REFUSALS = 100
_TAIL_BYTES = 2000  # of its output, kept to quote its last words
_PATROL_SECONDS = 0.2
_REFUSAL = "Read-only file system"  # the system's words for EROFS
_BLOCK_BYTES = 4096  # the least that a file takes on disk
_SHORT_MESSAGE = 250  # characters


class Event(BaseModel, frozen=True):
    """Something that the worker saw the program attempt."""

    kind: str
    detail: str


class Failure(BaseModel):
    """An exception inside the worker."""

    text: str  # its type and message
    trace: str = ""
    advice: str = ""
    out_of_memory: bool = False
    wrong_device: bool = False
    package: str = ""  # the package that is missing, or whose version lacks what was asked of it
    installed: bool = False

    @property
    def opening(self) -> str:
        """The text, or a long one's first sentences, without a full stop. The trace has all of it."""
        first_sentences, _, _ = self.text[:_SHORT_MESSAGE].rpartition(". ")
        if len(self.text) > _SHORT_MESSAGE and first_sentences:
            return first_sentences
        return self.text[:500].rstrip(".")

    def as_error(self, message: str) -> ProgramError:
        trace = self.trace[-4000:]
        if self.package:
            return Unsupported(message, package=self.package[:80], installed=self.installed, trace=trace)
        error_type = WrongDevice if self.wrong_device else Raised
        return error_type(message, advice=self.advice[:500], trace=trace)


class Reply(BaseModel):
    """What every reply holds. Subclasses add the fields of one kind of request."""

    serial: int
    failure: Failure | None = None
    events: list[Event] = []


AnyReply = TypeVar("AnyReply", bound=Reply)


class _Request(NamedTuple):
    started: float  # on the monotonic clock
    seconds: float  # that it may take


class Process:
    """A worker under watch. Nothing that it does can block us past a deadline."""

    def __init__(self, handle: Handle, limits: Limits, budget: TimeBudget, folders: Sequence[Path]) -> None:
        """`folders` are those that the worker can fill."""
        self.events: dict[Event, None] = {}  # a set that keeps its order
        self.refusals: list[str] = []  # lines of its output and errors that tell of a refused write
        self.peak_memory = 0
        self.exceeded = ""  # the limit that it was stopped at, as the end of the sentence "It ..."
        self.out_of_time = False
        self.status: int | None = None  # its exit status, once it has ended
        self._handle = handle
        self._limits = limits
        self._budget = budget
        self._folders = folders
        self._request: _Request | None = None
        self._serial = 0
        self._tail = b""
        self._family: list[psutil.Process] = []  # as last seen
        self._closed = threading.Event()
        self._closing = threading.Lock()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._patrol, self._drain)]
        for thread in self._threads:
            thread.start()

    def ask(
        self,
        doing: str,
        seconds: float,
        message: dict[str, Any],
        reply_type: type[AnyReply],
        **arrays: wire.Rows,
    ) -> AnyReply:
        """One request and its reply. `doing` completes the phrase "while ..."."""
        if self.status is not None:
            raise self._death(doing, "had already ended")
        if self._budget.left < 0:  # short requests would slip between two patrols
            self._stop_for_time()
            self.close()
            raise self._death(doing, "was stopped")
        self._request = request = _Request(time.monotonic(), seconds)
        try:
            reply = self._exchange(doing, message, reply_type, arrays)
        finally:
            self._request = None
            self._budget.charge(time.monotonic() - request.started)
        if reply.events and len(self.events) < _MOST_EVENTS:
            self.events = self.events | dict.fromkeys(reply.events)
        if reply.failure:
            raise self.error_of(reply.failure, doing)
        return reply

    def _exchange(
        self, doing: str, message: dict[str, Any], reply_type: type[AnyReply], arrays: dict[str, wire.Rows]
    ) -> AnyReply:
        self._serial += 1
        try:
            wire.send(self._handle.requests, message | {"serial": self._serial}, **arrays)
            text = wire.receive_text(self._handle.replies, _MOST_REPLY_BYTES)
            reply = reply_type.model_validate_json(text)
            if reply.serial != self._serial:
                raise ValueError("a reply out of turn")
        except (EOFError, OSError):
            self._closed.wait(_PATROL_SECONDS)  # for it to exit with its own status
            self.close()
            raise self._death(doing, _ending(self.status or 0)) from None
        except ValueError:
            self.close()
            raise self._death(doing, "wrote into the pipe of its replies") from None
        return reply

    def error_of(self, failure: Failure, doing: str) -> ProgramError:
        """The error to raise for an exception inside the worker. A lack of memory ends the worker."""
        self._note_refusals(failure.text)
        if failure.out_of_memory:
            self._stop(f"asked for more than {self._limits.memory / GIB:g} GiB of memory")
            self.close()
            return self._death(doing, "was stopped")
        return failure.as_error(f"It raised {failure.opening} while {doing}.")

    def _death(self, doing: str, how: str) -> Died:
        if self.exceeded:
            error_type = OutOfTime if self.out_of_time else OverLimit
            return error_type(f"It {self.exceeded} while {doing}, and was stopped.")
        lines = self._tail.decode(errors="replace").strip().splitlines()
        last_words = f" Its last output: {lines[-1][:300]}" if lines else ""
        return Died(f"Its process {how} while {doing}.{last_words}")

    def close(self) -> None:
        """End the worker and its children."""
        with self._closing:
            if self.status is not None:
                return
            self._closed.set()
            self._handle.kill()
            self.status = self._handle.wait()
        for thread in self._threads:
            thread.join(1)
        for stream in (self._handle.requests, self._handle.replies):
            with suppress(OSError, ValueError):
                stream.close()

    def memory(self) -> int:
        """The resident bytes of the worker and its children now. It also updates `peak_memory`."""
        with suppress(psutil.Error):
            self._family = self._handle.processes()
        total = 0
        for process in self._family:
            with suppress(psutil.Error, OSError):
                total += process.memory_info().rss
                self.peak_memory = max(self.peak_memory, _peak_between_looks(process))
        self.peak_memory = max(self.peak_memory, total)
        return total

    def spare_memory(self) -> int:
        """The bytes that it can still allocate. Linux also counts what it has asked for and not yet used."""
        taken = 0
        for process in self._family:
            with suppress(psutil.Error, OSError):
                usage = process.memory_info()
                taken += max(usage.rss, getattr(usage, "data", 0))
        return self._limits.memory - taken

    def processor_seconds(self) -> float:
        """The processor time that the worker and its children have used. A busy machine adds none."""
        if not self._family:
            self.memory()
        total = 0.0
        for process in self._family:
            with suppress(psutil.Error, OSError):
                total += _processor_seconds(process)
        return total

    def _stop(self, reason: str) -> None:
        if not self.exceeded:
            self.exceeded = reason
        self._handle.kill()

    def _stop_for_time(self) -> None:
        if not self.exceeded:
            self.out_of_time = True
        self._stop("used up its time budget")

    def _patrol(self) -> None:
        limits = self._limits
        disk_allowance = limits.disk + _disk_use(self._folders)
        while not self._closed.wait(_PATROL_SECONDS):
            memory = self.memory()
            request = self._request
            waited = time.monotonic() - request.started if request else 0.0
            if request and waited > self._budget.left:
                self._stop_for_time()
            elif request and waited > request.seconds:
                self._stop(f"gave no answer within {request.seconds:g} s")
            elif len(self._family) > limits.processes:
                self._stop(f"started more than {limits.processes} processes")
            elif memory > limits.memory:
                self._stop(f"used more than {limits.memory / GIB:g} GiB of memory")
            elif _disk_use(self._folders) > disk_allowance:
                self._stop(f"wrote more than {limits.disk / GIB:g} GiB of files")

    def _note_refusals(self, text: str) -> None:
        if len(self.refusals) < _MOST_REFUSALS and _REFUSAL in text:
            self.refusals += [line[:1000] for line in text.splitlines() if _REFUSAL in line]

    def _drain(self) -> None:
        printed = 0
        with self._handle.output as output:
            while chunk := os.read(output.fileno(), 2**16):
                printed += len(chunk)
                recent = self._tail + chunk
                self._note_refusals(recent.decode(errors="replace"))
                self._tail = recent[-_TAIL_BYTES:]
                if printed > self._limits.output:
                    self._stop(f"printed more than {self._limits.output / 2**20:g} MiB")


def _peak_between_looks(process: psutil.Process) -> int:
    """The most bytes that a process ever held, as Linux remembers it."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def _processor_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    ended_children = times.children_user + times.children_system
    if sys.platform != "linux":
        return times.user + times.system + ended_children
    # psutil counts in ticks of 10 ms. This is the clock that clock_getcpuclockid(3) gives, in nanoseconds.
    clock = (~process.pid << 3) | 2
    return time.clock_gettime(clock) + ended_children


def _disk_use(folders: Sequence[Path]) -> int:
    total = 0
    for folder in folders:
        with suppress(RecursionError):  # folders nested a thousand deep
            for parent, _, names in os.walk(folder):
                total += sum(_size_on_disk(Path(parent, name)) for name in names)
    return total


def _size_on_disk(path: Path) -> int:
    try:
        return max(path.lstat().st_size, _BLOCK_BYTES)
    except OSError:
        return 0


def _ending(status: int) -> str:
    number = status - SIGNAL_STATUS
    if number in set(signal.Signals):
        return f"was ended by {signal.Signals(number).name}"
    return f"exited with status {status}"
