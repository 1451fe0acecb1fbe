"""A study's datasets and models, resolved and checked before anything is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.sources import DEFAULT_SOURCE, load
from bench.data.sources.study import study_source
from bench.data.windows import Windows
from bench.engine.entries import Parameters, make_entries, settings_by_model
from bench.models.entry import Entry
from bench.models.registry import MODELS, get_decoder
from bench.studies.file import Row, Study, source_label

_ORIGINS = ("source", "data", "manifest", "files", "recordings")


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    windows: Windows
    own: bool  # one of the study's datasets, so that its claims are about these data


@dataclass(frozen=True)
class StudyModel:
    target: str
    settings: Mapping[str, Any]

    def entry(self, name: str, windows: Windows, modality: str | None, **changed: Any) -> Entry:
        return make_entries({name: self.target}, {name: {**self.settings, **changed}}, windows, modality)[0]


def datasets(study: Study, swapped: Sequence[Any], options: Mapping[str, Any]) -> list[Dataset]:
    """The study's datasets, or else the `swapped` ones, which may stand in for them by name."""
    if swapped:
        found = [_swapped(study, data, options) for data in swapped]
        names = [dataset.name for dataset in found]
        for name in {name for name in names if names.count(name) > 1}:
            raise InputError(f"Two datasets are called {name}. Name each, as in --data NAME=SOURCE.")
        return found
    found = []
    for name, table in (study.datasets or {study.name: {}}).items():
        table = study.common | table or {"source": DEFAULT_SOURCE}
        try:
            found.append(Dataset(name, load(study_source(table, study.base, options)), own=True))
        except InputError as error:
            raise InputError(
                f"Dataset {name}: {error} To run the study on data elsewhere, give --data SOURCE for each "
                "dataset; to try it, give --data simulated."
            ) from None
    return found


def _swapped(study: Study, data: Any, options: Mapping[str, Any]) -> Dataset:
    if not isinstance(data, str | Path):
        windows = load(data, **options)
        return Dataset(source_label(windows.description.source), windows, own=False)
    name, equals, source = str(data).partition("=")
    if not equals or ":" in name or Path(data).exists():  # as in simulated:effect=0
        source = str(data)
        # A named source, such as shin2018-wg:DIR, takes the place of the study's dataset of that kind.
        kinds = {source_label(str(table.get("source"))): key for key, table in study.datasets.items()}
        name = kinds.get(source_label(source), source_label(source))
        if name not in kinds.values() or Path(source).suffix:
            return Dataset(source_label(source), load(source, **options), own=False)
    if name not in study.datasets:
        return Dataset(name, load(source, **options), own=False)
    shaping = {
        key: value for key, value in (study.common | study.datasets[name]).items() if key not in _ORIGINS
    }
    windows = load(study_source(shaping | {"source": source}, Path(), options))
    return Dataset(name, windows, own=not windows.description.simulated)


def located(target: str, base: Path) -> str:
    """A model or protocol, with any path in it taken from the study file's folder."""
    location, _, attribute = target.rpartition(":")
    if location.endswith(".py"):
        return f"{base / Path(location).expanduser()}:{attribute}"
    is_file = target.lower().endswith(".zip") or (target.lower() not in MODELS and "/" in target)
    return str(base / Path(target).expanduser()) if is_file else target


def models(study: Study, chosen: Sequence[str], parameters: Parameters) -> dict[str, StudyModel]:
    """The study's models, or the `chosen` ones. `*.epochs=5` sets it in each built-in model that has it."""
    names = list(chosen or study.models)
    if not names:
        raise InputError(
            f'{study.name} lists no models. Give --model, or add a line such as models = ["csp"].'
        )
    given = settings_by_model(parameters, [*names, "*"])
    found, used = {}, set[str]()
    for name in names:
        table = dict(study.models.get(name, {}))
        target = located(str(table.pop("model", name)), study.base if name in study.models else Path())
        fields = type(get_decoder(target)).model_fields if target.lower() in MODELS else {}
        shared = {key: value for key, value in given["*"].items() if key in fields}
        used |= shared.keys()
        found[name] = StudyModel(target, table | shared | given[name])
        if fields:
            get_decoder(target, found[name].settings)  # a wrong parameter is an error, whatever the data
    for key in given["*"].keys() - used:
        raise InputError(f"No built-in model of this study has a parameter {key!r}. See `bench list`.")
    return found


def claim(row: Row, dataset: Dataset) -> tuple[float | None, bool]:
    """The row's claim for this dataset, and whether it is about it. Other data get the mean claim."""
    if not isinstance(row.claimed, dict):
        return row.claimed, dataset.own
    if dataset.own or not row.claimed:
        return row.claimed.get(dataset.name), True
    return sum(row.claimed.values()) / len(row.claimed), False
