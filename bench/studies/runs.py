"""Making a study's runs, each in a folder of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.engine.evaluate import RunSettings
from bench.engine.plan import plan_folds
from bench.engine.run import run_models
from bench.engine.seeds import SeededEvaluator
from bench.report.files import write_run
from bench.report.page import file_name
from bench.results.finding import finding_fields
from bench.results.run import RunResult
from bench.results.study import StudyRun
from bench.studies.plan import Condition, StudyPlan


@dataclass
class FinishedRuns:
    by_condition: dict[Condition, list[RunResult]] = field(default_factory=dict)  # one for each seed
    folders: dict[Condition, list[str]] = field(default_factory=dict)  # likewise
    records: list[StudyRun] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by model and folder
    unscored: set[tuple[Condition, str]] = field(default_factory=set)  # models that failed for some seed

    def add(self, condition: Condition, folder: str, result: RunResult) -> None:
        self.add_failures(condition, folder, result.failed)
        self.by_condition.setdefault(condition, []).append(result)
        self.folders.setdefault(condition, []).append(folder)
        record = StudyRun(
            dataset=condition.dataset.name,
            protocol=result.protocol,
            modality=condition.modality,
            variant=condition.variant,
            seed=result.seed,
            refitted=result.refitted,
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
    settings = replace(settings, metric=plan.metric)
    finished = FinishedRuns()
    evaluators: dict[Condition, SeededEvaluator] = {}
    for seed in plan.seeds:
        for condition, models in plan.runs.items():
            folder = _run_folder(plan, condition, seed)
            if progress is not None:
                progress(folder)
            try:
                if condition not in evaluators:
                    entries = [model.entry(condition.windows, condition.modality) for model in models]
                    evaluators[condition] = SeededEvaluator(condition.windows, entries, settings)
                result = _run(evaluators[condition], plan, condition.protocol, seed, out / folder)
            except InputError as error:  # every model failed
                finished.add_failures(condition, folder, {model.name: str(error) for model in models})
                continue
            finished.add(condition, folder, result)
    return finished


def _run_folder(plan: StudyPlan, condition: Condition, seed: int) -> str:
    protocol = condition.protocol.rpartition(":")[2]  # a user's goes by its function's name
    variant = ""
    if condition.variant is not None:  # numbered, since two names may give one file name
        variant = file_name(plan.variants.index(condition.variant) + 1, condition.variant)
    name = file_name(protocol, condition.modality or "", variant, "seed", seed)
    return f"{plan.folder_of(condition.dataset)}/{name}"


def _run(evaluator: SeededEvaluator, plan: StudyPlan, protocol: str, seed: int, out: Path) -> RunResult:
    folds = plan_folds(evaluator.windows, protocol, seed, evaluator.settings.jobs, plan.shots)
    with output_folder(out, "run") as folder:
        finished = run_models(evaluator, {seed: folds})
        write_run(finished, folder)
    return finished.result
