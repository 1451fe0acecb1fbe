"""Answers to LSL streams as their samples arrive."""

import queue
import time
from array import array
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged, counted
from bench.data.labels import ClassMap
from bench.results.finding import Finding
from bench.results.prediction import Ending
from bench.submission.manifest import Manifest
from bench.submission.predicting.answers import Answerer, AnswerLog, ModelFailed, checked_answers
from bench.submission.predicting.clock import StreamClock
from bench.submission.predicting.lsl import AnswerOutlet, Arrival, Inlet
from bench.submission.predicting.options import ignores_events, known_events
from bench.submission.predicting.window_stream import GAP, WindowStream

SILENT_SECONDS = 5.0  # without a sample, after which a stream counts as lost; LSL reconnects meanwhile
_FIRST_SAMPLE_SECONDS = 15.0
_LATE_MARKER_SECONDS = 0.5  # that are waited for markers once --duration is over
_LONGEST_GAP_SECONDS = 3600.0  # a longer jump of the timestamps is a fault of the clock
_MOST_ARRIVALS = 4096  # that wait for a slow model here; LSL itself holds six minutes more
_WAKE_SECONDS = 0.1
_MOST_IGNORED_TOLD = 10  # names of markers
_OTHER_CLOCK = "its marker is stamped over an hour from the signal, so by another clock"


@dataclass(frozen=True, eq=False)
class LiveAnswer:
    onset: float
    predicted: str
    probability: np.ndarray  # in the order of the model's classes
    latency: float  # seconds from the arrival of the last sample that it needed until it was published
    label: str  # the class of its marker; empty if it follows none


Listener = Callable[[LiveAnswer | str], None]  # is told each answer, and each piece of news as a sentence


