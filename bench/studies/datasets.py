"""A study's datasets: those of its file, or those that `--data` puts in their place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.sources import DEFAULT_SOURCE, load
from bench.data.sources.study import study_source
from bench.data.windows import Windows
from bench.studies.file import Study, source_label

# The keys of a dataset's table that say where its data are. The others shape its windows.
_ORIGIN_KEYS = ("source", "data", "manifest", "files", "recordings")


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    windows: Windows
    claims_apply: bool  # it is one of the file's datasets, so the file's claims are about it


def load_datasets(study: Study, replacements: Sequence[Any], options: Mapping[str, Any]) -> list[Dataset]:
    if not replacements:
        tables = study.datasets or {study.name: {}}
        return [_listed_dataset(study, name, table, options) for name, table in tables.items()]
    datasets = [_replacement(study, data, options) for data in replacements]
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two datasets are called {name}. Name each, as in --data NAME=SOURCE.")
    return datasets


def _listed_dataset(study: Study, name: str, table: dict[str, Any], options: Mapping[str, Any]) -> Dataset:
    table = study.common | table
    if not table:
        table = {"source": DEFAULT_SOURCE}
    try:
        return Dataset(name, load(study_source(table, study.base, options)), claims_apply=True)
    except InputError as error:
        raise InputError(
            f"Dataset {name}: {error} To run the study on data elsewhere, give --data SOURCE for each "
            "dataset; to try it, give --data simulated."
        ) from None


def _replacement(study: Study, data: Any, options: Mapping[str, Any]) -> Dataset:
    """One that takes the name of a dataset of the file takes its options and its claims as well."""
    if not isinstance(data, str | Path):
        windows = load(data, **options)
        return Dataset(source_label(windows.description.source), windows, claims_apply=False)

    name, source = _name_and_source(str(data))
    if name is None:
        name = _dataset_of_that_kind(study, source)
    if name is None or name not in study.datasets:
        return Dataset(name or source_label(source), load(source, **options), claims_apply=False)

    table = study.common | study.datasets[name]
    shaping = {key: value for key, value in table.items() if key not in _ORIGIN_KEYS}
    windows = load(study_source(shaping | {"source": source}, Path(), options))
    return Dataset(name, windows, claims_apply=not windows.description.simulated)


def _name_and_source(typed: str) -> tuple[str | None, str]:
    """`NAME=SOURCE` gives both. The = of `simulated:effect=0`, or in a file's name, divides nothing."""
    name, equals, source = typed.partition("=")
    if equals and ":" not in name and not Path(typed).exists():
        return name, source
    return None, typed


def _dataset_of_that_kind(study: Study, source: str) -> str | None:
    """A named source, such as shin2018-wg:DIR, takes the place of the file's dataset of that kind."""
    if Path(source).suffix:
        return None
    kind = source_label(source)
    for name, table in study.datasets.items():
        if source_label(str(table.get("source"))) == kind:
            return name
    return kind if kind in study.datasets else None
