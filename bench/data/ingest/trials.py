"""Where a recording's windows lie, worked out from its markers before any signal is loaded."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.marker_pairing import UNPAIRED, pair
from bench.data.labels import ClassMap, event_key
from bench.data.options import DEFAULT_RATE, DEFAULT_WINDOW, Options
from bench.data.recordings import Marker, Recording, Track

_SIMULTANEOUS_DECIMALS = 4  # events that agree to 0.1 ms are at the same time


@dataclass(frozen=True)
class WindowTiming:
    """When the windows of one modality begin, and how long they are."""

    rate: float
    start: float  # seconds from the event
    samples: int

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    def in_samples(self, seconds: np.ndarray) -> np.ndarray:
        return np.round(seconds * self.rate).astype(np.int64)


@dataclass(eq=False)
class Trials:
    """The events to cut. Each dict is by modality, with one entry per trial in each array."""

    labels: np.ndarray
    durations: np.ndarray
    times: dict[str, np.ndarray]  # seconds on that modality's clock
    markers: dict[str, np.ndarray]  # index of the marker, which for Epochs is that of the epoch
    whole_recording: bool  # a labelled continuous recording is one trial, without an event
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def keep(self, mask: np.ndarray, reason: str) -> None:
        """Drop the other trials, for this reason."""
        self.dropped[reason] += int((~mask).sum())
        self.labels = self.labels[mask]
        self.durations = self.durations[mask]
        self.times = {modality: times[mask] for modality, times in self.times.items()}
        self.markers = {modality: markers[mask] for modality, markers in self.markers.items()}


def window_timings(tracks: Mapping[str, Track], options: Options) -> dict[str, WindowTiming]:
    return {
        modality: _timing(track, modality, "eeg" in tracks, options) for modality, track in tracks.items()
    }


def _timing(track: Track, modality: str, with_eeg: bool, options: Options) -> WindowTiming:
    """The options' windows. Epochs are taken whole unless the options say otherwise."""
    rate, window, start = options.rate, options.window, options.start
    if modality == "fnirs":
        # Beside EEG, `rate` is the EEG's rate.
        if options.rate_fnirs or with_eeg:
            rate = options.rate_fnirs
        if options.window_fnirs is not None:
            window = options.window_fnirs
        if options.start_fnirs is not None:
            start = options.start_fnirs
    if rate is None:
        rate = DEFAULT_RATE[modality]
    if window is None and track.epoched:
        if start is None:
            start = float(track.signal.tmin)
        window = track.seconds + track.signal.tmin - start
    if window is None:
        window = DEFAULT_WINDOW
    if start is None:
        start = 0.0
    timing = WindowTiming(rate, start, round(window * rate))
    if timing.samples < 2:
        raise InputError(f"a {window:g} s window at {rate:g} Hz has under 2 samples. Lengthen --window.")
    return timing


def class_of(marker: Marker, classes: ClassMap) -> str:
    """The marker's class, or "" if it has none."""
    return classes.class_of(marker.name, *marker.aliases)


def find_trials(recording: Recording, tracks: Mapping[str, Track], classes: ClassMap) -> Trials:
    """The events of the first track that have a class, each with its time in every track."""
    modality, lead = next(iter(tracks.items()))
    whole_recording = bool(recording.label) and not lead.epoched
    if whole_recording:
        markers = [Marker(0.0, recording.label, lead.seconds)]
    elif recording.label:
        markers = [Marker(marker.onset, recording.label, marker.duration) for marker in lead.markers]
    else:
        markers = list(lead.markers)
    labels = np.array([class_of(marker, classes) for marker in markers], str)
    kept = np.flatnonzero(labels != "")
    trials = Trials(
        labels=labels[kept],
        durations=np.array([marker.duration for marker in markers], float)[kept],
        times={modality: np.array([marker.onset for marker in markers], float)[kept]},
        markers={modality: kept},
        whole_recording=whole_recording,
        dropped=Counter(reason for name, reason in lead.lost if not name or classes.class_of(name)),
    )
    if not lead.epoched:
        _drop_simultaneous(trials, modality)
    if len(tracks) == 1 or len(trials.labels) == 0:
        return trials
    if whole_recording:
        _align_whole_recording(trials, tracks, classes)
    else:
        _align_trials(trials, tracks["fnirs"], classes)
    return trials


