"""A live signal to a packaged decoder's windows, the same that a file of that signal would give."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bench.core.errors import InputError
from bench.data.eyes import EyeRegression, eye_samples
from bench.data.ingest.channels import absent_from, renamed, tidy
from bench.data.options import Options, parse_options
from bench.data.paradigms import task_options, usual_options
from bench.submission.manifest import Manifest
from bench.submission.predicting.clean_signal import CleanSignal, StreamChannels
from bench.submission.predicting.options import remaining_options, sliding_options, zip_options

GAP = "overlaps a gap in the stream"
_KEPT_FOR_LATE_MARKERS = 60.0  # seconds
# Gives the time on the second modality's clock for one on the first's, or None until that is known.
ClockMap = Callable[[float], float | None]


@dataclass(frozen=True, eq=False)
class LiveWindow:
    onset: float
    signals: dict[str, np.ndarray]  # (C, T) by modality
    label: str  # the class of its event; empty if it follows none


class _DueWindow(NamedTuple):
    """A window that is still to be cut. They sort by `time`."""

    time: float  # the sum of the next two
    event: float
    delay: float  # after that event's first window
    label: str

    @classmethod
    def after(cls, event: float, delay: float, label: str = "") -> "_DueWindow":
        return cls(event + delay, event, delay, label)


@dataclass(frozen=True)
class _Place:
    """Where a window and its baseline lie among one modality's clean samples. Ends are exclusive."""

    first: int
    end: int
    baseline: tuple[int, int] | None

    @property
    def earliest(self) -> int:
        return min(self.first, self.baseline[0]) if self.baseline else self.first

    @property
    def latest(self) -> int:
        return max(self.end, self.baseline[1]) if self.baseline else self.end


