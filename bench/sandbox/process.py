"""The auditor's end of one worker: requests, untrusted replies, and a watchdog that enforces the limits."""

import os
import re
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import psutil
from pydantic import BaseModel

from bench.sandbox import wire
from bench.sandbox.launcher import GIB, Handle, Limits

_REPLY_BYTES = 2**20
_TAIL_BYTES = 2000
_PATROL_SECONDS = 0.2
_REFUSAL = "Read-only file system"
_OUT_OF_TIME = "used up its time budget"


class SubmissionError(Exception):
    """Something that a submission did wrong. The message may quote its own words."""


class Raised(SubmissionError):
    """The submission raised an exception; its process lives on."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace


class Died(SubmissionError):
    """The submission's process crashed, exited or garbled its replies."""


class OverLimit(Died):
    """The submission was stopped at a limit on time, memory, disk, processes or output."""


class Event(BaseModel, frozen=True):
    """Something that the worker saw the submission attempt."""

    kind: Literal["write", "network", "found", "missing", "training", "evaluating"]
    detail: str


class Answer(BaseModel):
    """What one call of `predict` returned."""

    shape: tuple[int, ...]
    dtype: str
    values: list[float]  # empty unless the result is numeric and small


class Solver(BaseModel):
    """What ingestion found in one Python file."""

    file: str
    error: str = ""
    trace: str = ""
    name: str = ""  # empty if the file has no Solver
    combinations: int = 1
    trains: bool = False


class Reply(BaseModel):
    serial: int
    error: str = ""
    trace: str = ""
    events: list[Event] = []
    answers: list[Answer] = []
    solvers: list[Solver] = []


class Process:
    """A worker under watch. Nothing that it does can block the auditor past a deadline."""

    def __init__(self, handle: Handle, limits: Limits, deadline: float, folders: Sequence[Path]) -> None:
        """`deadline` is on the monotonic clock; `folders` are those that the worker can fill."""
        self.events: dict[Event, None] = {}
        self.refusals: list[str] = []  # lines of its output and errors that tell of a refused write
        self.peak_memory = 0
        self.printed = 0
        self.exceeded = ""  # the limit that it was stopped at
        self.status: int | None = None
        self._handle, self._limits, self._folders = handle, limits, folders
        self._deadline = deadline
        self._waiting: tuple[float, str] | None = None  # when the current request is overdue, and why
        self._serial = 0
        self._tail = b""
        self._closed = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._patrol, self._drain)]
        for thread in self._threads:
            thread.start()

    @property
    def out_of_time(self) -> bool:
        return self.exceeded == _OUT_OF_TIME

    def ask(self, doing: str, seconds: float, message: dict[str, Any], **arrays: np.ndarray) -> Reply:
        """One request and its reply. `doing` completes the phrase "while ..."."""
        if self.status is not None:
            raise self._death(doing, "had already ended")
        if time.monotonic() > self._deadline:  # short-lived processes would slip between two patrols
            self._stop(_OUT_OF_TIME)
            self.close()
            raise self._death(doing, "")
        self._serial += 1
        self._waiting = (time.monotonic() + seconds, f"gave no answer within {seconds:g} s")
        try:
            wire.send(self._handle.requests, message | {"serial": self._serial}, **arrays)
            reply = Reply.model_validate_json(wire.receive_text(self._handle.replies, _REPLY_BYTES))
            if reply.serial != self._serial:
                raise ValueError("a reply out of turn")
        except (EOFError, OSError):
            self._closed.wait(_PATROL_SECONDS)  # for it to exit with its own status
            self.close()
            raise self._death(doing, _ending(self.status or 0)) from None
        except ValueError:
            self.close()
            raise self._death(doing, "wrote into the auditor's channel") from None
        self._waiting = None
        if len(self.events) < 10_000:
            self.events |= dict.fromkeys(reply.events)
        if reply.error:
            self._note_refusals(reply.error)
            raise self._exception(doing, reply)
        return reply

    def _exception(self, doing: str, reply: Reply) -> SubmissionError:
        if re.match(r"\w*MemoryError|RuntimeError.*can't allocate memory", reply.error):
            self.exceeded = f"asked for more than {self._limits.memory / GIB:g} GiB of memory"
            self.close()
            return self._death(doing, "")
        return Raised(f"It raised {reply.error[:500]} while {doing}.", reply.trace[-4000:])

    def _death(self, doing: str, how: str) -> Died:
        if self.exceeded:
            return OverLimit(f"It {self.exceeded} while {doing}, and was stopped.")
        lines = self._tail.decode(errors="replace").strip().splitlines()
        last_words = f" Its last output: {lines[-1][:300]}" if lines else ""
        return Died(f"Its process {how} while {doing}.{last_words}")

    def close(self) -> None:
        """End the worker and its children."""
        if self.status is not None:
            return
        self._closed.set()
        self._handle.kill()
        self.status = self._handle.wait()
        for thread in self._threads:
            thread.join(1)
        for stream in (self._handle.requests, self._handle.replies):
            with suppress(OSError):
                stream.close()

    def measure(self) -> tuple[int, int]:
        """The resident bytes and the number of the worker's processes; also updates `peak_memory`."""
        memory = count = 0
        with suppress(psutil.Error):
            for process in self._handle.processes():
                with suppress(psutil.Error, OSError):
                    count += 1
                    memory += process.memory_info().rss
                    # Linux also remembers a peak that fell between two looks.
                    if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                        self.peak_memory = max(self.peak_memory, 1024 * int(peak[1]))
        self.peak_memory = max(self.peak_memory, memory)
        return memory, count

    def _stop(self, reason: str) -> None:
        self.exceeded = self.exceeded or reason
        self._handle.kill()

    def _patrol(self) -> None:
        limits = self._limits
        allowance = limits.disk + _disk_use(self._folders)
        while not self._closed.wait(_PATROL_SECONDS):
            memory, count = self.measure()
            waiting, now = self._waiting, time.monotonic()
            if waiting and now > self._deadline:
                self._stop(_OUT_OF_TIME)
            elif waiting and now > waiting[0]:
                self._stop(waiting[1])
            elif count > limits.processes:
                self._stop(f"started more than {limits.processes} processes")
            elif memory > limits.memory:
                self._stop(f"used more than {limits.memory / GIB:g} GiB of memory")
            elif _disk_use(self._folders) > allowance:
                self._stop(f"wrote more than {limits.disk / GIB:g} GiB of files")

    def _note_refusals(self, text: str) -> None:
        if len(self.refusals) < 100 and _REFUSAL in text:
            self.refusals += [line[:1000] for line in text.splitlines() if _REFUSAL in line]

    def _drain(self) -> None:
        with self._handle.output as output:
            while chunk := os.read(output.fileno(), 2**16):
                self.printed += len(chunk)
                self._note_refusals((self._tail + chunk).decode(errors="replace"))
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
                if self.printed > self._limits.output:
                    self._stop(f"printed more than {self._limits.output / 2**20:g} MiB")


def _disk_use(folders: Sequence[Path]) -> int:
    total = 0
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    total += max(Path(parent, name).lstat().st_size, 4096)
    return total


def _ending(status: int) -> str:
    if status - 128 in set(signal.Signals):
        return f"was ended by {signal.Signals(status - 128).name}"
    return f"exited with status {status}"
