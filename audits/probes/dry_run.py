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
class DryRun:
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


def make_dry_run(sandbox: Sandbox, load: Callable[[], ConfinedModel], random: np.random.Generator) -> DryRun:
    dry_run = DryRun()
    try:
        if sandbox.file is None:
            dry_run.solvers = sandbox.ingest()
            _require_solver(dry_run.solvers)
        with load() as model:
            dry_run.load_seconds = model.process.processor_seconds()
            dry_run.versions = model.request("versions", "being inspected", VersionsReply).versions
            _stream(model, dry_run, random)
    except ProgramError as error:
        dry_run.error = error
    return dry_run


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


def _stream(model: ConfinedModel, dry_run: DryRun, random: np.random.Generator) -> None:
    windows = list(signals.ordinary(model.task, _SHORT_SESSION, random))
    model.watch_layers = True
    dry_run.answers = _deliver(model, dry_run, windows)
    model.watch_layers = False
    dry_run.latencies.clear()  # first calls pay for lazy imports
    dry_run.waits.clear()
    _deliver(model, dry_run, signals.drawn(windows, _LONG_SESSION, random))
    dry_run.ordinary_nan = any(event.kind == "nan" for event in model.process.events)
    # A rare class that is out of range shows here. Refusing an unusual window is for `adversarial` to judge.
    unusual = list(signals.wide(model.task, _UNUSUAL_SESSION, random))
    dry_run.answers += _deliver(model, dry_run, unusual, may_refuse=True)
    dry_run.delivered = []
    model.review()
    model.process.memory()  # which also updates its peak, for `resources`
    dry_run.answer_shapes = model.answer_shapes
    dry_run.events = list(model.process.events)


def _deliver(
    model: ConfinedModel, dry_run: DryRun, session: list[np.ndarray], may_refuse: bool = False
) -> list[int]:
    dry_run.delivered = session[:1]  # for the reproducer, if the session cannot even start
    model.reset()
    answers = []
    for position, window in enumerate(session):
        dry_run.delivered = session[: position + 1]
        processor_before = model.process.processor_seconds()
        clock_before = time.perf_counter()
        try:
            answers.append(model.predict(window))
        except Raised:
            if not may_refuse:
                raise
            answers.append(INVALID)
            continue
        dry_run.waits.append(time.perf_counter() - clock_before)
        dry_run.latencies.append(max(model.process.processor_seconds() - processor_before, 0.0))
    return answers
