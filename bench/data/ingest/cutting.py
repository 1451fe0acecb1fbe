"""The one path from recordings to windows, with one recording in memory for each core."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.core.errors import InputError
from bench.core.text import plain_value
from bench.data.ingest.loading import load_track
from bench.data.ingest.opening import open_tracks, reading
from bench.data.ingest.parallel import chunks_of_each
from bench.data.ingest.side_cuts import (
    before_cue_timing,
    declared_eog,
    is_clear_before_cue,
    left_out_eye_channels,
)
from bench.data.ingest.survey import CuttingPlan, survey
from bench.data.ingest.trials import Trials, WindowTiming, find_trials, gives_series, windows_per_trial
from bench.data.options import Options
from bench.data.paradigms import paradigm_facts
from bench.data.positions import positions_in
from bench.data.preprocessing.recorded import preprocess, resample_by_fourier, steps_for
from bench.data.recordings import Recording, Recordings, Track
from bench.data.side_signals import BEFORE_CUE, EYES
from bench.data.store import CHUNK_BYTES, Chunk
from bench.data.windows import Facts, Rescaling, Signal

_MODALITY_BY_OPTION = {
    "band": "eeg",
    "notch": "eeg",
    "reference": "eeg",
    "reject": "eeg",
    "window_fnirs": "fnirs",
    "start_fnirs": "fnirs",
    "rate_fnirs": "fnirs",
    "band_fnirs": "fnirs",
}
_TOUCHING_SECONDS = 1e-6  # a window that only touches a span, give or take rounding, does not overlap it


@dataclass(frozen=True, eq=False)
class _Clean:
    """One modality of a recording, ready to be cut."""

    samples: np.ndarray  # (epochs, C, T) float32 in µV or µmol/L; a continuous recording is one epoch
    channels: tuple[str, ...]
    unusable: dict[str, np.ndarray]  # by reason, (n, 2) spans in seconds; epochs are laid end to end
    lookahead: float  # seconds
    notes: list[str]
    rescaled: list[Rescaling]


@dataclass(frozen=True, eq=False)
class _Cleaner:
    """Loads and preprocesses the tracks of one recording."""

    recording: Recording
    source: Recordings
    plan: CuttingPlan
    options: Options

    def clean(self, track: Track, modality: str, names: Sequence[str]) -> _Clean:
        """The channels `names` of a track, which is used up."""
        source = self.source
        loaded = load_track(track, modality, names, self.recording, self.options, source.verbatim)
        lookahead = source.recipe(modality, loaded.signal) if source.recipe else 0.0
        steps = steps_for(loaded, modality, self.plan.timings[modality].rate, self.options)
        only_resamples = not (steps.reference or steps.band or steps.notches)
        if source.verbatim and only_resamples:
            samples = resample_by_fourier(loaded, steps.new_rate)
        else:
            samples = preprocess(loaded, steps)
            lookahead += steps.lookahead
        return _Clean(samples, tuple(names), loaded.unusable, lookahead, loaded.notes, loaded.rescaled)

    def left_out_eyes(self, track: Track) -> _Clean | None:
        """The eye channels that the windows leave out. They are loaded apart, so as to change no window."""
        names = left_out_eye_channels(track, self.plan.channels["eeg"], self.options)
        if not names:
            return None
        try:
            return self.clean(replace(track, signal=track.signal.copy()), "eeg", names)
        except InputError:  # a fault in channels that the user did not ask for must not stop the windows
            return None


@dataclass(frozen=True, eq=False)
class _Cuts:
    """Where each window lies in one modality's clean samples. Each array has one entry per window."""

    clean: _Clean
    timing: WindowTiming
    epoch: np.ndarray
    first: np.ndarray  # sample within the epoch
    baseline: np.ndarray | None  # (N, 2) first and last sample
    onset: np.ndarray  # seconds from the start of the run

    @property
    def baseline_lookahead(self) -> float:
        """The seconds by which a baseline ends after its window."""
        if self.baseline is None:
            return 0.0
        last_of_window = self.first + self.timing.samples - 1
        return float(np.max(self.baseline[:, 1] - last_of_window, initial=0)) / self.timing.rate

    def faults(self, pad_the_end: bool) -> dict[str, np.ndarray]:
        """Each reason to drop a window, with a mask of the windows that it concerns."""
        length = self.clean.samples.shape[2]
        first, end = self.first, self.first + self.timing.samples
        faults = {"starts before the recording or epoch": first < 0}
        if not pad_the_end:
            reason = f"runs past the end of the recording or epoch ({self.timing.seconds:.3g} s window)"
            faults[reason] = end > length
        if self.baseline is not None:
            baseline_first, baseline_last = self.baseline.T
            faults["baseline is outside the recording"] = (baseline_first < 0) | (baseline_last >= length)
            first = np.minimum(first, baseline_first)
            end = np.maximum(end, baseline_last)
        start_seconds = (self.epoch * length + first) / self.timing.rate
        end_seconds = (self.epoch * length + end) / self.timing.rate
        for reason, spans in self.clean.unusable.items():
            faults[reason] = _overlap_any(start_seconds, end_seconds, spans)
        return faults

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The (len(rows), C, T) windows, with zeros past the end of the recording."""
        channel_count = self.clean.samples.shape[1]
        windows = np.zeros((len(rows), channel_count, self.timing.samples), np.float32)
        for window, row in zip(windows, rows, strict=True):
            epoch = self.clean.samples[self.epoch[row]]
            recorded = epoch[:, self.first[row] : self.first[row] + self.timing.samples]
            window[:, : recorded.shape[1]] = recorded
            if self.baseline is not None:
                first, last = self.baseline[row]
                window -= epoch[:, first : last + 1].mean(axis=1, keepdims=True, dtype=np.float64)
        return windows


@dataclass(frozen=True, eq=False)
class _SideCuts:
    cuts: _Cuts
    present: np.ndarray  # mask of the windows that have this side signal

    def take(self, rows: np.ndarray) -> Signal:
        timing, channels = self.cuts.timing, self.cuts.clean.channels
        data = np.zeros((len(rows), len(channels), timing.samples), np.float32)
        data[self.present[rows]] = self.cuts.take(rows[self.present[rows]])
        return Signal(data, timing.rate, channels)


def _overlap_any(starts: np.ndarray, ends: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Mask of the windows that overlap one of the (n, 2) spans."""
    spans_begun = np.searchsorted(np.sort(spans[:, 0]), ends - _TOUCHING_SECONDS)
    spans_over = np.searchsorted(np.sort(spans[:, 1]), starts + _TOUCHING_SECONDS)
    return spans_begun > spans_over