class WindowStream:
    """Push each stream's chunks, add events if it cuts `at_events`, and take the `windows` that are due.

    Times are seconds from the first sample of the stream that holds the first modality.
    """

    def __init__(
        self,
        manifest: Manifest,
        streams: Sequence[StreamChannels],
        typed: Mapping[str, Any],
        at_events: bool = False,
    ) -> None:
        """`typed` holds the user's source options."""
        preparation = manifest.preparation
        if preparation is not None and preparation.published_filters:
            raise InputError(
                "This model was trained on recordings that were filtered whole and in both directions, as "
                f"the recipe of {preparation.published_filters} has it. A live stream cannot be. Give a file."
            )
        self.manifest = manifest
        self.at_events = at_events
        self.options = _options(manifest, typed, at_events)
        self.dropped: Counter[str] = Counter()  # windows, by reason
        self.second_clock: ClockMap = lambda seconds: seconds
        self.last_second = math.inf  # no window may end later
        self.stream_of: dict[str, int] = {}  # by modality, an index into `streams`
        self.signals: dict[str, CleanSignal] = {}
        self._layout = manifest.task.layout
        self._lead = manifest.task.modality
        self._open_signals(streams)
        self._eyes = EyeRegression(manifest.task.sfreq)
        self._step = self.options.step or manifest.task.seconds
        self._steps_taken = 0
        self._due: list[_DueWindow] = []  # a heap
        if not at_events:
            self._due.append(_DueWindow.after(event=0.0, delay=0.0))

    @property
    def lead(self) -> CleanSignal:
        return self.signals[self._lead]

    @property
    def has_more_due(self) -> bool:
        """Whether a window that ends by `last_second` is still to be cut, of those that are known."""
        if not self._due:
            return False
        due = self._due[0]
        return self._place(self._lead, due.event, due.delay).end <= self.last_second * self.lead.rate + 0.5

    def push(self, stream: int, chunk: np.ndarray) -> None:
        """The next (C, T) samples of one of the streams."""
        for modality, signal in self.signals.items():
            if self.stream_of[modality] == stream:
                signal.push(chunk)

    def add_event(self, seconds: float, label: str) -> None:
        """One window, or a series over the trial's span."""
        further = 0
        if self.options.span:
            after_first = self.options.span - self.manifest.task.seconds + 0.5 / self.lead.rate
            further = max(int(after_first // self._step), 0)
        for number in range(1 + further):
            heapq.heappush(self._due, _DueWindow.after(seconds, number * self._step, label))

    def finish(self) -> None:
        for signal in self.signals.values():
            signal.finish()

    def windows(self) -> Iterator[LiveWindow]:
        """Those whose samples have all come, in order."""
        while self.has_more_due:
            due = self._due[0]
            places = self._places(due.event, due.delay)
            if places is None:
                break
            heapq.heappop(self._due)
            if not self.at_events:
                self._steps_taken += 1
                self._due.append(_DueWindow.after(event=0.0, delay=self._steps_taken * self._step))
            window = self._cut(places, due.label)
            if window is not None:
                yield window
        self._forget_the_past()

    def _open_signals(self, streams: Sequence[StreamChannels]) -> None:
        preparation = self.manifest.preparation
        known_not_eeg = preparation.not_referenced if preparation else []
        named = []
        for stream in streams:
            channels = [tidy(name) for name in renamed(stream.channels, self.options)]
            not_eeg = [*renamed(stream.not_eeg, self.options), *known_not_eeg]
            named.append(replace(stream, channels=channels, not_eeg=not_eeg))
        for modality, geometry in self._layout.items():
            lacking = [len(absent_from(stream.channels, geometry.channels)) for stream in named]
            best = lacking.index(min(lacking))
            self.stream_of[modality] = best
            extra = self.manifest.eye_channels if modality == "eeg" else ()
            self.signals[modality] = CleanSignal(named[best], modality, geometry, extra, self.options)

    def _place(self, modality: str, event: float, delay: float) -> _Place:
        """The arithmetic is that of `cutting`, so that both round alike."""
        rate = self.signals[modality].rate
        lead_start = self.options.start or 0.0
        start = lead_start
        if modality == "fnirs" and self.options.start_fnirs is not None:
            start = self.options.start_fnirs
        first = round((event + start + delay) * rate)
        baseline = None
        if self.options.baseline:
            after_event = 0.0 if self.at_events else lead_start + delay
            anchor = round((event + after_event) * rate)
            begin, last = self.options.baseline
            baseline = (anchor + round(begin * rate), anchor + round(last * rate) + 1)
        return _Place(first, first + self._layout[modality].samples, baseline)

    def _places(self, event: float, delay: float) -> dict[str, _Place] | None:
        """Where a window lies in each modality. None while some of it has yet to come."""
        places = {}
        for modality, signal in self.signals.items():
            offset = 0.0
            if modality != self._lead:
                there = self.second_clock(event + delay)
                if there is None:
                    return None
                offset = round(there - (event + delay), 6)  # to a microsecond, so that equal clocks give 0
            places[modality] = self._place(modality, event + offset, delay)
            if not signal.reaches(places[modality].latest):
                return None
        return places

    def _cut(self, places: Mapping[str, _Place], label: str) -> LiveWindow | None:
        signals = {}
        for modality, place in places.items():
            signal = self.signals[modality]
            fault = _fault(signal, place)
            if fault:
                self.dropped[fault] += 1
                return None
            signals[modality] = signal.samples(place.first, place.end)
            if place.baseline:
                baseline = signal.samples(*place.baseline)
                signals[modality] -= baseline.mean(axis=1, keepdims=True, dtype=np.float64)
        if "eeg" in signals:
            eeg, eye_channels = np.split(signals["eeg"], [len(self._layout["eeg"].channels)])
            most = self.options.reject
            if most and np.ptp(eeg, axis=1).max() > most:
                self.dropped[f"exceeds {most:g} µV peak to peak"] += 1
                return None
            signals["eeg"] = self._without_eyes(eeg, eye_channels)
        return LiveWindow(places[self._lead].first / self.lead.rate, signals, label)

    def _without_eyes(self, eeg: np.ndarray, eye_channels: np.ndarray) -> np.ndarray:
        if not self.manifest.regressed_eyes:
            return eeg
        eyes = eye_samples(eye_channels[np.newaxis], self.manifest.eye_channels, self.manifest.regressed_eyes)
        return self._eyes.clean(eeg[np.newaxis], eyes)[0]

    def _forget_the_past(self) -> None:
        """Keep what the next window needs, with a margin for markers that are late and clocks that differ."""
        now = self.lead.seconds_received
        due = self._due[0] if self._due else _DueWindow.after(event=now, delay=0.0)
        for modality, signal in self.signals.items():
            earliest = self._place(modality, min(due.event, now), due.delay).earliest
            signal.forget_before(earliest - round(_KEPT_FOR_LATE_MARKERS * signal.rate))


def _fault(signal: CleanSignal, place: _Place) -> str:
    """Why a window gets no answer, if it gets none."""
    if place.earliest < 0:
        return "starts before the stream"
    if not signal.holds(place.earliest):
        return f"its marker came over {_KEPT_FOR_LATE_MARKERS:g} s late"
    if signal.has_gap(place.earliest, place.latest):
        return GAP
    return ""


def _options(manifest: Manifest, typed: Mapping[str, Any], at_events: bool) -> Options:
    options = zip_options(manifest)
    if not at_events:
        options |= sliding_options(manifest)
    options |= remaining_options(manifest, typed, typed)
    options = usual_options(task_options(options).paradigm, settled=options) | options
    for name in ("band", "band_fnirs"):
        edges = getattr(parse_options({name: options.get(name)}), name)
        if edges is None or not any(edges):  # both sides are open
            options.pop(name, None)
    return parse_options(options)
