"""Names to objects: built-in registries, entry points, and users' own `file.py:name` or `module:name`."""

import sys
from collections.abc import Mapping
from importlib import import_module, util
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.errors import InputError, unknown_name
from bench.hashing import digest


def registered(kind: str, built_in: Mapping[str, str]) -> dict[str, str]:
    """Name to `module:name` for the built-ins and the entry points in the group `bench.<kind>s`."""
    installed = {point.name: point.value for point in entry_points(group=f"bench.{kind}s")}
    return dict(built_in) | {name: target for name, target in installed.items() if name not in built_in}


def resolve(kind: str, name: str, built_in: Mapping[str, str]) -> Any:
    """The object that a user means by `name`."""
    if name.lower() in built_in:
        return load_object(built_in[name.lower()])
    if ":" in name:
        return load_object(name)
    known = registered(kind, built_in)
    if name not in known:
        raise unknown_name(kind, name, known)
    return load_object(known[name])


def load_object(target: str) -> Any:
    """The object at `path/to/file.py:name` or `package.module:name`."""
    location, _, name = target.rpartition(":")
    try:
        module = _load_file(Path(location)) if location.endswith(".py") else _load_module(location)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot import {location}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        raise unknown_name(f"name in {location}", name, [n for n in vars(module) if not n.startswith("_")])
    return getattr(module, name)


def _load_module(name: str) -> ModuleType:
    # A console script does not have the working folder on its path, though users expect it there.
    if not name.startswith("bench.") and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return import_module(name)


def _load_file(path: Path) -> ModuleType:
    """Run a file as a module named after its content, so that an edit is seen and no name is shadowed."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a path from the working folder, {Path.cwd()}.")
    path = path.resolve()
    source = path.read_bytes()
    name = f"_bench_plugin_{digest(str(path), source.hex())[:16]}"
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, path)
        assert spec is not None
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # for the file's own neighbours
        module = sys.modules[name] = util.module_from_spec(spec)
        try:
            # Compiled afresh: cached bytecode misses an edit that keeps the size and the second.
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
