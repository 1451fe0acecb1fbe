"""The one way to make a key: for a cache entry, and for anything else that is reused."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.core.hashing import digest, file_digest

# In a checkout, the last three lie outside the folder of the first.
ALL_CODE = ("bench", "bench.models", "bench.protocols", "bench.audits")
# All that reading a source can run, since a layer imports only from earlier ones.
DATA_CODE = ("bench.core", "bench.sandbox", "bench.data")

# The libraries that read or compute numbers. Some are optional.
_LIBRARIES = (
    "braindecode",
    "mne",
    "moabb",
    "numpy",
    "pandas",
    "pymatreader",
    "pyriemann",
    "pyxdf",
    "scikit-learn",
    "scipy",
    "torch",
)


def make_key(*inputs: Any, code: tuple[str, ...] = ALL_CODE) -> str:
    """A hash of `inputs` (JSON values, arrays and paths), of bench's source and of library versions."""
    return digest(inputs, code_digest(code), library_versions())


@cache
def code_digest(packages: tuple[str, ...] = ALL_CODE) -> str:
    """A hash of the packages' Python source. It is the same for a checkout and for an installed wheel."""
    files = {}
    for package in packages:
        spec = find_spec(package)
        assert spec is not None and spec.origin is not None
        folder = Path(spec.origin).parent
        for path in folder.rglob("*.py"):
            module = ".".join([package, *path.relative_to(folder).parts])
            files[module] = path
    return digest({module: file_digest(path) for module, path in files.items()})


@cache
def library_versions() -> dict[str, str]:
    """The version of Python and of each numerical library that is installed."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
