"""What users type for `--model` and `--set`, as entries that the engine can run."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.data.windows import Windows
from bench.models.base import Layout
from bench.models.entry import Entry, enter
from bench.models.registry import MODELS

# "csp,mdm", a list of names, or a dict from the name to report to a name or an object.
Models = str | Iterable[str] | Mapping[str, Any]
# {"csp.filters": 4}, {"csp": {"filters": 4}} or ["csp.filters=4"].
Parameters = Mapping[str, Any] | Iterable[str] | None


def make_entries(
    models: Models, parameters: Parameters, windows: Windows, modality: str | None = None
) -> list[Entry]:
    targets = _targets(models)
    settings = settings_by_model(parameters, list(targets))
    layout = Layout.of(windows)
    return [
        enter(name, *_with_submission(target, settings[name]), layout, modality)
        for name, target in targets.items()
    ]


def _targets(models: Models) -> dict[str, Any]:
    if isinstance(models, Mapping):
        targets = {
            str(name): str(model) if isinstance(model, Path) else model for name, model in models.items()
        }
    else:
        given = list(models) if isinstance(models, list | tuple | set) else [models]
        targets = {}
        for model in given:
            if isinstance(model, str | Path):
                names = [name.strip() for name in str(model).split(",") if name.strip()]
                targets |= dict(map(_labelled, names))
            else:
                name = getattr(model, "__name__", type(model).__name__)
                targets[name if name not in targets else f"{name}-{len(targets) + 1}"] = model
    if not targets:
        raise InputError("No model was given. Name one or more, as in --model csp,mdm.")
    return targets


def _labelled(text: str) -> tuple[str, str]:
    """The name to report, and the model: `mine=models.py:net` gives both."""
    label, equals, target = text.partition("=")
    if equals and not Path(text.rpartition(":")[0] or text).exists():
        return label.strip(), target.strip()
    return text.lower() if text.lower() in MODELS else text, text


def settings_by_model(parameters: Parameters, names: list[str]) -> dict[str, dict[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    if isinstance(parameters, Mapping):
        for key, value in parameters.items():
            nested = isinstance(value, Mapping)
            pairs += [(f"{key}.{inner}", each) for inner, each in value.items()] if nested else [(key, value)]
    else:
        for text in [parameters] if isinstance(parameters, str) else parameters or ():
            key, equals, value = text.partition("=")
            pairs.append((key.strip() if equals else "", value.strip() if equals else text))
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in pairs:
        model, _, parameter = key.rpartition(".")
        if not model:
            raise InputError(
                f"Cannot read the setting {key or value!r}. Write MODEL.PARAM=VALUE, as in eegnet.epochs=5."
            )
        # `models.py:net` also answers to `net`.
        meant = [n for n in names if n == model] or [
            n for n in names if model.lower() in (n.lower(), n.rpartition(":")[2].lower())
        ]
        if not meant:
            raise unknown_name("model of this run in --set:", model, names)
        for name in meant:
            settings[name][parameter] = value
    return settings


def _with_submission(target: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A ZIP or a folder becomes the decoder that trains it in confinement."""
    if not isinstance(target, str) or target.lower() in MODELS:
        return target, settings
    path = Path(target).expanduser()
    if not (path.suffix.lower() == ".zip" or path.is_dir()):
        return target, settings
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    from bench.sandbox.archive import content_digest

    located = {"path": str(path.resolve()), "sha256": content_digest(path)}
    return "bench.submission.decoder:SubmissionDecoder", settings | located
