"""`bench run STUDY.toml`: every run that a study asks for, gathered into its tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bench.api.audit import audit
from bench.api.leakage import leakage
from bench.api.package import package
from bench.engine.entries import Parameters, with_grid
from bench.engine.evaluate import RunSettings
from bench.results.study import StudyResult
from bench.stats.measurement import parse_metric
from bench.studies.checks import Commands
from bench.studies.execution import execute_study
from bench.studies.file import load_study
from bench.studies.models import model_names
from bench.studies.plan import Overrides, StudyPlan


def study(
    file: str | Path,
    data: Any = (),
    *,
    model: str | Sequence[str] = (),
    protocol: str | None = None,
    out: str | Path | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    set: Parameters = None,
    grid: Parameters = None,
    modality: str | None = None,
    metric: str | None = None,
    order: str = "recorded",
    device: str = "cpu",
    scheduler: str | None = None,
    resume: bool = False,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> StudyResult:
    """Run a study file, or a shipped study by name, and write study.json and report.html to `out`.

    `data` (one source or a list), `model`, `protocol`, `seed`, `modality` and `metric` replace the file's.
    Running it again resumes it; for your own models, only with `resume`. `progress` is told of each run as it
    starts.
    """
    spec = load_study(file)
    settings = RunSettings(seed or 0, order, device, jobs, scheduler, resume or spec.resume)
    overrides = Overrides(
        data=data if isinstance(data, list | tuple) else [data],
        models=model_names(model),
        parameters=with_grid(set, grid),
        protocol=protocol,
        modality=modality,
        metric=parse_metric(metric),
        seed=seed,
        options=options,
    )
    commands = Commands(leakage, package, audit)
    return execute_study(StudyPlan(spec, overrides), settings, commands, out, progress)
