"""The memory-mapped store: a source is read once, chunk by chunk, and found again by its content."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.cache import CacheEntry, content_digests, fresh_entry, observed_entry
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.text import abridged
from bench.data.identifiers import check_spellings
from bench.data.labels import CLASSES_MERGED, class_notes
from bench.data.metadata import ID_COLUMNS, Metadata, natural_sorted, split_by
from bench.data.paradigms import suggested_paradigm
from bench.data.positions import positions_of
from bench.data.side_signals import SideSignalWriter
from bench.data.windows import Description, Drop, Facts, Geometry, Signal, Windows, samples_path

CHUNK_BYTES = 16_000_000  # readers hand over about this much signal at a time
GIGABYTE = 1e9
MOST_BYTES = 64 * GIGABYTE  # of one source's windows
_ID_LENGTH = 16  # hexadecimal digits: enough that no two recordings share an id by luck
_COLUMN_TYPES = {"onset": float} | dict.fromkeys(("label", *ID_COLUMNS, "split"), str)


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of a source: usually the windows of one recording. Some chunks bring only facts."""

    name: str  # the recording, for messages
    signals: Mapping[str, Signal] = field(default_factory=dict)  # by modality
    # label, subject and onset (seconds), and optionally session, run, context and split.
    # Each is one value for the whole chunk, or one per window. A chunk without windows may name its subject.
    columns: Mapping[str, Any] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)  # windows by reason
    facts: Facts = field(default_factory=Facts)
    side_signals: Mapping[str, Signal] = field(default_factory=dict)  # of the same rows; see side_signals.py
    classes: tuple[str, ...] = ()  # the class order, from a source that learns it only as it reads

    @property
    def windows(self) -> int:
        return max((len(signal.data) for signal in self.signals.values()), default=0)


@dataclass(frozen=True, eq=False)
class Source:
    """A recipe for windows. Making one is cheap; `read` runs only if the store lacks the result."""

    name: str
    read: Callable[[], Iterable[Chunk]]
    files: Sequence[Path] = ()  # every file that `read` depends on; their content is hashed
    settings: Any = None  # all else that `read` depends on, as JSON values or arrays
    classes: tuple[str, ...] = ()  # class order, where it matters; natural order otherwise
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    # What identifies its recordings: each subject's signal files, which are among `files`, or else the name
    # of a public dataset. With neither, a sample of the windows does.
    signal_files: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    public_name: str = ""
    runs_users_code: bool = False  # which may read anything, so `read` runs every time
    # If it cuts recordings itself: the same source, with these options in place of its dataset's own.
    with_defaults: Callable[[Mapping[str, Any]], "Source"] | None = None


def stored(source: Source) -> Windows:
    """The source's windows, read now unless this content was stored by this code before."""
    file_digests = content_digests(source.files)
    contents = list(zip([path.name for path in source.files], file_digests, strict=True))
    inputs = [contents, source.settings, source.classes]
    if source.runs_users_code:
        folder = fresh_entry("windows", partial(_write, source))
    elif source.public_name and not source.files:  # a library finds the dataset's files as it reads
        folder = observed_entry("windows", inputs, partial(_write, source))
    else:
        folder = CacheEntry("windows", *inputs).files(partial(_write, source))
    description = Description.model_validate_json((folder / "description.json").read_bytes())
    with np.load(folder / "metadata.npz") as columns:
        metadata = _metadata(description, columns)
    windows = Windows(folder, metadata, description)
    return windows.described(
        source=source.name,
        recording_ids=description.recording_ids or _recording_ids(source, file_digests, windows),
        preprocessing=description.preprocessing | dict(source.preprocessing),
    )


