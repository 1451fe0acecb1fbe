"""A model's first three sessions, run as the server runs them. Every other probe waits for these."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bench.audits.probes import signals
from bench.sandbox.errors import ProgramError, Raised
from bench.sandbox.process import Event, Failure
from bench.submission.model import INVALID, ConfinedModel
from bench.submission.model_file import ENTRY
from bench.submission.replies import SolverFile, VersionsReply
from bench.submission.sandbox import Sandbox

_SHORT_SESSION = 32
_LONG_SESSION = 256  # the competition's sessions have about 200 windows
_UNUSUAL_SESSION = 48


@dataclass(eq=False)
class Trial:
    error: ProgramError | None = None  # why the model cannot be run
    delivered: list[np.ndarray] = field(default_factory=list)  # of the last session, which met that error
    solvers: list[SolverFile] = field(default_factory=list)  # of a ZIP
    # To the short and the unusual session. By these the standings recognise copies of one model.
    answers: list[int] = field(default_factory=list)
    answer_shapes: set[tuple[int, ...]] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)
    ordinary_nan: bool = False  # its scores were NaN for an ordinary window
    versions: dict[str, str] = field(default_factory=dict)
    load_seconds: float = 0.0  # of processor time, as is the next
    latencies: list[float] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)  # the same windows, by the clock


def run_trial(sandbox: Sandbox, load: Callable[[], ConfinedModel], random: np.random.Generator) -> Trial:
    trial = Trial()
    try:
        if sandbox.file is None:
            trial.solvers = sandbox.ingest()
            _require_solver(trial.solvers)
        with load() as model:
            trial.load_seconds = model.process.processor_seconds()
            trial.versions = model.request("versions", "being inspected", VersionsReply).versions
            _stream(model, trial, random)
    except ProgramError as error:
        trial.error = error
    return trial


def _require_solver(solvers: list[SolverFile]) -> None:
    entry = next((solver for solver in solvers if solver.file == ENTRY), None)
    if entry is None:
        raise ProgramError(f"The server would find no {ENTRY}.", advice="Put it at the root of the ZIP.")
    if entry.failure:
        raise _import_error(entry.failure)
    if not entry.name:
        advice = "Name the class `Solver`, at the top level of the file."
        raise ProgramError(f"{ENTRY} defines no Solver.", advice=advice)


def _import_error(failure: Failure) -> ProgramError:
    return failure.as_error(f"Importing {ENTRY} raised {failure.text[:500]}, so no Solver was found.")


def _stream(model: ConfinedModel, trial: Trial, random: np.random.Generator) -> None:
    windows = list(signals.ordinary(model.task, _SHORT_SESSION, random))
    model.watch_layers = True
    trial.answers = _deliver(model, trial, windows)
    model.watch_layers = False
    trial.latencies.clear()  # first calls pay for lazy imports
    trial.waits.clear()
    _deliver(model, trial, [windows[row] for row in random.integers(len(windows), size=_LONG_SESSION)])
    trial.ordinary_nan = any(event.kind == "nan" for event in model.process.events)
    # A rare class that is out of range shows here. Refusing an unusual window is for `adversarial` to judge.
    unusual = list(signals.wide(model.task, _UNUSUAL_SESSION, random))
    trial.answers += _deliver(model, trial, unusual, may_refuse=True)
    trial.delivered = []
    model.review()
    model.process.memory()
    trial.answer_shapes = model.answer_shapes
    trial.events = list(model.process.events)


def _deliver(
    model: ConfinedModel, trial: Trial, session: list[np.ndarray], may_refuse: bool = False
) -> list[int]:
    trial.delivered = session[:1]  # for the reproducer, if the session cannot even start
    model.reset()
    answers = []
    for position, window in enumerate(session):
        trial.delivered = session[: position + 1]
        processor_before = model.process.processor_seconds()
        clock_before = time.perf_counter()
        try:
            answers.append(model.predict(window))
        except Raised:
            if not may_refuse:
                raise
            answers.append(INVALID)
            continue
        trial.waits.append(time.perf_counter() - clock_before)
        trial.latencies.append(max(model.process.processor_seconds() - processor_before, 0.0))
    return answers
