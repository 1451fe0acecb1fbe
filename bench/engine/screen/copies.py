"""Windows that repeat others' signal: exactly, rescaled, shifted in time or with slight noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.core.cache import CacheEntry
from bench.data.metadata import split_by
from bench.data.windows import Windows
from bench.engine.screen import landmarks
from bench.engine.screen.likeness import alike

LEAST_SHARED = 0.25  # of a window
_CHANNELS = {"eeg": 8, "fnirs": 24}  # looked at, spread evenly over those that carry signal
_SLOPE_SECONDS = {"eeg": 1 / 55, "fnirs": 0.6}  # smooths noise away; in EEG it also cancels 60 Hz
_CROWD = 4  # look-alikes that make an fNIRS window's shape a common one
_BLOCK_VALUES = 400_000


@dataclass(frozen=True, eq=False)
class Copies:
    """Pairs of windows that hold the same signal, though their onsets do not say so."""

    count: int  # windows in the data
    first: np.ndarray  # rows
    second: np.ndarray
    shift: np.ndarray  # seconds by which the signal comes later in the second window
    correlation: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def group(self) -> np.ndarray:
        """(N,) the lowest row among each window's unshifted copies, which may be found as a chain."""
        group = np.arange(self.count)
        first, second = self.first[self.shift == 0], self.second[self.shift == 0]
        while (group[first] != group[second]).any():
            np.minimum.at(
                group, np.maximum(group[first], group[second]), np.minimum(group[first], group[second])
            )
            while (group != group[group]).any():
                group = group[group]
        return group

    def of(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Mask over `rows`: True where the window is a copy of one of `others`."""
        given = np.zeros(self.count, bool)
        given[self.group[others]] = True
        reached = given.copy()
        first, second = self.group[self.first], self.group[self.second]
        reached[first[given[second]]] = reached[second[given[first]]] = True
        return reached[self.group[rows]]


def find_copies(windows: Windows) -> Copies:
    """The copies in any modality. Labels play no part, and the result is cached by the data's hash."""

    def search() -> np.ndarray:
        found = np.concatenate([_in_modality(windows, modality) for modality in windows.geometry])
        _, first_of_each_pair = np.unique(found[:, :2], axis=0, return_index=True)
        return found[first_of_each_pair]

    first, second, shift, correlation = (
        CacheEntry("leakage", "copies", windows.description.sha256).array(search).T
    )
    return Copies(len(windows), first.astype(np.int64), second.astype(np.int64), shift, correlation)


def _read(windows: Windows, modality: str, rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """(rows, channels, T) finite samples. Mapped afresh, so that pages do not pile up in memory."""
    data = windows.signal(modality)[rows[:, None], channels]
    return data if np.isfinite(data).all() else np.nan_to_num(data, nan=0, posinf=0, neginf=0)


def _blocks(rows: np.ndarray, values_each: int) -> Iterator[np.ndarray]:
    step = max(1, _BLOCK_VALUES // values_each)
    return (rows[first : first + step] for first in range(0, len(rows), step))


def _telling_channels(windows: Windows, modality: str) -> np.ndarray:
    sample = np.unique(np.linspace(0, len(windows) - 1, 16).astype(int))
    everything = np.arange(len(windows.geometry[modality].channels))
    varying = (np.ptp(_read(windows, modality, sample, everything), axis=2) > 0).sum(axis=0)
    live = everything[2 * varying >= varying.max()]
    return live[np.unique(np.linspace(0, len(live) - 1, _CHANNELS[modality]).round().astype(int))]


def _candidates(windows: Windows, modality: str, channels: np.ndarray) -> np.ndarray:
    """(n, 3) rows of (window, later window, lag in samples) that are worth comparing."""
    geometry, metadata = windows.geometry[modality], windows.metadata
    width = max(1, min(round(_SLOPE_SECONDS[modality] * geometry.sfreq), geometry.samples // 8))
    parts, sketches = [], []
    for rows in _blocks(np.arange(len(windows)), len(channels) * geometry.samples):
        data = _read(windows, modality, rows, channels)
        slope = landmarks.slopes(data, width)
        window, sample, keys = landmarks.keys_of(
            landmarks.without_hum(slope, geometry.sfreq) if modality == "eeg" else slope
        )
        parts.append((window + np.int32(rows[0]), sample, keys))
        sketches.append(landmarks.sketch(data))

    def unexplained(found: np.ndarray) -> np.ndarray:
        a, b, lag = found.T
        known = (metadata.recording[a] == metadata.recording[b]) & (
            np.abs(metadata.onset[a] - metadata.onset[b]) < metadata.reach
        )
        return found[~known & (np.abs(lag) <= (1 - LEAST_SHARED) * geometry.samples)]

    found = [unexplained(each) for each in landmarks.matches(*map(np.concatenate, zip(*parts, strict=True)))]
    exact = unexplained(landmarks.equal_sketches(np.concatenate(sketches)))
    likely = landmarks.best_supported(np.concatenate(found), len(windows), geometry.samples)
    return np.unique(np.concatenate([exact, likely]), axis=0)


def _in_modality(windows: Windows, modality: str) -> np.ndarray:
    """(n, 4) rows of (window, later window, shift in seconds, correlation), the least shifted first."""
    geometry, compared = windows.geometry[modality], [np.empty((0, 5))]
    if geometry.samples < 3:
        return np.empty((0, 4))
    channels = _telling_channels(windows, modality)
    candidates = _candidates(windows, modality, channels)
    for group in split_by(np.arange(len(candidates)), np.abs(candidates[:, 2])):
        for rows in _blocks(group, 4 * len(channels) * geometry.samples):
            a, b, lag = candidates[rows].T
            shift = abs(int(lag[0]))
            early = _read(windows, modality, np.where(lag >= 0, a, b), channels)[
                ..., : geometry.samples - shift
            ]
            late = _read(windows, modality, np.where(lag >= 0, b, a), channels)[..., shift:]
            correlation, copy = alike(early, late, smooth=modality == "fnirs")
            compared.append(np.column_stack([a, b, lag / geometry.sfreq, correlation, copy]))
    pairs = np.concatenate(compared)
    copies = pairs[:, 4] > 0
    if modality == "fnirs":
        copies &= _stands_out(pairs, len(windows), geometry.sfreq)
    return pairs[copies, :4]


def _stands_out(pairs: np.ndarray, count: int, sfreq: float) -> np.ndarray:
    """Mask of the pairs that are exact, or twice as close as either window's other look-alikes.

    In smooth signals, that is all that tells a noisy copy from a strong response to the same task.
    """
    ends, distance = pairs[:, :2].astype(np.int64), 1 - pairs[:, 3]
    aligned = np.abs(pairs[:, 2]) * sfreq < 2.5
    window, apart = ends[aligned].ravel(), distance[aligned].repeat(2)
    order = np.lexsort((apart, window))
    window, apart = window[order], apart[order]
    nth = np.arange(len(window)) - np.searchsorted(window, window) == _CROWD - 1
    crowd = np.full(count, np.inf)
    crowd[window[nth]] = apart[nth]
    return (distance < 1e-3) | (2 * distance < crowd[ends].min(axis=1))
