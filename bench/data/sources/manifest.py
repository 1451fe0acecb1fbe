"""Manifests: a table with one row per signal file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from bench.core.errors import InputError, unknown_name
from bench.data.ingest.readers import FNIRS_SUFFIXES
from bench.data.ingest.sidecars import SignalFile, open_together
from bench.data.metadata import SPLITS
from bench.data.recordings import Recording, Recordings, with_distinct_runs
from bench.data.table import read_table
from bench.data.windows import MODALITIES

RUN_COLUMNS = ("subject", "session", "run", "context", "split", "label")  # what the files of one run share
COLUMNS = ("path", *RUN_COLUMNS, "events", "modality")
_ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "filepath", "file_path"), "path"),
    **dict.fromkeys(("participant", "participant_id", "subject_id", "sub"), "subject"),
    **dict.fromkeys(("ses", "session_id"), "session"),
    "class": "label",
}


def manifest(path: Path, *, event_column: str = "") -> Recordings:
    """Recordings listed in a table, with their subjects."""
    table = read_table(path, ("path", "subject"), _ALIASES)
    for key in table.columns.keys() - COLUMNS:
        # Other columns are the user's own business, but a misspelt `session` would change the score.
        for meant in get_close_matches(key, [c for c in COLUMNS if c not in table.columns], n=1, cutoff=0.85):
            raise InputError(
                f"{path} has the column `{table.headers[key]}`. If it means `{meant}`, rename it."
            )
    rows = {f"{path}, line {line}": row for line, row in zip(table.lines, table.rows(), strict=True)}
    return listed(path.name, rows, path.parent, event_column)


def listed(
    name: str, rows: Mapping[str, Mapping[str, str]], base: Path, event_column: str = ""
) -> Recordings:
    """Recordings from a manifest's rows, each under its place in the user's file."""
    runs: dict[tuple[tuple[str, ...], int], dict[str, SignalFile]] = defaultdict(dict)
    seen: Counter[tuple[tuple[str, ...], str]] = Counter()
    splits = any(row.get("split") for row in rows.values())
    for place, given in rows.items():
        row = _checked(place, given, splits)
        events = _existing(place, base, row["events"]) if row["events"] else None
        file = SignalFile(_existing(place, base, row["path"]), events, event_column=event_column)
        # The k-th EEG file and the k-th fNIRS file with the same ids are one run.
        ids = tuple(row[column] for column in RUN_COLUMNS)
        runs[ids, seen[ids, row["modality"]]][row["path"]] = file
        seen[ids, row["modality"]] += 1
    _check_ids(name, [ids[:2] for ids, _ in runs])
    recordings = [
        Recording(
            " + ".join(files),
            partial(open_together, [*files.values()]),
            [p for f in files.values() for p in f.files()],
            *ids,
        )
        for (ids, _), files in runs.items()
    ]
    return Recordings(name, with_distinct_runs(recordings), settings=event_column)


def _checked(place: str, given: Mapping[str, str], splits: bool) -> dict[str, str]:
    row = {column: given.get(column, "") for column in COLUMNS}
    row = {column: "" if cell.casefold() == "n/a" else cell for column, cell in row.items()}
    for column in ("path", "subject", *(["split"] if splits else [])):
        if not row[column]:
            raise InputError(f"{place}: `{column}` is empty. Fill it in or delete the row.")
    for column in ("subject", "session", "run", "context"):
        # pandas saves whole numbers as 1.0, and macOS spells accents in two characters.
        row[column] = re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", row[column]))
    row["path"] = row["path"].replace("\\", "/")
    row["split"] = {"val": "validation", "valid": "validation"}.get(
        row["split"].lower(), row["split"].lower()
    )
    if splits and row["split"] not in SPLITS:
        raise unknown_name(f"split in {place}:", row["split"], SPLITS)
    usual = "fnirs" if row["path"].lower().endswith(FNIRS_SUFFIXES) else "eeg"
    row["modality"] = {"": usual, "nirs": "fnirs"}.get(row["modality"].lower(), row["modality"].lower())
    if row["modality"] not in MODALITIES:
        raise unknown_name(f"modality in {place}:", row["modality"], MODALITIES)
    return row


def _existing(place: str, base: Path, cell: str) -> Path:
    path = base / Path(cell.replace("\\", "/")).expanduser()
    if not path.exists():
        near = get_close_matches(path.name, [p.name for p in path.parent.glob("*")], n=1, cutoff=0.5)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise InputError(f"{place}: {path} does not exist.{hint} Paths start from the folder of that file.")
    return path


def _check_ids(name: str, sessions: list[tuple[str, ...]]) -> None:
    """One person or session under two ids would be on both sides of a split that should separate them."""
    spelled: dict[str, str] = {}
    unnamed = {subject for subject, session in sessions if not session}
    for subject, session in sessions:
        if (other := spelled.setdefault(subject.casefold(), subject)) != subject:
            raise InputError(
                f"{name} has the subjects {other!r} and {subject!r}. Spell one person's id one way."
            )
        if session and subject in unnamed:
            raise InputError(
                f"{name} gives a session for only some rows of subject {subject}. Fill in the rest."
            )
