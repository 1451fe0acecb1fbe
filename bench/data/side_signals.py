"""Signals stored beside the windows for the artefact controls alone.

They are no modality: no decoder can ask for them, and the data's SHA-256 does not cover them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.data.windows import Geometry, Signal, Windows, mapped_samples, samples_path

# EOG and forehead channels that the windows leave out, over the same samples as the EEG windows.
EYES = "eyes"
# The windows' EEG channels just before each trial's event. A row of zeros means that there is none.
BEFORE_CUE = "before_cue"
SIDE_SIGNALS = (EYES, BEFORE_CUE)

CUE_MARGIN_SECONDS = 0.05  # left before the cue, at least, since a marker may come late
RESPONSE_SECONDS = 1.0  # by which the response to the previous stimulus has died away
# Long enough to measure the alpha rhythm, and short enough to fit a pause of one second between trials.
_LONGEST_BEFORE_CUE = 0.75  # seconds
_SHORTEST_BEFORE_CUE = 0.1
_LEAST_SAMPLES_BEFORE_CUE = 8


def before_cue_samples(room: float, sfreq: float) -> int:
    """The length of the stretch before the cue, given `room` seconds for it; 0 if that is too little."""
    samples = int(min(room, _LONGEST_BEFORE_CUE) * sfreq)
    if room < _SHORTEST_BEFORE_CUE or samples < _LEAST_SAMPLES_BEFORE_CUE:
        return 0
    return samples


class SideSignalWriter:
    """Writes each side signal as a raw float32 file with a row per window, zero where a chunk lacks it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.geometry: dict[str, Geometry] = {}
        self.rows_written = dict.fromkeys(SIDE_SIGNALS, 0)
        self.windows = 0

    def append(self, signals: Mapping[str, Signal], windows: int) -> None:
        for name, signal in signals.items():
            geometry = signal.geometry
            if not signal.channels or self.geometry.setdefault(name, geometry) != geometry:
                continue
            path = samples_path(self.folder, name)
            path.touch()
            with path.open("r+b") as file:
                file.seek(self.windows * _row_bytes(geometry))
                file.write(np.ascontiguousarray(signal.data, dtype=np.float32).data)
            self.rows_written[name] += windows
        self.windows += windows

    def finish(self) -> None:
        for name, geometry in self.geometry.items():
            path = samples_path(self.folder, name)
            if name == EYES and self.rows_written[name] < self.windows:
                path.unlink()  # like the windows' own channels, eye channels count only if all have them
                continue
            with path.open("r+b") as file:
                file.truncate(self.windows * _row_bytes(geometry))
            path.with_suffix(".json").write_text(geometry.model_dump_json(), encoding="utf-8")


def _row_bytes(geometry: Geometry) -> int:
    return np.dtype(np.float32).itemsize * len(geometry.channels) * geometry.samples


def side_geometry(windows: Windows) -> dict[str, Geometry]:
    """The shape of each side signal that the source gave."""
    paths = {name: samples_path(windows.folder, name).with_suffix(".json") for name in SIDE_SIGNALS}
    return {
        name: Geometry.model_validate_json(path.read_bytes()) for name, path in paths.items() if path.exists()
    }


def side_signal(windows: Windows, name: str) -> Signal | None:
    """A read-only map of one side signal, if the source gave it."""
    geometry = side_geometry(windows).get(name)
    if geometry is None:
        return None
    return Signal(mapped_samples(windows, name, geometry), geometry.sfreq, geometry.channels)


@dataclass(frozen=True, eq=False)
class RecordedChannels:
    """The channels of the EEG windows, followed by the eye channels that are stored beside them."""

    windows: Windows

    @cached_property
    def names(self) -> tuple[str, ...]:
        eyes = side_geometry(self.windows).get(EYES)
        return self.windows.geometry["eeg"].channels + (eyes.channels if eyes else ())

    def read(self, rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """(rows, channels, T) samples. `channels` are rising indices into `names`."""
        shown = len(self.windows.geometry["eeg"].channels)
        parts = [self.windows.signal("eeg")[rows[:, None], channels[channels < shown]]]
        eyes = side_signal(self.windows, EYES)
        if eyes:
            parts.append(eyes.data[rows[:, None], channels[channels >= shown] - shown])
        return np.concatenate(parts, axis=1)
