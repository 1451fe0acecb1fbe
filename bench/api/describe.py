"""`bench data`: what a source holds, and its conversion to a windows file."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.export import write_windows_file
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.data.windows import DataSummary, SessionSummary, Windows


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
    description = windows.description
    found = description.windows + sum(drop.windows for drop in description.dropped)
    return DataSummary(**dict(description), found=found, by_session=_sessions(windows), file=file)


def _sessions(windows: Windows) -> list[SessionSummary]:
    metadata = windows.metadata
    return [
        SessionSummary(
            subject=metadata.subject[rows[0]],
            session=metadata.session[rows[0]],
            runs=len(np.unique(metadata.run[rows])),
            contexts=[name for name in dict.fromkeys(metadata.context[rows].tolist()) if name],
            splits=[name for name in dict.fromkeys(metadata.split[rows].tolist()) if name],
            classes=dict(
                zip(
                    metadata.classes,
                    np.bincount(metadata.label[rows], minlength=len(metadata.classes)).tolist(),
                    strict=True,
                )
            ),
        )
        for rows in metadata.streams(np.arange(len(windows)))
    ]
