"""Making a study's runs, each in a folder of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.engine.evaluate import RunSettings
from bench.engine.plan import plan_folds
from bench.engine.run import run_models
from bench.report.files import write_run
from bench.report.page import file_name
from bench.results.finding import finding_fields
from bench.results.run import RunResult
from bench.results.study import StudyRun
from bench.studies.plan import Condition, StudyPlan


@dataclass
class FinishedRuns:
    by_condition: dict[Condition, list[RunResult]] = field(default_factory=dict)  # one for each seed
    records: list[StudyRun] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by model and folder
    unscored: set[tuple[Condition, str]] = field(default_factory=set)  # models that failed for some seed

    def add(self, condition: Condition, folder: str, result: RunResult) -> None:
        self.add_failures(condition, folder, result.failed)
        self.by_condition.setdefault(condition, []).append(result)
        record = StudyRun(
            dataset=condition.dataset.name,
            protocol=result.protocol,
            modality=condition.modality,
            seed=result.seed,
            folder=folder,
            models=list(result.models),
            **finding_fields(result.coded_findings),
        )
        self.records.append(record)

    def add_failures(self, condition: Condition, folder: str, causes: Mapping[str, str]) -> None:
        for model, cause in causes.items():
            self.failed[f"{model} in {folder}"] = cause
            self.unscored.add((condition, model))


def make_runs(
    plan: StudyPlan, settings: RunSettings, out: Path, progress: Callable[[str], None] | None
) -> FinishedRuns:
    """`progress` is told each run's folder as it starts."""
    finished = FinishedRuns()
    for seed in plan.seeds:
        for condition, models in plan.runs.items():
            folder = _run_folder(plan, condition, seed)
            if progress is not None:
                progress(folder)
            try:
                result = _run(plan, condition, replace(settings, seed=seed), out / folder)
            except InputError as error:  # every model failed
                finished.add_failures(condition, folder, {model.name: str(error) for model in models})
                continue
            finished.add(condition, folder, result)
    return finished


def _run_folder(plan: StudyPlan, condition: Condition, seed: int) -> str:
    protocol = condition.protocol.rpartition(":")[2]  # a user's goes by its function's name
    name = file_name(protocol, condition.modality or "", "seed", seed)
    return f"{plan.folder_of(condition.dataset)}/{name}"


def _run(plan: StudyPlan, condition: Condition, settings: RunSettings, out: Path) -> RunResult:
    windows = condition.dataset.windows
    folds = plan_folds(windows, condition.protocol, settings.seed)
    entries = [model.entry(windows, condition.modality) for model in plan.runs[condition]]
    with output_folder(out, "run") as folder:
        finished = run_models(windows, entries, folds, settings, plan.metric)
        write_run(finished.result, finished.predictions, folder)
    return finished.result
