"""`bench run STUDY.toml`: every run that a study asks for, gathered into its tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bench.api.run import run
from bench.core.errors import InputError
from bench.core.files import write_text
from bench.core.leases import lease
from bench.core.output import output_folder, remove_earlier_result
from bench.data.options import listed_names
from bench.engine.entries import Parameters
from bench.engine.evaluate import RunSettings
from bench.engine.plan import plan_folds
from bench.protocols.folds import subjects_of
from bench.report.page import file_name
from bench.report.render.html import write_report
from bench.results.finding import finding_fields
from bench.results.run import RunResult
from bench.results.study import Measured, StudyResult, StudyRun, StudyTable
from bench.studies import plan as study_plan
from bench.studies.cost import cost_rows, timings
from bench.studies.file import Row, TableSpec, load_study
from bench.studies.plan import Dataset, StudyModel
from bench.studies.scores import score_rows

_SCORED = ("score", "accuracy", "recall")


class Condition(NamedTuple):
    """What the models of one run share, apart from the seed."""

    dataset: Dataset
    protocol: str
    modality: str | None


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
    modality: str | None = None,
    order: str = "recorded",
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Callable[[str], None] = lambda name: None,
    **options: Any,
) -> StudyResult:
    """Run a study file, or a shipped study by name, and write study.json and report.html to `out`.

    `data` (one source or a list), `model`, `protocol`, `seed` and `modality` replace the file's. Saved folds
    are reused, so running it again resumes it. `progress` is told of each run as it starts.
    """
    spec = load_study(file)
    settings = RunSettings(seed or 0, order, device, jobs, scheduler)
    chosen = [name for item in listed_names(model) for name in listed_names(item)]
    models = study_plan.models(spec, chosen, set)
    datasets = study_plan.datasets(spec, data if isinstance(data, list | tuple) else [data], options)
    modalities: list[Any] = [modality.lower()] if modality else [*spec.modalities] or [None]
    tables = _tables(spec.tables, models, modalities, spec.base)
    main = protocol or study_plan.located(spec.protocol, spec.base)
    seeds = spec.seeds if seed is None else [seed]
    replaced = {"protocol": protocol not in (None, spec.protocol) and protocol, "modality": modality}
    work = Work(models, datasets, main, modalities[0], seeds, settings, [k for k in replaced if replaced[k]])
    work.check(tables)
    stored = [dataset.windows.folder for dataset in datasets]  # no run may evict a later run's windows
    with lease(*stored), output_folder(out, "study") as folder:
        remove_earlier_result(folder)  # its runs are about to be replaced
        work.run(folder, progress)
        changes = replaced | {"set": set, "order": order != "recorded" and order}
        result = StudyResult(
            name=spec.name,
            datasets={dataset.name: dataset.windows.description for dataset in datasets},
            changes=[f"{key} {_typed(value)}" for key, value in (changes | options).items() if value],
            tables=[work.table(table, folder) for table in tables],
            runs=work.records,
            failed=work.failed,
            folder=folder,
        )
        write_text(folder / "study.json", result.model_dump_json(indent=1) + "\n")
        write_report(result, folder)
    return result


def _typed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _tables(
    own: Sequence[TableSpec], models: Mapping[str, StudyModel], modalities: Sequence[Any], base: Path
) -> list[TableSpec]:
    """The file's tables without the rows of models that are not run, then one of every model."""
    tables = []
    for table in own:
        rows = [
            row.model_copy(update={"protocol": row.protocol and study_plan.located(row.protocol, base)})
            for row in table.rows
            if not row.model or row.model in models
        ]
        tables += [table.model_copy(update={"rows": rows})] * bool(rows)
    every = [Row(model=name, modality=modality) for name in models for modality in modalities]
    return [
        *tables,
        TableSpec(title="All models", rows=every, reference=every[0].label if every[1:] else None),
    ]


