"""Packaging a submission that has `fit`: its own files, as its `save_model` leaves them."""

from pathlib import Path

from bench.core.errors import InputError
from bench.sandbox.archive import UnsafeArchive, unpacked_copy
from bench.submission.model_file import ENTRY
from bench.submission.packaging.archive import PackedFiles


def require_save_model(path: Path) -> None:
    source = _files_of(path).get(ENTRY, b"")
    if b"save_model" not in source:
        raise InputError("its Solver has no `save_model`, so what it learns would be lost. Add one")


def files_after_training(folder: Path) -> PackedFiles:
    return PackedFiles(_files_of(folder), libraries={})


def _files_of(path: Path) -> dict[str, bytes]:
    """Read through a checked copy, since a submission could leave a link to any file of the user's."""
    try:
        with unpacked_copy(path) as folder:
            files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
            return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    except UnsafeArchive as error:
        raise InputError(str(error)) from error