def _recording_ids(source: Source, file_digests: Sequence[str], windows: Windows) -> dict[str, list[str]]:
    if source.signal_files:
        by_path = dict(zip(source.files, file_digests, strict=True))
        digests = {
            subject: [by_path[path] for path in paths] for subject, paths in source.signal_files.items()
        }
    elif source.public_name:
        digests = {subject: [digest(source.public_name, subject)] for subject in windows.description.subjects}
    else:
        digests = _first_window_digests(windows)
    return {subject: sorted({each[:_ID_LENGTH] for each in hashes}) for subject, hashes in digests.items()}


def _first_window_digests(windows: Windows) -> dict[str, list[str]]:
    """By subject, a hash of the first window of each recording."""
    metadata = windows.metadata
    signal = windows.signal(next(iter(windows.geometry)))
    digests = defaultdict(list)
    for rows in split_by(np.arange(len(windows)), metadata.recording):
        first = rows[metadata.onset[rows].argmin()]
        digests[str(metadata.subject[first])].append(digest(np.array(signal[first])))
    return digests


def _metadata(description: Description, columns: Mapping[str, Any]) -> Metadata:
    duration = max(geometry.seconds for geometry in description.modalities.values())
    return Metadata(classes=tuple(description.classes), duration=duration, **columns)


