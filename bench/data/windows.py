"""Windows: labelled stretches of EEG, fNIRS or both, as every decoder and audit receives them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from bench.data.metadata import Metadata
from bench.data.preprocessing.preparation import Preparation

MODALITIES = ("eeg", "fnirs")
Paradigm = Literal["imagery", "erp", "ssvep", "cvep", "workload"]
Position = tuple[float, float, float]  # metres to the right, to the front and up, in MNE's frame of the head


@dataclass(frozen=True, eq=False)
class Signal:
    """One modality of some windows."""

    data: np.ndarray  # (N, C, T); EEG in microvolts. Stored as float32; may hold NaN and infinity
    sfreq: float
    channels: tuple[str, ...]

    @property
    def geometry(self) -> "Geometry":
        return Geometry(sfreq=self.sfreq, channels=self.channels, samples=self.data.shape[2])


class Geometry(BaseModel, frozen=True):
    """The shape of one modality's windows.

    Attributes:
        sfreq: The sampling rate, in Hz.
        channels: Their names, in order.
        samples: The length of a window.

    Examples:
        >>> Geometry(sfreq=128, channels=("C3", "C4"), samples=256).seconds
        2.0
    """

    sfreq: float
    channels: tuple[str, ...]
    samples: int

    @property
    def seconds(self) -> float:
        return self.samples / self.sfreq


class DataWarning(BaseModel, frozen=True):
    """Something that was done to the data, or found in them, which every result must point out."""

    code: str
    sentence: str


class Rescaling(BaseModel, frozen=True):
    """Values that cannot have been in the unit that they were said to be in."""

    recording: str
    quantity: str  # a modality, or "optode positions"
    factor: float  # by which they were multiplied

    @property
    def sentence(self) -> str:
        names = {"eeg": "EEG", "fnirs": "haemoglobin"}
        size = "small" if self.factor > 1 else "large"
        return (
            f"{self.recording} was multiplied by 1e{round(np.log10(self.factor))} in its "
            f"{names.get(self.quantity, self.quantity)}, whose values were far too {size} for their unit."
        )


class Facts(BaseModel):
    """What a source knows of its data that the signals do not show."""

    simulated: bool = False
    lookahead_seconds: float = 0.0  # how far past a window's end its samples depend on the signal
    notes: list[str] = []  # preprocessing and departures from published recipes, a sentence each
    warnings: list[DataWarning] = []
    rescaled: list[Rescaling] = []
    lost_subjects: dict[str, str] = {}  # those who have recordings but no window, with the reason
    recording_ids: dict[str, list[str]] = {}  # by subject; the same whatever the preprocessing
    # The options that shaped these windows, by which runs are compared. It includes a dataset's defaults,
    # tables by subject, and choices made among windows that were already cut.
    preprocessing: dict[str, Any] = {}
    # The steps to repeat on a new person's recording. Unknown for windows that were cut elsewhere.
    preparation: Preparation | None = None
    # The facts of the task. The description's SHA-256 does not cover them.
    paradigm: Paradigm | None = None
    paradigm_chose: dict[str, Any] = {}  # the options that the paradigm set
    window_start: float | None = None  # seconds from the event, if that is known and the same for all
    frequencies: dict[str, float] = {}  # Hz, of each class that has a flickering stimulus
    positions: dict[str, Position] = {}  # of each EEG channel whose place is known
    eog_channels: list[str] = []  # that their files declare to be EOG, whether or not the windows hold them
    # The eye signals that `--regress eyes` removed, each as the weights of its channels.
    regressed_eyes: list[dict[str, float]] = []

    @property
    def can_run_live(self) -> bool:
        """Whether the preprocessing is known to be bench's own, which needs no whole recording."""
        return self.preparation is not None and self.preparation.published_filters is None

    @staticmethod
    def merged(parts: Iterable["Facts"]) -> "Facts":
        """The facts of a whole source, from those of its parts."""
        whole: dict[str, Any] = {}
        for part in parts:
            for name, value in part:
                whole[name] = _joined(whole.get(name), value)
        return Facts(**whole)


def _joined(earlier: Any, later: Any) -> Any:
    """Lists and tables are joined, and the larger number wins. Otherwise the first value given stands."""
    if earlier is None:
        return later
    if later is None:
        return earlier
    if isinstance(earlier, list):
        return earlier + _new_entries(earlier, later)
    if isinstance(earlier, dict):
        return earlier | {key: value for key, value in later.items() if key not in earlier}
    if isinstance(earlier, bool | float):
        return max(earlier, later)
    return earlier


def _new_entries(known: list[Any], entries: list[Any]) -> list[Any]:
    new: list[Any] = []
    for entry in entries:
        if entry not in known and entry not in new:
            new.append(entry)
    return new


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
    suggested_paradigm: Paradigm | None = None  # if there is none, and the events' pace points to one

    def recordings(self) -> dict[str, set[str]]:
        """The ids of those subjects' recordings who have windows. The first release kept none."""
        return {subject: set(ids) for subject, ids in self.recording_ids.items() if subject in self.subjects}

    def facts(self) -> Facts:
        """The part that goes with the windows into a selection or a windows file."""
        return Facts.model_validate(self.model_dump())


@dataclass(frozen=True, eq=False)
class Windows:
    """A stored source. Signals stay on disk and are mapped on demand, so workers share them.

    Attributes:
        folder: Its place in the cache.
        metadata: The label and the ids of each window.
        description: What it holds, how it was prepared, and the facts of its task.

    Examples:
        >>> windows = bench.load("simulated:subjects=3")
        >>> len(windows), windows.geometry["eeg"].sfreq
        (144, 120.0)
    """

    folder: Path
    metadata: Metadata
    description: Description

    def __len__(self) -> int:
        return len(self.metadata)

    @property
    def geometry(self) -> Mapping[str, Geometry]:
        return self.description.modalities

    def described(self, **changes: Any) -> "Windows":
        """The same windows, with these fields of their description changed."""
        return replace(self, description=self.description.model_copy(update=changes))

    def signal(self, modality: str) -> np.ndarray:
        """Read-only (N, C, T) float32 map of a modality. Its pages are released with the array."""
        return mapped_samples(self, modality, self.geometry[modality])


def samples_path(folder: Path, name: str) -> Path:
    """The raw float32 file of a modality, or of a side signal."""
    return folder / f"{name}.f32"


def mapped_samples(windows: Windows, name: str, geometry: Geometry) -> np.ndarray:
    shape = (len(windows), len(geometry.channels), geometry.samples)
    return np.asarray(np.memmap(samples_path(windows.folder, name), np.float32, "r", shape=shape))


def finite(samples: np.ndarray) -> np.ndarray:
    """`samples` with zeros for NaN and infinity, which stored windows may hold."""
    if np.isfinite(samples).all():
        return samples
    return np.nan_to_num(samples, nan=0, posinf=0, neginf=0)
