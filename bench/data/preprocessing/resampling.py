"""Resampling that a live system can do: each new sample is a weighted mean of the old ones around it."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

# The weights are a sinc under a Kaiser window, as in scipy.signal.resample_poly and with its defaults:
# flat up to 84% of the lower Nyquist frequency, and 55 dB down from 116%.
_KAISER_BETA = 5.0
_MOST_LOBES = 10  # on each side; each lobe is one sample of the lower rate to wait for
# Slow signals, such as fNIRS, get fewer lobes, or answers would come a second late.
_LONGEST_WAIT = 0.25  # seconds
_LEAST_LOBES = 3
# Where the rates have no simple ratio, a new sample's time is rounded to this fraction of a sample.
_FINEST_DIVISION = 4096


def reach(rate: float, new_rate: float) -> int:
    """How many old samples, on each side of a new one, count towards it."""
    if rate == new_rate:
        return 0
    lower = min(rate, new_rate)
    return math.ceil(_lobes(lower) * rate / lower)


class Resampler:
    """New sample n lies at n / new_rate seconds, so nothing is shifted in time. It is only given late.

    The signal is taken to hold its first value before it begins, and its last after it ends.
    """

    def __init__(self, rate: float, new_rate: float) -> None:
        self._weights = _weights(rate, new_rate)
        self._reach = reach(rate, new_rate)
        self._ratio = rate / new_rate
        self._phases = len(self._weights)
        self._ticks_per_sample = float(Fraction(rate) / Fraction(new_rate) * self._phases)
        self._kept = np.empty((0, 0))  # (T, C) old samples that new ones still need
        self._first_kept = -self._reach
        self._received = 0
        self._given = 0

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The (C, T') new samples that these next (C, T) samples complete. T is at least 1."""
        if self._received == 0:
            self._kept = np.repeat(samples.T[:1], self._reach, axis=0)
        self._append(samples.T)
        self._received += samples.shape[1]
        candidates = np.arange(self._given, math.ceil(self._received / self._ratio))
        before, _ = self._places(candidates)
        return self._take(candidates[before + self._reach < self._received])

    def finish(self) -> np.ndarray:
        """The new samples that were still waiting when the signal ended."""
        self._append(np.repeat(self._kept[-1:], self._reach + 1, axis=0))
        return self._take(np.arange(self._given, round(self._received / self._ratio)))

    def _append(self, samples: np.ndarray) -> None:
        joined = np.empty((len(self._kept) + len(samples), samples.shape[1]))
        self._kept = np.concatenate([self._kept, samples], out=joined)  # `out` keeps it in row order

    def _places(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For new samples, the old sample at or before each, and how many phases later each lies."""
        ticks = np.round(numbers * self._ticks_per_sample).astype(np.int64)
        return np.divmod(ticks, self._phases)

    def _take(self, numbers: np.ndarray) -> np.ndarray:
        if len(numbers) == 0:
            return np.empty((self._kept.shape[1], 0))
        before, phase = self._places(numbers)
        first = before - self._reach + 1 - self._first_kept
        resampled = self._matrix(first, phase) @ self._kept
        self._given += len(numbers)
        self._kept = self._kept[first[-1] :]
        self._first_kept += int(first[-1])
        return resampled.T

    def _matrix(self, first: np.ndarray, phase: np.ndarray) -> Any:
        """The weights of the kept samples in each new one, which draws on those from `first` on.

        A sparse product adds each row's terms in order. So, unlike a dense one, it rounds the same however
        the signal was cut into chunks.
        """
        from scipy.sparse import csr_array  # slow to import, and a stored source never needs it

        width = 2 * self._reach
        columns = first.astype(np.int32)[:, np.newaxis] + np.arange(width, dtype=np.int32)
        row_starts = width * np.arange(len(first) + 1, dtype=np.int32)
        entries = (self._weights[phase].ravel(), columns.ravel(), row_starts)
        return csr_array(entries, shape=(len(first), len(self._kept)))


def _lobes(lower_rate: float) -> int:
    return min(max(int(_LONGEST_WAIT * lower_rate), _LEAST_LOBES), _MOST_LOBES)


@lru_cache(maxsize=8)
def _weights(rate: float, new_rate: float) -> np.ndarray:
    """(phases, 2 * reach) weights. Row p is for a new sample that lies p / phases after an old one."""
    lower = min(rate, new_rate)
    exact_phases = (Fraction(rate) / Fraction(new_rate)).denominator
    phases = min(exact_phases, math.ceil(_FINEST_DIVISION * lower / rate))
    neighbours = np.arange(1 - reach(rate, new_rate), 1 + reach(rate, new_rate))
    distance = (neighbours - np.arange(phases)[:, np.newaxis] / phases) * lower / rate  # in lobes
    inside = np.maximum(1 - (distance / _lobes(lower)) ** 2, 0)
    weights = np.where(inside > 0, np.sinc(distance) * np.i0(_KAISER_BETA * np.sqrt(inside)), 0)
    # Each row sums to 1, or an amplifier's offset of millivolts would leave a ripple as large as the EEG.
    return weights / weights.sum(axis=1, keepdims=True)
