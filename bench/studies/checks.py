"""The rows of a table of checks: those of the leakage audit, or of the audit of a packaged model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.audits.result import AuditResult
from bench.core.errors import InputError
from bench.engine.plan import plan_folds
from bench.protocols.folds import subjects_of
from bench.report.page import file_name
from bench.results.study import Measured
from bench.studies.file import Row
from bench.studies.plan import Condition, StudyPlan


@dataclass(frozen=True)
class Commands:
    """The public functions of these names. A study runs them whole, so that each leaves its usual files."""

    leakage: Callable[..., Any]
    package: Callable[..., Any]
    audit: Callable[..., Any]


def check_rows(
    plan: StudyPlan, row: Row, condition: Condition, commands: Commands, jobs: int | None, out: Path
) -> list[Measured]:
    """One for each check. `out` is the study's folder."""
    dataset = condition.dataset
    folder = out / plan.folder_of(dataset) / file_name(row.check, row.model)
    try:
        if row.check == "leakage":
            audit = commands.leakage(
                condition.windows, condition.protocol, out=folder, seed=plan.seeds[0], jobs=jobs
            )
        else:
            audit = _package_and_audit(plan, row, condition, commands, folder)
    except InputError as error:
        return [Measured(label=row.label, dataset=dataset.name, status="skip", note=str(error))]
    return [
        Measured(
            label=f"{row.label}: {check.id}", dataset=dataset.name, status=check.status, note=check.summary
        )
        for check in audit.checks
    ]


def _package_and_audit(
    plan: StudyPlan, row: Row, condition: Condition, commands: Commands, folder: Path
) -> AuditResult:
    """The test subjects of the first fold are kept out of the package, and audited on."""
    windows, seed = condition.windows, plan.seeds[0]
    first_fold = plan_folds(windows, condition.protocol, seed).folds[0]
    held_out = subjects_of(windows.metadata, first_fold.test)
    model = plan.models[row.model]
    path = folder / "submission.zip"
    commands.package(
        model.target, windows, out=path, set={model.target: model.settings}, holdout=held_out, seed=seed
    )
    return commands.audit(path, windows, subjects=held_out, seed=seed, out=folder)
