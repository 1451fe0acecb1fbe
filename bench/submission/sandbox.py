"""A model's files, and the confined processes that run it."""

import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench.core.errors import InputError
from bench.sandbox.archive import unpacked_copy
from bench.sandbox.environment import Program, other_python, this_python
from bench.sandbox.errors import Died, OverLimit, Unsupported
from bench.sandbox.launcher import Confinement, Files, Launcher, best_confinement
from bench.sandbox.limits import Limits, TimeBudget
from bench.sandbox.process import AnyReply, Event, Process, Reply
from bench.submission.model import ConfinedModel
from bench.submission.model_file import ENTRY, ModelFile
from bench.submission.project_modules import ProjectModules
from bench.submission.replies import DiscoveryReply, IngestReply, SolverFile
from bench.submission.task import Task
from bench.submission.worker import KIT

_SERVER_VARIABLES = {"BENCHOPT_DEBUG": "true", "SCIPY_ARRAY_API": "1"}
_KIT_MODULES = ("benchmark_utils.base_solver", "benchmark_utils.metrics", "benchmark_utils.streaming")
# A word in a model's file -> a slow import, done once for all its processes. These are imported outside
# the confinement, so the names come from this table and never from the model.
_PRELOADS = {
    "braindecode": "braindecode.models",
    "joblib": "sklearn.linear_model",
    "mne": "mne.filter",
    "onnxruntime": "onnxruntime",
    "optim": "torch._dynamo",
    "pandas": "pandas",
    "pyriemann": "pyriemann",
    "scipy": "scipy.signal",
    "sklearn": "sklearn.linear_model",
    "torch": "torch",
    "transformers": "transformers",
}
_FORMAT_PRELOADS = {
    "zip": _KIT_MODULES,
    "pickle": ("joblib",),
    "skops": ("skops.io",),
    "onnx": ("onnxruntime",),
    # What torch.export.load imports on first use. A version that lacks one of them just goes without.
    "torch-export": (
        "torch._export.serde.serialize",
        "torch.export._unlift",
        "torch.export.pt2_archive._package",
        "torch._inductor.codecache",
        "torch._functorch.partitioners",
        "sympy.tensor.tensor",
        "networkx",
    ),
    "torchscript": ("torch",),
    "torch-pickle": ("torch",),
}


def start_launcher(
    confinement: Confinement, python: str | Path | None = None, interpreters: int = 2, for_zips: bool = True
) -> Launcher:
    """A launcher of workers. For ZIPs it begins to import torch at once, while the caller goes on."""
    interpreter = this_python() if python is None else other_python(python)
    program = Program("bench.submission.worker.main", (KIT,), _SERVER_VARIABLES, interpreter)
    return Launcher(program, confinement, interpreters, _KIT_MODULES if for_zips else ())


@dataclass(frozen=True)
class Convention:
    """How a model that is not a ZIP is called and read, as `Sandbox.discover` found."""

    form: dict[str, Any]  # the fields of the worker's InputForm
    output: str = "classes"
    labels: tuple[str, ...] = ()  # its answers in the order of the task's classes; none if it numbers them
    open_ended: bool = False  # nothing told how many classes there are


