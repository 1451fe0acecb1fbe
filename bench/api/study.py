"""`bench run STUDY.toml`: every run that a study asks for, gathered into its tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bench.api.audit import audit
from bench.api.leakage import leakage
from bench.api.package import package
from bench.engine.entries import Models, Parameters, with_grid
from bench.engine.evaluate import RunSettings
from bench.results.study import StudyResult
from bench.stats.measurement import parse_metric
from bench.studies.checks import Commands
from bench.studies.execution import execute_study
from bench.studies.file import Study, load_study
from bench.studies.overrides import Overrides
from bench.studies.plan import StudyPlan


def study(
    file: str | Path | None = None,
    data: Any = (),
    *,
    model: Models | None = None,
    protocol: str | None = None,
    out: str | Path | None = None,
    seed: int | None = None,
    seeds: int | Sequence[int] | None = None,
    shots: str | int | Sequence[int] | None = None,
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
    """Run a study, and write study.json and report.html. Running it again resumes it.

    The other arguments are those of `bench.run`. They replace what the file says.

    Args:
        file: A study file, or the name of a shipped study. None is needed if `data` is given.
        data: One source or a list, in place of the file's datasets.
        progress: Is called with the name of each run as it starts.

    Returns:
        The study's tables and runs.

    Examples:
        >>> sources = ["a=simulated:subjects=3", "b=simulated:subjects=3,seed=1"]
        >>> list(bench.study(data=sources, model="csp").datasets)
        ['a', 'b']
    """
    spec = None if file is None else load_study(file)
    resume = resume or (spec is not None and spec.resume)
    settings = RunSettings(seed or 0, order, device, jobs, scheduler, resume)
    sources = data if isinstance(data, list | tuple) else [data]
    parameters = with_grid(set, grid)
    given = Overrides(
        sources, model or None, parameters, protocol, modality, parse_metric(metric), seed, seeds, options
    ).with_shots(shots)
    return run_study(spec, given, settings, out, progress)


def run_study(
    spec: Study | None,
    given: Overrides,
    settings: RunSettings,
    out: str | Path | None,
    progress: Callable[[str], None] | None = None,
) -> StudyResult:
    plan = StudyPlan(spec or Study.without_file(), given)
    return execute_study(plan, settings, Commands(leakage, package, audit), out, progress)
