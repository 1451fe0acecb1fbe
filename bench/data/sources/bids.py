"""BIDS folders of EEG, NIRS or both."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.sidecars import SignalFile, open_together
from bench.data.metadata import natural_sorted
from bench.data.options import check_ids, listed_names
from bench.data.recordings import Recording, Recordings
from bench.data.table import read_table

_SUFFIXES = {"eeg": (".edf", ".bdf", ".vhdr", ".set", ".fif", ".gdf"), "nirs": (".snirf",)}


@dataclass(frozen=True)
class Run:
    """The files of one run: its EEG, its NIRS, or one of each."""

    subject: str
    session: str
    task: str
    run: str
    files: tuple[SignalFile, ...]

    def recording(self) -> Recording:
        name = " + ".join(file.path.name for file in self.files)
        for file in self.files:
            if not file.path.is_file() or _is_pointer(file.path):
                raise InputError(
                    f"{file.path} is a git-annex pointer, not a recording. Fetch it with `datalad get`."
                )
        paths = [path for file in self.files for path in file.files()]
        return Recording(
            name, partial(open_together, self.files), paths, self.subject, self.session, self.run
        )


def bids(
    root: Path, *, tasks: str | Sequence[str] | None = None, event_column: str = "", by_task: bool = False
) -> Recordings:
    """A BIDS folder. Events give the classes; with `by_task`, or without any events, tasks do."""
    runs = find_runs(root, event_column)
    if not runs:
        raise InputError(
            f"{root} is not a BIDS folder: it has no sub-*/[ses-*/]eeg or nirs recordings. List its files in "
            "a manifest, a CSV file with the columns path, subject and perhaps label; or match them in a "
            'study file, as with files = "S{subject}_{label}.edf". Name a public dataset, as in eegmat:DIR.'
        )
    if tasks is not None:
        asked = listed_names(tasks)
        check_ids("task", asked, natural_sorted(run.task for run in runs), root.resolve().name)
        runs = [run for run in runs if run.task in asked]
    several = len({run.task for run in runs}) > 1
    by_task = by_task or (several and not any(file.events for run in runs for file in run.files))
    sessions = defaultdict(list)
    for run in runs:
        sessions[run.subject, run.session].append(run)
    recordings, notes = [], ["Each recording's class is its task."] if by_task else []
    for session in sessions.values():
        ordered, known = _in_recorded_order(session)
        notes += (
            []
            if known
            else ["No scans.tsv gives the order of a session's tasks; it is taken from their names."]
        )
        for name, run in ordered.items():
            label, context = (run.task, "") if by_task else ("", run.task if several else "")
            recordings.append(replace(run.recording(), run=name, label=label, context=context))
    return Recordings(
        root.resolve().name, recordings, notes=list(dict.fromkeys(notes)), settings=event_column
    )


def find_runs(root: Path, event_column: str = "") -> list[Run]:
    """Every run, by subject, session, run number and task."""
    tables = cache(lambda folder, suffix: sorted(folder.glob(f"*{suffix}.tsv")))

    def sidecar(path: Path, suffix: str) -> Path | None:
        # BIDS's inheritance: the nearest, most specific table whose entities the recording all has.
        for folder in path.parents[: len(path.relative_to(root).parts)]:
            fitting = [
                t
                for t in tables(folder, suffix)
                if _entities(t).items() <= _entities(path).items() and not t.name.startswith(".")
            ]
            if fitting:
                return max(fitting, key=lambda table: len(_entities(table)))
        return None

    grouped: dict[tuple[tuple[str, ...], int], list[SignalFile]] = defaultdict(list)
    for datatype, suffixes in _SUFFIXES.items():
        seen: Counter[tuple[str, ...]] = Counter()
        found = [
            *root.glob(f"sub-*/{datatype}/sub-*_{datatype}.*"),
            *root.glob(f"sub-*/ses-*/{datatype}/sub-*_{datatype}.*"),
        ]
        for path in sorted(found):
            entities = _entities(path)
            if path.suffix.lower() in suffixes and entities.get("split", "1").lstrip("0") == "1":
                ids = tuple(entities.get(key, "") for key in ("sub", "ses", "task", "run"))
                grouped[ids, seen[ids]].append(
                    SignalFile(path, sidecar(path, "events"), sidecar(path, "channels"), event_column)
                )
                seen[ids] += 1
    runs = [
        Run(subject, session, task, run, tuple(files))
        for ((subject, session, task, run), _), files in grouped.items()
    ]
    rank = {
        name: index for index, name in enumerate(natural_sorted(part for ids, _ in grouped for part in ids))
    }
    return sorted(
        runs, key=lambda run: [rank[part] for part in (run.subject, run.session, run.run, run.task)]
    )


def _entities(path: Path) -> dict[str, str]:
    return {key: value for key, _, value in (part.partition("-") for part in path.name.split("_")[:-1])}


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return b"/annex/objects/" in file.read(64)


def _in_recorded_order(runs: Sequence[Run]) -> tuple[dict[str, Run], bool]:
    """A session's runs under ids that sort in recorded order, and whether that order is known."""
    times = _acquisition_times(runs[0].files[0].path.parents[1])
    acquired = [times.get(run.files[0].path.name, "") for run in runs]
    known = all(acquired) and len(set(acquired)) == len(runs)
    ordered = [run for _, run in sorted(zip(acquired, runs, strict=True))] if known else list(runs)
    if ordered == list(runs) and len({run.run for run in runs}) == len(runs):
        return {run.run: run for run in runs}, True
    # Runs are numbered within each task, so the numbers alone neither tell them apart nor order them.
    return {
        "-".join(filter(None, [str(place), run.task, run.run])): run for place, run in enumerate(ordered, 1)
    }, known


def _acquisition_times(session: Path) -> dict[str, str]:
    """ISO 8601 times, which sort as text, by file name."""
    rows = [row for path in session.glob("sub-*_scans.tsv") for row in read_table(path, ["filename"]).rows()]
    return {
        Path(row["filename"]).name: row["acq_time"] for row in rows if row.get("acq_time", "n/a") != "n/a"
    }
