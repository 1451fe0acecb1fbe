"""A fitted decoder as the members of a ZIP. The same decoder always gives the same bytes."""

import io
import json
import re
import stat
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.models.base import Feature
from bench.submission.manifest import MANIFEST, STATE, Manifest
from bench.submission.model_file import ENTRY
from bench.submission.packaging.assemble import assemble
from bench.submission.packaging.libraries import library_versions
from bench.submission.packaging.runtime import PackagedDecoder
from bench.submission.packaging.saving import StateWriter
from bench.submission.packaging.syntax import imported_modules

_HEAD = '''"""The {name} decoder. Written by `bench package`; bench.json says what input it needs."""

from benchmark_utils.base_solver import CompetSolver
'''
_TAIL = '''

def import_libraries():
    """All that the saved objects come from."""
    try:
{imports}
    except ImportError as error:
        raise ImportError(f"{{error}}. This decoder needs {needs}", name=error.name) from error


class Solver(CompetSolver):
    name = "bench-{name}"

    def load_model(self, meta):
        import_libraries()
        return PackagedDecoder(meta, globals())
'''
_RESERVED = ("CompetSolver", "import_libraries", "Solver")
_EARLIEST_TIME = (1980, 1, 1, 0, 0, 0)  # that a ZIP can state
_UNIX = 3  # the ZIP format's number for the system that made a member
_READABLE_FILE = (stat.S_IFREG | 0o644) << 16  # a Unix mode, where the format keeps it


@dataclass(frozen=True, eq=False)
class PackedFiles:
    members: dict[str, bytes]  # all but the manifest
    libraries: dict[str, str]  # version by name
    holds_users_code: bool = True

    def zipped_with(self, manifest: Manifest) -> bytes:
        return _zipped(self.members | {MANIFEST: manifest.model_dump_json(indent=2).encode()})


def pack(
    name: str,
    features: Mapping[str, Feature],
    predictor: object,
    takes_batches: bool,
    own_packages: Iterable[str] = (),
) -> PackedFiles:
    """Raises CannotSave, or InputError where the source of a built-in decoder cannot be joined.

    A predictor that `takes_batches` is known to answer a batch as it would one window at a time.
    """
    writer = StateWriter(own_packages)
    calls = {key: (feature.function, feature.modality, feature.options) for key, feature in features.items()}
    state = {
        "features": writer.save(calls),
        "predictor": writer.save(predictor),
        "takes_batches": takes_batches,
        "objects": writer.objects,
    }
    ours = assemble([*writer.definitions, PackagedDecoder], _RESERVED)
    code = "\n\n".join([ours, *(factory + "\n" for factory in writer.factories)])
    libraries = library_versions(writer.library_modules | imported_modules(code))

    name = re.sub(r"[^A-Za-z0-9.-]+", "-", name)  # the server reads brackets in a name as parameters
    imports = [f"        import {module}" for module in sorted({"numpy", *writer.library_modules})]
    needs = ", ".join(f"{library} {version}" for library, version in libraries.items())
    tail = _TAIL.format(name=name, imports="\n".join(imports), needs=needs)
    members = {
        ENTRY: (_HEAD.format(name=name) + code + tail).encode(),
        "weights.npz": _zipped({f"{key}.npy": _npy(array) for key, array in writer.arrays.items()}),
        STATE: json.dumps(state).encode(),
    }
    return PackedFiles(members, libraries, holds_users_code=bool(writer.factories))


def is_our_zip(path: Path) -> bool:
    """Whether a ZIP is as `bench package` wrote it. Any other tool gives the members that it adds a date."""
    try:
        with zipfile.ZipFile(path) as archive:
            undated = all(member.date_time == _EARLIEST_TIME for member in archive.infolist())
            return undated and MANIFEST in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _zipped(members: Mapping[str, bytes]) -> bytes:
    """Stored rather than deflated, as the bytes of a deflated stream depend on the build of zlib."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name, date_time=_EARLIEST_TIME)
            member.create_system = _UNIX
            member.external_attr = _READABLE_FILE
            archive.writestr(member, content)
    return file.getvalue()


def _npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
