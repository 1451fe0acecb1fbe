"""The memory-mapped store: a source is read once, piece by piece, and found again by its content."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.cache import CacheEntry, content_digests
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.data.labels import likely_slips
from bench.data.metadata import ID_COLUMNS, Metadata, natural_sorted
from bench.data.windows import Description, Drop, Facts, Geometry, Signal, Windows

PIECE_BYTES = 16_000_000  # readers hand over about this much signal at a time
_TEXT_COLUMNS = (*ID_COLUMNS, "split")


@dataclass(frozen=True, eq=False)
class Piece:
    """Consecutive rows of a source: usually the windows of one recording."""

    name: str  # the recording, for messages
    signals: Mapping[str, Signal]  # by modality; may be empty if every window was dropped
    # label, subject and onset (seconds), and optionally session, run, context and split.
    # Each is one value for the whole piece, or one per window.
    columns: Mapping[str, Any]
    dropped: Mapping[str, int] = field(default_factory=dict)  # windows by reason
    facts: Facts = field(default_factory=Facts)


@dataclass(frozen=True, eq=False)
class Source:
    """A recipe for windows. Making one is cheap; `read` runs only if the store lacks the result."""

    name: str
    read: Callable[[], Iterable[Piece]]
    files: Sequence[Path] = ()  # every file that `read` depends on; their content is hashed
    settings: Any = None  # all else that `read` depends on, as JSON values or arrays
    classes: tuple[str, ...] = ()  # class order, where it matters; natural order otherwise


def stored(source: Source) -> Windows:
    """The source's windows, read now unless this content was stored by this code before."""
    contents = list(zip([path.name for path in source.files], content_digests(source.files), strict=True))
    entry = CacheEntry("windows", contents, source.settings, source.classes)
    folder = entry.files(partial(_write, source))
    description = Description.model_validate_json((folder / "description.json").read_bytes())
    with np.load(folder / "metadata.npz") as columns:
        duration = max(geometry.seconds for geometry in description.modalities.values())
        metadata = Metadata(classes=tuple(description.classes), duration=duration, **columns)
    return Windows(folder, metadata, description.model_copy(update={"source": source.name}))


class _SignalWriter:
    """Appends pieces to one raw float32 file per modality, hashing and inspecting them on the way."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.geometry: dict[str, Geometry] = {}
        self.hashes: dict[str, Any] = defaultdict(hashlib.sha256)
        self.non_finite = self.flat = 0

    def append(self, piece: Piece, count: int) -> None:
        geometry = {
            modality: Geometry(sfreq=signal.sfreq, channels=signal.channels, samples=signal.data.shape[2])
            for modality, signal in sorted(piece.signals.items())
        }
        self.geometry = self.geometry or geometry
        if geometry != self.geometry:
            raise InputError(
                f"{piece.name} has {_shapes(geometry)}, but earlier recordings have "
                f"{_shapes(self.geometry)}. All need the same modalities, channels, rate and window length."
            )
        non_finite, flat = np.zeros((2, count), dtype=bool)
        for modality, signal in piece.signals.items():
            with np.errstate(over="ignore"):
                data = np.ascontiguousarray(signal.data, dtype=np.float32)
            low, high = data.min(axis=2), data.max(axis=2)
            non_finite |= ~(np.isfinite(low) & np.isfinite(high)).all(axis=1)
            flat |= (low == high).any(axis=1)
            self.hashes[modality].update(data.data)
            with (self.folder / f"{modality}.f32").open("ab") as file:
                file.write(data.data)
        self.non_finite += int(non_finite.sum())
        self.flat += int(flat.sum())


def _shapes(geometry: Mapping[str, Geometry]) -> str:
    return " and ".join(
        f"{modality} of {len(shape.channels)} channels x {shape.samples} samples at {shape.sfreq:g} Hz"
        for modality, shape in geometry.items()
    )


def _write(source: Source, folder: Path) -> None:
    writer = _SignalWriter(folder)
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    dropped: list[Drop] = []
    facts: list[Facts] = []
    for piece in source.read():
        facts.append(piece.facts)
        dropped += [Drop(recording=piece.name, reason=r, windows=n) for r, n in piece.dropped.items() if n]
        count = max((len(signal.data) for signal in piece.signals.values()), default=0)
        if count:
            writer.append(piece, count)
            parts["onset"].append(np.broadcast_to(np.asarray(piece.columns["onset"], float), count))
            for name in ("label", *_TEXT_COLUMNS):
                parts[name].append(np.broadcast_to(np.asarray(piece.columns.get(name, ""), str), count))
    if not parts:
        reasons = "; ".join(dict.fromkeys(drop.reason for drop in dropped)) or "no event matched a class"
        raise InputError(f"{source.name} gives no windows ({reasons}). Check its events and window length.")

    columns: dict[str, Any] = {name: np.concatenate(values) for name, values in parts.items()}
    found = natural_sorted(np.unique(columns["label"]))
    classes = [name for name in dict.fromkeys([*source.classes, *found]) if name in found]
    index = {name: code for code, name in enumerate(classes)}
    columns["label"] = np.array([index[name] for name in columns["label"].tolist()], dtype=np.int64)
    np.savez(folder / "metadata.npz", **columns)

    counts = dict(zip(classes, np.bincount(columns["label"]).tolist(), strict=True))
    subjects = dict(zip(*np.unique(columns["subject"], return_counts=True), strict=True))
    description = Description(
        source=source.name,
        sha256=digest(
            {
                modality: [writer.hashes[modality].hexdigest(), geometry.model_dump()]
                for modality, geometry in writer.geometry.items()
            },
            {name: column.tolist() for name, column in columns.items()},
            classes,
        ),
        windows=len(columns["label"]),
        classes=counts,
        subjects={name: int(subjects[name]) for name in natural_sorted(subjects)},
        sessions=len(set(zip(columns["subject"], columns["session"], strict=True))),
        modalities=writer.geometry,
        dropped=dropped,
        non_finite_windows=writer.non_finite,
        flat_channel_windows=writer.flat,
        simulated=any(fact.simulated for fact in facts),
        lookahead_seconds=max(fact.lookahead_seconds for fact in facts),
        notes=list(dict.fromkeys([*(note for fact in facts for note in fact.notes), *likely_slips(counts)])),
    )
    (folder / "description.json").write_text(description.model_dump_json(), encoding="utf-8")