class LiveSession:
    """Checks the streams' channels as it is made. `run` then answers until something ends it."""

    def __init__(
        self, manifest: Manifest, inlets: Sequence[Inlet], options: Mapping[str, Any], duration: float | None
    ) -> None:
        self.manifest = manifest
        self.findings: list[Finding] = []
        self.latencies = array("f")
        self.gaps = 0
        self.lost_seconds = 0.0
        self._inlets = list(inlets)
        self._signals = [inlet for inlet in inlets if not inlet.has_markers]
        if not self._signals:
            raise InputError(
                f"{inlets[0].name} has markers, and no signal at a regular rate. Name that stream too."
            )
        self.stream = WindowStream(
            manifest, [inlet.channels() for inlet in self._signals], options, self._cuts_at_events(options)
        )
        if duration is not None:
            self.stream.last_second = duration
        self._clocks = [StreamClock(inlet.rate) for inlet in self._signals]
        self._lead = self.stream.stream_of[manifest.task.modality]
        self._second = self.stream.stream_of.get("fnirs", self._lead)
        if self._second != self._lead:
            self.stream.second_clock = self._on_second_clock
        self._events = ClassMap.typed(self.stream.options.events or known_events(manifest), found=())
        # The timestamp and the class of each that the signal has not reached yet.
        self._markers: deque[tuple[float, str]] = deque()
        self._marker_count = 0
        self._ignored: set[str] = set()
        self._drops_told = {GAP}  # a gap is told as it happens

    def run(self, model: Answerer, log: AnswerLog, listener: Listener) -> Ending:
        self._model, self._log, self._listener = model, log, listener
        try:
            with ExitStack() as resources:
                self._warm_up()
                outlet = AnswerOutlet(f"{self._signals[self._lead].name}-answers", self.manifest.classes)
                self._outlet = resources.enter_context(closing(outlet))
                arrivals: queue.Queue[Arrival] = queue.Queue(_MOST_ARRIVALS)
                for inlet in sorted(self._inlets, key=lambda inlet: not inlet.has_markers):
                    resources.enter_context(closing(inlet)).start(arrivals)
                listener(f"Listening. Answers go to the LSL stream {outlet.name}. Ctrl-C stops.")
                return self._follow(arrivals)
        except KeyboardInterrupt:
            return "interrupted"
        except ModelFailed as error:
            self.findings.append(Finding("model-failed", "warning", str(error)))
            return "failed"

    def why_no_answer(self) -> str:
        """For a run that ended without any."""
        if self.stream.at_events and not self._marker_count:
            others = f" These came: {abridged(sorted(self._ignored))}." if self._ignored else ""
            return f"None of the markers {abridged(list(self._events.typed_events))} came.{others}"
        if self._markers and len(self._markers) == self._marker_count and self._clocks[self._lead].count:
            ahead = self._ahead_of_signal(self._markers[0][0])
            return (
                f"{counted(self._marker_count, 'marker')} came, but the first is stamped {ahead:.3g} s after "
                "the last sample. Stamp the markers and the signal with the same clock."
            )
        if self.stream.dropped:
            return "Every window was dropped."
        return f"No whole window of {self.manifest.task.seconds:.3g} s came."

    def _cuts_at_events(self, options: Mapping[str, Any]) -> bool:
        has_markers = len(self._signals) < len(self._inlets)
        if options.get("events") and not has_markers:
            raise InputError("--events needs a stream of markers. Name it too, as in lsl:EEG,Markers.")
        if not has_markers and not options.get("step") and self.manifest.cut_at_events:
            sentence = (
                "This model was trained at events, but no stream of markers was named, so its windows "
                "follow each other. Name one as in lsl:EEG,Markers, or choose a --step."
            )
            self.findings.append(Finding("no-events", "warning", sentence))
        return has_markers and not ignores_events(options)

    def _warm_up(self) -> None:
        """A first call imports and allocates, which must not delay the first real answer."""
        random = np.random.default_rng(0)
        noise = {
            modality: random.normal(0, 10, (1, len(geometry.channels), geometry.samples))
            for modality, geometry in self.manifest.task.layout.items()
        }
        with suppress(ModelFailed):  # a real window will tell
            checked_answers(self._model, noise, len(self.manifest.classes))
        self._model.reset()

    def _follow(self, arrivals: "queue.Queue[Arrival]") -> Ending:
        used = {self._signals[index] for index in self.stream.stream_of.values()}
        deadlines = dict.fromkeys(used, time.perf_counter() + _FIRST_SAMPLE_SECONDS)
        over_since = None
        while True:
            try:
                arrival = arrivals.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                arrival = None
            if arrival is not None and arrival.samples is None:
                return self._lose(f"The connection to {arrival.inlet.name} was lost.")
            if arrival is not None:
                deadlines[arrival.inlet] = arrival.time + SILENT_SECONDS
                if not self._take(arrival):
                    return self._lose(f"The clock of {arrival.inlet.name} jumped by over an hour.")
            # With samples still waiting, the time is that at which the one in hand came.
            now = time.perf_counter() if arrival is None else arrival.time
            silent = [inlet.name for inlet in used if now > deadlines[inlet]]
            if silent:
                return self._lose(f"{silent[0]} has stopped sending samples.")
            if not self._duration_is_over():
                over_since = None
            elif not self.stream.at_events:
                return "duration"
            elif over_since is None:
                over_since = now
            elif now - over_since > _LATE_MARKER_SECONDS:
                return "duration"

    def _duration_is_over(self) -> bool:
        all_came = self.stream.lead.seconds_received >= self.stream.last_second
        return not self.stream.has_more_due and (all_came or not self.stream.at_events)

    def _take(self, arrival: Arrival) -> bool:
        """Answer whatever an arrival completes. False if its timestamps cannot be followed."""
        if arrival.inlet.has_markers:
            if self.stream.at_events:
                self._note_marker(arrival.samples[0], arrival.stamps[0] + arrival.inlet.clock_offset)
            self._answer_due(arrival.time)
            return True
        index = self._signals.index(arrival.inlet)
        for lost, rows in self._clocks[index].split_at_gaps(arrival.stamps):
            if lost > _LONGEST_GAP_SECONDS * arrival.inlet.rate:
                return False
            if lost:
                self._bridge_gap(index, lost, arrival)
            self.stream.push(index, arrival.samples[:, rows])
            self._answer_due(arrival.time)
        return True

    def _note_marker(self, name: str, stamp: float) -> None:
        label = self._events.class_of(name)
        if label:
            self._markers.append((stamp, label))
            self._marker_count += 1
        elif name not in self._ignored and len(self._ignored) < _MOST_IGNORED_TOLD:
            self._ignored.add(name)
            self._listener(f"The marker {name[:80]!r} gets no answer. --events names those that do.")

    def _bridge_gap(self, index: int, lost: int, arrival: Arrival) -> None:
        """Lost samples become NaN, so later onsets stay true, and no window across the gap is answered."""
        seconds = lost / arrival.inlet.rate
        self.gaps += 1
        self.lost_seconds += seconds
        self._listener(f"{arrival.inlet.name} has a gap of {seconds:.3g} s. Windows across it get no answer.")
        one_second = np.full((len(arrival.samples), int(arrival.inlet.rate) + 1), np.nan)
        for first in range(0, lost, one_second.shape[1]):
            self.stream.push(index, one_second[:, : lost - first])
            self._answer_due(arrival.time)

    def _ahead_of_signal(self, stamp: float) -> float:
        return self._clocks[self._lead].seconds_ahead(stamp - self._signals[self._lead].clock_offset)

    def _place_markers(self) -> None:
        """Those that the signal has reached become events."""
        clock, offset = self._clocks[self._lead], self._signals[self._lead].clock_offset
        while self._markers:
            stamp, label = self._markers[0]
            seconds = clock.seconds_at(stamp - offset)
            if abs(self._ahead_of_signal(stamp)) > _LONGEST_GAP_SECONDS:
                self.stream.dropped[_OTHER_CLOCK] += 1
            elif seconds is None:
                return
            else:
                self.stream.add_event(clock.tidied(seconds), label)
            self._markers.popleft()

    def _answer_due(self, arrived: float) -> None:
        clock, offset = self._clocks[self._lead], self._signals[self._lead].clock_offset
        self._place_markers()
        for window in self.stream.windows():
            alone = {modality: signal[np.newaxis] for modality, signal in window.signals.items()}
            [(probability, chosen)] = checked_answers(self._model, alone, len(self.manifest.classes))
            self._log.add(window.onset, chosen, probability, window.label)
            window_end = clock.stamp_at(window.onset + self.manifest.task.seconds) + offset
            self._outlet.publish(window.onset, chosen, probability, window_end)
            latency = time.perf_counter() - arrived
            self.latencies.append(latency)
            predicted = self.manifest.classes[chosen]
            self._listener(LiveAnswer(window.onset, predicted, probability, latency, window.label))
        for reason in self.stream.dropped.keys() - self._drops_told:
            self._drops_told.add(reason)
            self._listener(f"A window got no answer: {reason}.")

    def _on_second_clock(self, seconds: float) -> float | None:
        offset = self._signals[self._lead].clock_offset - self._signals[self._second].clock_offset
        return self._clocks[self._second].seconds_at(self._clocks[self._lead].stamp_at(seconds) + offset)

    def _lose(self, sentence: str) -> Ending:
        """Answer the windows that only waited for the resampling filter, as at the end of a file."""
        self.stream.finish()
        self._answer_due(time.perf_counter())
        received = self.stream.lead.seconds_received
        if received + 1 / self.stream.lead.rate >= self.stream.last_second:
            return "duration"
        self.findings.append(
            Finding("stream-lost", "warning", f"{sentence} {received:.1f} s of it had come.")
        )
        return "lost"
