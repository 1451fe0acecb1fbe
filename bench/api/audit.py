"""`bench.audit`: audit one model, or rank many."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.core.threads import worker_count
from bench.sandbox.launcher import best_confinement
from bench.submission.model_file import model_files
from bench.submission.sandbox import start_launcher

if TYPE_CHECKING:
    from bench.audits.profile import TaskProfile
    from bench.audits.result import AuditResult
    from bench.audits.running.collection import Progress
    from bench.audits.running.settings import Check
    from bench.audits.standings import Standings
    from bench.data.sources import Data


def audit(
    submissions: str | Path | Sequence[str | Path],
    data: "Data | None" = None,
    *,
    geometry: str | None = None,
    classes: int | None = None,
    profile: "str | Path | TaskProfile | None" = None,
    python: str | Path | None = None,
    claim: float | None = None,
    timeout: float = 3600.0,
    long_run: float = 5.0,
    memory: float = 8.0,
    trusted: bool = False,
    checks: "Sequence[str | Check]" = (),
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    progress: "Progress | None" = None,
    **options: Any,
) -> "AuditResult | Standings":
    """Run a model in confinement, judge it by what it does, and write audit.json, report.html and junit.xml.

    Parameters
    ----------
    submissions : a ZIP or its folder, "file.py:name", or a joblib, pickle, skops, ONNX or torch file.
        A list of them, or a folder of them, gives `Standings`; audits already in `out` are then kept.
    data : labelled windows to score on and to replay. `options` shape them, as in `bench.load`.
    geometry, classes : the task, as "22x512@128" and a count, where neither the model nor `data` tells it.
    profile : an organiser's TOML file, "general" or "neural-interfaces-2026".
    python : the interpreter or environment that the model runs in.
    claim : a score to verify on `data`.
    timeout, long_run, memory : seconds for each model, seconds of processor time for its long run, and GiB.
    trusted : run even on a machine that cannot confine it.
    checks : your own, as functions or names.
    jobs : cores to use; all by default. No verdict depends on it.

    Example
    -------
    >>> bench.audit("pipeline.joblib", geometry="22x512@128").passed  # doctest: +SKIP
    """
    files, several = model_files(submissions)
    if claim is not None and several:
        raise InputError("A claim belongs to one model. Audit that one alone to verify it.")
    for_zips = any(file.format == "zip" for file in files)
    with start_launcher(best_confinement(trusted), python, for_zips=for_zips) as launcher:
        # The launcher imports torch meanwhile.
        from bench.audits.running.collection import Auditor
        from bench.audits.running.preparation import common_windows
        from bench.audits.running.settings import audit_settings
        from bench.audits.schedule import Cores
        from bench.report.audit_files import write_model_audit, write_standings

        task = {"geometry": geometry, "classes": classes, "profile": profile, "python": python}
        limits = {"timeout": timeout, "long_run": long_run, "memory": memory}
        settings = audit_settings(data, options, checks, claim=claim, seed=seed, **task, **limits)
        if data is not None:
            settings = replace(settings, data=common_windows(files, settings))
        auditor = Auditor(settings, launcher, Cores(worker_count(jobs)), write_model_audit)
        if not several:
            return auditor.audit_one(files[0], out)
        with output_folder(out, "standings") as folder:
            standings = auditor.audit_many(files, folder, progress)
            write_standings(standings, folder)
        return standings