def cut_recordings(source: Recordings, options: Options, asked: Options) -> Iterator[Chunk]:
    """Every window of a source. `asked` holds the user's options without the source's defaults."""
    plan = survey(source, options, asked)
    _check_modalities(plan, asked, source.name)
    notes = [*source.notes, *_option_notes(asked), *plan.notes]
    yield Chunk(source.name, facts=Facts(notes=notes, warnings=plan.warnings, preparation=plan.preparation))
    settled = {*source.defaults, *asked.model_fields_set}
    yield Chunk(source.name, facts=paradigm_facts(asked.paradigm, settled, "eeg" in plan.channels))
    yield from chunks_of_each(source, lambda recording: _cut_recording(recording, source, plan, options))


def _check_modalities(plan: CuttingPlan, asked: Options, source: str) -> None:
    """Refuse an option that could have no effect."""
    for option in asked.given():
        modality = _MODALITY_BY_OPTION.get(option)
        if modality and modality not in plan.channels:
            remedy = "Use band_fnirs" if option == "band" else "Leave it out"
            raise InputError(
                f"The option {option} is for {modality} channels, and {source} has none. {remedy}."
            )


def _option_notes(asked: Options) -> list[str]:
    given = {
        option: value
        for option, value in asked.given().items()
        if option not in ("subjects", "sessions", "paradigm")
    }
    notes = []
    if given:
        listing = "; ".join(f"{option}: {plain_value(value)}" for option, value in given.items())
        notes.append(f"The options were {listing} (times in s, frequencies in Hz).")
    if any(any(given.get(option, ())) for option in ("band", "band_fnirs", "notch")):
        notes.append("Those filters were fourth-order Butterworth filters, run forward only.")
    return notes


