"""Telling installed libraries, which a ZIP names, from the user's own code, which it copies."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata, util
from pathlib import Path

from bench.core.user_modules import LIBRARY_FOLDERS
from bench.submission.packaging.assemble import is_bench_module


def is_library(module_name: str) -> bool:
    """Whether a module comes with Python or is installed. An editable install is the user's own code."""
    package = module_name.partition(".")[0]
    if is_bench_module(package) or package == "__main__":
        return False
    if package in sys.stdlib_module_names:
        return True
    try:
        spec = util.find_spec(package)
    except ValueError:  # a module that was made in memory
        return False
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return all(LIBRARY_FOLDERS.intersection(Path(place).parts) for place in places)


def library_versions(module_names: Iterable[str]) -> dict[str, str]:
    """The installed version of what provides each of these modules, by the name that pip knows."""
    packages = {name.partition(".")[0] for name in module_names} - sys.stdlib_module_names
    versions = {}
    for package in packages:
        for distribution in _distributions_of(package):
            versions[distribution] = metadata.version(distribution)
    return dict(sorted(versions.items()))


def _distributions_of(package: str) -> list[str]:
    try:
        return [metadata.distribution(package).name.lower()]
    except metadata.PackageNotFoundError:
        return [name.lower() for name in _distributions_by_package().get(package, [])]


@cache
def _distributions_by_package() -> dict[str, list[str]]:
    """It reads the file list of everything installed, so it is asked only where the two names differ."""
    return dict(metadata.packages_distributions())
