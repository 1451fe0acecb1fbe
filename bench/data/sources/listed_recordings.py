"""The recordings that a source file lists itself, by a pattern of paths or in [[recordings]] tables."""

import re
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.data.metadata import natural_sorted
from bench.data.recordings import Recordings
from bench.data.sources.manifest import COLUMNS, RUN_COLUMNS, listed

_WILDCARD = re.compile(r"(\{\w+\}|\*)")  # in a pattern of files


def listed_recordings(
    name: str, key: str, value: Any, base: Path, event_column: str, encoding: str | None
) -> Recordings:
    """`key` is `files` or `recordings`, and `value` is what the source file gives for it."""
    rows = _matching(value, base) if key == "files" else _inline(value)
    return listed(name, rows, base, event_column, encoding)


def _inline(entries: Any) -> dict[str, dict[str, str]]:
    """A manifest's rows from [[recordings]] tables."""
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError("`recordings` must be [[recordings]] tables, each with a path and a subject.")
    rows = {}
    for number, entry in enumerate(entries, 1):
        unknown = entry.keys() - COLUMNS
        if unknown:
            raise unknown_name("key of [[recordings]] (options go above them):", min(unknown), COLUMNS)
        rows[f"recording {number}"] = {key: str(value) for key, value in entry.items()}
    return rows


def _matching(pattern: str, base: Path) -> dict[str, dict[str, str]]:
    """A manifest's rows for the files that fit a pattern such as `S{subject}/run{run}_{label}.edf`."""
    pattern = Path(pattern.replace("\\", "/")).expanduser().as_posix()
    expression = _expression(pattern)
    rows = {}
    for path in _candidates(pattern, base):
        match = expression.fullmatch(path)
        if match:
            rows[path] = {"path": path, **match.groupdict()}
    if not rows:
        raise InputError(f"No file fits {base / pattern}. Paths start from this TOML file's folder.")
    return rows


def _expression(pattern: str) -> re.Pattern[str]:
    """The regular expression for a pattern, with a named group for each field."""
    parts, fields = [], set()
    for part in _WILDCARD.split(pattern):
        field = part.strip("{}")
        if not _WILDCARD.fullmatch(part):
            parts.append(re.escape(part))
        elif part == "*":
            parts.append("[^/]*")
        elif field in fields:
            parts.append(f"(?P={field})")  # the same text as before
        elif field in RUN_COLUMNS:
            parts.append(f"(?P<{field}>[^/]+?)")
            fields.add(field)
        else:
            raise unknown_name("field of `files`", field, RUN_COLUMNS)
    if "subject" not in fields:
        raise InputError(
            f"`files` needs {{subject}} where the id stands in the path, "
            f"as in S{{subject}}/*.edf; it is {pattern!r}."
        )
    return re.compile("".join(parts), re.IGNORECASE)


def _candidates(pattern: str, base: Path) -> list[str]:
    """The visible paths that lie as deep as the pattern's do, below the folder above its first wildcard."""
    before_wildcards = _WILDCARD.split(pattern)[0]
    top = before_wildcards[: before_wildcards.rfind("/") + 1]
    levels = pattern.removeprefix(top).split("/")
    found = (base / top).glob("/".join("*" for _ in levels))
    visible = [path for path in found if not path.name.startswith(".")]
    return natural_sorted(top + path.relative_to(base / top).as_posix() for path in visible)
