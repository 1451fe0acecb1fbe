"""Names to objects: built-in registries, entry points, and users' own `file.py:name` or `module:name`."""

from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.core.user_modules import import_user_module


def registered(kind: str, built_in: Mapping[str, str]) -> dict[str, str]:
    """Name to `module:name` for the built-ins and the entry points in the group `bench.<kind>s`."""
    installed = {point.name: point.value for point in entry_points(group=f"bench.{kind}s")}
    return dict(built_in) | {name: target for name, target in installed.items() if name not in built_in}


def locate(kind: str, name: str, built_in: Mapping[str, str]) -> str:
    """The `module:name` or absolute `file.py:name` that a user means by `name`."""
    if name.lower() in built_in:
        return built_in[name.lower()]
    if name.endswith(".py"):
        raise InputError(f"Say which {kind} in {name} you mean, as in {name}:my_{kind}.")
    location, colon, attribute = name.rpartition(":")
    if location.endswith(".py"):
        return f"{Path(location).expanduser().resolve()}:{attribute}"
    if colon:
        return name
    known = registered(kind, built_in)
    if name not in known:
        raise unknown_name(kind, name, known)
    return known[name]


def resolve(kind: str, name: str, built_in: Mapping[str, str]) -> Any:
    """The object that a user means by `name`."""
    return load_object(locate(kind, name, built_in))


def load_object(target: str, command_id: str | None = None) -> Any:
    """The object at `path/to/file.py:name` or `package.module:name`.

    A user's code is imported anew, unless it was last imported under the same `command_id`.
    """
    location, _, name = target.rpartition(":")
    is_file = location.endswith(".py")
    if is_file and not Path(location).is_file():
        neighbours = sorted(path.name for path in Path(location).parent.glob("*.py"))
        found = abridged(neighbours) or "no .py file"
        raise InputError(f"{location} does not exist; its folder has {found}. Check the path.")
    try:
        if location.startswith("bench.") and not is_file:
            module = import_module(location)
        else:
            module = import_user_module(location, command_id)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot import {location}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise unknown_name(f"name in {location}", name, public)
    return getattr(module, name)
