"""One modality of a live stream: raw chunks in, and any recent stretch of clean samples out."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.channels import absent_from, bad_everywhere, channel_key, kind_in_array
from bench.data.ingest.units import unit_factor
from bench.data.options import Options
from bench.data.preprocessing.preparation import AVERAGE
from bench.data.preprocessing.stream import Preprocessor, Steps, hold_through_gaps
from bench.data.windows import Geometry

_JUDGED_SECONDS = 2.0  # at most, of a stream's beginning, which settles its unit
_MOST_WAITING_SECONDS = 0.25  # raw samples are gathered this long, unless a window needs them sooner
_TOUCHING_SECONDS = 1e-6  # a window that only touches a gap, give or take rounding, does not overlap it


@dataclass(frozen=True)
class StreamChannels:
    """What a stream says of itself."""

    name: str
    rate: float
    channels: Sequence[str]
    to_micro: Sequence[float] = ()  # what brings each channel to µV or µmol/L; by default, 1
    not_eeg: Sequence[str] = ()  # channels that are declared or known to be something else


class CleanSignal:
    """Samples are counted from the stream's first, at the model's rate."""

    def __init__(
        self,
        stream: StreamChannels,
        modality: str,
        geometry: Geometry,
        extra: Sequence[str],
        options: Options,
    ) -> None:
        """Its channels are those of `geometry`, and then the `extra` ones."""
        self.stream = stream
        self.rate = geometry.sfreq
        self.unit_correction = 1.0
        self.count = 0  # clean samples so far
        self._rows, steps = _steps(stream, modality, [*geometry.channels, *extra], geometry.sfreq, options)
        try:
            self._preprocessor = Preprocessor(steps)
        except InputError as error:
            raise InputError(f"{stream.name}: {error}") from error
        self.lookahead = steps.lookahead
        self._modality = modality
        self._rescale = options.rescale
        to_micro = np.array(stream.to_micro) if stream.to_micro else np.ones(len(stream.channels))
        self._to_micro = to_micro[self._rows, np.newaxis]
        judged_seconds = min(_JUDGED_SECONDS, geometry.seconds)
        self._judged = max(2, int(judged_seconds * stream.rate))  # raw samples
        self._received = 0  # raw samples
        self._processed = 0
        self._waiting: list[np.ndarray] = []
        self._last_raw = np.full(len(self._rows), np.nan)
        self._gaps: deque[tuple[float, float]] = deque()  # start and end, in seconds
        self._buffer = np.empty((len(steps.kept), 0), np.float32)
        self._buffer_start = 0  # the number of its first sample
        self._needed_from = 0

    @property
    def seconds_received(self) -> float:
        return self._received / self.stream.rate

    def push(self, chunk: np.ndarray) -> None:
        """The stream's next (C, T) samples, of all its channels. NaN stands for a lost sample."""
        self._waiting.append(chunk[self._rows] * self._to_micro)
        self._received += chunk.shape[1]
        if self._received - self._processed >= _MOST_WAITING_SECONDS * self.stream.rate:
            self._process()

    def finish(self) -> None:
        """The stream has ended, so the last samples wait no longer."""
        self._process()
        if self._processed:
            self._store(self._preprocessor.finish())

    def reaches(self, end: int) -> bool:
        """Whether the clean samples before number `end` are there."""
        if self.count < end and self.seconds_received >= (end - 1) / self.rate:
            self._process()
        return self.count >= end

    def holds(self, first: int) -> bool:
        return first >= self._buffer_start

    def has_gap(self, first: int, end: int) -> bool:
        after = first / self.rate + _TOUCHING_SECONDS
        before = end / self.rate - _TOUCHING_SECONDS
        return any(start < before and stop > after for start, stop in self._gaps)

    def samples(self, first: int, end: int) -> np.ndarray:
        return self._buffer[:, first - self._buffer_start : end - self._buffer_start].copy()

    def forget_before(self, first: int) -> None:
        self._needed_from = max(self._needed_from, min(first, self.count))
        while self._gaps and self._gaps[0][1] * self.rate < self._needed_from:
            self._gaps.popleft()

    def _process(self) -> None:
        if not self._waiting or self._received < self._judged:
            return
        raw = np.concatenate(self._waiting, axis=1, dtype=np.float64)
        self._waiting = []
        if self._processed == 0:
            # Always the same first block, so that nothing depends on how the stream was cut into chunks.
            beginning, raw = raw[:, : self._judged], raw[:, self._judged :]
            if self._rescale:
                self.unit_correction = unit_factor(beginning[np.newaxis], self.stream.rate, self._modality)
            self._process_block(beginning)
        if raw.size:
            self._process_block(raw)

    def _process_block(self, raw: np.ndarray) -> None:
        missing = ~np.isfinite(raw)
        if missing.any():
            self._note_gaps(missing.any(axis=0))
            for row in np.flatnonzero(missing.any(axis=1)):
                hold_through_gaps(raw[row], self._last_raw[row])
        self._last_raw = raw[:, -1].copy()
        self._processed += raw.shape[1]
        self._store(self._preprocessor.push(raw * self.unit_correction))

    def _note_gaps(self, is_missing: np.ndarray) -> None:
        """`is_missing` is (T,), for the raw samples that are processed next."""
        edges = np.flatnonzero(np.diff(is_missing, prepend=False, append=False))  # starts and ends in turn
        seconds = (self._processed + edges) / self.stream.rate
        self._gaps.extend(zip(seconds[::2], seconds[1::2], strict=True))

    def _store(self, clean: np.ndarray) -> None:
        filled = self.count - self._buffer_start
        if filled + clean.shape[1] > self._buffer.shape[1]:
            kept = self._buffer[:, self._needed_from - self._buffer_start : filled]
            filled = kept.shape[1]
            self._buffer = np.empty((len(kept), 2 * (filled + clean.shape[1])), np.float32)
            self._buffer[:, :filled] = kept
            self._buffer_start = self._needed_from
        self._buffer[:, filled : filled + clean.shape[1]] = clean
        self.count += clean.shape[1]


