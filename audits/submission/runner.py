"""Runs the checks on one submission. Whatever the submission does, the audit is complete."""

import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.audits.examination import CannotJudge, Examination, OnlyBlatant
from bench.audits.result import AuditResult, CheckResult
from bench.audits.submission.causes import cure_for
from bench.audits.submission.registry import CHECKS, NEED_DATA, OBSERVERS, scope_of
from bench.core.errors import InputError
from bench.core.plugins import load_object
from bench.data.windows import Windows
from bench.sandbox.archive import content_digest, unpack
from bench.sandbox.errors import ProgramError
from bench.sandbox.launcher import Launcher
from bench.sandbox.limits import Limits
from bench.submission.manifest import read_manifest
from bench.submission.sandbox import Sandbox
from bench.submission.task import PROTEUS, Task

Check = Callable[[Examination], CheckResult]


@dataclass(frozen=True)
class AuditSettings:
    """All that an audit depends on, apart from the submission."""

    data: Windows | None = None
    claim: float | None = None
    seed: int = 0
    seconds: float = 3600.0  # the time budget
    limits: Limits = field(default_factory=Limits)
    own_checks: Mapping[str, Check] = field(default_factory=dict)
    task: Task = PROTEUS  # that of `data`; without data, a ZIP that we packaged overrides it


def examine(
    source: Path, settings: AuditSettings, launcher: Launcher, out: Path
) -> tuple[AuditResult, np.ndarray | None]:
    """The audit, and the submission's answers to the data, by row, if it gave them."""
    started, sha256 = time.perf_counter(), content_digest(source)
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as temporary:
        folder, problem, manifest = Path(temporary), "", None
        try:
            unpack(source, folder)
            manifest = read_manifest(folder)
        except ProgramError as error:
            problem = str(error)
        task = manifest.task if manifest and not settings.data else settings.task
        with Sandbox(folder, launcher, settings.limits, settings.seconds) as sandbox:
            exam = Examination(
                source,
                sha256,
                sandbox,
                task,
                settings.seed,
                out,
                manifest,
                settings.data,
                settings.claim,
                problem,
            )
            checks = [_run(name, check, exam) for name, check in _checks(settings).items()]
    audit = AuditResult.of(
        "submission",
        checks,
        name=source.resolve().name,
        zip_sha256=sha256,
        seed=settings.seed,
        data=settings.data.description.model_dump(mode="json") if settings.data else None,
        settings={
            "task": task.model_dump(mode="json"),
            "task_from": "data" if settings.data else "zip" if manifest else "default",
            "confinement": launcher.confinement,
            "timeout": settings.seconds,
            "out_of_time": any(process.out_of_time for process in sandbox.processes),
        },
        seconds=time.perf_counter() - started,
    )
    return audit, exam.predicted


def _checks(settings: AuditSettings) -> dict[str, Check]:
    names = [name for name in CHECKS if settings.data or name not in NEED_DATA]
    built_in = {name: load_object(CHECKS[name]) for name in names}
    observers = {name: built_in.pop(name) for name in OBSERVERS}
    return built_in | dict(settings.own_checks) | observers


def _run(name: str, check: Check, exam: Examination) -> CheckResult:
    started = time.perf_counter()
    try:
        result = check(exam)
        if not isinstance(result, CheckResult):
            raise TypeError(f"it returned {type(result).__name__}, not a CheckResult")
        result.model_dump_json()  # its evidence must be fit to save
    except CannotJudge as reason:
        result = CheckResult(
            id=name, status="warn" if isinstance(reason, OnlyBlatant) else "skip", summary=str(reason)
        )
    except ProgramError as error:
        result = CheckResult(
            id=name,
            status="fail",
            summary=str(error),
            advice=cure_for(error),
            evidence={"traceback": trace} if (trace := getattr(error, "trace", "")) else {},
            reproducer=exam.audit_again(name),
        )
    except Exception as error:
        if name in CHECKS or isinstance(error, InputError):
            raise
        summary = f"The check itself raised {type(error).__name__}: {error}"
        result = CheckResult(id=name, status="fail", summary=summary, advice="Mend the check.")
    if any(process.out_of_time for process in exam.sandbox.processes):
        exam.obstacle = "Not run, because the time budget was used up."
    scope = result.scope if "scope" in result.model_fields_set else scope_of(name)
    return result.model_copy(update={"id": name, "scope": scope, "seconds": time.perf_counter() - started})
