"""A study's models, each with its parameters from the file and from `--set`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.windows import Windows
from bench.engine.entries import (
    Models,
    Parameters,
    grid_values,
    make_entries,
    named_targets,
    settings_by_model,
)
from bench.engine.grid import each_setting
from bench.models.entry import Entry
from bench.models.registry import MODELS, get_decoder
from bench.studies.file import Study

_EVERY_MODEL = "*"


@dataclass(frozen=True, eq=False)
class StudyModel:
    name: str
    target: Any  # a name, as `--model` takes it, or an object
    settings: Mapping[str, Any]

    def entry(self, windows: Windows, modality: str | None, **changed: Any) -> Entry:
        settings = {**self.settings, **changed}
        return make_entries({self.name: self.target}, {self.name: settings}, windows, modality)[0]


def located(target: str, base: Path) -> str:
    """A model or protocol, with any path in it taken from the study file's folder."""
    location, _, attribute = target.rpartition(":")
    if location.endswith(".py"):
        return f"{base / Path(location).expanduser()}:{attribute}"
    if target.lower().endswith(".zip") or "/" in target:
        return str(base / Path(target).expanduser())
    return target


def choose_models(study: Study, chosen: Models | None, parameters: Parameters) -> dict[str, StudyModel]:
    """The study's models, or the `chosen` ones. `*.epochs=5` sets it in each built-in model that has it."""
    targets = named_targets(chosen) if chosen else {name: name for name in study.models}
    names = list(targets)
    if not names and not study.has_file:
        raise InputError("No model was given. Name one or more, as in --model csp,mdm, or give a --paradigm.")
    if not names:
        raise InputError(
            f'{study.name} lists no models. Give --model, or add a line such as models = ["csp"] '
            'or paradigm = "erp".'
        )
    given = settings_by_model(parameters, [*names, _EVERY_MODEL])
    models = {name: _model(study, name, targets[name], given[name], given[_EVERY_MODEL]) for name in names}
    for parameter in given[_EVERY_MODEL]:
        if not any(parameter in _built_in_parameters(model.target) for model in models.values()):
            raise InputError(
                f"No built-in model of this study has a parameter {parameter!r}. See `bench list`."
            )
    return models


def _model(
    study: Study, name: str, target: Any, given: dict[str, Any], given_to_all: dict[str, Any]
) -> StudyModel:
    """A `target` that is just the name of one of the file's models means that model."""
    in_file = {}
    if isinstance(target, str) and target in study.models:
        in_file = dict(study.models[target])
        target = located(str(in_file.pop("model", target)), study.base)
    known = _built_in_parameters(target)
    shared = {parameter: value for parameter, value in given_to_all.items() if parameter in known}
    searched = {key: grid_values(f"{name}.{key}", values) for key, values in study.grid.get(name, {}).items()}
    settings = in_file | searched | shared | given
    if known:
        for setting in each_setting(name, settings):
            get_decoder(target, setting)  # a wrong parameter is an error, whatever the data
    return StudyModel(name, target, settings)


def _built_in_parameters(target: Any) -> list[str]:
    if not isinstance(target, str) or target.lower() not in MODELS:
        return []
    return list(type(get_decoder(target)).model_fields)
