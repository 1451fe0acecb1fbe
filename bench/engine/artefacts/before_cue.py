"""The control for the time before the cue, when the subject cannot know the class yet."""

from functools import partial
from itertools import pairwise

import numpy as np

from bench.data.side_signals import (
    BEFORE_CUE,
    CUE_MARGIN_SECONDS,
    RESPONSE_SECONDS,
    before_cue_samples,
    side_signal,
)
from bench.data.windows import Signal, Windows
from bench.engine.artefacts.control import LEAST_POWER, CannotTell, Control, in_blocks, tapered_power

_BAND_EDGES_HZ = (1, 8, 13, 30, 100)  # slow waves, alpha, beta and gamma
# With fewer, the windows that have a quiet stretch before them would not stand for the others.
_LEAST_COVERED = 0.7


def before_cue_control(windows: Windows, rows: np.ndarray) -> Control:
    """Each channel's level, slope and log band powers in the stretch before the trial's event."""
    before = side_signal(windows, BEFORE_CUE)
    if before is None:
        before, is_clear = _start_of_windows(windows)
        covered = rows[is_clear[rows]]
    else:
        largest = in_blocks(before.data.__getitem__, rows, lambda data: np.abs(data).max(axis=(1, 2)))
        covered = rows[largest > 0]
    if len(covered) < _LEAST_COVERED * len(rows):
        raise CannotTell("Too few trials have signal before the cue that is clear of the previous trial.")
    features = in_blocks(before.data.__getitem__, covered, partial(_features, sfreq=before.sfreq))
    seconds = before.data.shape[2] / before.sfreq
    return Control(f"all channels for {seconds:.2g} s before the cue", covered, features)


def _start_of_windows(windows: Windows) -> tuple[Signal, np.ndarray]:
    """The part of the windows that lies before the cue, and a mask of those clear of the previous trial."""
    description, metadata, geometry = windows.description, windows.metadata, windows.geometry["eeg"]
    until_cue = -(description.window_start or 0.0)
    margin = max(CUE_MARGIN_SECONDS, description.lookahead_seconds)
    room = min(until_cue - margin, geometry.seconds)
    samples = before_cue_samples(room, geometry.sfreq)
    if not samples:
        raise CannotTell(
            "The source holds no signal before the cue that is clear of the previous trial: its windows "
            "are already cut, its recordings have no cues, or its trials follow each other closely."
        )
    end = int(room * geometry.sfreq)
    stretch = windows.signal("eeg")[..., end - samples : end]

    ordered = metadata.in_time_order(np.arange(len(metadata)))
    least_interval = max(metadata.reach, until_cue + RESPONSE_SECONDS)
    follows_closely = np.diff(metadata.onset[ordered]) < least_interval
    same_recording = np.diff(metadata.recording[ordered]) == 0
    is_clear = np.ones(len(metadata), bool)
    is_clear[ordered[1:]] = ~(follows_closely & same_recording)
    return Signal(stretch, geometry.sfreq, geometry.channels), is_clear


def _features(data: np.ndarray, sfreq: float) -> np.ndarray:
    samples = data.shape[2]
    level = data.mean(axis=2, dtype=float)
    slope = data @ np.linspace(-1, 1, samples)
    power = tapered_power(data)
    hertz = np.fft.rfftfreq(samples, 1 / sfreq)
    features = [level, slope]
    for low, high in pairwise(_BAND_EDGES_HZ):
        in_band = (low <= hertz) & (hertz < high)
        if in_band.any():
            features.append(np.log(power[..., in_band].mean(axis=2) + LEAST_POWER))
    return np.hstack(features)
