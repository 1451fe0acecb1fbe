"""BIDS folders of EEG, NIRS or both."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.ingest.sidecars import SignalFile
from bench.data.metadata import natural_key, natural_sorted
from bench.data.numerals import MISSING
from bench.data.options import check_ids, listed_names
from bench.data.recordings import Recording, Recordings
from bench.data.session_order import by_number_or_date
from bench.data.sources.signal_files import file_recording, is_unfetched
from bench.data.table import read_table

_SUFFIXES = {"eeg": (".edf", ".bdf", ".vhdr", ".set", ".fif", ".gdf"), "nirs": (".snirf",)}


@dataclass(frozen=True)
class BidsRun:
    """The files of one run: its EEG, its NIRS, or one of each."""

    subject: str
    session: str
    task: str
    run: str
    files: tuple[SignalFile, ...]

    def recording(self) -> Recording:
        name = " + ".join(file.path.name for file in self.files)
        return file_recording(name, self.files, self.subject, self.session, self.run)


def bids(
    root: Path,
    *,
    tasks: str | Sequence[str] | None = None,
    event_column: str = "",
    by_task: bool = False,
    encoding: str | None = None,
) -> Recordings:
    """A BIDS folder. Events give the classes; with `by_task`, or without any events, tasks do."""
    name = root.resolve().name
    runs = find_runs(root, event_column, encoding)
    if not runs:
        raise InputError(
            f"{root} is not a BIDS folder, and has no manifest.csv. Run `bench data {root}` to get a "
            "manifest of its recordings; check that, and give it as the source."
        )
    if tasks is not None:
        asked = listed_names(tasks)
        check_ids("task", asked, natural_sorted(run.task for run in runs), name)
        runs = [run for run in runs if run.task in asked]
    several_tasks = len({run.task for run in runs}) > 1
    has_events = any(file.events for run in runs for file in run.files)
    if several_tasks and not has_events:
        by_task = True

    runs, order_is_known = _in_recorded_order(_sessions_in_order(root, runs))
    notes = []
    if by_task:
        recordings = [replace(run.recording(), label=run.task) for run in runs]
        notes.append("Each recording's class is its task.")
    else:
        recordings = [replace(run.recording(), context=run.task if several_tasks else "") for run in runs]
    if not order_is_known:
        notes.append("No scans.tsv gives the order of a session's tasks; it is taken from their names.")
    return Recordings(name, recordings, notes=notes, settings=[event_column, encoding])


def is_bids(root: Path) -> bool:
    return any(_signal_files(root, datatype) for datatype in _SUFFIXES)


def find_runs(root: Path, event_column: str = "", encoding: str | None = None) -> list[BidsRun]:
    """Every run, by subject, session, run number and task."""
    sidecars = _Sidecars(root)
    # The k-th EEG file and the k-th NIRS file with the same ids are one run.
    grouped: dict[tuple[tuple[str, ...], int], list[SignalFile]] = defaultdict(list)
    for datatype in _SUFFIXES:
        seen: Counter[tuple[str, ...]] = Counter()
        for path in _signal_files(root, datatype):
            ids = tuple(_entities(path).get(key, "") for key in ("sub", "ses", "task", "run"))
            events, channels = sidecars.find(path, "events"), sidecars.find(path, "channels")
            grouped[ids, seen[ids]].append(SignalFile(path, events, channels, event_column, encoding))
            seen[ids] += 1
    runs = [
        BidsRun(subject, session, task, run, tuple(files))
        for ((subject, session, task, run), _), files in grouped.items()
    ]
    return sorted(runs, key=_place)


def _place(run: BidsRun) -> list[Any]:
    return [natural_key(name) for name in (run.subject, run.session, run.run, run.task)]


def _signal_files(root: Path, datatype: str) -> list[Path]:
    found = [
        *root.glob(f"sub-*/{datatype}/sub-*_{datatype}.*"),
        *root.glob(f"sub-*/ses-*/{datatype}/sub-*_{datatype}.*"),
    ]
    signals = []
    for path in sorted(found):
        part = _entities(path).get("split", "1")  # the reader finds the later parts of a split file itself
        if path.suffix.lower() in _SUFFIXES[datatype] and part.lstrip("0") == "1":
            signals.append(path)
    return signals


class _Sidecars:
    """BIDS's inheritance: a recording gets the nearest, most specific table whose entities it all has."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.tables = cache(_visible_tables)  # listing a folder of many subjects is slow

    def find(self, recording: Path, suffix: str) -> Path | None:
        entities = _entities(recording).items()
        for below_root in recording.relative_to(self.root).parents:
            tables = self.tables(self.root / below_root, suffix)
            fitting = [table for table in tables if _entities(table).items() <= entities]
            if fitting:
                return max(fitting, key=lambda table: len(_entities(table)))
        return None


