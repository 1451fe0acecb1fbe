"""`bench.audit`: audit one model, or rank many."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.audits import defaults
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
    unit: str | None = None,
    profile: "str | Path | TaskProfile | None" = None,
    python: str | Path | None = None,
    claim: float | None = None,
    timeout: float = defaults.TIMEOUT_SECONDS,
    long_run: float = defaults.LONG_RUN_SECONDS,
    memory: float = defaults.MEMORY_GIB,
    trusted: bool = False,
    checks: "Sequence[str | Check]" = (),
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    progress: "Progress | None" = None,
    **options: Any,
) -> "AuditResult | Standings":
    """Run a model in confinement, judge it by what it does, and write audit.json, report.html and junit.xml.

    Args:
        submissions: A ZIP or its folder, "file.py:name", or a joblib, pickle, skops, ONNX or torch file.
            Several, as a list or a folder, are ranked, and audits that are already in `out` are kept.
        data: Labelled windows to score on and to replay.
        geometry: The model's windows, as in "22x512@128". Recordings in `data` are cut to them.
        classes: The number of classes, if neither the model nor `data` tells it.
        unit: That of the EEG which a model file takes: "V", as MNE gives it, or "uV".
        profile: An organiser's TOML file, "general" or "neural-interfaces-2026".
        python: The interpreter or environment that the model runs in.
        claim: A score to verify on `data`.
        timeout: Seconds for each model.
        long_run: Seconds of processor time for running it to the task's length.
        memory: GiB for each process of a model.
        trusted: Run even on a machine that cannot confine it.
        checks: Your own checks, as functions or names.
        seed: That of the probes.
        jobs: How many cores to use. No verdict depends on it.
        out: The folder to write. By default, a new one in reports/runs/.
        progress: Is called with each of several audits as it ends, and with whether it was kept.
        **options: Source options, as for `bench.load`.

    Returns:
        An `AuditResult` for one model, or `Standings` for several.

    Examples:
        >>> bench.audit("pipeline.joblib", geometry="22x512@128").passed  # doctest: +SKIP
        True
    """
    files, several = model_files(submissions)
    if claim is not None and several:
        raise InputError("A claim belongs to one model. Audit that one alone to verify it.")
    for_zips = any(file.format == "zip" for file in files)
    if unit is not None and all(file.format == "zip" for file in files):
        raise InputError("A ZIP always gets microvolts. Leave --unit out.")
    with start_launcher(best_confinement(trusted), python, for_zips=for_zips) as launcher:
        # The launcher imports torch meanwhile.
        from bench.audits.running.collection import Auditor
        from bench.audits.running.preparation import common_windows
        from bench.audits.running.settings import audit_settings
        from bench.audits.schedule import Cores
        from bench.report.audit_files import write_model_audit, write_standings

        task = {"geometry": geometry, "classes": classes, "unit": unit, "profile": profile, "python": python}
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
