"""What a submission is told about its input."""

from pydantic import BaseModel, Field

from bench.core.errors import InputError
from bench.data.windows import Geometry, Windows

_MOST_CLASSES = 1000


class Task(BaseModel, frozen=True):
    """The geometry of the windows and the number of classes: the part of `meta` that the data decides."""

    n_classes: int = Field(ge=2, le=_MOST_CLASSES)
    sfreq: float = Field(gt=0, allow_inf_nan=False)
    ch_names: tuple[str, ...] = Field(min_length=1)
    n_times: int = Field(ge=1)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ch_names), self.n_times

    @property
    def seconds(self) -> float:
        return self.n_times / self.sfreq


_PROTEUS_CHANNELS = """
    C2 CP2 P2 Pz CPz Cz C1 CP1 P1 P3 PO7 P5 TP7 CP5 CP3 C3 PO8 P6 P4 TP8 CP6
    CP4 C6 C4 FC6 FC4 FC2 F6 F4 F2 AF4 AF3 F5 F3 F1 Fz FC5 FC3 FC1 FCz C5
"""
PROTEUS = Task(n_classes=3, sfreq=120.0, ch_names=tuple(_PROTEUS_CHANNELS.split()), n_times=480)


def task_of(eeg: Geometry, classes: int) -> Task:
    return Task(n_classes=classes, sfreq=eeg.sfreq, ch_names=eeg.channels, n_times=eeg.samples)


def task_of_windows(windows: Windows) -> Task:
    """The task that a source's EEG poses."""
    name, classes = windows.description.source, len(windows.metadata.classes)
    if "eeg" not in windows.geometry:
        raise InputError(f"{name} has no EEG, which is all that a submission is given. Choose other data.")
    if not 2 <= classes <= _MOST_CLASSES:
        raise InputError(f"{name} has {classes} classes. A submission needs from 2 to {_MOST_CLASSES}.")
    return task_of(windows.geometry["eeg"], classes)
