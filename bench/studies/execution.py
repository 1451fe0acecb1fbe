"""A study from its plan to its result: every run, gathered into its tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.core.leases import lease
from bench.core.output import output_folder, remove_earlier_result
from bench.core.text import plain_value
from bench.engine.evaluate import RunSettings
from bench.engine.plan import plan_folds
from bench.report.files import write_result
from bench.results.across import DatasetScores, across_datasets
from bench.results.finding import finding_fields
from bench.results.pairing import Side
from bench.results.run import ModelResult, versions
from bench.results.study import Measured, StudyResult, StudyTable, findings_of_runs
from bench.stats.measurement import Metric
from bench.studies.checks import Commands, check_rows
from bench.studies.cost import fill_costs, timings
from bench.studies.datasets import Dataset
from bench.studies.file import Row, TableSpec
from bench.studies.plan import SCORED_MEASURES, StudyPlan
from bench.studies.runs import FinishedRuns, make_runs
from bench.studies.scores import fill_differences, fill_scores


def execute_study(
    plan: StudyPlan,
    settings: RunSettings,
    commands: Commands,
    out: str | Path | None,
    progress: Callable[[str], None] | None,
) -> StudyResult:
    """Writes a folder for each run, then study.json and report.html."""
    changes = plan.changes()
    if settings.order != "recorded" and plan.study.has_file:
        changes["order"] = settings.order
    # No run may evict a later run's windows.
    stored = [windows.folder for dataset in plan.datasets for windows in dataset.variants.values()]
    with lease(*stored), output_folder(out, "study") as folder:
        remove_earlier_result(folder)  # its runs are about to be replaced
        runs = make_runs(plan, settings, folder, progress)
        tables = _Tables(plan, runs, settings, commands, folder)
        across = across_datasets(tables.scores_of_all_models(), plan.against)
        models = _first_results(runs)
        result = StudyResult(
            name=plan.study.name or ", ".join(dataset.name for dataset in plan.datasets),
            datasets={dataset.name: dataset.windows.description for dataset in plan.datasets},
            changes=[f"{flag} {plain_value(value)}" for flag, value in changes.items()],
            tables=[tables.table(spec) for spec in plan.tables],
            variants=plan.study.variants,
            methods={name: model.method for name, model in models.items()},
            parameters={name: model.parameters for name, model in models.items()},
            searched=_searched(runs),
            versions=versions(),
            against=plan.against,
            differences=across.differences,
            overall=across.overall,
            runs=runs.records,
            failed=runs.failed,
            **finding_fields(across.findings + findings_of_runs(runs.records)),
        )
        write_result(result, folder, "study.json")
    return result


def _first_results(runs: FinishedRuns) -> dict[str, ModelResult]:
    """Each model's, in the first run that scored it."""
    models: dict[str, ModelResult] = {}
    for first, *_ in runs.by_condition.values():
        for name, model in first.models.items():
            models.setdefault(name, model)
    return models


def _searched(runs: FinishedRuns) -> dict[str, dict[str, list[Any]]]:
    """Of each model that was tuned. One protocol may search a grid that another leaves alone."""
    searched: dict[str, dict[str, list[Any]]] = {}
    for first, *_ in runs.by_condition.values():
        for name, model in first.models.items():
            if model.searched:
                searched.setdefault(name, {}).update(model.searched)
    return searched


