"""The registry of sources, and `load`, which turns what a user typed into stored windows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.core.plugins import load_object, registered, resolve
from bench.data.ingest.windowing import windowed
from bench.data.options import parse_options
from bench.data.paradigms import task_options, with_task_facts
from bench.data.recordings import Recordings
from bench.data.regression import with_eyes_regressed
from bench.data.selection import selected, selection_options
from bench.data.sources.functions import SourceFunction, plug_in
from bench.data.sources.source_file import SourceTable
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
    ".toml": "bench.data.sources.source_file:source_file",
}
FOLDER = "bench.data.sources.bids:bids"

Data = str | Path | SourceTable | Source | Recordings | Windows


def load(data: Data = DEFAULT_SOURCE, **options: Any) -> Windows:
    """Read a source into the cache, or find it there.

    Args:
        data: What `--data` takes, such as a manifest, a BIDS folder or "simulated"; or `Windows`.
        **options: Source options, such as `events`, `window` and `band`. The page on data lists them.

    Returns:
        The windows, which every function takes as its `data`.

    Examples:
        >>> windows = bench.load("simulated:subjects=3", channels="C3,C4")
        >>> windows.signal("eeg").shape
        (144, 2, 480)
    """
    return _load(data, options, Path())


def _load(data: Data, options: Mapping[str, Any], base: Path) -> Windows:
    """Paths in `data` start from `base`."""
    options = {name: value for name, value in options.items() if value is not None}
    task = task_options(options)
    regress = parse_options({"regress": options.pop("regress", None)}).regress
    if isinstance(data, str | Path):
        data, options = _locate(str(data), base).call(options)
    if isinstance(data, SourceTable):
        windows = _load_table(data, options)
    elif isinstance(data, Recordings):
        windows = stored(windowed(data, options))
    elif isinstance(data, Source | Windows):
        windows = _select(data, options)
    else:
        raise _not_a_source(data)
    if regress:
        windows = with_eyes_regressed(windows)
    return with_task_facts(windows, task)


def find_source(
    data: Data, options: Mapping[str, Any], base: Path = Path()
) -> tuple[Recordings | Source | Windows, dict[str, Any]]:
    """What `data` names, as yet uncut, and the options that `load` would apply to it, a TOML file's too."""
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, str | Path):
        # As in `_load`, this step is applied to the windows, so a source's function must not see it.
        last_step = {"regress": options.pop("regress")} if "regress" in options else {}
        data, options = _locate(str(data), base).call(options)
        options |= last_step
    if isinstance(data, SourceTable):
        return find_source(*data.unpack(options), data.base)
    if not isinstance(data, Recordings | Source | Windows):
        raise _not_a_source(data)
    return data, options


def _not_a_source(data: object) -> InputError:
    return InputError(f"A {type(data).__name__} is not a source. Use bench.from_arrays or bench.from_epochs.")


def plain_folder(data: Data) -> Path | None:
    """The folder that `data` names, if it names one that is not BIDS."""
    if not isinstance(data, str | Path) or not data or str(data).partition(":")[0].lower() in NAMED:
        return None
    path = Path(data).expanduser()
    return path if path.is_dir() and not _is_bids(path) else None


def _is_bids(folder: Path) -> bool:
    # This imports the readers of signal files, which most sources never need.
    from bench.data.sources.bids import is_bids

    return is_bids(folder)


def _select(data: Source | Windows, options: Mapping[str, Any]) -> Windows:
    """What the options choose from windows that are already cut."""
    name = data.name if isinstance(data, Source) else data.description.source
    selection = selection_options(options, name)
    windows = stored(data) if isinstance(data, Source) else data
    if selection.given():
        windows = stored(selected(windows, selection))
    return windows


def _load_table(table: SourceTable, overrides: Mapping[str, Any]) -> Windows:
    try:
        data, options = table.unpack(overrides)
        windows = _load(data, options, table.base)
    except InputError as error:
        if table.file is None:
            raise
        raise InputError(f"{table.file}: {error}") from error
    return windows.described(source=table.name) if table.name else windows


def _locate(text: str, base: Path) -> SourceFunction:
    """The function behind what the user typed."""
    name, _, argument = text.partition(":")
    if argument and (base / argument).exists():
        argument = str(base / argument)  # a folder named in a TOML file lies beside that file
    if name.lower() in NAMED:
        return SourceFunction(text, load_object(NAMED[name.lower()]), (argument,))

    path = base / Path(text).expanduser()
    if text and path.is_dir():
        from bench.data.sources.manifest import MANIFEST_NAME

        if _is_bids(path) or not (path / MANIFEST_NAME).is_file():
            return SourceFunction(text, load_object(FOLDER), (path,))
        path /= MANIFEST_NAME
    if path.is_file():
        return SourceFunction(text, load_object(_file_reader(path)), (path,))

    known = registered("source", NAMED)
    if name in known:
        return plug_in(text, load_object(known[name]), argument)
    location, _, attribute = text.rpartition(":")
    if location.endswith(".py"):
        script = base / Path(location).expanduser()
        return plug_in(text, load_object(f"{script}:{attribute}"))
    if all(part.isidentifier() for part in (*location.split("."), attribute)):
        return plug_in(text, resolve("source", text, {}))
    if _looks_like_a_path(text):
        raise InputError(f"{path} does not exist. Check the path.")
    raise unknown_name("source or path", name, known)


def _file_reader(path: Path) -> str:
    if path.suffix.lower() not in FILES:
        raise InputError(
            f"{path} is not a source: give a folder or a file ending in {', '.join(FILES)}. Recordings are "
            f"listed in a manifest, and `bench data {path.parent}` writes one."
        )
    return FILES[path.suffix.lower()]


def _looks_like_a_path(text: str) -> bool:
    name, _, argument = text.partition(":")
    if len(name) == 1:
        return True  # C: is a drive
    if argument:
        return False
    return bool(Path(text).suffix) or len(Path(text).parts) > 1
