"""The one path from recordings to windows, with one recording in memory at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError
from bench.core.progress import progress
from bench.data.ingest.preprocess import Clean, clean
from bench.data.ingest.survey import Layout, opened, reading, survey
from bench.data.ingest.trials import Shape, Trials, find_trials, windows_per_trial
from bench.data.options import SELECTING, Options
from bench.data.recordings import Recording, Recordings, Track
from bench.data.store import PIECE_BYTES, Piece
from bench.data.windows import Facts, Signal

_UNITS = " (times in s, frequencies in Hz)."
_FILTERS = "Those filters were fourth-order Butterworth filters, run forward only."


@dataclass(frozen=True, eq=False)
class _Cuts:
    """Where each window lies in one modality's clean samples."""

    clean: Clean
    shape: Shape
    stretch: np.ndarray
    first: np.ndarray  # sample within the stretch
    baseline: np.ndarray | None  # (N, 2) first and last sample
    onset: np.ndarray  # seconds from the start of the run

    def faults(self, padded: bool) -> Iterator[tuple[str, np.ndarray]]:
        """Each reason to drop a window, with a mask of the windows that it concerns."""
        length, last = self.clean.data.shape[2], self.first + self.shape.samples
        yield "starts before the recording or epoch", self.first < 0
        if not padded:
            yield (
                f"runs past the end of the recording or epoch ({self.shape.seconds:.3g} s window)",
                last > length,
            )
        first = self.first
        if self.baseline is not None:
            yield (
                "baseline is outside the recording",
                (self.baseline[:, 0] < 0) | (self.baseline[:, 1] >= length),
            )
            first, last = np.minimum(first, self.baseline[:, 0]), np.maximum(last, self.baseline[:, 1])
        begins, ends = ((self.stretch * length + edge) / self.shape.rate for edge in (first, last))
        for reason, spans in self.clean.unusable.items():
            begun = np.searchsorted(np.sort(spans[:, 0]), ends - 1e-6)
            over = np.searchsorted(np.sort(spans[:, 1]), begins + 1e-6)
            yield reason, begun > over

    def take(self, rows: np.ndarray) -> np.ndarray:
        data = self.clean.data
        windows = np.zeros((len(rows), data.shape[1], self.shape.samples), np.float32)
        for window, row in zip(windows, rows, strict=True):
            stretch = data[self.stretch[row]]
            part = stretch[:, self.first[row] : self.first[row] + self.shape.samples]
            window[:, : part.shape[1]] = part
            if self.baseline is not None:
                first, last = self.baseline[row]
                window -= stretch[:, first : last + 1].mean(axis=1, keepdims=True, dtype=np.float64)
        return windows


def pieces(source: Recordings, options: Options, asked: Options) -> Iterator[Piece]:
    """Every window of a source. `asked` holds the options that the user gave, without the source's own."""
    layout = survey(source, options, asked)
    _check_modalities(layout, asked, source.name)
    changed = {name: value for name, value in asked.given().items() if name not in SELECTING[:2]}
    settings = ["Options: " + "; ".join(f"{k} = {v}" for k, v in changed.items()) + _UNITS] if changed else []
    settings += [_FILTERS] * bool(changed.keys() & {"band", "band_fnirs", "notch"})
    yield Piece(source.name, {}, {}, facts=Facts(notes=[*source.notes, *settings, *layout.notes]))
    for recording in progress(source.recordings, f"Reading {source.name}"):
        yield from _recording_pieces(recording, source, layout, options)


def _check_modalities(layout: Layout, asked: Options, source: str) -> None:
    for name in asked.given():
        needs = (
            "fnirs"
            if name.endswith("_fnirs")
            else "eeg"
            if name in ("band", "notch", "reference", "reject")
            else ""
        )
        if needs and needs not in layout.channels:
            remedy = "Use band_fnirs" if name == "band" else "Leave it out"
            raise InputError(f"The option {name} is for {needs} channels, and {source} has none. {remedy}.")


