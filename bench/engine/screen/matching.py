"""Candidate copies in close to linear time: sorting the landmarks' keys brings copies together."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

import numpy as np

from bench.engine.screen.landmarks import KEY_BITS, Landmarks
from bench.engine.screen.ranks import ranks_among_equals

_LEADING_BITS = 22  # that two keys must share
_MOST_DIFFERING_BITS = 10
_ROTATIONS = (0, 21, 42)  # each makes other bits lead, in case noise has flipped one of the first
_NEIGHBOURS = 3  # keys that follow in sorted order, with which each is compared
_MOST_PARTNERS = 8  # per window, so that repetitive signals cannot make the work quadratic
_BLOCK_KEYS = 500_000
_SCRAMBLER = 2_654_435_761  # odd, so multiplying by it modulo a power of two can be undone


def matches(landmarks: Landmarks, keep: Callable[[np.ndarray], np.ndarray], pool: Executor) -> np.ndarray:
    """(n, 3) rows of (window, later window, lag), one for each pair of landmarks with nearly equal keys.

    Most such pairs are alike by luck. `keep` thins each block of rows, before they pile up in memory.
    """
    count = len(landmarks.key)
    starts = range(0, count, _BLOCK_KEYS)
    tagged = np.empty(count, np.uint64)  # one array for all rotations, as fresh memory is slow

    def tag_block(rotation: int, start: int) -> None:
        block = slice(start, start + _BLOCK_KEYS)
        tagged[block] = _tagged(_rotated(landmarks.key[block], rotation), start, count)

    def match_block(rotation: int, start: int) -> np.ndarray:
        order = _indices(tagged[start : start + _BLOCK_KEYS + _NEIGHBOURS], count)
        return keep(_matching_neighbours(landmarks, rotation, order))

    found = [np.empty((0, 3), np.int32)]
    for rotation in _ROTATIONS:
        list(pool.map(partial(tag_block, rotation), starts))
        tagged.sort()
        found.extend(pool.map(partial(match_block, rotation), starts))
    return np.concatenate(found)


def _matching_neighbours(landmarks: Landmarks, rotation: int, order: np.ndarray) -> np.ndarray:
    """The matches within one block of the sorted `order`."""
    keys = _rotated(landmarks.key.take(order), rotation)
    first, second = [], []
    for distance in range(1, _NEIGHBOURS + 1):
        close = _nearly_equal(keys[:-distance], keys[distance:])
        close = close[close < _BLOCK_KEYS]  # the others begin the next block
        first.append(order.take(close))
        second.append(order.take(close + distance))
    first_places = landmarks.place.take(np.concatenate(first), axis=0)
    second_places = landmarks.place.take(np.concatenate(second), axis=0)
    return _as_rows(first_places, second_places)


def _tagged(keys: np.ndarray, first_index: int, count: int) -> np.ndarray:
    """The keys with their indices among `count` in place of their last bits: sort is quicker than argsort.

    The indices are scrambled, so that many equal keys meet in varied pairs.
    """
    index_bits = np.uint64(2 ** count.bit_length() - 1)
    indices = np.arange(first_index, first_index + len(keys), dtype=np.uint64)
    scrambled = indices * np.uint64(_SCRAMBLER)
    return (keys & ~index_bits) | (scrambled & index_bits)


def _indices(tagged: np.ndarray, count: int) -> np.ndarray:
    """The indices that `_tagged` put into these keys."""
    modulus = 2 ** count.bit_length()
    unscrambled = tagged * np.uint64(pow(_SCRAMBLER, -1, modulus))
    return (unscrambled & np.uint64(modulus - 1)).view(np.int64)


def _rotated(keys: np.ndarray, bits: int) -> np.ndarray:
    if bits == 0:
        return keys
    return (keys << np.uint64(bits)) | (keys >> np.uint64(KEY_BITS - bits))


def _nearly_equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The indices at which two arrays of keys share their leading bits and most others."""
    differing = first ^ second
    same_lead = differing < np.uint64(2 ** (KEY_BITS - _LEADING_BITS))
    return np.flatnonzero(same_lead & (np.bitwise_count(differing) <= _MOST_DIFFERING_BITS))


def _as_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From the (n, 2) places of each pair's landmarks."""
    first_window, first_sample = first.T
    second_window, second_sample = second.T
    earlier = np.minimum(first_window, second_window)
    later = np.maximum(first_window, second_window)
    lag = (second_sample - first_sample) * np.sign(second_window - first_window)
    return np.column_stack([earlier, later, lag]).compress(earlier != later, axis=0)


def best_supported(found: np.ndarray, windows: int, samples: int) -> np.ndarray:
    """The distinct rows of `found` that are among the most frequent for either of their windows."""
    # Each row becomes one number, which is much quicker to count. Lags may be negative.
    shape = (windows, windows, 2 * samples)
    codes = np.ravel_multi_index((found[:, 0], found[:, 1], found[:, 2] + samples), shape)
    codes, votes = np.unique(codes, return_counts=True)
    most_votes_first = codes[np.argsort(-votes, kind="stable")]
    first, second, raised_lag = np.unravel_index(most_votes_first, shape)
    rows = np.column_stack([first, second, raised_lag - samples])

    ends = rows[:, :2].ravel()  # row r has the ends 2 r and 2 r + 1
    by_window = np.argsort(ends, kind="stable")
    rank = ranks_among_equals(ends[by_window])
    kept_ends = by_window[rank < _MOST_PARTNERS]
    return rows[np.unique(kept_ends // 2)]
