"""`bench data`: what a source holds, and its conversion to a windows file."""

from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.output import never_read, output_file
from bench.data.export import is_our_windows_file, write_windows_file
from bench.data.sources import DEFAULT_SOURCE, Data, load, plain_folder
from bench.data.sources.starter import StarterManifest, write_starter
from bench.data.summary import DataSummary, summarise
from bench.data.windows import Windows


def describe(
    data: Data = DEFAULT_SOURCE, out: str | Path | None = None, **options: Any
) -> DataSummary | StarterManifest:
    """Tell what a source holds, and every window found, kept and dropped.

    Args:
        data: A source, as for `bench.load`. A folder that is not BIDS first gets a starter manifest.
        out: A windows file (.npz) to write.
        **options: Source options, as for `bench.load`.

    Returns:
        The summary. For such a folder without `out` or options, the starter manifest and what to check.

    Examples:
        >>> bench.describe("simulated:subjects=3").classes
        {'task1': 72, 'task2': 72}
    """
    folder = plain_folder(data)
    if folder is None:
        return _summary(data, out, options)
    starter = write_starter(folder, options.get("event_column") or "", options.get("encoding"))
    if isinstance(starter, Path):
        return _summary(starter, out, options)
    if out is None and options.keys() <= {"event_column", "encoding"}:
        return starter
    summary = _summary(starter.manifest, out, options)
    summary.notes = [*summary.notes, f"The recordings are listed in {starter.manifest}.", *starter.checks]
    return summary


def _summary(data: Data, out: str | Path | None, options: dict[str, Any]) -> DataSummary:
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
