"""A starter manifest for a folder that is not BIDS. It is the user's to check and to edit."""

import csv
import io
import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from bench.core.errors import InputError
from bench.core.progress import progress
from bench.core.text import abridged, counted
from bench.data.metadata import natural_sorted
from bench.data.sources.manifest import MANIFEST_NAME, manifest_in
from bench.data.sources.starter.files import FoundFile, find_recordings, look_into, without_copies
from bench.data.sources.starter.ids import PathIds, ids_from_paths

_ALWAYS_WRITTEN = ("path", "subject", "session", "run", "label")
_MOST_FAULTS_SPELLED_OUT = 3


class EventCount(BaseModel):
    times: int
    recordings: int


class StarterManifest(BaseModel):
    """What `bench data` found in a folder."""

    source: str
    manifest: Path
    is_new: bool  # false if the same manifest was there already
    rows: list[dict[str, str]]
    events: dict[str, EventCount]
    checks: list[str]  # what the user should look at


def write_starter(
    folder: Path, event_column: str = "", encoding: str | None = None
) -> StarterManifest | Path:
    """List the folder's recordings in a new manifest. If the user has one there already, that is returned."""
    paths = find_recordings(folder)
    users = manifest_in(folder, encoding)
    if users and not paths:
        return users
    if not paths:
        raise InputError(
            f"{folder} is not a BIDS folder, and holds no recording in a format that bench knows. "
            "List its files in a manifest, a CSV file with the columns path and subject; give a windows file "
            "(.npz) by its own path; or name a public dataset, as in shin2017-mi:DIR."
        )
    opened = [look_into(path, event_column, encoding) for path in progress(paths, f"Reading {folder.name}")]
    files = {file.path.relative_to(folder): file for file in without_copies(opened)}
    ids, checks = ids_from_paths(list(files), folder.resolve().name)
    events = _event_counts(list(files.values()))
    rows = _rows(ids, files, folder, has_events=len(events) > 1)
    if users and users.read_bytes() != _as_csv(rows, ""):
        return users
    checks += _checks(rows, opened, list(files.values()), events)
    manifest, is_new = _save(rows, folder)
    return StarterManifest(
        source=str(folder), manifest=manifest, is_new=is_new, rows=rows, events=events, checks=checks
    )


def _event_counts(files: Sequence[FoundFile]) -> dict[str, EventCount]:
    times: Counter[str] = Counter()
    recordings: Counter[str] = Counter()
    for file in files:
        times.update(file.events)
        recordings.update(file.events.keys())
    return {
        name: EventCount(times=times[name], recordings=recordings[name]) for name in natural_sorted(times)
    }


def _rows(
    ids: Sequence[PathIds], files: dict[Path, FoundFile], folder: Path, has_events: bool
) -> list[dict[str, str]]:
    """Without events, what else a path says is its class. With them, it is the context of their classes."""
    has_sessions = any(each.session for each in ids)
    rows = []
    for each in ids:
        table = files[Path(each.path)].events_table
        row = {
            "path": each.path.as_posix(),
            "subject": each.subject,
            "session": each.session if has_sessions else "1",
            "run": each.run,
            "label": "" if has_events else each.condition,
            "context": each.condition if has_events else "",
            "split": each.split,
            "events": table.relative_to(folder).as_posix() if table else "",
        }
        rows.append(row)
    columns = [name for name in rows[0] if name in _ALWAYS_WRITTEN or any(row[name] for row in rows)]
    return [{name: row[name] for name in columns} for row in rows]


def _checks(
    rows: Sequence[dict[str, str]],
    opened: Sequence[FoundFile],
    listed: Sequence[FoundFile],
    events: dict[str, EventCount],
) -> list[str]:
    checks = _class_checks(rows, listed, events)
    if any(row["subject"] and not row["session"] for row in rows):
        checks.append("Some paths name no session. Fill in the column `session`.")
    if len({row["subject"] for row in rows}) > 1:
        checks.append("Check the column `subject`: one person under two ids would inflate every score.")
    elif len({row["session"] for row in rows}) == 1:
        checks.append("One person cannot be left out of training, so run with --protocol within-subject.")
    listed_paths = {file.path for file in listed}
    copies = [file.path.name for file in opened if file.path not in listed_paths]
    if copies:
        checks.append(f"Left out as the same recording in another format: {abridged(copies, 5)}.")
    faults = [file.fault for file in listed if file.fault]
    checks += faults[:_MOST_FAULTS_SPELLED_OUT]
    if len(faults) > _MOST_FAULTS_SPELLED_OUT:
        checks.append(f"In all, {counted(len(faults), 'listed file')} cannot be opened as they stand.")
    return checks


def _class_checks(
    rows: Sequence[dict[str, str]], files: Sequence[FoundFile], events: dict[str, EventCount]
) -> list[str]:
    if len(events) <= 1:
        labels = natural_sorted(row["label"] for row in rows)
        if len(labels) > 1 and "" not in labels:
            return [f"No events tell classes apart, so the paths gave each file's label: {abridged(labels)}."]
        return [
            "No events tell classes apart. Write each file's class under `label`, or add a column `events`."
        ]
    checks = [
        "Each event is a class, unless --events EVENT=CLASS,... chooses and names them. "
        "--paradigm, or --start and --window, say what to cut after each."
    ]
    eventless = [file.path.name for file in files if not file.events and not file.fault]
    if eventless:
        checks.append(f"These have no event, and give windows only with a `label`: {abridged(eventless, 5)}.")
    if "context" in rows[0]:
        checks.append("The rest of each path went under `context`. If it is the class, move it to `label`.")
    return checks


def _as_csv(rows: Sequence[dict[str, str]], prefix: str) -> bytes:
    """`prefix` leads from the manifest's folder to that of the recordings."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        paths = {name: _as_text(prefix + row[name]) for name in ("path", "events") if row.get(name)}
        writer.writerow(row | paths)
    content = text.getvalue()
    # A spreadsheet takes a file for UTF-8 only if it begins with the mark.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig", errors="surrogateescape")


def _as_text(path: str) -> str:
    """A spreadsheet would run a path such as `=a.edf` as a formula."""
    return path if path[0].isalnum() or path[0] in "/." else f"./{path}"


def _save(rows: Sequence[dict[str, str]], folder: Path) -> tuple[Path, bool]:
    """Write into the folder, or into the current one if that is read-only. Says whether the file is new."""
    places = [(Path(f"{folder.resolve().name}-manifest.csv"), f"{folder.resolve().as_posix()}/")]
    # The system lets its administrator write anywhere, so the folder's mode is asked too.
    if os.access(folder, os.W_OK) and folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
        places.insert(0, (folder / MANIFEST_NAME, ""))
    for first_choice, prefix in places:
        try:
            return _write_unless_taken(first_choice, _as_csv(rows, prefix))
        except OSError as error:
            reason = error.strerror
    raise InputError(
        f"Cannot write a manifest in {folder} or here: {reason}. Change to a folder of your own."
    )


def _write_unless_taken(first_choice: Path, content: bytes) -> tuple[Path, bool]:
    names = _numbered(first_choice)
    while True:
        path = next(names)
        try:
            with path.open("xb") as file:
                file.write(content)
            return path, True
        except FileExistsError:
            if path.is_file() and path.read_bytes() == content:
                return path, False


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")