def _cut_recording(
    recording: Recording, source: Recordings, plan: CuttingPlan, options: Options
) -> Iterator[Chunk]:
    with reading(recording):
        opened = open_tracks(recording, options)
        tracks = {modality: opened[modality] for modality in plan.channels if modality in opened}
        if not tracks:
            yield Chunk(recording.name, columns=recording.columns())
            return
        trials = find_trials(recording, tracks, plan.classes)
        eog = declared_eog(tracks["eeg"]) if "eeg" in tracks else []
        cleaner = _Cleaner(recording, source, plan, options)
        labels, cuts, side_cuts = _locate(tracks, trials, cleaner, plan, options)
    yield Chunk(recording.name, facts=Facts(eog_channels=eog))
    dropped = Counter(trials.dropped)
    usable = np.ones(len(labels), bool)
    for modality_cuts in cuts.values():
        for reason, faulty in modality_cuts.faults(pad_the_end=source.verbatim).items():
            dropped[reason] += int((usable & faulty).sum())
            usable &= ~faulty
    kept = np.flatnonzero(usable)
    batch_size = max(1, CHUNK_BYTES // plan.bytes_per_window)
    for first in range(0, len(kept), batch_size):
        batch = kept[first : first + batch_size]
        rows, signals = _take_windows(batch, cuts, plan, options.reject)
        if options.reject:
            dropped[f"exceeds {options.reject:g} µV peak to peak"] += len(batch) - len(rows)
        onsets = next(iter(cuts.values())).onset[rows]
        columns = recording.columns() | {"label": labels[rows], "onset": onsets}
        side_signals = {name: side.take(rows) for name, side in side_cuts.items()}
        yield Chunk(recording.name, signals, columns, side_signals=side_signals)
    facts = _facts(trials, tracks, cuts, options)
    yield Chunk(recording.name, columns=recording.columns(), dropped=dropped, facts=facts)


def _take_windows(
    rows: np.ndarray, cuts: Mapping[str, _Cuts], plan: CuttingPlan, most_microvolts: float | None
) -> tuple[np.ndarray, dict[str, Signal]]:
    """Those of `rows` whose EEG stays within `most_microvolts` peak to peak, and their windows."""
    windows = {modality: modality_cuts.take(rows) for modality, modality_cuts in cuts.items()}
    if most_microvolts:
        accepted = np.ptp(windows["eeg"], axis=2).max(axis=1) <= most_microvolts
        rows = rows[accepted]
        windows = {modality: samples[accepted] for modality, samples in windows.items()}
    signals = {
        modality: Signal(samples, plan.timings[modality].rate, plan.channels[modality])
        for modality, samples in windows.items()
    }
    return rows, signals


def _facts(trials: Trials, tracks: Mapping[str, Track], cuts: Mapping[str, _Cuts], options: Options) -> Facts:
    facts = Facts(notes=trials.notes)
    if cuts and not gives_series(trials, options):
        facts.window_start = next(iter(cuts.values())).timing.start
    if "eeg" in tracks:
        facts.positions = positions_in(tracks["eeg"].signal)
    for track in tracks.values():
        facts.notes += track.notes
    for modality_cuts in cuts.values():
        facts.notes += modality_cuts.clean.notes
        facts.rescaled += modality_cuts.clean.rescaled
        lookahead = modality_cuts.clean.lookahead + modality_cuts.baseline_lookahead
        facts.lookahead_seconds = max(facts.lookahead_seconds, lookahead)
    return facts


def _locate(
    tracks: Mapping[str, Track], trials: Trials, cleaner: _Cleaner, plan: CuttingPlan, options: Options
) -> tuple[np.ndarray, dict[str, _Cuts], dict[str, _SideCuts]]:
    """Each window's label, and its place in each modality and in each side signal.

    The signals are loaded only if there is a window.
    """
    if len(trials.labels) == 0:
        return trials.labels, {}, {}
    missing = plan.channels.keys() - tracks.keys()
    if missing:
        raise InputError(
            f"it has no {missing.pop()} signal. Add its file, or choose one modality with --channels."
        )
    lead_timing = plan.timings[next(iter(tracks))]
    trial, delay = _series(trials, lead_timing, options)
    eyes = cleaner.left_out_eyes(tracks["eeg"]) if "eeg" in tracks else None  # before the track is used up
    cuts = {}
    for modality, track in tracks.items():
        timing = plan.timings[modality]
        markers = trials.markers[modality][trial]
        epoch_start = track.origins(markers)
        event = trials.times[modality][trial] - epoch_start
        first = timing.in_samples(event + timing.start + delay)
        baseline = None
        if options.baseline:
            # A labelled recording has no event, so each window's start stands for one.
            after_event = lead_timing.start + delay if trials.whole_recording else 0.0
            anchor = timing.in_samples(event + after_event)
            baseline = anchor[:, np.newaxis] + timing.in_samples(np.array(options.baseline))
        epoch = markers if track.epoched else np.zeros_like(markers)
        clean = cleaner.clean(track, modality, plan.channels[modality])
        cuts[modality] = _Cuts(clean, timing, epoch, first, baseline, epoch_start + first / timing.rate)
    side_cuts = {}
    if "eeg" in cuts:
        side_cuts = _eyes(cuts["eeg"], eyes) | _before_cue(cuts["eeg"], tracks["eeg"], trials, options)
    return trials.labels[trial], cuts, side_cuts


def _eyes(windows: _Cuts, eyes: _Clean | None) -> dict[str, _SideCuts]:
    """For each window the same samples of the eye channels, if there are any."""
    if eyes is None:
        return {}
    return {EYES: _SideCuts(replace(windows, clean=eyes), present=np.ones(len(windows.first), bool))}


def _before_cue(windows: _Cuts, track: Track, trials: Trials, options: Options) -> dict[str, _SideCuts]:
    """For each window the stretch before its trial's event, if most of the trials have one."""
    timing = before_cue_timing(track, windows.timing, windows.clean.lookahead)
    if timing is None:
        return {}
    trial, delay = _series(trials, windows.timing, options)
    last_window_ends = np.zeros(len(trials.labels))
    np.maximum.at(last_window_ends, trial, windows.timing.start + delay + windows.timing.seconds)
    events = trials.times["eeg"] - track.origins(trials.markers["eeg"])
    first = timing.in_samples(events + timing.start)
    present = is_clear_before_cue(trials, last_window_ends, timing) & (first >= 0)
    if present.mean() <= 0.5:
        return {}
    cuts = replace(windows, timing=timing, first=first[trial], baseline=None)
    return {BEFORE_CUE: _SideCuts(cuts, present[trial])}


def _series(trials: Trials, timing: WindowTiming, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """For each window, the index of its trial and the seconds since that trial's first window."""
    counts = windows_per_trial(trials, timing, options)
    trial = np.repeat(np.arange(len(counts)), counts)
    first_window_of_trial = np.cumsum(counts) - counts
    place_in_trial = np.arange(len(trial)) - first_window_of_trial[trial]
    step = options.step or timing.seconds
    return trial, step * place_in_trial
