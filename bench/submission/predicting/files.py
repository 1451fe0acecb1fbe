"""The windows of a recording, or of any source, in the order in which a run would deliver them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.eyes import EyeRegression, eye_samples
from bench.data.ingest.channels import absent_from, channel_key
from bench.data.ingest.readers import is_recording
from bench.data.ingest.sidecars import SignalFile
from bench.data.ingest.windowing import chosen_recordings, windowed
from bench.data.labels import ClassMap
from bench.data.metadata import natural_key, split_by
from bench.data.options import for_subject, parse_options
from bench.data.recordings import NoUsableEvent, Recording, Recordings
from bench.data.side_signals import EYES
from bench.data.sources import FILES, Data, find_source
from bench.data.store import Chunk
from bench.data.windows import Signal, Windows
from bench.results.data_findings import RESCALED
from bench.results.finding import Finding
from bench.submission.manifest import Manifest
from bench.submission.predicting.matching import matching_windows, preparation_findings
from bench.submission.predicting.options import (
    ignores_events,
    known_events,
    prepared_for,
    remaining_options,
    sliding_options,
)

_ANY_CLASS = "unknown"  # the label that makes a recording be cut from end to end
_WINDOWS_AT_ONCE = 64
ID_NAMES = ("subject", "session", "run")


@dataclass(frozen=True, eq=False)
class Batch:
    """Windows that follow each other in one run."""

    ids: tuple[str, ...]  # as in ID_NAMES
    onset: np.ndarray
    label: np.ndarray  # the class of each one's event or recording; empty where there is none
    signals: dict[str, np.ndarray]  # (N, C, T) by modality, with the model's channels

    @property
    def session(self) -> tuple[str, ...]:
        return self.ids[:2]


class FileInput:
    """Finding the source is quick. Its signals are read as `batches` goes, one recording at a time."""

    def __init__(self, manifest: Manifest, data: Data, options: Mapping[str, Any]) -> None:
        self.manifest = manifest
        self.dropped: Counter[str] = Counter()  # windows, by reason
        self.findings: list[Finding] = []
        self.lookahead_seconds = 0.0
        self.simulated = False
        self._typed = options
        self._eyes: dict[tuple[str, ...], EyeRegression] = {}  # of the current session
        recording = _single_recording(data, options)
        self.is_single_recording = recording is not None
        if recording is None:
            self._source, self._found = find_source(data, options)
        else:
            self._source = Recordings(recording.name, [recording])
            self._found = {name: value for name, value in options.items() if name != "event_column"}
        source = self._source
        self.name = source.description.source if isinstance(source, Windows) else source.name

    def batches(self) -> Iterator[Batch]:
        if isinstance(self._source, Recordings):
            return self._from_recordings(self._source)
        if self._typed.get("step"):
            raise InputError(f"--step needs recordings, and {self.name} is cut already. Leave it out.")
        windows, self.findings = matching_windows(self.manifest, self._source, self._found, self._typed)
        self.simulated = windows.description.simulated
        self.lookahead_seconds = windows.description.lookahead_seconds
        return _batches_of(windows, self.manifest)

    def _from_recordings(self, source: Recordings) -> Iterator[Batch]:
        options = remaining_options(self.manifest, self._found, self._typed)
        chosen = parse_options({name: options.pop(name, None) for name in ("subjects", "sessions")})
        self.findings = preparation_findings(self.manifest, None)
        prepared = prepared_for(self.manifest, source)
        recordings = sorted(chosen_recordings(source, chosen), key=_recorded_order)
        eventless = []
        for recording in recordings:
            alone = replace(prepared, name=recording.name, recordings=[recording])
            try:
                yield from self._from_recording(alone, for_subject(options, recording.subject))
            except NoUsableEvent:
                eventless.append(recording.name)
        if not eventless:
            return
        events = parse_options(options).events or prepared.defaults.get("events") or self.manifest.classes
        sentence = f"None of the events {abridged(list(events))} is in {abridged(eventless, 5)}."
        if len(eventless) == len(recordings):
            raise InputError(f"{sentence} Name others with --events, or answer every --step SECONDS.")
        self.findings.append(Finding("no-events", "warning", sentence))

    def _from_recording(self, source: Recordings, options: dict[str, Any]) -> Iterator[Batch]:
        """At events, unless it has a label, only a step is asked for, or the model knows of no events."""
        [recording] = source.recordings
        has_events = "events" in options or "events" in source.defaults
        if recording.label or ignores_events(self._typed):
            yield from self._sliding(source, options)
        elif has_events:
            yield from self._at_events(source, options)
        else:
            try:
                yield from self._at_events(source, options | {"events": self.manifest.classes})
            except NoUsableEvent:
                yield from self._sliding(source, options)

    def _at_events(self, source: Recordings, options: dict[str, Any]) -> Iterator[Batch]:
        # As a default, an event need not occur in every recording.
        defaults = {**source.defaults, "events": options.get("events") or source.defaults["events"]}
        others = {name: value for name, value in options.items() if name != "events"}
        return self._cut(replace(source, defaults=defaults), others)

    def _sliding(self, source: Recordings, options: dict[str, Any]) -> Iterator[Batch]:
        [recording] = source.recordings
        defaults = {**source.defaults, **sliding_options(self.manifest), "events": None}
        others = {name: value for name, value in options.items() if name != "events"}
        # A labelled recording is cut as a run would cut it. Any other is answered to its end.
        if not recording.label or self.manifest.cut_at_events:
            defaults["span"] = None
            others["span"] = self._typed.get("span")
        whole = replace(recording, label=_ANY_CLASS)
        classes = ClassMap.typed(known_events(self.manifest), found=())
        label = classes.class_of(recording.label) or recording.label
        for batch in self._cut(replace(source, recordings=[whole], defaults=defaults), others):
            yield replace(batch, label=np.full(len(batch.onset), label))

    def _cut(self, source: Recordings, options: dict[str, Any]) -> Iterator[Batch]:
        [recording] = source.recordings
        ids = (recording.subject, recording.session, recording.run)
        given = {name: value for name, value in options.items() if value is not None}
        for chunk in windowed(replace(source, is_stored=False), given).read():
            self.dropped.update(chunk.dropped)
            self.lookahead_seconds = max(self.lookahead_seconds, chunk.facts.lookahead_seconds)
            self.findings += [Finding(RESCALED, "warning", each.sentence) for each in chunk.facts.rescaled]
            if chunk.windows:
                onset, label = np.asarray(chunk.columns["onset"]), np.asarray(chunk.columns["label"])
                yield Batch(ids, onset, label, self._signals(chunk, ids[:2]))

    def _signals(self, chunk: Chunk, session: tuple[str, ...]) -> dict[str, np.ndarray]:
        signals = {}
        for modality, geometry in self.manifest.task.layout.items():
            recorded = [chunk.signals[modality]] if modality in chunk.signals else []
            signals[modality] = _picked(recorded, geometry.channels, chunk.name)
        if self.manifest.regressed_eyes:
            recorded = [chunk.signals["eeg"]]
            if EYES in chunk.side_signals:
                recorded.append(chunk.side_signals[EYES])
            names = self.manifest.eye_channels
            eyes = eye_samples(_picked(recorded, names, chunk.name), names, self.manifest.regressed_eyes)
            if session not in self._eyes:
                self._eyes = {session: EyeRegression(self.manifest.task.sfreq)}
            signals["eeg"] = self._eyes[session].clean(signals["eeg"], eyes)
        return signals


def _single_recording(data: Data, options: Mapping[str, Any]) -> Recording | None:
    if not isinstance(data, str | Path):
        return None
    path = Path(data).expanduser()
    is_other_file = path.is_file() and path.suffix.lower() not in FILES  # a reader says what it is
    if not is_other_file and not (path.exists() and is_recording(path)):
        return None
    file = SignalFile(path, event_column=options.get("event_column", ""), encoding=options.get("encoding"))
    return Recording(path.name, file.open, file.files(), subject="1")


def _recorded_order(recording: Recording) -> list[Any]:
    return [natural_key(getattr(recording, name)) for name in ID_NAMES]


def _picked(recorded: list[Signal], names: tuple[str, ...], recording: str) -> np.ndarray:
    """(N, len(names), T), from whichever signal holds each channel."""
    traces: dict[str, np.ndarray] = {}
    for signal in recorded:
        traces |= {channel_key(name): signal.data[:, row] for row, name in enumerate(signal.channels)}
    missing = absent_from(traces, names)
    if missing:
        raise InputError(f"{recording} gives no {abridged(missing)}, which this model needs.")
    return np.stack([traces[channel_key(name)] for name in names], axis=1)


def _batches_of(windows: Windows, manifest: Manifest) -> Iterator[Batch]:
    metadata = windows.metadata
    label = np.array(metadata.classes)[metadata.label]
    in_order = metadata.in_time_order(np.arange(len(windows)))
    for run in split_by(in_order, metadata.recording[in_order]):
        ids = tuple(str(getattr(metadata, name)[run[0]]) for name in ID_NAMES)
        for first in range(0, len(run), _WINDOWS_AT_ONCE):
            rows = run[first : first + _WINDOWS_AT_ONCE]
            signals = {modality: windows.signal(modality)[rows] for modality in manifest.task.layout}
            yield Batch(ids, metadata.onset[rows], label[rows], signals)
