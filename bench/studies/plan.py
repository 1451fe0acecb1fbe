"""The runs that a study's tables need, found and checked before anything is fitted."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from bench.core.errors import InputError
from bench.data.windows import Windows
from bench.engine.plan import plan_folds
from bench.engine.usual_models import usual_models
from bench.report.page import file_name
from bench.stats.measurement import USUAL_METRIC
from bench.studies.datasets import Dataset, load_datasets
from bench.studies.file import Row, Study, TableSpec
from bench.studies.models import StudyModel, choose_models, located
from bench.studies.overrides import Overrides

SCORED_MEASURES = ("score", "accuracy", "recall")  # their tables need runs


class Condition(NamedTuple):
    """What the models of one run share, apart from the seed."""

    dataset: Dataset
    protocol: str
    modality: str | None
    variant: str | None

    @property
    def windows(self) -> Windows:
        return self.dataset.variants[self.variant]


class StudyPlan:
    """A model is passed over where the data do not suit it. One that suits none is an error."""

    def __init__(self, study: Study, overrides: Overrides) -> None:
        self.study = study
        self.overrides = overrides
        self.models_by_paradigm = not (overrides.models or study.models)
        if self.models_by_paradigm:
            self.datasets = load_datasets(study, overrides.data, overrides.options)
            self.models = choose_models(study, _usual_models(self.datasets), overrides.parameters)
        else:  # a slip in a model's name is found before the data are read
            self.models = choose_models(study, overrides.models, overrides.parameters)
            self.datasets = load_datasets(study, overrides.data, overrides.options)
        self.protocol = overrides.protocol or located(study.protocol, study.base)
        self.metric = overrides.metric or study.metric  # None leaves it to each dataset's paradigm
        self.seeds = overrides.chosen_seeds(study.seeds)
        self.shots = overrides.shots or study.shots
        self.modalities: Sequence[Any] = study.modalities or [None]
        if overrides.modality:
            self.modalities = [overrides.modality.lower()]
        self.variants: Sequence[str | None] = [*study.variants] or [None]
        self.tables = [*self._tables_of_the_file(), self._table_of_all_models()]
        # With several modalities or variants, it is that model's first row. --model may have left it out.
        self.against = next((row.label for row in self.tables[-1].rows if row.model == study.against), None)

        self.runs: dict[Condition, list[StudyModel]] = {}
        self.unsuited: dict[tuple[Condition, str], str] = {}  # why a model is passed over there
        for dataset in self.datasets:
            for table in self.tables:
                self._add_runs(dataset, table)
        self._require_every_model_to_run()
        self._require_protocols_to_fit()

    def condition(self, dataset: Dataset, row: Row) -> Condition:
        return Condition(
            dataset,
            row.protocol or self.protocol,
            row.modality or self.modalities[0],
            row.variant or self.variants[0],
        )

    def folder_of(self, dataset: Dataset) -> str:
        return file_name(self.datasets.index(dataset) + 1, dataset.name)

    def changes(self) -> dict[str, Any]:
        """The overrides that may move a figure away from its claim, by the name of their flag."""
        if not self.study.has_file:
            return {}
        overrides = self.overrides
        changes = {
            "protocol": overrides.protocol if overrides.protocol != self.study.protocol else None,
            "modality": overrides.modality,
            "metric": overrides.metric if overrides.metric != (self.study.metric or USUAL_METRIC) else None,
            "shots": overrides.shots if overrides.shots != self.study.shots else None,
            "set": overrides.parameters,
            **overrides.options,
        }
        return {flag: value for flag, value in changes.items() if value not in (None, "", [], (), {})}

    def _tables_of_the_file(self) -> list[TableSpec]:
        """Without the rows of models that are not run."""
        tables = []
        for table in self.study.tables:
            rows = [self._located(row) for row in table.rows if not row.model or row.model in self.models]
            if rows:
                tables.append(table.model_copy(update={"rows": rows}))
        return tables

    def _located(self, row: Row) -> Row:
        if row.protocol is None:
            return row
        return row.model_copy(update={"protocol": located(row.protocol, self.study.base)})

    def _table_of_all_models(self) -> TableSpec:
        rows = [
            Row(model=name, modality=modality, variant=variant)
            for name, modality, variant in product(self.models, self.modalities, self.variants)
        ]
        return TableSpec(title="All models", rows=rows, reference=rows[0].label if len(rows) > 1 else None)

    def _add_runs(self, dataset: Dataset, table: TableSpec) -> None:
        for row in table.rows:
            condition = self.condition(dataset, row)
            if condition.variant not in dataset.variants:
                self.unsuited[condition, row.model] = "The variant needs recordings, not windows already cut."
                continue
            if not row.model:
                continue
            model = self.models[row.model]
            if model in self.runs.get(condition, []):
                continue
            description = dataset.windows.description
            if self.models_by_paradigm and model.name not in usual_models(description):
                self.unsuited[condition, model.name] = f"It is no baseline for {description.paradigm}."
                continue
            try:
                model.entry(condition.windows, condition.modality)
            except InputError as error:
                self.unsuited[condition, model.name] = _first_sentence(str(error))
                continue
            if table.measure in SCORED_MEASURES:
                self.runs.setdefault(condition, []).append(model)

    def _require_every_model_to_run(self) -> None:
        if self.models_by_paradigm and self.runs:
            return  # the user named none of them
        for model in self.models.values():
            if not any(model in models for models in self.runs.values()):
                model.entry(self.datasets[0].windows, self.modalities[0])  # raises, with the whole reason

    def _require_protocols_to_fit(self) -> None:
        splits = dict.fromkeys((each.dataset, each.windows, each.protocol) for each in self.runs)
        for dataset, windows, protocol in splits:
            try:
                plan_folds(windows, protocol, self.seeds[0], shots=self.shots)
            except InputError as error:
                raise InputError(f"Dataset {dataset.name}: {error}") from None


def _usual_models(datasets: Sequence[Dataset]) -> list[str]:
    """Those of every dataset's paradigm. There are none if no dataset has a paradigm."""
    descriptions = [dataset.windows.description for dataset in datasets]
    if not any(description.paradigm for description in descriptions):
        return []
    return list(dict.fromkeys(name for description in descriptions for name in usual_models(description)))


def _first_sentence(text: str) -> str:
    """Of an error's message, the cause without the remedy."""
    return text.partition(". ")[0].rstrip(".") + "."
