"""Source files (.toml): one source and its preprocessing. A study file takes the same keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.files import read_toml
from bench.data.recordings import Recordings
from bench.data.table import column_key

# The keys of a study file that say what to run on the data. They are no concern of the source.
RUN_KEYS = (
    "datasets",
    "models",
    "protocol",
    "modalities",
    "seeds",
    "shots",
    "variants",
    "tables",
    "metric",
    "grid",
    "resume",
    "against",
)
_ORIGINS = ("source", "files", "recordings")
_SYNONYMS = {"data": "source", "manifest": "source", "sfreq": "rate", "bandpass": "band", "band_pass": "band"}
_GROUPS = ("preprocessing", "windows")  # tables that only arrange the file


@dataclass(frozen=True)
class SourceTable:
    """The keys of a source file or a study file that describe one source, for `bench.load`."""

    table: Mapping[str, Any]
    base: Path  # where its paths start
    name: str = ""  # what results call the source, if not by its usual name
    file: Path | None = None  # for messages

    def unpack(self, overrides: Mapping[str, Any]) -> tuple[str | Recordings, dict[str, Any]]:
        """The data that the table names, and its options."""
        options = _flattened(self.table) | dict(overrides)
        options.pop("name", None)
        key = _origin(options)
        value = options.pop(key)
        if key == "source":
            return value, options
        # This imports the readers of signal files, which most sources never need.
        from bench.data.sources.listed_recordings import listed_recordings

        event_column = str(options.pop("event_column", ""))
        encoding = options.get("encoding")
        name = self.name or "study"
        return listed_recordings(name, key, value, self.base, event_column, encoding), options


def source_file(path: Path) -> SourceTable:
    """A source and its preprocessing, in one file."""
    keys = read_toml(path)
    table = {key: value for key, value in keys.items() if key not in RUN_KEYS}
    if "datasets" in keys and not _flattened(table).keys() & set(_ORIGINS):
        raise InputError(
            f"{path} is a study of several datasets, which only `bench run` takes. Give one dataset's "
            "source, or move its keys to a source file that the study names."
        )
    return SourceTable(table, path.parent, str(table.get("name", path.name)), path)


def source_table(
    table: Mapping[str, Any], base: Path, overrides: Mapping[str, Any] | None = None, name: str = ""
) -> SourceTable:
    """One of a study's source tables, with the flags that override it."""
    options = _flattened(table) | dict(overrides or {})
    return SourceTable(options, base, str(options.get("name", name)))


def _origin(options: Mapping[str, Any]) -> str:
    """The one key that names the data."""
    keys = [key for key in _ORIGINS if key in options]
    if len(keys) != 1:
        raise InputError(
            "A source needs exactly one of `source`, `files` and [[recordings]], above any other [table]; "
            f'this has {" and ".join(keys) or "none"}. For example: source = "manifest.csv".'
        )
    key = keys[0]
    if key != "recordings" and not isinstance(options[key], str):
        raise InputError(f"`{key}` must be text in quotes, not {options[key]!r}.")
    if key == "source" and options[key].lower().endswith(".toml"):
        raise InputError("`source` cannot be another TOML file. Name the data itself.")
    return key


def _flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    """Every option under its usual name, whichever group it stands in."""
    flat: dict[str, Any] = {}
    for typed, value in table.items():
        key = _SYNONYMS.get(column_key(typed), column_key(typed))
        is_group = key in _GROUPS and isinstance(value, dict)
        entries = _flattened(value) if is_group else {key: value}
        twice = flat.keys() & entries.keys()
        if twice:
            raise InputError(f"`{min(twice)}` is set twice. Keep one.")
        flat |= entries
    return flat
