"""Importing a user's code as it is now, even in a notebook or a worker that has imported it before.

A module keeps what it read when it was imported: its source, and any file or variable. So each command
imports the user's modules anew. Installed libraries are imported once, as usual.
"""

import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module, invalidate_caches, util
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from bench.core.hashing import digest

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class _SourceOnlyLoader(SourceFileLoader):
    """Ignores bytecode files, which miss an edit that keeps the source's size and second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _UserModules:
    """The modules that plug-ins have imported. On `sys.meta_path`, it notes each further one."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.by_location: dict[str, ModuleType] = {}  # the plug-ins themselves
        self.imported_for: tuple[str, Path] | None = None  # the command, and the plug-ins' folder

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                self._note(spec)
                return spec
        return None

    def _note(self, spec: ModuleSpec) -> None:
        if spec.origin and type(spec.loader) is SourceFileLoader and _is_users(spec.name, Path(spec.origin)):
            spec.loader = _SourceOnlyLoader(spec.name, spec.origin)
            self.names.add(spec.name)
        # A folder without __init__.py has no source, but it holds on to the modules within it.
        folders = spec.submodule_search_locations
        if spec.origin is None and folders and all(_is_users(spec.name, Path(folder)) for folder in folders):
            self.names.add(spec.name)

    def forget(self) -> None:
        for name in _reloadable(self.names):
            sys.modules.pop(name, None)
        self.names = set()
        self.by_location = {}
        invalidate_caches()


_user_modules = _UserModules()


def import_user_module(location: str, command_id: str | None) -> ModuleType:
    """The module `package.module` or `path/to/file.py`.

    Calls with one `command_id` share their imports. Any other id, or None, imports everything anew.
    """
    is_file = location.endswith(".py")
    # Users expect their file's neighbours, or else the working folder, to be importable.
    folder = Path(location).resolve().parent if is_file else Path.cwd()
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    if _user_modules.imported_for != (command_id, folder):
        _user_modules.forget()
        _user_modules.imported_for = None if command_id is None else (command_id, folder)
    if location not in _user_modules.by_location:
        with noting_imports(), _without_earlier_imports_from(folder):
            module = _import_file(Path(location).resolve()) if is_file else import_module(location)
        _user_modules.by_location[location] = module
    return _user_modules.by_location[location]


@contextmanager
def noting_imports() -> Iterator[None]:
    """Run a user's code in this block, so that what its functions import is imported anew next time too."""
    if _user_modules in sys.meta_path:
        yield
        return
    sys.meta_path.insert(0, _user_modules)
    try:
        yield
    finally:
        sys.meta_path.remove(_user_modules)


@contextmanager
def _without_earlier_imports_from(folder: Path) -> Iterator[None]:
    """Hide what the user's own session imported from `folder`, which may be out of date, and put it back."""
    earlier = {
        name
        for name, path in _module_files().items()
        if name not in _user_modules.names and path.startswith(str(folder)) and _is_users(name, Path(path))
    }
    hidden = {name: sys.modules.pop(name) for name in _reloadable(earlier)}
    try:
        yield
    finally:
        sys.modules.update(hidden)
        _user_modules.names -= hidden.keys()


def _import_file(path: Path) -> ModuleType:
    """Import a file under a name of its own, so that it shadows nothing and nothing shadows it."""
    name = f"_bench_plugin_{digest(path)[:16]}"
    loader = _SourceOnlyLoader(name, str(path))
    spec = util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = util.module_from_spec(spec)
    sys.modules[name] = module
    _user_modules.names.add(name)
    loader.exec_module(module)
    return module


def _is_users(name: str, path: Path) -> bool:
    if _package_of(name) in ("bench", "__main__", "__mp_main__"):
        return False
    return LIBRARY_FOLDERS.isdisjoint(path.parts) and not path.is_relative_to(_STANDARD_LIBRARY)


def _reloadable(names: set[str]) -> set[str]:
    """Those outside packages with compiled parts, which do not survive a second import."""
    if not names:
        return set()
    suffixes = tuple(EXTENSION_SUFFIXES)
    compiled = {_package_of(name) for name, path in _module_files().items() if path.endswith(suffixes)}
    return {name for name in names if _package_of(name) not in compiled}


def _package_of(name: str) -> str:
    return name.partition(".")[0]


def _module_files() -> dict[str, str]:
    """The file of each imported module that has one."""
    files = {}
    for name, module in list(sys.modules.items()):
        # Not `module.__file__`, which would make a lazy module load itself.
        path = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(path, str):
            files[name] = path
    return files
