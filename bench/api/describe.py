"""`bench data`: what a source holds, and its conversion to a windows file."""

from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.export import write_windows_file
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.data.summary import summarise
from bench.data.windows import DataSummary


def describe(data: Data = DEFAULT_SOURCE, out: str | Path | None = None, **options: Any) -> DataSummary:
    """Subjects, sessions, classes and channels, and every window found, kept and dropped.

    `out` names a windows file (.npz) to write. `options` are those of `bench.load`.
    """
    file = None if out is None else Path(out).expanduser()
    if file and (file.suffix.lower() != ".npz" or file.is_dir()):
        raise InputError(f"--out names the windows file to write, so {file} should be a file ending in .npz.")
    if file and isinstance(data, str | Path) and Path(data).expanduser().resolve() == file.resolve():
        raise InputError(f"{file} is the source itself, and would be lost. Choose another --out.")
    windows = load(data, **options)
    if file:
        write_windows_file(windows, file)
    return summarise(windows, file)
