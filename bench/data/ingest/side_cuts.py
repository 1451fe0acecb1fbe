"""Which channels and which samples of a recording become side signals. They never change a window."""

from collections.abc import Sequence

import numpy as np

from bench.data.eyes import eye_channels
from bench.data.ingest.channels import as_spelled_in, bad_everywhere
from bench.data.ingest.mne_objects import kinds_of
from bench.data.ingest.trials import Trials, WindowTiming
from bench.data.options import Options
from bench.data.positions import positions_in
from bench.data.recordings import Track
from bench.data.side_signals import CUE_MARGIN_SECONDS, RESPONSE_SECONDS, before_cue_samples


def declared_eog(track: Track) -> list[str]:
    return [name for name, kind in kinds_of(track.signal).items() if kind == "eog"]


def left_out_eye_channels(track: Track, kept: Sequence[str], options: Options) -> list[str]:
    """The channels that the eye signals need, and that the windows do not hold."""
    names = track.signal.ch_names
    bad = as_spelled_in(names, bad_everywhere(options))
    kinds = kinds_of(track.signal)
    usable = [name for name, kind in kinds.items() if kind in ("eeg", "eog") and name not in bad]
    needed = eye_channels(usable, declared_eog(track), positions_in(track.signal))
    in_windows = as_spelled_in(names, kept)
    return [name for name in needed if name not in in_windows]


def before_cue_timing(track: Track, windows: WindowTiming, lookahead: float) -> WindowTiming | None:
    """The stretch before each event, which is at most half as long as a window. None if there is no room."""
    margin = max(CUE_MARGIN_SECONDS, lookahead)
    room = windows.seconds / 2
    if track.epoched:
        room = min(room, -track.signal.tmin - margin)
    samples = before_cue_samples(room, windows.rate)
    if not samples:
        return None
    return WindowTiming(windows.rate, -margin - samples / windows.rate, samples)


def is_clear_before_cue(trials: Trials, last_window_ends: np.ndarray, before: WindowTiming) -> np.ndarray:
    """Mask of the trials whose stretch before the cue holds nothing of an earlier trial.

    `last_window_ends` is in seconds from each trial's event.
    """
    events = trials.times["eeg"]
    if trials.whole_recording:
        return np.zeros(len(events), bool)
    lasts = np.maximum(np.maximum(trials.durations, last_window_ends), RESPONSE_SECONDS)
    earlier_trials_end = np.maximum.accumulate(events + lasts)[:-1]
    one_sample = 1 / before.rate  # of slack, for epochs that are laid end to end
    is_clear = events[1:] + before.start + one_sample >= earlier_trials_end
    return np.concatenate([[True], is_clear])
