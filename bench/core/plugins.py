"""Names to objects: built-in registries, entry points, and users' own `file.py:name` or `module:name`."""

import ast
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module, invalidate_caches, util
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.core.hashing import digest, file_digest

_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".joblib", ".pkl", ".npy", ".npz")
_imported: dict[Path, str] = {}  # users' source files, by the hash that each had when it was last loaded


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
    if colon:
        return f"{Path(location).expanduser().resolve()}:{attribute}" if location.endswith(".py") else name
    known = registered(kind, built_in)
    if name not in known:
        raise unknown_name(kind, name, known)
    return known[name]


def resolve(kind: str, name: str, built_in: Mapping[str, str]) -> Any:
    """The object that a user means by `name`."""
    return load_object(locate(kind, name, built_in))


def load_object(target: str, afresh: bool = False) -> Any:
    """The object at `path/to/file.py:name` or `package.module:name`, as its source is now."""
    location, _, name = target.rpartition(":")
    try:
        if not location.startswith("bench.") or location.endswith(".py"):
            _forget_edited(location, afresh)
        module = _load_file(Path(location)) if location.endswith(".py") else import_module(location)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot import {location}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        raise unknown_name(f"name in {location}", name, [n for n in vars(module) if not n.startswith("_")])
    return getattr(module, name)


def source_digest(target: str) -> str:
    """A hash of the target's code, the modules and weights that it names, and its libraries' installs."""
    own, libraries = _sources(target.rpartition(":")[0])
    return digest(target, list(own.values()), [_stamp(path) for path in sorted(libraries) if path.exists()])


def _stamp(path: Path) -> str:
    return f"{path.name} {path.stat().st_size} {path.stat().st_mtime_ns}"


def _load_file(path: Path) -> ModuleType:
    """Import a file under a name of its own, so that it shadows nothing and nothing shadows it."""
    name = f"_bench_plugin_{digest(path.resolve())[:16]}"
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, path.resolve())
        assert spec is not None and spec.loader is not None
        sys.modules[name] = util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _forget_edited(location: str, afresh: bool) -> None:
    """Drop the user's modules if any has changed, as happens in a notebook or a long-lived worker."""
    own, _ = _sources(location)
    if afresh or any(_imported.get(path, content) != content for path, content in own.items()):
        for name in _loaded(own):
            del sys.modules[name]
    for path, content in own.items():
        if path.suffix == ".py" and _imported.get(path) != content:
            with suppress(OSError):  # bytecode misses an edit that keeps the file's size and second
                Path(util.cache_from_source(str(path))).unlink()
    _imported.update(own)


def _sources(location: str) -> tuple[dict[Path, str], set[Path]]:
    """Hashes of the user's files that `location` reaches, and installed files that stand for libraries."""
    is_file = location.endswith(".py")
    if is_file and not Path(location).is_file():
        near = (
            ", ".join(sorted(path.name for path in Path(location).parent.glob("*.py"))[:8]) or "no .py file"
        )
        raise InputError(f"{location} does not exist; its folder has {near}. Check the path.")
    # Users expect their file's neighbours, or else the working folder, to be importable.
    _prefer(Path(location).resolve().parent if is_file else Path.cwd())
    own: dict[Path, str] = {}
    libraries: set[Path] = set()
    waiting = [Path(location).resolve()] if is_file else _python_files(_roots(location))
    if not is_file and any(map(_installed, waiting[:1])):
        return own, set(waiting)
    while waiting:
        if (path := waiting.pop()) not in own:
            own[path] = file_digest(path)
            modules, weights = _named_in(path)
            own |= {file: _stamp(file) for file in weights}
            roots = sorted({root for module in modules for root in _roots(module)})
            libraries |= {
                root / "__init__.py" if root.is_dir() else root for root in roots if _installed(root)
            }
            waiting += _python_files([root for root in roots if not _installed(root)])
    return own, libraries


def _installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


def _python_files(roots: list[Path]) -> list[Path]:
    files = (file for root in roots for file in (sorted(root.rglob("*.py")) if root.is_dir() else [root]))
    return [file for file in files if file.suffix == ".py"]


def _prefer(folder: Path) -> None:
    """Import from `folder` first, even where another plug-in has loaded a module of the same name."""
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    invalidate_caches()
    for name, path in _loaded(_imported).items():
        local = folder / name.partition(".")[0]
        if not path.is_relative_to(folder) and (
            local.with_suffix(".py").exists() or (local / "__init__.py").exists()
        ):
            del sys.modules[name]


def _loaded(files: Mapping[Path, str]) -> dict[str, Path]:
    """The imported modules that came from these files."""
    wanted = set(map(str, files))
    origins = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())
    }
    return {name: Path(origin) for name, origin in origins.items() if origin in wanted and name != "__main__"}


def _named_in(path: Path) -> tuple[list[str], list[Path]]:
    """The modules that a source file imports, and the weights files that it spells out."""
    modules, weights = [], []
    with suppress(SyntaxError, ValueError):  # importing it will tell
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names=names):
                    modules += [alias.name for alias in names]
                case ast.ImportFrom(module=str(module), level=0):
                    modules.append(module)
                case ast.Constant(value=str(text)) if text.endswith(_WEIGHTS) and len(text) < 250:
                    weights += [
                        file for folder in (path.parent, Path.cwd()) if (file := folder / text).is_file()
                    ]
    return modules, weights


def _roots(module: str) -> list[Path]:
    """The file or folders of a module's top-level package, found without importing it."""
    top = module.partition(".")[0]
    spec = None if top in {*sys.stdlib_module_names, "bench", "__main__", ""} else util.find_spec(top)
    return [*map(Path, filter(None, spec.submodule_search_locations or [spec.origin or ""]))] if spec else []
