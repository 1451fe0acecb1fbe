"""The registry of sources, and `load`, which turns what a user typed into stored windows."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.core.plugins import load_object, registered, resolve
from bench.data.options import SELECTING, Options
from bench.data.recordings import Recordings, windowed
from bench.data.selection import selected, selection_options
from bench.data.store import Source, stored
from bench.data.windows import Windows

DEFAULT_SOURCE = "simulated"

# Each function returns Recordings, which take every option, or a Source or Windows, which are already
# cut. Its keyword-only parameters are options of its own; one called `options` receives them all.
# NAME[:ARGUMENT] -> function(argument, ...)
NAMED = {
    "simulated": "bench.data.sources.simulated:simulated",
    "eegmat": "bench.data.sources.datasets.eegmat:eegmat",
    "proteus": "bench.data.sources.datasets.proteus:proteus",
    "shin2017-mi": "bench.data.sources.datasets.shin2017:imagery",
    "shin2017-ma": "bench.data.sources.datasets.shin2017:arithmetic",
    "shin2018-nback": "bench.data.sources.datasets.shin2018:nback",
    "shin2018-dsr": "bench.data.sources.datasets.shin2018:dsr",
    "shin2018-wg": "bench.data.sources.datasets.shin2018:word_generation",
    "moabb": "bench.data.sources.datasets.moabb:moabb",
}
# A file's suffix -> function(path, ...)
FILES = {
    ".npz": "bench.data.sources.npz:windows_file",
    ".csv": "bench.data.sources.manifest:manifest",
    ".tsv": "bench.data.sources.manifest:manifest",
    ".toml": "bench.data.sources.study:study",
}
FOLDER = "bench.data.sources.bids:bids"

Data = str | Path | Source | Recordings | Windows


def load(data: Data = DEFAULT_SOURCE, **options: Any) -> Windows:
    """The windows of a source, as `--data` names it, under the options of docs/data.md."""
    source = prepare(data, options)
    return source if isinstance(source, Windows) else stored(source)


def prepare(data: Data, options: Mapping[str, Any], base: Path = Path()) -> Source | Windows:
    """What `load` stores. Paths in `data` start from `base`."""
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, str | Path):
        function, arguments = _locate(str(data), base)
        takes_all = "options" in _keywords(function)
        own = options if takes_all else _own_options(function, options, str(data))
        made = _call(function, arguments, {"options": own} if takes_all else own, str(data))
        if not isinstance(made, Source | Recordings | Windows):
            raise InputError(
                f"{data} gave a {type(made).__name__}, not windows. "
                "Return what bench.from_arrays, bench.from_epochs or bench.load returns."
            )
        data, options = made, {name: value for name, value in options.items() if name not in own}
    if isinstance(data, Recordings):
        return windowed(data, options)
    if not isinstance(data, Source | Windows):
        raise InputError(
            f"A {type(data).__name__} is not a source. Use bench.from_arrays or bench.from_epochs."
        )
    selection = selection_options(options, data.name if isinstance(data, Source) else data.description.source)
    return selected(load(data), selection) if selection.given() else data


def _locate(text: str, base: Path) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The function behind `text`, and its positional arguments."""
    name, _, argument = text.partition(":")
    path = base / Path(text).expanduser()
    if name.lower() in NAMED:
        return load_object(NAMED[name.lower()]), (_rebased(argument, base),)
    if text and path.is_dir():
        return load_object(FOLDER), (path,)
    if path.is_file():
        if path.suffix.lower() not in FILES:
            raise InputError(
                f"{path} is not a source: give a BIDS folder or a file ending in {', '.join(FILES)}. "
                "Recordings are listed in a manifest, a CSV file with the columns path and subject."
            )
        return load_object(FILES[path.suffix.lower()]), (path,)
    known = registered("source", NAMED)
    if name in known:
        return _plug_in(load_object(known[name]), _rebased(argument, base), text)
    location, _, attribute = text.rpartition(":")
    if location.endswith(".py"):
        return _plug_in(load_object(f"{base / Path(location).expanduser()}:{attribute}"), "", text)
    if attribute.isidentifier() and all(part.isidentifier() for part in location.split(".")):
        return _plug_in(resolve("source", text, {}), "", text)
    if len(name) == 1 or (not argument and (path.suffix or len(Path(text).parts) > 1)):  # C: is a drive
        raise InputError(f"{path} does not exist. Check the path.")
    raise unknown_name("source or path", name, known)


def _rebased(argument: str, base: Path) -> str:
    """A folder named in a study file lies beside that file."""
    return str(base / argument) if argument and (base / argument).exists() else argument


def _plug_in(target: Any, argument: str, text: str) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """A user's source is windows, or a function that returns them."""
    if not callable(target):
        return lambda: target, ()
    parameters = inspect.signature(target).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if argument and not positional:
        raise InputError(f"The source {text} takes no argument. Leave out the colon and what follows it.")
    return target, (argument,) if argument or any(p.default is p.empty for p in positional) else ()


def _call(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any], text: str
) -> Any:
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        if isinstance(error, InputError) or getattr(function, "__module__", "").startswith("bench."):
            raise
        raise InputError(f"The source {text} raised {type(error).__name__}: {error}") from error


def _keywords(function: Callable[..., Any]) -> list[str]:
    return [p.name for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY]


def _own_options(function: Callable[..., Any], options: Mapping[str, Any], text: str) -> dict[str, Any]:
    """The options that a source's function takes itself."""
    named = _keywords(function)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())
    own = {}
    for name, value in options.items():
        # `subjects=5` is a count, for a source that makes its subjects; ids come as text or in lists.
        count = name in SELECTING and isinstance(value, int)
        if name in named or (takes_any and (count or name not in Options.model_fields)):
            own[name] = value
        elif name not in Options.model_fields:
            raise unknown_name(f"option for {Path(text).name}:", name, [*named, *Options.model_fields])
    return own
