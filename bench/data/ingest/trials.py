"""Where a recording's windows lie, worked out from its markers before any signal is loaded."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.marker_pairing import pair
from bench.data.labels import event_key
from bench.data.options import DEFAULT_RATE, DEFAULT_WINDOW, Options
from bench.data.recordings import Marker, Recording, Track


@dataclass(frozen=True)
class Shape:
    """The windows of one modality."""

    rate: float
    start: float  # seconds from the event
    samples: int

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


@dataclass(eq=False)
class Trials:
    """The events to cut. Each dict is by modality, with one entry per trial in each array."""

    labels: np.ndarray
    durations: np.ndarray
    times: dict[str, np.ndarray]  # seconds on that modality's clock
    markers: dict[str, np.ndarray]  # index of the marker, which for Epochs is that of the epoch
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def keep(self, mask: np.ndarray, reason: str) -> None:
        self.dropped[reason] += int((~mask).sum())
        self.labels, self.durations = self.labels[mask], self.durations[mask]
        self.times = {modality: times[mask] for modality, times in self.times.items()}
        self.markers = {modality: markers[mask] for modality, markers in self.markers.items()}


def shapes(tracks: Mapping[str, Track], options: Options) -> dict[str, Shape]:
    """The options' windows. Epochs are taken whole unless the options say otherwise."""
    result = {}
    for modality, track in tracks.items():
        rate, window, start = options.rate, options.window, options.start
        if modality == "fnirs":
            rate = options.rate_fnirs or (None if "eeg" in tracks else rate)
            window = options.window_fnirs or window
            start = start if options.start_fnirs is None else options.start_fnirs
        rate = rate or DEFAULT_RATE[modality]
        if start is None:
            start = float(track.signal.tmin) if track.epoched and window is None else 0.0
        if window is None:
            window = track.seconds + track.signal.tmin - start if track.epoched else DEFAULT_WINDOW
        result[modality] = Shape(rate, start, round(window * rate))
        if result[modality].samples < 2:
            raise InputError(f"a {window:g} s window at {rate:g} Hz has under 2 samples. Lengthen --window.")
    return result


def class_of(marker: Marker, classes: Mapping[str, str]) -> str:
    """The marker's class, or "" if it has none. `classes` is by event key."""
    keys = (event_key(name) for name in (marker.name, *marker.aliases))
    return next((classes[key] for key in keys if key in classes), "")


def find_trials(recording: Recording, tracks: Mapping[str, Track], classes: Mapping[str, str]) -> Trials:
    modality, lead = next(iter(tracks.items()))
    whole = bool(recording.label) and not lead.epoched
    markers = [Marker(0.0, recording.label, lead.seconds)] if whole else lead.markers
    labels = np.array(
        [class_of(Marker(0, recording.label) if recording.label else m, classes) for m in markers], str
    )
    kept = np.flatnonzero(labels != "")
    times = np.array([marker.onset for marker in markers], float)[kept]
    durations = np.array([marker.duration for marker in markers], float)[kept]
    lost = Counter(reason for name, reason in lead.lost if event_key(name) in classes)
    trials = Trials(labels[kept], durations, {modality: times}, {modality: kept}, lost)
    if not lead.epoched:
        _drop_simultaneous(trials, times)
    if len(tracks) > 1 and len(trials.labels):
        (_align_whole if whole else _align_trials)(trials, tracks, classes)
    return trials


def _drop_simultaneous(trials: Trials, times: np.ndarray) -> None:
    """One stretch of signal gives one window with one label."""
    ticks = times.round(4).tolist()
    first = {
        event: index for index, event in reversed(list(enumerate(zip(ticks, trials.labels, strict=True))))
    }
    unique = np.isin(np.arange(len(ticks)), list(first.values()))
    trials.keep(unique, "repeats another event")
    classes_at = Counter(tick for tick, _ in first)
    alone = [classes_at[tick] == 1 for tick, kept in zip(ticks, unique, strict=True) if kept]
    trials.keep(np.array(alone, bool), "events of two classes at the same time")


def _timeline(track: Track, classes: Mapping[str, str]) -> tuple[np.ndarray, list[str]]:
    names = [class_of(marker, classes) or event_key(marker.name) for marker in track.markers]
    return np.array([marker.onset for marker in track.markers], float), names


def _align_trials(trials: Trials, tracks: Mapping[str, Track], classes: Mapping[str, str]) -> None:
    """Give each trial its fNIRS marker."""
    times, names = _timeline(tracks["fnirs"], classes)
    if tracks["fnirs"].paired:
        trials.markers["fnirs"] = trials.markers["eeg"]
        trials.times["fnirs"] = times[trials.markers["eeg"]]
        return
    classed = np.flatnonzero(np.isin(names, trials.labels))
    candidates = classed if set(names) >= set(trials.labels) else np.arange(len(times))
    found = pair(
        trials.times["eeg"], trials.labels.tolist(), times[candidates], [names[i] for i in candidates]
    )
    trials.markers["fnirs"] = candidates[found]
    trials.times["fnirs"] = times[candidates[found]]
    trials.keep(found >= 0, "no fNIRS marker at the same moment")
    theirs = np.array(names)[trials.markers["fnirs"]]
    agree = (theirs == trials.labels) | ~np.isin(theirs, list(classes.values()))
    trials.keep(agree, "EEG and fNIRS markers name different classes")


def _align_whole(trials: Trials, tracks: Mapping[str, Track], classes: Mapping[str, str]) -> None:
    """Place a labelled recording's start on the fNIRS clock."""
    eeg, fnirs = _timeline(tracks["eeg"], classes), _timeline(tracks["fnirs"], classes)
    offset = 0.0
    if len(eeg[0]) and len(fnirs[0]):
        found = pair(*eeg, *fnirs)
        offset = float(np.median(fnirs[0][found[found >= 0]] - eeg[0][found >= 0]))
    else:
        trials.notes.append("EEG and fNIRS files that share no marker were taken to start together.")
    trials.times["fnirs"], trials.markers["fnirs"] = np.array([offset]), np.array([0])


def windows_per_trial(trials: Trials, whole: bool, shape: Shape, options: Options) -> np.ndarray:
    """One, unless a span, a step or a whole recording asks for a series."""
    if not (whole or options.span or options.step):
        return np.ones(len(trials.labels), np.int64)
    spans = trials.durations - shape.start
    if options.span:
        spans = np.minimum(spans, options.span) if whole else np.full(len(spans), options.span)
    room = spans - shape.seconds + 0.5 / shape.rate
    return np.maximum(room // (options.step or shape.seconds) + 1, 1).astype(np.int64)