@dataclass
class Work:
    """The runs behind a study's tables."""

    models: Mapping[str, StudyModel]
    datasets: Sequence[Dataset]
    protocol: str  # this and the modality hold for rows that name none
    modality: str | None
    seeds: Sequence[int]
    settings: RunSettings
    replaced: Sequence[str]  # which of those two are not the file's
    wanted: dict[Condition, list[str]] = field(default_factory=dict)
    missing: dict[tuple[Condition, str], str] = field(default_factory=dict)  # why a model has no score
    results: dict[Condition, list[RunResult]] = field(default_factory=dict)
    records: list[StudyRun] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def _condition(self, dataset: Dataset, row: Row) -> Condition:
        return Condition(dataset, row.protocol or self.protocol, row.modality or self.modality)

    def check(self, tables: Sequence[TableSpec]) -> None:
        """A model is passed over where the data do not suit it. One that suits none is an error."""
        rows = [row for table in tables for row in table.rows if row.model]
        scored = [row for table in tables for row in table.rows if table.measure in _SCORED]
        for dataset in self.datasets:
            for row in rows:
                condition = self._condition(dataset, row)
                try:
                    self.models[row.model].entry(row.model, dataset.windows, condition.modality)
                except InputError as error:
                    self.missing[condition, row.model] = str(error).partition(". ")[0].rstrip(".") + "."
                    continue
                if row in scored and row.model not in self.wanted.setdefault(condition, []):
                    self.wanted[condition].append(row.model)
        for name, model in self.models.items():
            if not any(name in names for names in self.wanted.values()):
                model.entry(name, self.datasets[0].windows, self.modality)
        for dataset, protocol in dict.fromkeys(condition[:2] for condition in self.wanted):
            try:
                plan_folds(dataset.windows, protocol, self.seeds[0])
            except InputError as error:
                raise InputError(f"Dataset {dataset.name}: {error}") from None

    def _folder(self, dataset: Dataset) -> str:
        return file_name(self.datasets.index(dataset) + 1, dataset.name)

    def run(self, folder: Path, progress: Callable[[str], None]) -> None:
        for seed in self.seeds:
            for condition, names in self.wanted.items():
                dataset, protocol, modality = condition
                own = file_name(protocol.rpartition(":")[2], modality or "", "seed", seed)
                own = f"{self._folder(dataset)}/{own}"
                progress(own)
                try:
                    result = run(
                        {name: self.models[name].target for name in names}, protocol, dataset.windows,
                        out=folder / own, set={name: self.models[name].settings for name in names},
                        modality=modality, **asdict(replace(self.settings, seed=seed)),
                    )  # fmt: skip
                except InputError as error:  # every model failed
                    self._fail(condition, own, dict.fromkeys(names, str(error)))
                    continue
                self._fail(condition, own, result.failed)
                self.results.setdefault(condition, []).append(result)
                self.records.append(
                    StudyRun(
                        dataset=dataset.name, protocol=result.protocol, modality=modality, seed=seed,
                        folder=own, models=list(result.models), **finding_fields(result.coded_findings),
                    )
                )  # fmt: skip

    def _fail(self, condition: Condition, folder: str, causes: Mapping[str, str]) -> None:
        for name, cause in causes.items():
            self.failed[f"{name} in {folder}"] = cause
            self.missing[condition, name] = "It raised an error."

    def table(self, spec: TableSpec, folder: Path) -> StudyTable:
        rows = [row for dataset in self.datasets for row in self._rows(spec, dataset, folder)]
        return StudyTable(**spec.model_dump(exclude={"rows"}), rows=rows)

    def _rows(self, spec: TableSpec, dataset: Dataset, folder: Path) -> list[Measured]:
        rows: list[Measured] = []
        ready: list[tuple[Measured, str, Condition]] = []
        for row in spec.rows:
            condition = self._condition(dataset, row)
            claimed, about_these = study_plan.claim(row, dataset)
            measured = Measured(
                label=row.label,
                dataset=dataset.name,
                claimed=claimed,
                comparable=about_these and all(getattr(row, key) for key in self.replaced),
                note=self.missing.get((condition, row.model), ""),
            )
            if row.check and not measured.note:
                rows += self._checks(row, condition, folder / self._folder(dataset))
                continue
            rows.append(measured)
            ready += [(measured, row.model, condition)] * (not measured.note)
        if spec.measure in _SCORED:
            runs = {row.label: (row, model, self.results[condition]) for row, model, condition in ready}
            score_rows(runs, spec.measure == "accuracy", spec.reference)
        elif ready:
            self._costs(ready, spec.reference)
        return rows

    def _costs(self, ready: Sequence[tuple[Measured, str, Condition]], reference: str | None) -> None:
        dataset, protocol, _ = ready[0][2]
        entries = []
        for _, name, condition in ready:
            entry = self.models[name].entry(name, dataset.windows, condition.modality)
            if entry.build().stops_early:
                entry = self.models[name].entry(name, dataset.windows, condition.modality, epochs=1)
            entries.append(entry)
        fold = plan_folds(dataset.windows, protocol, self.seeds[0]).folds[0]
        rows = [row for row, _, _ in ready]
        place = next((number for number, row in enumerate(rows) if row.label == reference), 0)
        cost_rows(rows, timings(dataset.windows, entries, fold, self.settings), place)

    def _checks(self, row: Row, condition: Condition, folder: Path) -> Iterator[Measured]:
        """A row for each check of the leakage audit, or of the audit of the packaged model."""
        from bench.api.audit import audit
        from bench.api.leakage import leakage
        from bench.api.package import package

        (dataset, protocol, _), seed = condition, self.seeds[0]
        windows, out = dataset.windows, folder / file_name(row.check, row.model)
        try:
            if row.check == "leakage":
                found: Any = leakage(windows, protocol, out=out, seed=seed, jobs=self.settings.jobs)
            else:
                held = subjects_of(windows.metadata, plan_folds(windows, protocol, seed).folds[0].test)
                model, path = self.models[row.model], out / "submission.zip"
                chosen = {model.target: model.settings}
                package(model.target, windows, out=path, set=chosen, holdout=held, seed=seed)
                found = audit(path, windows, subjects=held, seed=seed, out=out)
        except InputError as error:
            yield Measured(label=row.label, dataset=dataset.name, status="skip", note=str(error))
            return
        for check in found.checks:
            label = f"{row.label}: {check.id}"
            yield Measured(label=label, dataset=dataset.name, status=check.status, note=check.summary)
