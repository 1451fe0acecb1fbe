"""Study files (.toml): one source and its preprocessing."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.data.metadata import natural_sorted
from bench.data.recordings import Recordings
from bench.data.sources import prepare
from bench.data.sources.manifest import COLUMNS, RUN_COLUMNS, listed
from bench.data.store import Source
from bench.data.table import column_key
from bench.data.windows import Windows

# Keys that say what to run on the data, and are no concern of the source.
RUN_KEYS = ("datasets", "models", "protocol", "modalities", "seeds", "tables")
_ORIGINS = ("source", "files", "recordings")
_SYNONYMS = {"data": "source", "manifest": "source", "sfreq": "rate", "bandpass": "band", "band_pass": "band"}
_GROUPS = ("preprocessing", "windows")  # tables that only arrange the file


def study(path: Path, *, options: Mapping[str, Any]) -> Source | Windows:
    """A source and its preprocessing, in one file."""
    table = {key: value for key, value in read_study(path).items() if key not in RUN_KEYS}
    try:
        return study_source(table, path.parent, options, name=path.name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_study(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Save it as UTF-8, put text in quotes, "
            "and write paths with /."
        ) from None


def study_source(
    table: Mapping[str, Any], base: Path, overrides: Mapping[str, Any] | None = None, name: str = ""
) -> Source | Windows:
    """What a study's source table describes, for `bench.load`. Its paths start from `base`."""
    options = _flattened(table) | dict(overrides or {})
    name = str(options.pop("name", name))
    origins = {key: options.pop(key) for key in _ORIGINS if key in options}
    if len(origins) != 1:
        raise InputError(
            "A source needs exactly one of `source`, `files` and [[recordings]], above any other [table]; "
            f'this has {" and ".join(origins) or "none"}. For example: source = "manifest.csv".'
        )
    ((key, value),) = origins.items()
    if key != "recordings" and not isinstance(value, str):
        raise InputError(f"`{key}` must be text in quotes, not {value!r}.")
    if key == "source" and value.lower().endswith(".toml"):
        raise InputError("`source` cannot be another study file. Name the data itself.")
    data: str | Recordings = value
    if key != "source":
        rows = _matching(value, base) if key == "files" else _inline(value)
        data = listed(name or "study", rows, base, str(options.pop("event_column", "")))
    source = prepare(data, options, base)
    return replace(source, name=name) if name and isinstance(source, Source) else source


def _flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for typed, value in table.items():
        key = _SYNONYMS.get(column_key(typed), column_key(typed))
        entries = _flattened(value) if key in _GROUPS and isinstance(value, dict) else {key: value}
        if twice := flat.keys() & entries.keys():
            raise InputError(f"`{twice.pop()}` is set twice. Keep one.")
        flat |= entries
    return flat


def _inline(entries: Any) -> dict[str, dict[str, str]]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError("`recordings` must be [[recordings]] tables, each with a path and a subject.")
    for key in {key for entry in entries for key in entry} - set(COLUMNS):
        raise unknown_name("key of [[recordings]] (options go above them):", key, COLUMNS)
    return {
        f"recording {number}": {key: str(value) for key, value in entry.items()}
        for number, entry in enumerate(entries, 1)
    }


def _matching(pattern: str, base: Path) -> dict[str, dict[str, str]]:
    """A manifest's rows for the files that fit a pattern such as `S{subject}/run{run}_{label}.edf`."""
    pattern = Path(pattern.replace("\\", "/")).expanduser().as_posix()
    parts = re.split(r"(\{\w+\}|\*)", pattern)
    expression, fields = "", []
    for index, part in enumerate(parts):
        field = part.strip("{}")
        if index % 2 == 0 or part == "*":
            expression += "[^/]*" if index % 2 else re.escape(part)
        elif field not in RUN_COLUMNS:
            raise unknown_name("field of `files`", field, RUN_COLUMNS)
        else:
            expression += f"(?P={field})" if field in fields else f"(?P<{field}>[^/]+?)"
            fields.append(field)
    if "subject" not in fields:
        raise InputError(
            f"`files` needs {{subject}} where the id stands in the path, "
            f"as in S{{subject}}/*.edf; it is {pattern!r}."
        )
    fixed = parts[0][: parts[0].rfind("/") + 1]  # the folder above the first field
    depth = "/".join("*" * (pattern[len(fixed) :].count("/") + 1))
    paths = natural_sorted(
        fixed + path.relative_to(base / fixed).as_posix() for path in (base / fixed).glob(depth)
    )
    matches = {
        path: re.fullmatch(expression, path, re.IGNORECASE)
        for path in paths
        if not Path(path).name.startswith(".")
    }
    if not any(matches.values()):
        raise InputError(f"No file fits {base / pattern}. Paths start from the study file's folder.")
    return {path: {"path": path, **match.groupdict()} for path, match in matches.items() if match}
