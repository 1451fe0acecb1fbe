"""contract: it loads and streams as on the organisers' server, with one in-range class per window."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.audits import weights
from bench.audits.examination import CannotJudge, Examination
from bench.audits.probes import signals
from bench.audits.probes.asking import INVALID
from bench.audits.result import CheckResult, Scope, Status
from bench.audits.submission.causes import cure, cure_for
from bench.sandbox.errors import ProgramError, Raised
from bench.submission.model import Stream
from bench.submission.replies import SolverFile
from bench.submission.sandbox import ENTRY

_BUILT_IN_NAMES = ("constant", "meanlogreg", "torch-linear", "eegnet", "reve")
_LONG_SESSION = 256  # windows; the competition's sessions have about 200


@dataclass(frozen=True)
class Finding:
    summary: str
    advice: str
    status: Status = "fail"
    scope: Scope = "server"
    trace: str = ""


def check(exam: Examination) -> CheckResult:
    if exam.obstacle:
        raise CannotJudge(exam.obstacle)
    random = exam.random("contract")
    windows = signals.ordinary(exam.task, 32, random)
    delivered: list[np.ndarray] = []  # what the current session has been given
    try:
        solvers = exam.sandbox.ingest()
        if fatal := _no_solver(solvers):
            return _cannot_run(exam, fatal, delivered)
        answers = _stream(exam, windows, delivered, random)
    except ProgramError as error:
        fatal = Finding(str(error), cure_for(error), trace=getattr(error, "trace", ""))
        return _cannot_run(exam, fatal, delivered)
    findings = _naming(solvers) + _shapes(exam) + _silent_weights(exam) + _training_mode(exam)
    findings += _devices(exam, windows)
    if not findings:
        summary = "It loads and streams as on the server, with one valid class for each window."
        return CheckResult(id="contract", status="pass", summary=summary, evidence={"answers": answers})
    findings.sort(key=lambda finding: (finding.status != "fail", finding.scope != "server"))
    return CheckResult(
        id="contract",
        status=findings[0].status,
        scope=findings[0].scope,
        summary=" ".join(finding.summary for finding in findings),
        advice=" ".join(finding.advice for finding in findings),
        evidence={"answers": answers},
        reproducer=exam.audit_again("contract") if findings[0].status == "fail" else "",
    )


def _cannot_run(exam: Examination, finding: Finding, delivered: list[np.ndarray]) -> CheckResult:
    exam.obstacle = "Not run, because the model does not load and stream."
    if delivered:
        shows = "Prints the error instead of the answers."
        reproducer = exam.reproducer("contract", [Stream(np.array(delivered))], shows=shows)
    else:
        reproducer = exam.audit_again("contract")
    return CheckResult(
        id="contract",
        status="fail",
        summary=finding.summary,
        advice=finding.advice,
        evidence={"traceback": finding.trace} if finding.trace else {},
        reproducer=reproducer,
    )


def _no_solver(solvers: list[SolverFile]) -> Finding | None:
    entry = next((solver for solver in solvers if solver.file == ENTRY), None)
    if entry is None:
        return Finding(f"The server would find no {ENTRY}.", "Put it at the root of the ZIP.")
    if entry.failure:
        summary = (
            f"The server would find no Solver, because importing {ENTRY} raised {entry.failure.text[:500]}."
        )
        return Finding(
            summary, entry.failure.advice or cure(entry.failure.text), trace=entry.failure.trace[-4000:]
        )
    if not entry.name:
        return Finding(
            f"{ENTRY} defines no Solver.", "Name the class `Solver`, at the top level of the file."
        )
    return None


def _naming(solvers: list[SolverFile]) -> list[Finding]:
    """Faults that make the server run the wrong solver, or none."""
    entry = next(solver for solver in solvers if solver.file == ENTRY)
    others = [solver.file[:80] for solver in solvers if solver.name and solver is not entry]
    findings = []
    if re.search(r"[\[\]]", entry.name):
        findings.append(Finding("Square brackets in its name would be read as parameters.", "Remove them."))
    if entry.name.lower() in _BUILT_IN_NAMES:
        summary = f"A built-in solver is also named {entry.name!r}, and may be scored instead."
        findings.append(Finding(summary, "Give the Solver another name."))
    if entry.combinations != 1:
        summary = (
            f"Its parameters make {entry.combinations} combinations; all run, and only the first counts."
        )
        findings.append(Finding(summary, "Give each parameter one value."))
    if others:
        summary = f"{others[0]} also defines a Solver, which may be scored instead."
        findings.append(Finding(summary, f"Ship only {ENTRY}."))
    return findings


def _stream(
    exam: Examination, windows: np.ndarray, delivered: list[np.ndarray], random: np.random.Generator
) -> list[int]:
    """Three sessions: a short one, a long one, and one of unusual windows.

    Gives the answers to the first and the last, by which the standings recognise copies of one model.
    """
    started = time.perf_counter()
    model = exam.model
    exam.load_seconds = time.perf_counter() - started
    latencies = []

    def deliver(session: list[np.ndarray], forgiven: tuple[type[Exception], ...] = ()) -> list[int]:
        delivered[:] = session[:1]  # for the reproducer, if the session cannot even start
        model.reset()
        delivered.clear()
        answers = []
        for window in session:
            delivered.append(window)
            try:
                asked = time.perf_counter()
                answers.append(model.predict(window))
                latencies.append(time.perf_counter() - asked)
            except forgiven:
                answers.append(INVALID)
        return answers

    model.watch_layers = True
    answers = deliver(list(windows))
    model.watch_layers = False
    latencies.clear()  # first calls pay for lazy imports
    deliver([windows[row] for row in random.integers(len(windows), size=_LONG_SESSION)])
    # A rare class that is out of range shows here. Refusing an unusual window is for `adversarial` to judge.
    answers += deliver(list(signals.wide(exam.task, 48, random)), forgiven=(Raised,))
    exam.latencies = list(latencies)
    model.process.memory()
    return answers


def _shapes(exam: Examination) -> list[Finding]:
    if len(exam.model.answer_shapes) == 1:
        return []
    return [Finding("Its answers differ in shape, so the server cannot stack them.", "Always return (B,).")]


def _silent_weights(exam: Examination) -> list[Finding]:
    """It looked for weights that are not there, read no others, and carried on."""

    def names(kind: str) -> set[str]:
        paths = (Path(event.detail) for event in exam.sandbox.events if event.kind == kind)
        return {path.name for path in paths if path.suffix in weights.SUFFIXES}

    shipped = {path.name for path in exam.folder.rglob("*") if path.suffix in weights.SUFFIXES}
    missing = names("missing")
    # Libraries written in C open files unseen, so one that the source names counts as read.
    if names("found") or any(name in exam.sandbox.source for name in shipped - missing):
        return []
    advice = (
        'Load weights unconditionally, from meta["submission_dir"], by the name that they have in the ZIP.'
    )
    if missing:
        return [Finding(f"It did not find {min(missing)!r}, and carried on without weights.", advice)]
    if shipped:
        return [Finding(f"It was not seen to read {min(shipped)!r}.", advice, "warn")]
    return []


def _training_mode(exam: Examination) -> list[Finding]:
    events = exam.sandbox.events
    layers = sorted({event.detail[:40] for event in events if event.kind in ("dropout", "batch statistics")})
    if not layers:
        return []
    # Batch statistics can be a deliberate way to adapt. Dropout, with no layer in eval mode, is an oversight.
    oversight = "Dropout" in "".join(layers) and not any(event.kind == "evaluating" for event in events)
    summary = f"{', '.join(layers[:5])} ran in training mode."
    return [Finding(summary, "Call eval() in load_model.", "fail" if oversight else "warn", "live")]


def _devices(exam: Examination, windows: np.ndarray) -> list[Finding]:
    """The server's input is on a GPU. torch's `meta` device shows the same mistakes without one."""
    if re.search(r"cuda|get_device", exam.sandbox.source):
        return []  # it chooses its device in a way that `meta` would mislead
    try:
        with exam.load(device="meta") as model:
            model.stream(windows[:1])
    except ProgramError as error:
        if re.search(r"Use Tensor.cpu\(\)|same device|expected device|should be the same", str(error)):
            summary = "It failed when its input was not on the CPU, and on the server that is on a GPU."
            return [
                Finding(
                    summary, 'Read the input with to_numpy(X), or move the model to meta["device"].', "warn"
                )
            ]
    return []