def _recording_pieces(
    recording: Recording, source: Recordings, layout: Layout, options: Options
) -> Iterator[Piece]:
    with reading(recording):
        found = opened(recording, options)
        tracks = {modality: found[modality] for modality in layout.channels if modality in found}
        if not tracks:
            return
        trials = find_trials(recording, tracks, layout.classes)
        labels, cuts = _locate(recording, tracks, trials, source, layout, options)
    dropped = Counter(trials.dropped)
    usable = np.ones(len(labels), bool)
    for reason, mask in (fault for each in cuts.values() for fault in each.faults(source.verbatim)):
        dropped[reason] += int((usable & mask).sum())
        usable &= ~mask
    size = sum(
        4 * len(layout.channels[modality]) * shape.samples for modality, shape in layout.shapes.items()
    )
    kept, most = np.flatnonzero(usable), max(1, PIECE_BYTES // size)
    for rows in (kept[first : first + most] for first in range(0, len(kept), most)):
        data = {modality: each.take(rows) for modality, each in cuts.items()}
        if options.reject:
            calm = np.ptp(data["eeg"], axis=2).max(axis=1) <= options.reject
            dropped[f"exceeds {options.reject:g} µV peak to peak"] += int((~calm).sum())
            rows, data = rows[calm], {modality: windows[calm] for modality, windows in data.items()}
        signals = {
            m: Signal(windows, layout.shapes[m].rate, layout.channels[m]) for m, windows in data.items()
        }
        onset = next(iter(cuts.values())).onset[rows]
        yield Piece(recording.name, signals, recording.columns() | {"label": labels[rows], "onset": onset})
    notes = trials.notes + [note for modality in tracks for note in tracks[modality].notes]
    notes += [note for each in cuts.values() for note in each.clean.notes]
    lookahead = max((each.clean.lookahead for each in cuts.values()), default=0.0)
    yield Piece(recording.name, {}, {}, dropped, Facts(lookahead_seconds=lookahead, notes=notes))


def _locate(
    recording: Recording,
    tracks: Mapping[str, Track],
    trials: Trials,
    source: Recordings,
    layout: Layout,
    options: Options,
) -> tuple[np.ndarray, dict[str, _Cuts]]:
    """Each window's label, and its place in each modality. Loads the signals if there is a window."""
    if not len(trials.labels):
        return trials.labels, {}
    if missing := layout.channels.keys() - tracks.keys():
        raise InputError(
            f"it has no {missing.pop()} signal. Add its file, or choose one modality with --channels."
        )
    lead = next(iter(tracks))
    whole = bool(recording.label) and not tracks[lead].epoched
    counts = windows_per_trial(trials, whole, layout.shapes[lead], options)
    trial = np.repeat(np.arange(len(counts)), counts)
    step = options.step or layout.shapes[lead].seconds
    delay = step * (np.arange(len(trial)) - (np.cumsum(counts) - counts)[trial])
    cuts = {}
    for modality, track in tracks.items():
        shape, markers = layout.shapes[modality], trials.markers[modality][trial]
        origin = track.origins(markers)
        event = trials.times[modality][trial] - origin
        first = _sample(event + shape.start + delay, shape)
        # A labelled recording has no event, so each window's own start stands for one.
        anchor = first if whole else _sample(event, shape)
        baseline = anchor[:, None] + _sample(np.array(options.baseline), shape) if options.baseline else None
        stretch = markers if track.epoched else np.zeros_like(markers)
        samples = clean(track, modality, layout.channels[modality], shape.rate, recording, source, options)
        cuts[modality] = _Cuts(samples, shape, stretch, first, baseline, origin + first / shape.rate)
    return trials.labels[trial], cuts


def _sample(seconds: np.ndarray, shape: Shape) -> np.ndarray:
    return np.round(seconds * shape.rate).astype(np.int64)