def _steps(
    stream: StreamChannels, modality: str, kept: Sequence[str], new_rate: float, options: Options
) -> tuple[list[int], Steps]:
    """The rows of the stream that are used, and what is done to them."""
    row_by_key = {channel_key(name): row for row, name in enumerate(stream.channels)}
    eeg = [name for name in absent_from(stream.not_eeg, stream.channels) if _is_named_as_eeg(name)]
    reference = list(options.reference or ()) if modality == "eeg" else []
    if [name.casefold() for name in reference] == [AVERAGE]:
        reference = absent_from(bad_everywhere(options), eeg)
    missing = absent_from(stream.channels, dict.fromkeys([*kept, *reference]))
    if missing:
        raise InputError(
            f"{stream.name} has no channel {abridged(missing)}, which this model needs. "
            f"It has: {abridged(list(stream.channels), 80)}. Map other names with --rename OLD=NEW,..."
        )
    keys = list(dict.fromkeys(channel_key(name) for name in [*kept, *reference]))
    all_keys = [channel_key(name) for name in stream.channels]
    twice = [key for key in keys if all_keys.count(key) > 1]
    if twice:
        name = stream.channels[row_by_key[twice[0]]]
        raise InputError(f"{stream.name} has several channels called {name}. Name each of them once.")

    def places(names: Sequence[str]) -> list[int]:
        return [keys.index(channel_key(name)) for name in names if channel_key(name) in keys]

    if modality == "fnirs":
        steps = Steps(stream.rate, new_rate, places(kept), band=options.band_fnirs)
    else:
        steps = Steps(
            stream.rate, new_rate, places(kept), places(reference), places(eeg), options.band, options.notch
        )
    return [row_by_key[key] for key in keys], steps


def _is_named_as_eeg(name: str) -> bool:
    is_optical = any(word in name.casefold() for word in ("hbo", "hbr"))
    return not is_optical and kind_in_array(name, "eeg") == "eeg"
