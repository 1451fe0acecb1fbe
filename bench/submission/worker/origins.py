"""Whose code a file holds: the model's own, a library's, or the worker's."""

import sys
import sysconfig
from pathlib import Path
from types import ModuleType

from bench.submission.worker import KIT

_WORKER = (str(Path(__file__).parent), str(Path(__file__).parents[2] / "sandbox"))
# A worker starts with only installed packages on its path. A model's folder is added later.
_LIBRARIES = (*filter(None, sys.path), sysconfig.get_path("stdlib"), "<frozen")
_KIT = str(KIT)


def is_workers(file: str) -> bool:
    return file.startswith(_WORKER)


def is_installed(file: str) -> bool:
    return file.startswith(_LIBRARIES) and not file.startswith((_KIT, *_WORKER))


def is_models(file: str) -> bool:
    return not file.startswith((_KIT, *_WORKER, *_LIBRARIES))


def file_of(module: ModuleType | None) -> str:
    """The module's source file, or "" if it has none. Lazy modules are not woken."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else ""


def library_versions() -> dict[str, str]:
    """The version of Python, and of each installed package that has been imported."""
    versions = {"python": ".".join(map(str, sys.version_info[:3]))}
    for name, module in sorted(sys.modules.items()):
        if "." in name or name in sys.stdlib_module_names or not is_installed(file_of(module)):
            continue
        version = vars(module).get("__version__")
        if isinstance(version, str):
            versions[name] = str(version)
    return versions
