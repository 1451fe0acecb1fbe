"""contract: it loads and streams, a ZIP as on the server, with one in-range class for each window."""

import re
from dataclasses import dataclass
from pathlib import Path

from bench.audits import weights
from bench.audits.causes import cure_for
from bench.audits.examination import Examination
from bench.audits.probes import signals
from bench.audits.probes.dry_run import DryRun
from bench.audits.result import CheckResult, Scope, Status
from bench.sandbox.errors import OutOfTime, ProgramError, Unsupported, WrongDevice
from bench.submission.model import Stream
from bench.submission.model_file import ENTRY

_WEIGHTS_ADVICE = (
    'Load weights unconditionally, from meta["submission_dir"], by the name that they have in the ZIP.'
)


@dataclass(frozen=True)
class _Breach:
    summary: str
    advice: str
    status: Status = "fail"
    scope: Scope = "server"


def check(exam: Examination) -> CheckResult:
    dry_run = exam.dry_run
    if dry_run.error is not None:
        return _cannot_run(exam, dry_run, dry_run.error)
    breaches = _training_mode(dry_run) + _undefined_scores(dry_run)
    if exam.candidate.is_zip:
        breaches += (
            _naming(exam, dry_run) + _shapes(dry_run) + _silent_weights(exam, dry_run) + _devices(exam)
        )
    evidence = {"answers": dry_run.answers}
    if not breaches:
        manner = " as on the server" if exam.candidate.is_zip else ""
        summary = f"It loads and streams{manner}, with one valid class for each window."
        return CheckResult(id="contract", status="pass", summary=summary, evidence=evidence)
    breaches.sort(key=lambda breach: (breach.status != "fail", breach.scope != "server"))
    worst = breaches[0]
    return CheckResult(
        id="contract",
        status=worst.status,
        scope=worst.scope,
        summary=" ".join(breach.summary for breach in breaches),
        advice=" ".join(breach.advice for breach in breaches),
        evidence=evidence,
        reproducer=exam.audit_again("contract") if worst.status == "fail" else "",
    )


def _cannot_run(exam: Examination, dry_run: DryRun, error: ProgramError) -> CheckResult:
    if isinstance(error, Unsupported | OutOfTime) or not dry_run.delivered:
        raise error  # the runner reports these alike for every check
    shows = "Prints the error instead of the answers."
    return CheckResult(
        id="contract",
        status="fail",
        summary=str(error),
        advice=cure_for(error, exam.candidate.is_zip),
        evidence={"traceback": error.trace} if error.trace else {},
        reproducer=exam.reproducer("contract", [Stream(dry_run.delivered)], shows=shows),
    )


def _naming(exam: Examination, dry_run: DryRun) -> list[_Breach]:
    """Faults that make the server run the wrong solver, or none."""
    entry = next(solver for solver in dry_run.solvers if solver.file == ENTRY)
    others = [solver.file[:80] for solver in dry_run.solvers if solver.name and solver is not entry]
    reserved = [name.lower() for name in exam.candidate.profile.reserved_names]
    breaches = []
    if "[" in entry.name or "]" in entry.name:
        breaches.append(_Breach("Square brackets in its name would be read as parameters.", "Remove them."))
    if entry.name.lower() in reserved:
        summary = f"A built-in solver is also named {entry.name!r}, and may be scored instead."
        breaches.append(_Breach(summary, "Give the Solver another name."))
    if entry.combinations != 1:
        summary = (
            f"Its parameters make {entry.combinations} combinations; all run, and only the first counts."
        )
        breaches.append(_Breach(summary, "Give each parameter one value."))
    if others:
        summary = f"{others[0]} also defines a Solver, which may be scored instead."
        breaches.append(_Breach(summary, f"Ship only {ENTRY}."))
    return breaches


def _shapes(dry_run: DryRun) -> list[_Breach]:
    if len(dry_run.answer_shapes) == 1:
        return []
    return [_Breach("Its answers differ in shape, so the server cannot stack them.", "Always return (B,).")]


def _undefined_scores(dry_run: DryRun) -> list[_Breach]:
    if not dry_run.ordinary_nan:
        return []
    advice = "Look for weights that diverged, a logarithm of 0, or input in another unit than microvolts."
    return [_Breach("Its probabilities or logits are NaN for ordinary windows.", advice)]


def _details(dry_run: DryRun, *kinds: str) -> list[str]:
    return sorted({event.detail for event in dry_run.events if event.kind in kinds})


def _silent_weights(exam: Examination, dry_run: DryRun) -> list[_Breach]:
    """It looked for weights that are not there, read no others, and carried on."""

    def weight_names(paths: list[str] | list[Path]) -> set[str]:
        return {Path(path).name for path in paths if Path(path).suffix in weights.SUFFIXES}

    shipped = weight_names(list(exam.folder.rglob("*")))
    found = weight_names(_details(dry_run, "found"))
    missing = weight_names(_details(dry_run, "missing"))
    # Libraries written in C open files unseen, so one that the source names counts as read.
    if found or any(name in exam.sandbox.source for name in shipped - missing):
        return []
    if missing:
        return [
            _Breach(f"It did not find {min(missing)!r}, and carried on without weights.", _WEIGHTS_ADVICE)
        ]
    if shipped:
        return [_Breach(f"It was not seen to read {min(shipped)!r}.", _WEIGHTS_ADVICE, "warn")]
    return []


def _training_mode(dry_run: DryRun) -> list[_Breach]:
    layers = [name[:40] for name in _details(dry_run, "dropout", "batch statistics")]
    if not layers:
        return []
    # Batch statistics can be a deliberate way to adapt. Dropout, with no layer in eval mode, is an oversight.
    is_oversight = bool(_details(dry_run, "dropout")) and not _details(dry_run, "evaluating")
    status: Status = "fail" if is_oversight else "warn"
    summary = f"{', '.join(layers[:5])} ran in training mode."
    return [_Breach(summary, "Call eval() when the model is loaded.", status, "live")]


def _devices(exam: Examination) -> list[_Breach]:
    """The server's input is on a GPU. torch's `meta` device shows the same mistakes without one."""
    if re.search(r"cuda|get_device", exam.sandbox.source):
        return []  # it chooses its device in a way that `meta` would mislead
    try:
        exam.load(device="meta").stream(signals.ordinary(exam.task, 1, exam.random("devices")))
    except WrongDevice:
        summary = "It failed when its input was not on the CPU, and on the server that is on a GPU."
        advice = 'Read the input with to_numpy(X), or move the model to meta["device"].'
        return [_Breach(summary, advice, "warn")]
    except ProgramError:
        pass  # such tensors hold no values, so a sound model fails too as soon as it reads one
    return []
