"""What users type for `--model` and `--set`, as entries that the engine can run."""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.core.errors import InputError, unknown_name
from bench.data.windows import Windows
from bench.engine.grid import entry_with_grid
from bench.models.base import Layout
from bench.models.entry import Entry, GridValues, make_entry
from bench.models.registry import MODELS, plain_spelling


class ParameterValue(NamedTuple):
    key: str  # MODEL.PARAM
    value: Any

    def __str__(self) -> str:
        values = self.value if isinstance(self.value, GridValues) else [self.value]
        return f"{self.key}={','.join(map(str, values))}"


# "csp,mdm", a list of names, or a dict from the name to report to a name or an object.
Models = str | Iterable[str] | Mapping[str, Any]
# {"csp.filters": 4}, {"csp": {"filters": 4}} or ["csp.filters=4"].
Parameters = Mapping[str, Any] | Iterable[str | ParameterValue] | None

_LIST_OR_VALUE = re.compile(r"\[[^\]]*\]|[^,\s][^,]*")


def make_entries(
    models: Models, parameters: Parameters, windows: Windows, modality: str | None = None
) -> list[Entry]:
    targets = named_targets(models)
    settings = settings_by_model(parameters, list(targets))
    layout = Layout.of(windows)
    command_id = uuid.uuid4().hex
    entries = []
    for name, given in targets.items():
        target, its_settings = _with_submission(given, settings[name])
        make = partial(make_entry, name, target, available=layout, modality=modality, command_id=command_id)
        entries.append(entry_with_grid(name, its_settings, make))
    return entries


def named_targets(models: Models) -> dict[str, Any]:
    """Each model by the name to report."""
    targets: dict[str, Any] = {}
    if isinstance(models, Mapping):
        for name, model in models.items():
            _add_target(targets, str(name), str(model) if isinstance(model, Path) else model)
    else:
        for model in models if isinstance(models, list | tuple | set) else [models]:
            _add_unnamed(targets, model)
    if not targets:
        raise InputError("No model was given. Name one or more, as in --model csp,mdm.")
    return targets


def _add_unnamed(targets: dict[str, Any], model: Any) -> None:
    """Add an object under its class's or function's name, or each model of a text such as "csp,mdm"."""
    if not isinstance(model, str | Path):
        name = getattr(model, "__name__", type(model).__name__)
        if name in targets:
            name = f"{name}-{len(targets) + 1}"
        _add_target(targets, name, model)
        return
    for text in str(model).split(","):
        if text.strip():
            _add_target(targets, *_labelled(text.strip()))


def _add_target(targets: dict[str, Any], name: str, target: Any) -> None:
    if name in targets and not _same_model(targets[name], target):
        raise InputError(
            f"--model gives the name {name!r} to both {targets[name]} and {target}. "
            "Give each a name of its own, as in a=csp,b=mdm."
        )
    targets[name] = target


def _same_model(first: Any, second: Any) -> bool:
    if isinstance(first, str) and isinstance(second, str) and first.lower() in MODELS:
        return first.lower() == second.lower()
    return _same_value(first, second)


def _same_value(first: Any, second: Any) -> bool:
    return first is second or (isinstance(first, str | int | float) and str(first) == str(second))


def _labelled(text: str) -> tuple[str, str]:
    """The name to report, and the model: `mine=models.py:net` gives both."""
    label, equals, target = text.partition("=")
    path = text.rpartition(":")[0] or text
    if equals and not Path(path).exists():  # a folder's name may hold an equals sign too
        return label.strip(), target.strip()
    if text.lower() in MODELS:
        return text.lower(), text
    return text, text


def with_grid(parameters: Parameters, grid: Parameters) -> Parameters:
    """`parameters`, and as `GridValues` those of `grid`, which gives several values for each."""
    if not grid:
        return parameters
    searched = [(key, grid_values(key, values)) for key, values in _keys_and_values(grid)]
    return [ParameterValue(*pair) for pair in (*_keys_and_values(parameters), *searched)]


def grid_values(key: str, values: Any) -> GridValues:
    """From a sequence, or from text in which commas part the values, but for those within brackets."""
    if isinstance(values, str):
        values = [value.strip() for value in _LIST_OR_VALUE.findall(values)]
    elif hasattr(values, "tolist"):
        values = values.tolist()
    if not isinstance(values, Sequence) or len(values) < 2:
        raise InputError(
            f"--grid {key} needs two or more values, as in csp.filters=2,4,6. Give a single one with --set."
        )
    return GridValues(values)


def settings_by_model(parameters: Parameters, names: list[str]) -> dict[str, dict[str, Any]]:
    """The parameters that `--set` gives each of the models `names`."""
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in _keys_and_values(parameters):
        model, _, parameter = key.rpartition(".")
        if not model:
            raise _unreadable_setting(key)
        for name in _models_meant(model, names):
            _require_one_value(name, settings[name], parameter, value)
            settings[name][parameter] = value
    return settings


def _keys_and_values(parameters: Parameters) -> Iterator[tuple[str, Any]]:
    """Each MODEL.PARAM with its value."""
    if isinstance(parameters, Mapping):
        for key, value in parameters.items():
            if isinstance(value, Mapping):
                yield from ((f"{key}.{parameter}", inner) for parameter, inner in value.items())
            else:
                yield key, value
        return
    texts = [parameters] if isinstance(parameters, str) else parameters or ()
    for text in texts:
        if isinstance(text, ParameterValue):
            yield text
            continue
        key, equals, value = text.partition("=")
        if not equals:
            raise _unreadable_setting(text)
        yield key.strip(), value.strip()


def _unreadable_setting(text: str) -> InputError:
    return InputError(f"Cannot read the setting {text!r}. Write MODEL.PARAM=VALUE, as in eegnet.epochs=5.")


def _models_meant(model: str, names: list[str]) -> list[str]:
    """`models.py:net` also answers to `net`, in any case."""
    if model in names:
        return [model]
    meant = [name for name in names if model.lower() in (name.lower(), name.rpartition(":")[2].lower())]
    if not meant:
        raise unknown_name("model of this run in --set:", model, names)
    return meant


def _require_one_value(model: str, settings: Mapping[str, Any], parameter: str, value: Any) -> None:
    for earlier, earlier_value in settings.items():
        if plain_spelling(earlier) == plain_spelling(parameter) and not _same_value(earlier_value, value):
            raise InputError(
                f"{model}.{parameter} is given both {earlier_value} and {value}. Keep one. "
                "To compare them, give the model two names, as in --model a=csp,b=csp, and set each."
            )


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