def _visible_tables(folder: Path, suffix: str) -> list[Path]:
    return [path for path in sorted(folder.glob(f"*{suffix}.tsv")) if not path.name.startswith(".")]


def _entities(path: Path) -> dict[str, str]:
    """{"sub": "01", "task": "rest"} for sub-01_task-rest_eeg.edf."""
    entities = {}
    for part in path.name.split("_")[:-1]:
        key, _, value = part.partition("-")
        entities[key] = value
    return entities


def _in_recorded_order(runs: Sequence[BidsRun]) -> tuple[list[BidsRun], bool]:
    """The runs under ids that sort in recorded order, and whether that order is known in every session."""
    ordered: list[BidsRun] = []
    known = True
    for _, group in groupby(runs, key=lambda run: (run.subject, run.session)):
        by_name = list(group)
        by_time = _by_acquisition_time(by_name)
        numbers_differ = len({run.run for run in by_name}) == len(by_name)
        if numbers_differ and by_time in (None, by_name):
            ordered += by_name
            continue
        if by_time is None:
            known = False
        # Runs are numbered within each task, so the numbers alone neither tell them apart nor order them.
        for place, run in enumerate(by_time or by_name, 1):
            parts = [part for part in (str(place), run.task, run.run) if part]
            ordered.append(replace(run, run="-".join(parts)))
    return ordered, known


def _by_acquisition_time(runs: Sequence[BidsRun]) -> list[BidsRun] | None:
    """One session's runs in the order of its scans.tsv, if that gives each a time of its own."""
    times = _acquisition_times(runs[0])
    by_time = {times.get(run.files[0].path.name, ""): run for run in runs}
    if len(by_time) < len(runs) or "" in by_time:
        return None
    return [by_time[time] for time in sorted(by_time)]


def _acquisition_times(run: BidsRun) -> dict[str, str]:
    """When each file of the run's session was recorded, by its name. ISO 8601 sorts as text."""
    session_folder = run.files[0].path.parents[1]
    times = {}
    for table in session_folder.glob("sub-*_scans.tsv"):
        if is_unfetched(table):
            continue
        for row in read_table(table, ["filename"]).rows():
            if row.get("acq_time", "") not in MISSING:
                times[Path(row["filename"]).name] = row["acq_time"]
    return times


def _sessions_in_order(root: Path, runs: Sequence[BidsRun]) -> list[BidsRun]:
    """Sessions such as `pre` and `post` are listed as they were recorded, where the tables tell."""
    ordered = []
    for subject, group in groupby(runs, key=lambda run: run.subject):
        of_subject = list(group)
        a_run_of = {run.session: run for run in of_subject}
        if by_number_or_date(list(a_run_of)) is None:
            sessions = _recorded_sessions(root / f"sub-{subject}" / f"sub-{subject}_sessions.tsv", a_run_of)
            of_subject = [run for session in sessions for run in of_subject if run.session == session]
        ordered += of_subject
    return ordered


def _recorded_sessions(table: Path, a_run_of: Mapping[str, BidsRun]) -> list[str]:
    """By the times in sessions.tsv or in each scans.tsv, else as sessions.tsv lists them, else by name."""
    listed = {}
    if table.is_file() and not is_unfetched(table):
        for row in read_table(table, []).rows():
            listed[row.get("session_id", "").removeprefix("ses-")] = row.get("acq_time", "")
    times = {}
    for session, run in a_run_of.items():
        times[session] = listed.get(session, "")
        if times[session] in MISSING:
            times[session] = min(_acquisition_times(run).values(), default="")
    if all(times.values()) and len(set(times.values())) == len(times):
        return sorted(times, key=times.__getitem__)
    if a_run_of.keys() <= listed.keys():
        return [session for session in listed if session in a_run_of]
    return list(a_run_of)
