"""The search for copies in one modality: hash every window, then compare the pairs whose hashes agree."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.data.metadata import Metadata, split_by
from bench.data.windows import Windows, finite
from bench.engine.screen.landmarks import Landmarks, find_landmarks, most_landmarks, slopes, without_hum
from bench.engine.screen.matching import best_supported, matches
from bench.engine.screen.ranks import ranks_among_equals
from bench.engine.screen.signs import packed_signs, signs_agree
from bench.engine.screen.similarity import compare
from bench.engine.screen.sketches import equal_sketches, sketch

_LEAST_SHARED = 0.25  # of a window
_LEAST_SAMPLES = 3  # any two shorter windows are equal but for gain and offset
_CHANNELS = {"eeg": 8, "fnirs": 24}  # looked at, spread evenly over those that are not flat
_PROBED_WINDOWS = 16  # in which flat channels are looked for
_SLOPE_SECONDS = {"eeg": 1 / 55, "fnirs": 0.6}  # smooths noise away; in EEG it also cancels 60 Hz
_LEAST_SLOPES_PER_WINDOW = 8
_BLOCK_VALUES = 400_000  # of signal at a time, so that intermediates stay in the processor's cache
_KEPT_BYTES = 30_000_000  # just under the 32 MiB up to which glibc raises its thresholds
_COMPARING_COST = 4  # a pair is two windows in double precision

_COMMON_SHAPE = 4  # look-alikes that make an fNIRS window's shape a common one
_ALIGNED_SAMPLES = 2.5  # a look-alike is shifted by less, as a response to the same cue is
_EXACT_DISTANCE = 1e-3  # one less the correlation


@dataclass(frozen=True, eq=False)
class _Channels:
    """The channels of one modality that are searched."""

    windows: Windows
    modality: str
    indices: np.ndarray

    @property
    def samples(self) -> int:
        return self.windows.geometry[self.modality].samples

    @property
    def sfreq(self) -> float:
        return self.windows.geometry[self.modality].sfreq

    def read(self, rows: np.ndarray) -> np.ndarray:
        """(rows, channels, T) finite samples. Mapped afresh, so that pages do not pile up in memory."""
        data = self.windows.signal(self.modality)[rows[:, None], self.indices]
        return finite(data)

    def blocks(self, rows: np.ndarray, cost: int = 1) -> Iterator[np.ndarray]:
        step = max(1, _BLOCK_VALUES // (cost * len(self.indices) * self.samples))
        for first in range(0, len(rows), step):
            yield rows[first : first + step]


@dataclass(frozen=True, eq=False)
class _Hashes:
    landmarks: Landmarks
    sketches: np.ndarray  # a row per window, as has the next
    signs: np.ndarray


def copies_in(windows: Windows, modality: str, pool: Executor) -> np.ndarray:
    """(n, 4) rows of (window, later window, shift in seconds, correlation), the least shifted first."""
    if windows.geometry[modality].samples < _LEAST_SAMPLES:
        return np.empty((0, 4))
    channels = _searched_channels(windows, modality)
    candidates = _candidates(channels, pool)
    candidates = candidates[np.argsort(np.abs(candidates[:, 2]), kind="stable")]
    correlation, is_copy = _compared(channels, candidates, pool)
    if modality == "fnirs":
        is_copy &= _closer_than_look_alikes(candidates, correlation, len(windows))
    first, second, lag = candidates.T
    return np.column_stack([first, second, lag / channels.sfreq, correlation])[is_copy]


def _searched_channels(windows: Windows, modality: str) -> _Channels:
    everything = np.arange(len(windows.geometry[modality].channels))
    rows = np.unique(np.linspace(0, len(windows) - 1, _PROBED_WINDOWS).astype(int))
    probe = _Channels(windows, modality, everything).read(rows)
    times_varying = (np.ptp(probe, axis=2) > 0).sum(axis=0)
    usable = everything[times_varying >= times_varying.max() / 2]
    evenly_spread = np.linspace(0, len(usable) - 1, _CHANNELS[modality]).round().astype(int)
    return _Channels(windows, modality, usable[np.unique(evenly_spread)])


def _hashes(channels: _Channels, rows: np.ndarray) -> _Hashes:
    """Of consecutive rows."""
    data = channels.read(rows)
    width = round(_SLOPE_SECONDS[channels.modality] * channels.sfreq)
    width = max(1, min(width, channels.samples // _LEAST_SLOPES_PER_WINDOW))
    slope = slopes(data, width)
    signs = np.empty((len(rows), 0), np.uint8)
    if channels.modality == "eeg":
        slope = without_hum(slope, channels.sfreq)
        signs = packed_signs(slope)
    return _Hashes(find_landmarks(slope, rows[0]), sketch(data), signs)


def _all_hashes(channels: _Channels, pool: Executor) -> _Hashes:
    # Once a large array has been freed, glibc keeps the blocks' memory for reuse (see mallopt(3), on its
    # dynamic thresholds). Otherwise a third of the time goes to fetching it from the system again.
    np.empty(_KEPT_BYTES, np.uint8)
    blocks = channels.blocks(np.arange(len(channels.windows)))
    # Landmarks are the bulk, so they are never in memory twice. Room that stays unused takes none.
    room = len(channels.windows) * most_landmarks(len(channels.indices))
    places, keys = np.empty((room, 2), np.int32), np.empty(room, np.uint64)
    count = 0
    sketches, signs = [], []
    for part in pool.map(partial(_hashes, channels), blocks):
        filled = slice(count, count + len(part.landmarks.key))
        places[filled], keys[filled] = part.landmarks.place, part.landmarks.key
        count = filled.stop
        sketches.append(part.sketches)
        signs.append(part.signs)
    return _Hashes(Landmarks(places[:count], keys[:count]), np.concatenate(sketches), np.concatenate(signs))


def _candidates(channels: _Channels, pool: Executor) -> np.ndarray:
    """(n, 3) rows of (window, later window, lag in samples) that are worth comparing."""
    metadata = channels.windows.metadata
    hashes = _all_hashes(channels, pool)
    exact = _unexplained(equal_sketches(hashes.sketches), metadata, channels.samples)

    def worth_comparing(found: np.ndarray) -> np.ndarray:
        # In fNIRS the pairs that are merely alike are needed too, to tell a common shape from a copy.
        if channels.modality == "eeg":
            found = found[signs_agree(found, hashes.signs, len(channels.indices))]
        return _unexplained(found, metadata, channels.samples)

    matched = matches(hashes.landmarks, worth_comparing, pool)
    likely = best_supported(matched, len(metadata), channels.samples)
    return np.unique(np.concatenate([exact, likely]), axis=0)


def _unexplained(candidates: np.ndarray, metadata: Metadata, samples: int) -> np.ndarray:
    """The candidates that would share enough signal, and whose onsets do not already say so."""
    first, second, lag = candidates.T
    same_recording = metadata.recording[first] == metadata.recording[second]
    close_in_time = np.abs(metadata.onset[first] - metadata.onset[second]) < metadata.reach
    share_enough = np.abs(lag) <= (1 - _LEAST_SHARED) * samples
    return candidates[share_enough & ~(same_recording & close_in_time)]


def _compared(channels: _Channels, candidates: np.ndarray, pool: Executor) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's correlation over the samples that it shares, and whether it is a copy."""

    def compare_block(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second, lag = candidates[rows].T
        shift = abs(int(lag[0]))
        # The shared signal is at the start of one window and at the end of the other.
        starting = channels.read(np.where(lag >= 0, first, second))[..., : channels.samples - shift]
        ending = channels.read(np.where(lag >= 0, second, first))[..., shift:]
        return compare(starting, ending, smooth=channels.modality == "fnirs")

    blocks: list[np.ndarray] = []
    for equally_shifted in split_by(np.arange(len(candidates)), np.abs(candidates[:, 2])):
        blocks.extend(channels.blocks(equally_shifted, _COMPARING_COST))
    correlation = np.zeros(len(candidates))
    is_copy = np.zeros(len(candidates), bool)
    for rows, compared in zip(blocks, pool.map(compare_block, blocks), strict=True):
        correlation[rows], is_copy[rows] = compared
    return correlation, is_copy


def _closer_than_look_alikes(candidates: np.ndarray, correlation: np.ndarray, windows: int) -> np.ndarray:
    """Mask of the pairs that are exact, or twice as close as either window's other look-alikes.

    In smooth signals, that is all that tells a noisy copy from a strong response to the same task.
    """
    ends = candidates[:, :2]
    distance = 1 - correlation
    aligned = np.abs(candidates[:, 2]) < _ALIGNED_SAMPLES

    # Each aligned pair is listed under both of its windows, the closest pair first.
    listed_window = ends[aligned].ravel()
    listed_distance = distance[aligned].repeat(2)
    order = np.lexsort((listed_distance, listed_window))
    nth_closest = order[ranks_among_equals(listed_window[order]) == _COMMON_SHAPE - 1]
    usual_distance = np.full(windows, np.inf)
    usual_distance[listed_window[nth_closest]] = listed_distance[nth_closest]

    twice_as_close = 2 * distance < usual_distance[ends].min(axis=1)
    return twice_as_close | (distance < _EXACT_DISTANCE)
