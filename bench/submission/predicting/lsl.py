"""Lab Streaming Layer: finding streams, reading them, and publishing the answers."""

import queue
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.units import MICRO, in_molar, in_volts
from bench.submission.predicting.clean_signal import StreamChannels

PREFIX = "lsl:"
FIND_SECONDS = 5.0
_POLL_SECONDS = 0.05
_MOST_PULLED = 1024  # samples at a time
_LINGER_SECONDS = 0.3  # for the last answers to leave before the outlet closes
# LSL's clock counts seconds from a machine's start. Some programs, such as muse-lsl, stamp in Unix time.
_LEAST_UNIX_TIME = 1e9
# Types of channel, as streams declare them, that are not EEG.
_OTHER_TYPES = (
    "eog",
    "heog",
    "veog",
    "ecg",
    "emg",
    "stim",
    "trigger",
    "misc",
    "aux",
    "acc",
    "hbo",
    "hbr",
    "nirs",
)


@dataclass(frozen=True, eq=False)
class Arrival:
    """What one inlet gave at once. No samples means that its connection is lost for good."""

    inlet: "Inlet"
    samples: Any  # (C, T) of a signal, or the text of each marker
    stamps: np.ndarray
    time: float  # by `time.perf_counter`


def _pylsl() -> Any:
    try:
        import pylsl
    except (ImportError, RuntimeError) as error:
        raise InputError(f"Live streams need pylsl ({error}). Run: pip install pylsl") from None
    return pylsl


def find_inlets(text: str) -> list["Inlet"]:
    """The streams that `lsl:NAME` or `lsl:NAME,NAME,...` means. No sample is asked for yet."""
    whole = text[len(PREFIX) :].strip()
    names = list(dict.fromkeys(name.strip() for name in whole.split(",") if name.strip()))
    if not names:
        raise InputError("lsl: needs the name of a stream, as in lsl:MyAmplifier.")
    resolver = _pylsl().ContinuousResolver()
    deadline = time.monotonic() + FIND_SECONDS
    while True:
        visible = resolver.results()
        found = [info.name() for info in visible]
        if whole in found:  # a name may hold a comma
            names = [whole]
        missing = [name for name in names if name not in found]
        if not missing or time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    if missing:
        others = (
            f"These are: {abridged(sorted(set(found)))}." if found else "None is visible from this machine."
        )
        raise InputError(
            f"No LSL stream called {abridged(missing)} was found in {FIND_SECONDS:g} s. {others} "
            "Start the stream, or check its name."
        )
    for name in names:
        if found.count(name) > 1:
            raise InputError(
                f"{found.count(name)} LSL streams are called {name}. Stop or rename all but one."
            )
    unix_offset = _pylsl().local_clock() - time.time()  # measured once, so that equal stamps stay equal
    return [Inlet(visible[found.index(name)], unix_offset) for name in names]


def _to_micro(unit: str) -> float:
    """What brings a channel to µV or µmol/L. Without a known unit, it is taken to be so already."""
    scale = in_volts(unit) or in_molar(unit)
    return MICRO * scale if scale else 1.0


class Inlet:
    """One stream. A thread reads it, since LSL discards what is unread when a connection is lost."""

    def __init__(self, found: Any, unix_offset: float) -> None:
        """`unix_offset` brings Unix time to LSL's clock."""
        pylsl = _pylsl()
        self.name = found.name()
        self._inlet = pylsl.StreamInlet(found)
        try:
            self._info = self._inlet.info(FIND_SECONDS)
        except RuntimeError as error:  # pylsl's TimeoutError and LostError
            raise InputError(f"The LSL stream {self.name} does not answer ({error}).") from None
        self.rate = self._info.nominal_srate()
        self.has_markers = self.rate == 0 or self._info.channel_format() == pylsl.cf_string
        self._is_remote = self._info.hostname() != socket.gethostname()
        self.clock_offset = 0.0  # brings its timestamps to this machine's clock
        self._unix_offset = unix_offset
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def channels(self) -> StreamChannels:
        """A channel without a label is called by its number, from 1."""
        labels, to_micro, not_eeg = [], [], []
        channel = self._info.desc().child("channels").child("channel")
        for number in range(1, self._info.channel_count() + 1):
            labels.append(channel.child_value("label").strip() or str(number))
            to_micro.append(_to_micro(channel.child_value("unit")))
            if channel.child_value("type").strip().casefold() in _OTHER_TYPES:
                not_eeg.append(labels[-1])
            channel = channel.next_sibling("channel")
        return StreamChannels(f"The stream {self.name}", self.rate, labels, to_micro, not_eeg)

    def start(self, arrivals: "queue.Queue[Arrival]") -> None:
        try:
            if self._is_remote:
                self.clock_offset = self._inlet.time_correction(FIND_SECONDS)
            self._inlet.open_stream(FIND_SECONDS)
        except RuntimeError as error:
            raise InputError(f"The LSL stream {self.name} cannot be opened ({error}).") from None
        self._thread = threading.Thread(target=self._read, args=(arrivals,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        if self._thread is not None:
            self._thread.join()
            self._inlet.close_stream()

    def _read(self, arrivals: "queue.Queue[Arrival]") -> None:
        while not self._stopped.is_set():
            try:
                samples, stamps = self._pull()
            except RuntimeError:
                self._hand_over(arrivals, Arrival(self, None, np.empty(0), time.perf_counter()))
                return
            if len(stamps):
                self._hand_over(arrivals, Arrival(self, samples, np.array(stamps), time.perf_counter()))

    def _pull(self) -> tuple[Any, list[float]]:
        """Wait for one sample, and take all that came with it."""
        first, stamp = self._inlet.pull_sample(timeout=_POLL_SECONDS)
        if first is None:
            return None, []
        if stamp > _LEAST_UNIX_TIME:
            self.clock_offset = self._unix_offset
        elif self._is_remote:
            self.clock_offset = self._inlet.time_correction(FIND_SECONDS)  # LSL keeps it fresh
        if self.has_markers:
            marker = first[0]
            name = f"{marker:g}" if isinstance(marker, float) else str(marker)
            return [name], [stamp]
        rest = np.empty((_MOST_PULLED, len(first)), np.dtype(self._inlet.value_type))
        _, stamps = self._inlet.pull_chunk(max_samples=_MOST_PULLED, dest_obj=rest)
        return np.vstack([first, rest[: len(stamps)]]).T, [stamp, *stamps]

    def _hand_over(self, arrivals: "queue.Queue[Arrival]", arrival: Arrival) -> None:
        while not self._stopped.is_set():
            try:
                arrivals.put(arrival, timeout=_POLL_SECONDS)
                return
            except queue.Full:
                continue


class AnswerOutlet:
    """Each sample is the CSV's row in numbers: onset, the class's index, and each class's probability."""

    def __init__(self, name: str, classes: Sequence[str]) -> None:
        pylsl = _pylsl()
        self.name = name
        labels = ["onset", "predicted", *(f"p_{label}" for label in classes)]
        info = pylsl.StreamInfo(
            name, "Predictions", len(labels), pylsl.IRREGULAR_RATE, "double64", f"bench {name}"
        )
        info.set_channel_labels(labels)
        self._outlet = pylsl.StreamOutlet(info)

    def publish(self, onset: float, chosen: int, probability: np.ndarray, stamp: float) -> None:
        self._outlet.push_sample([onset, chosen, *probability], stamp)

    def close(self) -> None:
        if self._outlet.have_consumers():
            time.sleep(_LINGER_SECONDS)
        del self._outlet
