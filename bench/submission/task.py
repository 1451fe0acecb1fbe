"""What a model is told about its input."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from bench.core.errors import InputError
from bench.data.windows import Geometry, Windows
from bench.submission.worker import MOST_CHANNELS, MOST_WINDOW_VALUES

MOST_CLASSES = 1000


class Task(BaseModel, frozen=True):
    """The number of classes, and the `Geometry` of each modality that a model reads.

    The first modality is spelt out in the words of the competition's `meta`, as ZIPs and audits store it.
    """

    n_classes: int = Field(ge=2, le=MOST_CLASSES)
    sfreq: float = Field(gt=0, allow_inf_nan=False)
    ch_names: tuple[str, ...] = Field(min_length=1)
    n_times: int = Field(ge=1)
    # These two are not written for an EEG task, which then has only keys that `meta` has.
    modality: Literal["eeg", "fnirs"] = Field(default="eeg", exclude_if=lambda name: name == "eeg")
    fnirs: Geometry | None = Field(default=None, exclude_if=lambda second: second is None)  # of a hybrid

    @classmethod
    def of(cls, layout: Mapping[str, Geometry], n_classes: int) -> Self:
        modality: Literal["eeg", "fnirs"] = "eeg" if "eeg" in layout else "fnirs"
        first = layout[modality]
        return cls(
            n_classes=n_classes,
            sfreq=first.sfreq,
            ch_names=first.channels,
            n_times=first.samples,
            modality=modality,
            fnirs=layout.get("fnirs") if modality == "eeg" else None,
        )

    @property
    def layout(self) -> dict[str, Geometry]:
        """The geometry by modality, EEG first."""
        layout = {
            str(self.modality): Geometry(sfreq=self.sfreq, channels=self.ch_names, samples=self.n_times)
        }
        if self.fnirs is not None:
            layout["fnirs"] = self.fnirs
        return layout

    @property
    def shape(self) -> tuple[int, int]:
        """(channels, samples) of the first modality."""
        return len(self.ch_names), self.n_times

    @property
    def seconds(self) -> float:
        return self.n_times / self.sfreq

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """(channels, samples) by modality."""
        return {name: (len(geometry.channels), geometry.samples) for name, geometry in self.layout.items()}

    @property
    def window_shape(self) -> tuple[int, ...]:
        """Of one window as one array. A hybrid's is flat: its EEG, then its fNIRS."""
        if self.fnirs is None:
            return self.shape
        return (sum(channels * samples for channels, samples in self.shapes.values()),)

    @property
    def window_bytes(self) -> int:
        return math.prod(self.window_shape) * np.dtype(np.float32).itemsize

    def joined(self, parts: Mapping[str, np.ndarray]) -> np.ndarray:
        """(N, *window_shape) windows, from (N, C, T) of each modality."""
        if self.fnirs is None:
            return parts[self.modality]
        return np.concatenate([parts[name].reshape(len(parts[name]), -1) for name in self.shapes], axis=1)

    def split(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        """The inverse of `joined`."""
        if self.fnirs is None:
            return {self.modality: windows}
        eeg, fnirs = np.split(windows, [math.prod(self.shape)], axis=1)
        return {"eeg": eeg.reshape(-1, *self.shape), "fnirs": fnirs.reshape(-1, *self.shapes["fnirs"])}

    def meta(self, device: str) -> dict[str, Any]:
        """What a Solver's `set_objective` is given. Its base class adds `submission_dir`."""
        return self.model_dump(mode="json") | {
            "n_chans": len(self.ch_names),
            "chs_info": [{"ch_name": name} for name in self.ch_names],
            "device": device,
        }


_PROTEUS_CHANNELS = """
    C2 CP2 P2 Pz CPz Cz C1 CP1 P1 P3 PO7 P5 TP7 CP5 CP3 C3 PO8 P6 P4 TP8 CP6
    CP4 C6 C4 FC6 FC4 FC2 F6 F4 F2 AF4 AF3 F5 F3 F1 Fz FC5 FC3 FC1 FCz C5
"""
PROTEUS = Task(n_classes=3, sfreq=120.0, ch_names=tuple(_PROTEUS_CHANNELS.split()), n_times=480)


def excess_size(channels: int, samples: int) -> str:
    """The end of a message about windows that are too large to audit, or "" if they are not."""
    if channels <= MOST_CHANNELS and channels * samples <= MOST_WINDOW_VALUES:
        return ""
    return (
        f"windows of {channels:,} x {samples:,}. "
        f"The limits are {MOST_CHANNELS} channels and {MOST_WINDOW_VALUES:,} values."
    )


def class_count(windows: Windows) -> int:
    """How many classes a source has. Raises InputError if no task can have that many."""
    count = len(windows.metadata.classes)
    if not 2 <= count <= MOST_CLASSES:
        name = windows.description.source
        raise InputError(f"{name} has {count} classes. A submission needs from 2 to {MOST_CLASSES}.")
    return count
