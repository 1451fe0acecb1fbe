"""A study file that is given as `--data` keeps its say in what is run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bench.engine.entries import Parameters
from bench.stats.measurement import Metric
from bench.studies.overrides import Overrides

if TYPE_CHECKING:
    from bench.studies.file import Study


def study_in(data: Any) -> "Study | None":
    """The study, if `data` names the file of one."""
    if not isinstance(data, str | Path):
        return None
    path = Path(data).expanduser()
    if path.suffix.lower() != ".toml" or not path.is_file():
        return None
    from bench.studies.file import load_study  # not on the path of a plain run

    return load_study(path)


def lists_models(data: Any) -> bool:
    """A file that lists none is only a source."""
    study = study_in(data)
    return study is not None and bool(study.models)


def needs_several_runs(study: "Study", modality: str | None) -> bool:
    several_modalities = len(study.modalities) > 1 and modality is None
    return bool(study.datasets or study.variants or several_modalities)


def protocol_of(study: "Study | None") -> str | None:
    """The one that the file names, if it names one."""
    if study is None or "protocol" not in study.model_fields_set:
        return None
    from bench.studies.models import located

    return located(study.protocol, study.base)


class ModelChoices(NamedTuple):
    models: Any
    parameters: Parameters
    modality: str | None
    metric: Metric | None


def model_choices(data: Any, model: Any, parameters: Parameters, modality: str | None = None) -> ModelChoices:
    """For a command that fits one model: that model as a run on the same `data` would fit it."""
    chosen = Overrides(models=model, parameters=parameters, modality=modality)
    if model is not None:
        chosen = with_choices_of(study_in(data), chosen)
    return ModelChoices(chosen.models, chosen.parameters, chosen.modality, chosen.metric)


def with_choices_of(study: "Study | None", given: Overrides) -> Overrides:
    """For a single run: what was given, and otherwise what the file says."""
    if study is None:
        return given
    from bench.studies.models import choose_models

    only_modality = study.modalities[0] if len(study.modalities) == 1 else None
    chosen = replace(
        given,
        protocol=given.protocol or protocol_of(study),
        modality=given.modality or only_modality,
        metric=given.metric or study.metric,
        seeds=given.chosen_seeds(study.seeds),
        shots=given.shots or study.shots,
    )
    if not study.models:
        return chosen
    models = choose_models(study, given.models, given.parameters)
    return replace(
        chosen,
        models={name: model.target for name, model in models.items()},
        parameters={name: model.settings for name, model in models.items()},
    )
