"""BrainVision: a header that names a data file and a marker file, and still does after all were renamed."""

import re
from pathlib import Path, PureWindowsPath

from bench.core.errors import InputError
from bench.data.ingest.readers.contents import Contents, Hints, sibling


def read(path: Path, hints: Hints) -> Contents:
    import mne

    data, markers = _data_and_markers(path)
    if not data.is_file():
        raise InputError(
            f"its samples are in {data.name}, which is not beside it. "
            f"Put that file there, under this name or as {path.with_suffix(data.suffix).name}."
        )
    overrides: dict[str, str | bool] = {"data_fname": str(data.absolute()), "marker_fname": False}
    notes = []
    if markers and markers.is_file():
        overrides["marker_fname"] = str(markers.absolute())
    elif markers:
        notes.append(f"{path.name} names the marker file {markers.name}, which is not beside it.")
    return Contents(mne.io.read_raw_brainvision(path, overrides=overrides), notes=notes)


def companions(path: Path) -> list[Path]:
    return [file for file in _data_and_markers(path) if file]


def _data_and_markers(path: Path) -> tuple[Path, Path | None]:
    """Files that share the header's name come first, since the old names may now be another recording's."""
    header = path.read_text(encoding="utf-8", errors="replace")
    named_data = _named(path, header, "DataFile") or path.with_suffix(".eeg")
    data = sibling(path, named_data.suffix) or named_data
    named_markers = _named(path, header, "MarkerFile")
    if named_markers is None:
        return data, None
    # Under a header that was not renamed, another marker file is named on purpose.
    if data == named_data and named_markers.is_file():
        return data, named_markers
    return data, sibling(path, named_markers.suffix) or named_markers


def _named(path: Path, header: str, key: str) -> Path | None:
    entry = re.search(rf"(?im)^{key}[ \t]*=[ \t]*(\S.*?)\s*$", header)
    if entry is None:
        return None
    name = entry[1].replace("$b", path.stem)  # the format's placeholder for the header's name
    if (path.parent / name).is_file():
        return path.parent / name
    return path.parent / PureWindowsPath(name).name
