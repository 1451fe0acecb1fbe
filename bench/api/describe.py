"""`bench data`: what a source holds, and its conversion to a windows file."""

import zipfile
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.output import never_read, output_file
from bench.data.export import write_windows_file
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.data.summary import summarise
from bench.data.windows import DataSummary, Windows


def describe(data: Data = DEFAULT_SOURCE, out: str | Path | None = None, **options: Any) -> DataSummary:
    """Subjects, sessions, classes and channels, and every window found, kept and dropped.

    `out` names a windows file (.npz) to write. `options` are those of `bench.load`.
    """
    if out is None:
        return summarise(load(data, **options), None)
    file = output_file(out, ".npz", is_our_windows_file)
    if isinstance(data, Windows) and data.description.source == file.name and file.exists():
        raise InputError(
            f"These windows were read from {file.name}, which would be lost. Choose another out."
        )
    with never_read(file):
        windows = load(data, **options)
    write_windows_file(windows, file)
    return summarise(windows, file)


def is_our_windows_file(path: Path) -> bool:
    """Only `write_windows_file` gives a windows file the key `facts`."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "facts.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False
