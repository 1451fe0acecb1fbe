"""Runs the checks on one model. Whatever the model does, the audit is complete."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.audits.candidate import Candidate
from bench.audits.causes import cure_for
from bench.audits.examination import CannotJudge, Examination, OnlyBlatant
from bench.audits.result import REQUIRED, AuditResult, CheckResult
from bench.audits.running.preparation import prepared
from bench.audits.running.settings import AuditSettings, Check
from bench.audits.schedule import Cores, SharedValues
from bench.audits.submission.registry import (
    CHECKS,
    NEED_DATA,
    OBSERVERS,
    REPLAYED,
    SLOWEST,
    ZIP_ONLY,
    scope_of,
)
from bench.core.errors import InputError
from bench.core.plugins import load_object
from bench.sandbox.errors import OutOfTime, ProgramError, Unsupported
from bench.sandbox.launcher import Launcher
from bench.stats.predictions import Predictions
from bench.submission.model_file import ModelFile

_OUT_OF_TIME = "Not run, because the time budget was used up."


@dataclass(frozen=True, eq=False)
class FinishedAudit:
    result: AuditResult
    predictions: Predictions | None = None  # its answers to the data, if it was scored


def examine(
    file: ModelFile, settings: AuditSettings, launcher: Launcher, out: Path, cores: Cores | None = None
) -> FinishedAudit:
    """Raises Unusable if the file is no model, or does not fit the data."""
    cores = cores or Cores(1)
    started = time.perf_counter()
    with prepared(file, settings, launcher) as candidate, cores.stopping_with(candidate.sandbox.close):
        exam = Examination(
            candidate=candidate,
            seed=settings.seed,
            out=out,
            shared=SharedValues(cores),
            claim=settings.claim,
            long_run_seconds=settings.long_run_seconds,
            arguments=_arguments(settings, launcher),
        )
        checks = _run_all(exam, settings.own_checks, cores)
        recorded = _settings(exam, settings)
    data = candidate.data
    result = AuditResult.of(
        "submission",
        checks,
        also_required=_also_required(checks),
        name=file.title,
        zip_sha256=candidate.sha256,
        seed=settings.seed,
        data=data.description.model_dump(mode="json") if data else None,
        settings=recorded,
        seconds=time.perf_counter() - started,
    )
    if data is None or not was_scored(result):
        return FinishedAudit(result)
    return FinishedAudit(result, Predictions.of(data.metadata, np.arange(len(data)), exam.predicted))


def was_scored(result: AuditResult) -> bool:
    score = result.check("score")
    return score is not None and "score" in score.evidence


def _also_required(checks: list[CheckResult]) -> list[str]:
    """Every built-in check that needs no data must reach a verdict."""
    optional = (*REQUIRED["submission"], *NEED_DATA)
    return [check.id for check in checks if check.id in CHECKS and check.id not in optional]


def _arguments(settings: AuditSettings, launcher: Launcher) -> dict[str, Any]:
    arguments = dict(settings.arguments)
    if settings.data is not None:
        as_typed = isinstance(settings.source, str | Path)
        source = str(settings.source) if as_typed else settings.data.description.source
        arguments = {"data": source, **arguments}
    if launcher.confinement == "none":
        arguments["trusted"] = True
    return arguments


def _settings(exam: Examination, settings: AuditSettings) -> dict[str, Any]:
    """How the audit ran, for audit.json."""
    candidate = exam.candidate
    sandbox = candidate.sandbox
    dry_run = exam.shared.known("dry run")
    recorded = {
        "format": candidate.file.format,
        "task": candidate.task.model_dump(mode="json"),
        "task_from": candidate.task_from,
        "assumed": candidate.assumed,
        "profile": candidate.profile.model_dump(mode="json", exclude={"packages", "channels"}),
        "versions": dry_run.versions if dry_run else {},
        "confinement": sandbox.launcher.confinement,
        "timeout": settings.seconds,
        "budget_spent": sandbox.budget.spent,
        "out_of_time": _is_out_of_time(candidate),
    }
    if "python" in settings.arguments:  # only as typed: bench's own path would name the user
        recorded["python"] = settings.arguments["python"]
    if candidate.file.name:
        recorded["object"] = candidate.file.name
    if candidate.convention is not None:
        recorded["labels"] = list(candidate.convention.labels)
        recorded["modules"] = sandbox.modules.names
        if "eeg" in candidate.task.shapes:
            recorded["unit"] = candidate.unit
    return recorded


def _is_out_of_time(candidate: Candidate) -> bool:
    return any(process.out_of_time for process in candidate.sandbox.processes)


def _run_all(exam: Examination, own_checks: Mapping[str, Check], cores: Cores) -> list[CheckResult]:
    names = [name for name in CHECKS if _applies(name, exam.candidate)]
    built_in = {name: load_object(CHECKS[name]) for name in names}
    active = [name for name in names if name not in OBSERVERS]
    slowest_first = sorted(active, key=lambda name: name not in SLOWEST)
    running = {
        name: cores.start(partial(_run_and_replay, name, built_in[name], exam)) for name in slowest_first
    }
    results = _up_to_the_timeout([running[name].result() for name in active])
    # Users' checks need not be safe in threads, and the observers judge what all the others saw.
    with cores.one():
        results += [_run(name, check, exam) for name, check in own_checks.items()]
        results += [_run(name, built_in[name], exam) for name in names if name in OBSERVERS]
    return results


def _applies(name: str, candidate: Candidate) -> bool:
    if name in NEED_DATA:
        return candidate.data is not None
    return candidate.is_zip or name not in ZIP_ONLY


def _up_to_the_timeout(results: list[CheckResult]) -> list[CheckResult]:
    """Skip every check after the first that ran out of time, whether or not it had a core before that."""
    for index, result in enumerate(results):
        if result.evidence.get("out_of_time"):
            later = [
                CheckResult(id=each.id, status="skip", summary=_OUT_OF_TIME, scope=scope_of(each.id))
                for each in results[index + 1 :]
            ]
            return results[: index + 1] + later
    return results


def _run_and_replay(name: str, check: Check, exam: Examination) -> CheckResult:
    """With data, a check that synthetic probes did not fail gets recorded ones too."""
    result = _run(name, check, exam)
    if name not in REPLAYED or exam.data is None or result.status == "fail":
        return result
    replayed = _run(name, check, exam, on_recorded=True)
    replayed.seconds += result.seconds
    if replayed.status == "fail":
        replayed.summary = f"On the windows of --data: {replayed.summary}"
        return replayed
    result.seconds = replayed.seconds
    result.evidence["on_recorded_windows"] = replayed.status
    return result


def _run(name: str, check: Check, shared_exam: Examination, on_recorded: bool = False) -> CheckResult:
    started = time.perf_counter()
    exam = shared_exam.for_one_check(on_recorded)
    try:
        result = check(exam)
        if not isinstance(result, CheckResult):
            raise TypeError(f"it returned {type(result).__name__}, not a CheckResult")
        result.model_dump_json()  # its evidence must be fit to save
    except OnlyBlatant as reason:
        result = CheckResult(id=name, status="warn", summary=str(reason))
    except CannotJudge as reason:
        result = CheckResult(id=name, status="skip", summary=str(reason))
    except ProgramError as error:
        result = _after_error(name, error, exam)
    except Exception as error:
        if name in CHECKS or isinstance(error, InputError):
            raise
        summary = f"The check itself raised {type(error).__name__}: {error}"
        result = CheckResult(id=name, status="fail", summary=summary, advice="Mend the check.")
    finally:
        exam.close()
    scope = result.scope if "scope" in result.model_fields_set else scope_of(name)
    return result.model_copy(update={"id": name, "scope": scope, "seconds": time.perf_counter() - started})


def _after_error(name: str, error: ProgramError, exam: Examination) -> CheckResult:
    evidence: dict[str, Any] = {"traceback": error.trace} if error.trace else {}
    limit = exam.candidate.limit_of_audit(error) if isinstance(error, Unsupported) else ""
    if limit:
        return CheckResult(id=name, status="skip", summary=limit, evidence=evidence)
    if isinstance(error, OutOfTime):
        if name in OBSERVERS or name not in CHECKS:
            return CheckResult(id=name, status="skip", summary=_OUT_OF_TIME)
        evidence["out_of_time"] = True
    return CheckResult(
        id=name,
        status="fail",
        summary=str(error),
        advice=cure_for(error, exam.candidate.is_zip),
        evidence=evidence,
        reproducer=exam.audit_again(name),
    )
