"""An unpacked submission, and the confined processes that run it."""

import math
import re
import tempfile
import time
from pathlib import Path
from typing import Self

import numpy as np

from bench.core.errors import InputError
from bench.sandbox.launcher import Launcher, Limits
from bench.sandbox.process import Died, Event, OverLimit, Process, Solver
from bench.submission.model import Model
from bench.submission.task import Task

ENTRY = "submission.py"

# A word in a submission's source -> a slow import, done once for all its processes. These are imported
# outside the confinement, so the names come from this table and never from the submission.
_PRELOADS = {
    "braindecode": "braindecode.models",
    "joblib": "sklearn.linear_model",
    "mne": "mne.filter",
    "optim": "torch._dynamo",
    "pandas": "pandas",
    "pyriemann": "pyriemann",
    "scipy": "scipy.signal",
    "sklearn": "sklearn.linear_model",
    "transformers": "transformers",
}


class Sandbox:
    """Starts fresh processes for the submission in `folder`, within one time budget, and ends them all."""

    def __init__(
        self,
        folder: Path,
        launcher: Launcher,
        limits: Limits | None = None,
        seconds: float = math.inf,
        writable: bool = False,
    ) -> None:
        self.folder, self.launcher, self.limits = folder.resolve(), launcher, limits or Limits()
        self.processes: list[Process] = []
        self._writable = writable
        self._deadline = time.monotonic() + seconds
        self._scratch = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
        self.source = "\n".join(path.read_text("utf-8", "replace") for path in python_files(folder))
        words = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^.*(?:import |\.optim\b).*$", self.source))))
        self._files = _stamps(self.folder)
        self._preload = [module for word, module in _PRELOADS.items() if word in words]

    @property
    def events(self) -> list[Event]:
        return list({event: None for process in self.processes for event in process.events})

    def writes(self) -> set[str]:
        """Files of the folder that it tried to change: seen in Python, complained of by native code or a
        child process, or really changed by an unconfined worker."""
        seen = {event.detail for event in self.events if event.kind == "write"}
        complaints = "\n".join(line for process in self.processes for line in process.refusals)
        named = re.findall(re.escape(f"{self.folder}/") + r"([\w./-]+)", complaints)
        return seen | set(named) | {name for name, _ in self._files ^ _stamps(self.folder)}

    def ingest(self) -> list[Solver]:
        """What the server's first step finds in each Python file, in a process of its own."""
        process = self._start(seed=0, interpreter=0)
        try:
            return process.ask("being imported", self.limits.load_seconds, {"do": "ingest"}).solvers
        finally:
            process.close()

    def load(
        self,
        task: Task,
        seed: int = 0,
        interpreter: int = 0,
        device: str = "cpu",
        training: dict[str, np.ndarray] | None = None,
    ) -> Model:
        """The model, in a new process whose global random generators start from `seed`.

        With `training` (X, y and the loader's info arrays), the Solver is also fitted.
        """
        process = self._start(seed, interpreter)
        message = {"do": "load", "file": ENTRY, "task": task.model_dump(), "device": device}
        doing, seconds = ("fitting", math.inf) if training else ("loading", self.limits.load_seconds)
        started = time.perf_counter()
        try:
            process.ask(doing, seconds, message, **(training or {}))
        except BaseException:
            process.close()
            raise
        return Model(process, task, self.limits, time.perf_counter() - started)

    def _start(self, seed: int, interpreter: int) -> Process:
        scratch = Path(tempfile.mkdtemp(dir=self._scratch.name)).resolve()
        asked = time.monotonic()
        handle = self.launcher.start(
            self.folder,
            scratch,
            self.limits,
            writable=self._writable,
            preload=self._preload,
            interpreter=interpreter,
        )
        self._deadline += time.monotonic() - asked  # waiting for our own imports is not charged to it
        process = Process(handle, self.limits, self._deadline, [scratch, self.folder][: 1 + self._writable])
        self.processes.append(process)
        greeting = {"folder": str(self.folder), "scratch": str(scratch), "writable": self._writable}
        try:
            process.ask("starting", self.limits.load_seconds, greeting | {"seed": seed})
        except OverLimit:
            raise
        except Died as error:  # none of the submission's code has run yet
            raise InputError(f"Cannot start a worker on this machine. {error}") from error
        return process

    def close(self) -> None:
        for process in self.processes:
            process.close()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def python_files(folder: Path) -> list[Path]:
    """The files that the server imports."""
    return [path for path in sorted(folder.glob("*.py")) if path.is_file()]


def _stamps(folder: Path) -> set[tuple[str, int]]:
    return {(path.relative_to(folder).as_posix(), path.lstat().st_mtime_ns) for path in folder.rglob("*")}