class Sandbox:
    """Starts fresh processes for one model, within one time budget, and ends them all.

    The model is the unpacked ZIP in `folder`; or `file`, which lies there. That may read its members and
    the modules of its project that `discover` saw it import, but nothing of `hidden`.
    """

    def __init__(
        self,
        folder: Path,
        launcher: Launcher,
        limits: Limits | None = None,
        seconds: float = math.inf,
        writable: bool = False,
        file: ModelFile | None = None,
        hidden: Path | None = None,
    ) -> None:
        self.folder = folder.resolve()
        self.launcher = launcher
        self.limits = limits or Limits()
        self.budget = TimeBudget(seconds)
        self.file = file
        self.processes: list[Process] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
        self._stamps_at_start = self._stamps()
        copies = Path(tempfile.mkdtemp(dir=self._scratch.name)).resolve()
        self.modules = ProjectModules(self.folder, copies, hidden)
        self._members = () if file is None else file.members(hidden)
        if file is None:
            self.files = Files(self.folder, None, writable)
            self.source = "\n".join(path.read_text("utf-8", "replace") for path in python_files(folder))
        else:
            self.files = Files(self.folder, (*self._members, copies), writable)
            self.source = file.text()
        self._preload = _preloads(self.source, file.format if file else "zip")

    @property
    def events(self) -> list[Event]:
        """What its processes were seen to attempt, in an order that does not depend on theirs."""
        seen = {event for process in list(self.processes) for event in process.events}
        return sorted(seen, key=lambda event: (event.kind, event.detail))

    def details(self, kind: str) -> list[str]:
        return [event.detail for event in self.events if event.kind == kind]

    def writes(self) -> set[str]:
        """Files of the folder that it tried to change: seen in Python, complained of by native code or a
        child process, or really changed by an unconfined worker."""
        complaints = "\n".join(line for process in self.processes for line in process.refusals)
        named = re.findall(re.escape(f"{self.folder}/") + r"([\w./-]+)", complaints)
        changed = {name for name, _ in self._stamps_at_start ^ self._stamps()}
        return {*self.details("write"), *named, *changed}

    def _stamps(self) -> set[tuple[str, int]]:
        if self.file is not None:  # the owner's own folder, which others may change meanwhile
            return set()
        paths = self.folder.rglob("*")
        return {(path.relative_to(self.folder).as_posix(), path.lstat().st_mtime_ns) for path in paths}

    def ingest(self) -> list[SolverFile]:
        """What the server's first step finds in each Python file, in a process of its own."""
        return self._ask_once("being imported", {"do": "ingest"}, IngestReply).solvers

    def discover(self, task: Task, choices: list[Task], unit: str | None = None) -> DiscoveryReply:
        """How a model that is not a ZIP takes one of `choices`. With none, its own geometry is sought.

        A function that makes the model is told `task`, which is also the first guess. Without the `unit`
        of its EEG, that is sought too.
        """
        message = {
            "do": "discover",
            "source": self._source(),
            "meta": task.meta("cpu"),
            "choices": [choice.shapes for choice in choices],
            "default": None if choices else task.shape,
            "unit": unit,
        }
        reply = self._discover_with_modules(message)
        self._preload += [module for word, module in _PRELOADS.items() if word in reply.versions]
        return reply

    def _discover_with_modules(self, message: dict[str, Any]) -> DiscoveryReply:
        """Ask again for as long as it lacks a module that its project has."""
        while True:
            try:
                return self._ask_once("being opened", message, DiscoveryReply)
            except Unsupported as error:
                if error.installed or not self.modules.add(error.package):
                    raise

    def load(
        self,
        task: Task,
        seed: int = 0,
        interpreter: int = 0,
        device: str = "cpu",
        training: dict[str, np.ndarray] | None = None,
        convention: Convention | None = None,
        date: float | None = None,
    ) -> ConfinedModel:
        """The model, in a new process whose global random generators start from `seed`.

        With `training` (X, y and the loader's info arrays), the Solver is also fitted. With `date`,
        in seconds since 1970, the process has a clock that can be set, and that starts there.
        """
        message: dict[str, Any] = {
            "meta": task.meta(device),
            "form": {"shapes": task.shapes, "device": device},
        }
        if self.file is None:
            message |= {"do": "load_solver", "file": ENTRY}
        else:
            assert convention is not None
            message |= {"do": "load_file", "source": self._source(), **vars(convention)}
        doing = "fitting" if training else "loading"
        seconds = math.inf if training else self.limits.load_seconds
        process = self._start(seed, interpreter, date)
        try:
            process.ask(doing, seconds, message, Reply, **(training or {}))
        except BaseException:
            process.close()
            raise
        return ConfinedModel(process, task, self.limits)

    def _source(self) -> dict[str, Any]:
        assert self.file is not None
        return self.file.for_worker(self._members) | {"modules": str(self.modules.copies)}

    def _ask_once(self, doing: str, message: dict[str, Any], reply_type: type[AnyReply]) -> AnyReply:
        process = self._start(seed=0, interpreter=0)
        try:
            return process.ask(doing, self.limits.load_seconds, message, reply_type)
        finally:
            process.close()

    def _start(self, seed: int, interpreter: int, date: float | None = None) -> Process:
        scratch = Path(tempfile.mkdtemp(dir=self._scratch.name)).resolve()
        handle = self.launcher.start(self.files, scratch, self.limits, self._preload, interpreter)
        fillable = [scratch, self.folder] if self.files.writable else [scratch]
        process = Process(handle, self.limits, self.budget, fillable)
        self.processes.append(process)
        greeting = {
            "folder": str(self.folder),
            "scratch": str(scratch),
            "writable": self.files.writable,
            "seed": seed,
            "date": date,
        }
        try:
            process.ask("starting", self.limits.load_seconds, greeting, Reply)
        except OverLimit:
            raise
        except Died as error:  # none of the model's code has run yet
            raise InputError(f"Cannot start a worker on this machine. {error}") from error
        return process

    def close(self) -> None:
        """End its processes. Another thread that is using one gets an error, and can start no other."""
        self.budget.seconds = -1
        for process in list(self.processes):
            process.close()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def open_confined(path: Path, task: Task, trusted: bool = False) -> Iterator[ConfinedModel]:
    """The model of a ZIP or a submission's folder, in a confined process that has no overall deadline."""
    with ExitStack() as stack:
        launcher = stack.enter_context(start_launcher(best_confinement(trusted), interpreters=1))
        folder = stack.enter_context(unpacked_copy(path))
        sandbox = stack.enter_context(Sandbox(folder, launcher))
        yield sandbox.load(task)


def python_files(folder: Path) -> list[Path]:
    """The files that the server imports."""
    return [path for path in sorted(folder.glob("*.py")) if path.is_file()]


def _preloads(source: str, file_format: str) -> list[str]:
    """The slow imports that a model's source names on its import lines, or that a pickle names anywhere."""
    if file_format in ("zip", "python"):
        source = " ".join(line for line in source.splitlines() if "import " in line or ".optim" in line)
        words = set(re.findall(r"\w+", source))
    elif file_format == "pickle":
        words = {word for word in _PRELOADS if f"{word}." in source} - {"joblib"}
    else:
        words = set()
    named = [module for word, module in _PRELOADS.items() if word in words]
    return [*_FORMAT_PRELOADS.get(file_format, ()), *named]
