"""Windows: labelled stretches of EEG, fNIRS or both, as every decoder and audit receives them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from bench.data.metadata import Metadata

MODALITIES = ("eeg", "fnirs")


@dataclass(frozen=True, eq=False)
class Signal:
    """One modality of some windows."""

    data: np.ndarray  # (N, C, T); EEG in microvolts. Stored as float32; may hold NaN and infinity
    sfreq: float
    channels: tuple[str, ...]


class Geometry(BaseModel, frozen=True):
    """The shape of one modality's windows."""

    sfreq: float
    channels: tuple[str, ...]
    samples: int

    @property
    def seconds(self) -> float:
        return self.samples / self.sfreq


class Facts(BaseModel):
    """What a source knows of its data that the signals do not show."""

    simulated: bool = False
    lookahead_seconds: float = 0.0  # how far whole-recording filters reach past a window's end
    notes: list[str] = []  # preprocessing and departures from published recipes, a sentence each


class Drop(BaseModel):
    """Windows that were found in a recording but not kept."""

    recording: str
    reason: str
    windows: int


class Description(Facts):
    """A stored source, as `bench data` prints it and result.json records it."""

    source: str
    sha256: str  # of the signals and the metadata, whatever file they came from
    windows: int
    classes: dict[str, int]  # windows per class, in class order
    subjects: dict[str, int]  # windows per subject, in natural order
    sessions: int
    modalities: dict[str, Geometry]
    dropped: list[Drop]
    non_finite_windows: int
    flat_channel_windows: int


class SessionSummary(BaseModel):
    """What one subject's session holds."""

    subject: str
    session: str
    runs: int
    contexts: list[str]
    splits: list[str]
    classes: dict[str, int]  # windows per class


class DataSummary(Description):
    """A description with the detail that `bench data` adds."""

    found: int  # windows, whether kept or dropped
    by_session: list[SessionSummary]
    file: Path | None = None  # the windows file, if one was written


@dataclass(frozen=True, eq=False)
class Windows:
    """A stored source. Signals stay on disk and are mapped on demand, so workers share them."""

    folder: Path
    metadata: Metadata
    description: Description

    def __len__(self) -> int:
        return len(self.metadata)

    @property
    def geometry(self) -> Mapping[str, Geometry]:
        return self.description.modalities

    def signal(self, modality: str) -> np.ndarray:
        """Read-only (N, C, T) float32 map of a modality. Its pages are released with the array."""
        geometry = self.geometry[modality]
        shape = (len(self), len(geometry.channels), geometry.samples)
        return np.asarray(np.memmap(self.folder / f"{modality}.f32", np.float32, "r", shape=shape))