class _SignalWriter:
    """Appends chunks to one raw float32 file per modality, hashing and inspecting them on the way."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.geometry: dict[str, Geometry] = {}
        self.hashes: dict[str, Any] = defaultdict(hashlib.sha256)
        self.non_finite_windows = 0
        self.flat_channel_windows = 0

    def append(self, chunk: Chunk) -> None:
        self._check_geometry(chunk)
        non_finite = np.zeros(chunk.windows, dtype=bool)
        flat = np.zeros(chunk.windows, dtype=bool)
        for modality, signal in chunk.signals.items():
            with np.errstate(over="ignore"):
                data = np.ascontiguousarray(signal.data, dtype=np.float32)
            low, high = data.min(axis=2), data.max(axis=2)
            non_finite |= ~(np.isfinite(low) & np.isfinite(high)).all(axis=1)
            flat |= (low == high).any(axis=1)
            self.hashes[modality].update(data.data)
            with samples_path(self.folder, modality).open("ab") as file:
                file.write(data.data)
        self.non_finite_windows += int(non_finite.sum())
        self.flat_channel_windows += int(flat.sum())

    def _check_geometry(self, chunk: Chunk) -> None:
        geometry = {modality: signal.geometry for modality, signal in sorted(chunk.signals.items())}
        if not self.geometry:
            self.geometry = geometry
        if geometry != self.geometry:
            raise InputError(
                f"{chunk.name} has {_shapes(geometry)}, but earlier recordings have "
                f"{_shapes(self.geometry)}. All need the same modalities, channels, rate and window length."
            )

    def contents(self) -> dict[str, Any]:
        """By modality, the hash and the shape of all that was written."""
        return {
            modality: [self.hashes[modality].hexdigest(), geometry.model_dump()]
            for modality, geometry in self.geometry.items()
        }


def _shapes(geometry: Mapping[str, Geometry]) -> str:
    return " and ".join(
        f"{modality} of {len(shape.channels)} channels x {shape.samples} samples at {shape.sfreq:g} Hz"
        for modality, shape in geometry.items()
    )


class _Ledger:
    """Gathers all that the chunks hold besides their signals."""

    def __init__(self) -> None:
        self.parts: dict[str, list[np.ndarray]] = defaultdict(list)  # by column
        self.dropped: list[Drop] = []
        self.facts: list[Facts] = []
        self.classes: tuple[str, ...] = ()
        self.empty_chunks: dict[str, list[Chunk]] = defaultdict(list)  # by subject

    def append(self, chunk: Chunk) -> None:
        self.facts.append(chunk.facts)
        if chunk.classes:
            self.classes = chunk.classes
        for reason, count in chunk.dropped.items():
            if count:
                self.dropped.append(Drop(recording=chunk.name, reason=reason, windows=count))
        if chunk.windows:
            for name, kind in _COLUMN_TYPES.items():
                values = np.asarray(chunk.columns.get(name, ""), kind)
                self.parts[name].append(np.broadcast_to(values, chunk.windows))
        elif isinstance(chunk.columns.get("subject"), str):
            self.empty_chunks[chunk.columns["subject"]].append(chunk)

    def columns(self) -> dict[str, Any]:
        return {name: np.concatenate(parts) for name, parts in self.parts.items()}

    def lost_subjects(self, kept: Collection[str]) -> dict[str, str]:
        """The subjects who were read and are not among those `kept`, each with the reason."""
        lost = {}
        for subject in natural_sorted(self.empty_chunks.keys() - kept):
            chunks = self.empty_chunks[subject]
            recordings = abridged(list(dict.fromkeys(chunk.name for chunk in chunks)), 3)
            reasons = [reason for chunk in chunks for reason, count in chunk.dropped.items() if count]
            if reasons:
                lost[subject] = (
                    f"every window of {recordings} was dropped: {'; '.join(dict.fromkeys(reasons))}"
                )
            else:
                lost[subject] = f"no event of any class is in {recordings}"
        return lost


def _write(source: Source, folder: Path) -> None:
    signals, side_signals, ledger = _SignalWriter(folder), SideSignalWriter(folder), _Ledger()
    for chunk in source.read():
        ledger.append(chunk)
        if chunk.windows:
            signals.append(chunk)
            side_signals.append(chunk.side_signals, chunk.windows)
    side_signals.finish()
    columns = ledger.columns()
    if not columns:
        reasons = "; ".join(dict.fromkeys(drop.reason for drop in ledger.dropped))
        raise InputError(
            f"{source.name} gives no windows ({reasons or 'no event matched a class'}). "
            "Check its events and window length."
        )
    classes = _counts(columns["label"], source.classes or ledger.classes)
    code = {name: index for index, name in enumerate(classes)}
    columns["label"] = np.array([code[name] for name in columns["label"].tolist()], dtype=np.int64)
    np.savez(folder / "metadata.npz", **columns)

    description = _describe(source.name, classes, columns, signals, ledger)
    if description.paradigm is None:
        description.suggested_paradigm = suggested_paradigm(_metadata(description, columns))
    (folder / "description.json").write_text(description.model_dump_json(), encoding="utf-8")


def _describe(
    name: str, classes: dict[str, int], columns: Mapping[str, Any], signals: _SignalWriter, ledger: _Ledger
) -> Description:
    sessions = dict.fromkeys(zip(columns["subject"].tolist(), columns["session"].tolist(), strict=True))
    check_spellings(sessions, name)
    subjects = _counts(columns["subject"])
    found = Facts(notes=class_notes(classes), lost_subjects=ledger.lost_subjects(subjects))
    facts = Facts.merged([*ledger.facts, found])
    # A merge is part of the method too.
    merges = [warning.sentence for warning in facts.warnings if warning.code == CLASSES_MERGED]
    facts = Facts.merged([facts, Facts(notes=merges)])
    facts.frequencies = {label: facts.frequencies[label] for label in classes if label in facts.frequencies}
    eeg = signals.geometry.get("eeg")
    facts.positions = positions_of(eeg.channels, facts.positions) if eeg else {}
    listed_columns = {key: column.tolist() for key, column in columns.items()}
    return Description(
        **dict(facts),
        source=name,
        sha256=digest(signals.contents(), listed_columns, list(classes)),
        windows=len(columns["label"]),
        classes=classes,
        subjects=subjects,
        sessions=len(sessions),
        modalities=signals.geometry,
        dropped=ledger.dropped,
        non_finite_windows=signals.non_finite_windows,
        flat_channel_windows=signals.flat_channel_windows,
    )


def _counts(column: np.ndarray, first: Sequence[str] = ()) -> dict[str, int]:
    """How often each name occurs: those of `first` in that order, then the others in natural order."""
    counts = Counter(column.tolist())
    return {name: counts[name] for name in (*first, *natural_sorted(counts)) if name in counts}
