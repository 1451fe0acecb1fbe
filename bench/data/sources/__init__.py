"""The registry of sources, and `load`, which turns what a user typed into stored windows."""

from pathlib import Path
from typing import Any

from bench.data.store import Source, stored
from bench.data.windows import Windows
from bench.errors import InputError
from bench.plugins import resolve

DEFAULT_SOURCE = "simulated"

# NAME[:ARGUMENT] -> function(argument, **options) -> Source
NAMED = {
    "simulated": "bench.data.sources.simulated:simulated",
}
# A file's suffix -> function(path, **options) -> Source
FILES = {
    ".npz": "bench.data.sources.npz:windows_file",
}

Data = str | Path | Source | Windows


def load(data: Data = DEFAULT_SOURCE, **options: Any) -> Windows:
    """The windows of a source, as `--data` names it."""
    if isinstance(data, Windows):
        return data
    return stored(data if isinstance(data, Source) else _source(str(data), options))


def _source(text: str, options: dict[str, Any]) -> Source:
    name, _, argument = text.partition(":")
    path = Path(text).expanduser()
    if name.lower() not in NAMED and path.suffix.lower() in FILES:
        if not path.is_file():
            raise InputError(f"{path} does not exist. Check the path.")
        return resolve("source", path.suffix, FILES)(path, **options)
    return resolve("source", name, NAMED)(argument, **options)