def _drop_simultaneous(trials: Trials, modality: str) -> None:
    """One stretch of signal gives one window with one label."""
    times = trials.times[modality].round(_SIMULTANEOUS_DECIMALS)
    seen = set()
    is_first = np.zeros(len(times), bool)
    for index, event in enumerate(zip(times.tolist(), trials.labels.tolist(), strict=True)):
        is_first[index] = event not in seen
        seen.add(event)
    trials.keep(is_first, "repeats another event")

    _, moment, events_at_moment = np.unique(times[is_first], return_inverse=True, return_counts=True)
    trials.keep(events_at_moment[moment] == 1, "events of two classes at the same time")


def _times_and_names(track: Track, classes: ClassMap) -> tuple[np.ndarray, list[str]]:
    """Each marker's time, and its class or else its event key."""
    times = np.array([marker.onset for marker in track.markers], float)
    names = [class_of(marker, classes) or event_key(marker.name) for marker in track.markers]
    return times, names


def _align_trials(trials: Trials, fnirs: Track, classes: ClassMap) -> None:
    """Give each trial its fNIRS marker."""
    times, names = _times_and_names(fnirs, classes)
    if fnirs.paired:
        trials.markers["fnirs"] = trials.markers["eeg"]
        trials.times["fnirs"] = times[trials.markers["eeg"]]
        return
    if set(trials.labels) <= set(names):
        candidates = np.flatnonzero(np.isin(names, trials.labels))
    else:
        candidates = np.arange(len(times))  # the fNIRS device has codes of its own
    candidate_names = [names[index] for index in candidates]
    partners = pair(trials.times["eeg"], trials.labels.tolist(), times[candidates], candidate_names)
    trials.markers["fnirs"] = candidates[partners]
    trials.times["fnirs"] = times[candidates[partners]]
    trials.keep(partners != UNPAIRED, "no fNIRS marker at the same moment")

    partner_names = np.array(names)[trials.markers["fnirs"]]
    names_a_class = np.isin(partner_names, classes.classes)
    contradicts = names_a_class & (partner_names != trials.labels)
    trials.keep(~contradicts, "EEG and fNIRS markers name different classes")


def _align_whole_recording(trials: Trials, tracks: Mapping[str, Track], classes: ClassMap) -> None:
    """Place a labelled recording's start on the fNIRS clock."""
    eeg_times, eeg_names = _times_and_names(tracks["eeg"], classes)
    fnirs_times, fnirs_names = _times_and_names(tracks["fnirs"], classes)
    if len(eeg_times) and len(fnirs_times):
        partners = pair(eeg_times, eeg_names, fnirs_times, fnirs_names)
        paired = partners != UNPAIRED
        offset = float(np.median(fnirs_times[partners[paired]] - eeg_times[paired]))
    else:
        offset = 0.0
        trials.notes.append("EEG and fNIRS files that share no marker were taken to start together.")
    trials.times["fnirs"] = np.array([offset])
    trials.markers["fnirs"] = np.array([0])


def gives_series(trials: Trials, options: Options) -> bool:
    """Whether a trial is cut into a series of windows, and not into one."""
    return bool(trials.whole_recording or options.span or options.step)


def windows_per_trial(trials: Trials, timing: WindowTiming, options: Options) -> np.ndarray:
    if not gives_series(trials, options):
        return np.ones(len(trials.labels), np.int64)
    spans = trials.durations - timing.start
    if options.span and trials.whole_recording:
        spans = np.minimum(spans, options.span)
    elif options.span:
        spans = np.full(len(spans), options.span)
    half_sample = 0.5 / timing.rate  # so that rounding cannot lose the last window
    after_first_window = spans - timing.seconds + half_sample
    step = options.step or timing.seconds
    further_windows = np.maximum(after_first_window // step, 0)
    return 1 + further_windows.astype(np.int64)
