"""Manifests: a table with one row per signal file."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from bench.core.errors import InputError, unknown_name
from bench.data.identifiers import misspelt, plain_id
from bench.data.ingest.readers import is_fnirs_file, is_recording
from bench.data.ingest.sidecars import SignalFile
from bench.data.metadata import ID_COLUMNS, split_name
from bench.data.numerals import MISSING, MISSING_NAME, NumberError, parse_numbers
from bench.data.recordings import Recording, Recordings, with_distinct_runs
from bench.data.sources.signal_files import file_recording, is_unfetched
from bench.data.table import find_header, read_table, read_text
from bench.data.windows import MODALITIES

RUN_COLUMNS = (*ID_COLUMNS, "split", "label")  # what the files of one run share
_MAIN_COLUMNS = ("path", *RUN_COLUMNS, "events", "modality")
COLUMNS = (*_MAIN_COLUMNS, "sfreq", "stream")  # a reader that needs these two asks for them
MANIFEST_NAME = "manifest.csv"  # by which it stands for its folder
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_REQUIRED = ("path", "subject")
_ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "filepath", "file_path"), "path"),
    **dict.fromkeys(("participant", "participant_id", "subject_id", "sub"), "subject"),
    **dict.fromkeys(("ses", "session_id"), "session"),
    "class": "label",
}


def manifest(path: Path, *, event_column: str = "", encoding: str | None = None) -> Recordings:
    """Recordings listed in a table, with their subjects."""
    try:
        table = read_table(path, _REQUIRED, _ALIASES, encoding)
    except InputError:
        if not is_recording(path):
            raise
        raise InputError(
            f"{path} is a table of samples, not a manifest. Recordings are listed in a manifest, "
            f"and `bench data {path.parent}` writes one."
        ) from None
    for key in table.columns:
        meant = misspelt(key, _MAIN_COLUMNS, table.columns)
        if meant:
            raise InputError(
                f"{path} has the column `{table.headers[key]}`. If it means `{meant}`, rename it."
            )
    rows = {f"{path}, line {line}": row for line, row in zip(table.lines, table.rows(), strict=True)}
    return listed(path.name, rows, path.parent, event_column, encoding)


def manifest_in(folder: Path, encoding: str | None = None) -> Path | None:
    """The folder's manifest.csv, unless that is a table of something else."""
    path = folder / MANIFEST_NAME
    try:
        find_header(path, read_text(path, encoding), _REQUIRED, _ALIASES)
    except InputError:
        return None
    return path


def listed(
    name: str,
    rows: Mapping[str, Mapping[str, str]],
    base: Path,
    event_column: str = "",
    encoding: str | None = None,
) -> Recordings:
    """Recordings from a manifest's rows, each under its place in the user's file."""
    runs: dict[tuple[tuple[str, ...], int], dict[str, SignalFile]] = defaultdict(dict)
    seen: Counter[tuple[tuple[str, ...], str]] = Counter()
    has_splits = any(row.get("split") for row in rows.values())
    for place, given in rows.items():
        row = _checked(place, given, has_splits)
        events = _existing(place, base, row["events"]) if row["events"] else None
        file = SignalFile(
            _existing(place, base, row["path"]),
            events,
            event_column=event_column,
            encoding=encoding,
            sfreq=_sampling_rate(place, row["sfreq"]),
            stream=row["stream"],
        )
        # The k-th EEG file and the k-th fNIRS file with the same ids are one run.
        ids = tuple(row[column] for column in RUN_COLUMNS)
        earlier = seen[ids, row["modality"]]
        runs[ids, earlier][row["path"]] = file
        seen[ids, row["modality"]] += 1
    recordings = [
        file_recording(" + ".join(files), list(files.values()), *ids) for (ids, _), files in runs.items()
    ]
    _check_sessions(name, recordings)
    hints = [[file.sfreq, file.stream] for files in runs.values() for file in files.values()]
    return Recordings(name, with_distinct_runs(recordings), settings=[event_column, encoding, hints])


def _checked(place: str, given: Mapping[str, str], has_splits: bool) -> dict[str, str]:
    """A row with every column, each cell in its usual spelling."""
    row = {}
    for column in COLUMNS:
        cell = given.get(column, "")
        if _SPREADSHEET_ERROR.fullmatch(cell):
            raise InputError(f"{place}: `{column}` is {cell}, a spreadsheet's error. Write its value.")
        missing = MISSING_NAME if column in RUN_COLUMNS else MISSING
        row[column] = "" if cell in missing else cell
    required = (*_REQUIRED, "split") if has_splits else _REQUIRED
    for column in required:
        if not row[column]:
            raise InputError(f"{place}: `{column}` is empty. Fill it in or delete the row.")
    for column in ID_COLUMNS:
        row[column] = plain_id(row[column])
    row["path"] = row["path"].replace("\\", "/")
    if has_splits:
        row["split"] = split_name(row["split"], place)
    row["modality"] = _modality(place, row["modality"].lower(), row["path"])
    return row


def _modality(place: str, typed: str, path: str) -> str:
    if not typed:
        return "fnirs" if is_fnirs_file(Path(path)) else "eeg"
    if typed == "nirs":
        return "fnirs"
    if typed not in MODALITIES:
        raise unknown_name(f"modality in {place}:", typed, MODALITIES)
    return typed


def _sampling_rate(place: str, cell: str) -> float | None:
    try:
        (rate,) = parse_numbers([cell.lower().removesuffix("hz").strip()])
    except NumberError as error:
        raise InputError(f"{place}: `sfreq` is {cell!r}. {error.remedy}") from None
    if rate <= 0:
        raise InputError(f"{place}: `sfreq` is {cell!r}. Write the sampling rate in Hz.")
    return None if math.isnan(rate) else rate


def _existing(place: str, base: Path, cell: str) -> Path:
    path = base / Path(cell.replace("\\", "/")).expanduser()
    if not path.exists() and not is_unfetched(path):
        neighbours = [other.name for other in path.parent.glob("*")]
        near = get_close_matches(path.name, neighbours, n=1, cutoff=0.5)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise InputError(f"{place}: {path} does not exist.{hint} Paths start from the folder of that file.")
    return path


def _check_sessions(name: str, recordings: list[Recording]) -> None:
    """A row without a session would pass for a session of its own."""
    lacking_one = {recording.subject for recording in recordings if not recording.session}
    for recording in recordings:
        if recording.session and recording.subject in lacking_one:
            raise InputError(
                f"{name} gives a session for only some rows of subject {recording.subject}. Fill in the rest."
            )
