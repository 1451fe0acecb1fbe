"""A study's datasets: those of its file, or those that `--data` puts in their place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.core.errors import AlreadyCutError, InputError
from bench.data.sources import DEFAULT_SOURCE, load
from bench.data.sources.source_file import source_table
from bench.data.windows import Windows
from bench.studies.file import Study, source_label

# The keys of a dataset's table that say where its data are. The others shape its windows.
_ORIGIN_KEYS = ("source", "data", "manifest", "files", "recordings")


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    variants: Mapping[str | None, Windows]  # those that apply to it; under None if the study has none
    claims_apply: bool  # it is one of the file's datasets, so the file's claims are about it

    @property
    def windows(self) -> Windows:
        """Those of the first variant."""
        return next(iter(self.variants.values()))


def load_datasets(study: Study, replacements: Sequence[Any], options: Mapping[str, Any]) -> list[Dataset]:
    datasets = _datasets(study, replacements, options)
    for variant in study.variants:
        if not any(variant in dataset.variants for dataset in datasets):
            raise InputError(f"The variant {variant} needs recordings, but all the windows are already cut.")
    return datasets


def _datasets(study: Study, replacements: Sequence[Any], options: Mapping[str, Any]) -> list[Dataset]:
    if not replacements:
        tables = study.datasets or {study.name or DEFAULT_SOURCE: {}}
        return [_listed_dataset(study, name, table, options) for name, table in tables.items()]
    datasets = [_replacement(study, data, options) for data in replacements]
    names = [dataset.name for dataset in datasets]
    for place, (name, data) in enumerate(zip(names, replacements, strict=True)):
        if names.count(name) == 1:
            continue
        if isinstance(data, str | Path):
            raise InputError(f"Two datasets are called {name}. Name each, as in --data NAME=SOURCE.")
        # Windows that were loaded in Python have no name to give.
        datasets[place] = replace(datasets[place], name=f"{name}-{place + 1}")
    return datasets


def _variants(
    study: Study, load_with: Callable[[Mapping[str, Any]], Windows], options: Mapping[str, Any]
) -> dict[str | None, Windows]:
    """The windows under each of the study's variants, whose options go before any others.

    Windows that are already cut go without any later variant that needs recordings.
    """
    if not study.variants:
        return {None: load_with(options)}
    variants: dict[str | None, Windows] = {}
    for name, changed in study.variants.items():
        try:
            variants[name] = load_with({**options, **changed})
        except InputError as error:
            if variants and isinstance(error, AlreadyCutError):
                continue
            raise InputError(f"In the variant {name}: {error}") from None
    return variants


def _load_table(table: Mapping[str, Any], base: Path, options: Mapping[str, Any]) -> Windows:
    """Its `source` may be a source's own TOML file, whose options the table's then replace."""
    source = table.get("source")
    if isinstance(source, str) and source.lower().endswith(".toml"):
        others = {key: value for key, value in table.items() if key not in ("source", "name")}
        return load(base / Path(source).expanduser(), **(others | dict(options)))
    return load(source_table(table, base, options))


def _listed_dataset(study: Study, name: str, table: dict[str, Any], options: Mapping[str, Any]) -> Dataset:
    table = study.common | table
    if not table:
        table = {"source": DEFAULT_SOURCE}
    try:
        return Dataset(
            name, _variants(study, partial(_load_table, table, study.base), options), claims_apply=True
        )
    except InputError as error:
        raise InputError(f"Dataset {name}: {error} {_remedy(study, error)}".rstrip()) from None


def _remedy(study: Study, error: InputError) -> str:
    """For a dataset of the file that cannot be loaded."""
    if isinstance(error, AlreadyCutError) and len(study.datasets) > 1:
        return "To leave this dataset out, give --data NAME for each of the others."
    if study.shipped:
        return (
            "To run the study on data elsewhere, give --data SOURCE for each dataset; to try it, give "
            "--data simulated."
        )
    return ""


def _replacement(study: Study, data: Any, options: Mapping[str, Any]) -> Dataset:
    """A bare name is the file's dataset. A source that takes such a name takes its options and claims too."""
    if isinstance(data, str) and data in study.datasets and not study.shipped:
        return _listed_dataset(study, data, study.datasets[data], options)
    name = None
    if isinstance(data, str | Path):
        name, data = _name_and_source(str(data))
        name = name or _dataset_of_that_kind(study, data)
    if name is not None and name in study.datasets:
        table = study.common | study.datasets[name]
        shaping = {key: value for key, value in table.items() if key not in _ORIGIN_KEYS}
        variants = _variants(study, partial(_load_table, shaping | {"source": data}, Path()), options)
        simulated = next(iter(variants.values())).description.simulated
        return Dataset(name, variants, claims_apply=not simulated)

    variants = _variants(study, lambda changed: load(data, **changed), options)
    source = data if isinstance(data, str) else next(iter(variants.values())).description.source
    return Dataset(name or source_label(source), variants, claims_apply=False)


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