@dataclass(frozen=True)
class _Tables:
    """Fills in a study's tables. Scores come from its runs; costs and checks are measured here."""

    plan: StudyPlan
    runs: FinishedRuns
    settings: RunSettings
    commands: Commands
    folder: Path

    def table(self, spec: TableSpec) -> StudyTable:
        rows = [row for dataset in self.plan.datasets for row in self._rows(spec, dataset)]
        return StudyTable(**spec.model_dump(exclude={"rows"}), rows=rows)

    def scores_of_all_models(self) -> dict[str, DatasetScores]:
        """By dataset, of those that have any."""
        spec = self.plan.tables[-1]
        scores = {}
        for dataset in self.plan.datasets:
            ready = [row for row in spec.rows if not self._unmeasured(spec, row, dataset).note]
            if ready:
                scores[dataset.name] = self._scores(dataset, ready)
        return scores

    def _scores(self, dataset: Dataset, rows: list[Row]) -> DatasetScores:
        sides = {}
        for row in rows:
            sides[row.label] = Side(row.model, self.runs.by_condition[self.plan.condition(dataset, row)])
        return DatasetScores(sides, metric=sides[rows[0].label].runs[0].metric)

    def _rows(self, spec: TableSpec, dataset: Dataset) -> list[Measured]:
        measured = {row.label: self._unmeasured(spec, row, dataset) for row in spec.rows}
        ready = [row for row in spec.rows if not measured[row.label].note]
        if spec.measure == "checks":
            return [each for row in spec.rows for each in self._checks(row, dataset, measured[row.label])]
        if ready and spec.measure in SCORED_MEASURES:
            self._fill_scores(spec, dataset, ready, measured)
        elif ready:
            self._fill_costs(spec, dataset, ready, measured)
        return list(measured.values())

    def _unmeasured(self, spec: TableSpec, row: Row, dataset: Dataset) -> Measured:
        """The row with its claim, and with a note if there will be no figure for it."""
        condition = self.plan.condition(dataset, row)
        note = self.plan.unsuited.get((condition, row.model), "")
        if (condition, row.model) in self.runs.unscored:
            note = "Its run failed."
        claimed, about_this_dataset = _claim(row, dataset)
        comparable = about_this_dataset and not self._overridden(spec, row)
        return Measured(
            label=row.label, dataset=dataset.name, claimed=claimed, comparable=comparable, note=note
        )

    def _overridden(self, spec: TableSpec, row: Row) -> bool:
        """Whether a flag replaced something that this row takes from the file."""
        changes = self.plan.changes()
        if "protocol" in changes and row.protocol is None:
            return True
        if "modality" in changes and row.modality is None:
            return True
        return "metric" in changes and spec.measure == "score"

    def _checks(self, row: Row, dataset: Dataset, unmeasured: Measured) -> list[Measured]:
        if unmeasured.note:
            return [unmeasured]
        condition = self.plan.condition(dataset, row)
        return check_rows(self.plan, row, condition, self.commands, self.settings.jobs, self.folder)

    def _fill_scores(
        self, spec: TableSpec, dataset: Dataset, rows: list[Row], measured: Mapping[str, Measured]
    ) -> None:
        scores = self._scores(dataset, rows)
        sides = scores.sides
        metric: Metric = "accuracy" if spec.measure == "accuracy" else scores.metric
        for label, side in sides.items():
            fill_scores(measured[label], side, metric)
        for row in rows:
            measured[row.label].model = row.model
            measured[row.label].runs = self.runs.folders[self.plan.condition(dataset, row)]
        if spec.reference is not None and spec.reference in sides:
            fill_differences(measured, sides, spec.reference, metric)

    def _fill_costs(
        self, spec: TableSpec, dataset: Dataset, rows: list[Row], measured: Mapping[str, Measured]
    ) -> None:
        # All are timed on the first row's windows.
        first = self.plan.condition(dataset, rows[0])
        conditions = [self.plan.condition(dataset, row)._replace(variant=first.variant) for row in rows]
        entries = []
        for row, condition in zip(rows, conditions, strict=True):
            model = self.plan.models[row.model]
            entry = model.entry(condition.windows, condition.modality)
            if entry.build().stops_early:
                entry = model.entry(condition.windows, condition.modality, epochs=1)
            entries.append(entry)
        fold = plan_folds(conditions[0].windows, conditions[0].protocol, self.plan.seeds[0]).folds[0]
        seconds = timings(conditions[0].windows, entries, fold, self.settings)
        labels = [row.label for row in rows]
        reference = labels.index(spec.reference) if spec.reference in labels else 0
        fill_costs([measured[label] for label in labels], seconds, reference)


def _claim(row: Row, dataset: Dataset) -> tuple[float | None, bool]:
    """The row's claim for this dataset, and whether it is about it. Other data get the mean claim."""
    if not isinstance(row.claimed, dict):
        return row.claimed, dataset.claims_apply
    if dataset.claims_apply or not row.claimed:
        return row.claimed.get(dataset.name), True
    return fmean(row.claimed.values()), False
