"""Reference, filters and resampling, chunk by chunk. Any cutting into chunks gives the very same samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError
from bench.data.preprocessing.resampling import Resampler, reach

_BUTTERWORTH_ORDER = 4
_NOTCH_HALF_WIDTH = 1.0  # Hz


@dataclass(frozen=True)
class Steps:
    """What is done to one modality of one recording or stream. Channels are given by their rows."""

    rate: float
    new_rate: float
    kept: Sequence[int]
    reference: Sequence[int] = ()  # the channels whose mean is subtracted
    referenced: Sequence[int] = ()  # the channels that it is subtracted from: EEG, and not EOG
    band: tuple[float, float] | None = None  # 0 leaves that side open
    notches: Sequence[float] = ()

    @property
    def lookahead(self) -> float:
        """The seconds of later signal that a clean sample waits for."""
        return reach(self.rate, self.new_rate) / self.rate


class Preprocessor:
    """Chunks are (C, T), or (epochs, C, T) for epochs side by side, and hold only finite samples."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._is_referenced = np.isin(steps.kept, steps.referenced)[:, np.newaxis]
        self._filter = _ForwardFilter(steps) if steps.band or steps.notches else None
        self._resampler = Resampler(steps.rate, steps.new_rate) if steps.rate != steps.new_rate else None
        self._shape: tuple[int, ...] = ()  # of a clean chunk, without its time axis

    def push(self, chunk: np.ndarray) -> np.ndarray:
        """The float32 samples of the kept channels that this chunk completes. It has at least one sample."""
        samples = self._rereferenced(np.asarray(chunk, np.float64))
        self._shape = samples.shape[:-1]
        traces = samples.reshape(-1, samples.shape[-1])
        if self._filter:
            traces = self._filter.push(traces)
        if self._resampler:
            traces = self._resampler.push(traces)
        return self._as_chunk(traces)

    def finish(self) -> np.ndarray:
        """The samples that were waiting for later ones when the signal ended."""
        if self._resampler is None:
            return np.empty((*self._shape, 0), np.float32)
        return self._as_chunk(self._resampler.finish())

    def _rereferenced(self, chunk: np.ndarray) -> np.ndarray:
        kept = chunk[..., self._steps.kept, :]
        if not self._steps.reference:
            return kept
        # One channel after another, since the order in which `mean` adds depends on the chunk's length.
        total = np.zeros_like(chunk[..., :1, :])
        for row in self._steps.reference:
            total += chunk[..., row : row + 1, :]
        return np.subtract(kept, total / len(self._steps.reference), out=kept, where=self._is_referenced)

    def _as_chunk(self, traces: np.ndarray) -> np.ndarray:
        return traces.astype(np.float32, order="C").reshape(*self._shape, traces.shape[1])


class _ForwardFilter:
    """The notches and then the band, as Butterworth filters that start at rest on the first sample."""

    def __init__(self, steps: Steps) -> None:
        self._sections = _sections(steps)
        self._passes_offset = not steps.band or steps.band[0] == 0
        self._offset: np.ndarray | None = None
        self._state = np.empty(0)

    def push(self, traces: np.ndarray) -> np.ndarray:
        from scipy.signal import sosfilt  # slow to import

        if self._offset is None:
            # Left in, a DC-coupled amplifier's offset would ring through the first seconds.
            self._offset = traces[:, :1].copy()
            self._state = np.zeros((len(self._sections), len(traces), 2))
        filtered, self._state = sosfilt(self._sections, traces - self._offset, zi=self._state)
        if self._passes_offset:
            filtered += self._offset
        return filtered


def _sections(steps: Steps) -> np.ndarray:
    from scipy.signal import butter

    filters: list[tuple[str, list[float]]] = []
    for notch in steps.notches:
        filters.append(("bandstop", [notch - _NOTCH_HALF_WIDTH, notch + _NOTCH_HALF_WIDTH]))
    if steps.band:
        low, high = steps.band
        if low and high:
            filters.append(("bandpass", [low, high]))
        elif low:
            filters.append(("highpass", [low]))
        else:
            filters.append(("lowpass", [high]))
    highest = max(max(edges) for _, edges in filters)
    if highest >= steps.rate / 2:
        raise InputError(
            f"at {steps.rate:g} Hz it holds nothing at {highest:g} Hz. "
            f"Keep filters below {steps.rate / 2:g} Hz."
        )
    designs = [
        butter(_BUTTERWORTH_ORDER, np.squeeze(edges), kind, fs=steps.rate, output="sos")
        for kind, edges in filters
    ]
    return np.vstack(designs)


def hold_through_gaps(trace: np.ndarray, before: float = np.nan) -> None:
    """Replace each NaN or infinite sample of a (T,) trace, in place, by the last finite one.

    `before` is the sample before the trace. Without one, a gap at the start takes the first finite value.
    """
    finite = np.isfinite(trace)
    if not np.isfinite(before):
        before = trace[finite][0] if finite.any() else 0.0
    last_finite = np.maximum.accumulate(np.where(finite, np.arange(len(trace)), -1))
    trace[:] = np.where(last_finite >= 0, trace[last_finite], before)
