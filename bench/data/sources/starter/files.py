"""The recordings in a folder, and the events that each holds."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.readers import companions, is_fnirs_file, is_recording
from bench.data.ingest.readers.contents import stem_of
from bench.data.ingest.sidecars import SignalFile
from bench.data.metadata import natural_key
from bench.data.sources.signal_files import file_recording

_MOST_FILES = 200_000  # far more than a study has, and far fewer than a whole disk
_NOT_RECORDINGS = ("derivatives", "__MACOSX", "__pycache__")
_KIND_OF_FILE = re.compile(r"(?i)[-_](raw|eeg|nirs|epo)$")
_EVENT_TABLE_ENDINGS = [f"{mark}events.{suffix}" for mark in "_-." for suffix in ("tsv", "csv", "txt")]


@dataclass(frozen=True)
class FoundFile:
    path: Path
    events_table: Path | None
    events: Counter[str] = field(default_factory=Counter)
    fault: str = ""  # why it cannot be opened as it stands


def find_recordings(folder: Path) -> list[Path]:
    """Every recording below the folder, without the later parts and side files of others."""
    found: list[Path] = []
    files_seen = 0
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if Path(parent).resolve() in visited:  # a link has led here a second time
            folders.clear()
            continue
        visited.add(Path(parent).resolve())
        files_seen += len(files)
        if files_seen > _MOST_FILES:
            raise InputError(f"{folder} holds over {_MOST_FILES:,} files. Name the folder of one study.")
        paths = [Path(parent, name) for name in (*folders, *files) if not name.startswith(".")]
        recordings = {path for path in paths if path.exists() and is_recording(path)}
        found += recordings
        deeper = {path.name for path in paths if path not in recordings and path.name not in _NOT_RECORDINGS}
        folders[:] = sorted(name for name in folders if name in deeper)
    side_files = {other for path in found for other in companions(path) if other != path}
    return sorted(set(found) - side_files, key=lambda path: natural_key(path.as_posix()))


def recording_name(path: Path) -> Path:
    """The path without its format and kind: the same for `a.gdf`, `a_raw.fif` and `a_eeg.vhdr`."""
    return path.parent / _KIND_OF_FILE.sub("", stem_of(path))


def look_into(path: Path, event_column: str, encoding: str | None) -> FoundFile:
    # This imports MNE, which a stored source never needs.
    from bench.data.ingest.opening import reading

    tables = [Path(f"{recording_name(path)}{ending}") for ending in _EVENT_TABLE_ENDINGS]
    table = next((table for table in tables if table.is_file()), None)
    recording = file_recording(path.name, [SignalFile(path, table, None, event_column, encoding)], "")
    try:
        with reading(recording):
            track = next(iter(recording.open().values()))
    except InputError as error:
        return FoundFile(path, table, fault=str(error))
    return FoundFile(path, table, Counter(marker.name for marker in track.markers))


def without_copies(files: list[FoundFile]) -> list[FoundFile]:
    """One file of each recording that was saved in several formats: one that opens, with the most events."""
    best: dict[tuple[Path, bool], FoundFile] = {}
    for file in sorted(files, key=lambda file: (bool(file.fault), -file.events.total())):
        best.setdefault((recording_name(file.path), is_fnirs_file(file.path)), file)
    kept = {file.path for file in best.values()}
    return [file for file in files if file.path in kept]
