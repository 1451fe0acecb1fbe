"""Candidate copies in close to linear time: sorting the landmarks' keys brings copies together."""

from collections.abc import Iterator

import numpy as np

from bench.engine.screen.landmarks import KEY_BITS, Landmarks
from bench.engine.screen.ranks import ranks_among_equals

_LEADING_BITS = 22  # that two keys must share
_MOST_DIFFERING_BITS = 10
ROTATIONS = (0, 21, 42)  # each makes other bits lead, in case noise has flipped one of the first
_NEIGHBOURS = 3  # keys that follow in sorted order, with which each is compared
_MOST_PARTNERS = 8  # per window, so that repetitive signals cannot make the work quadratic
_BLOCK_KEYS = 500_000
_SCRAMBLER = 2_654_435_761  # odd, so multiplying by it modulo a power of two can be undone


def matches(landmarks: Landmarks, rotation: int) -> Iterator[np.ndarray]:
    """(n, 3) rows of (window, later window, lag), one for each pair of landmarks with nearly equal keys."""
    rotated = _rotated(landmarks.key, rotation)
    whole_order = _sorted_order(rotated)
    for start in range(0, len(whole_order), _BLOCK_KEYS):
        order = whole_order[start : start + _BLOCK_KEYS + _NEIGHBOURS]
        keys = rotated[order]
        first, second = [], []
        for distance in range(1, _NEIGHBOURS + 1):
            close = _nearly_equal(keys[:-distance], keys[distance:])
            close = close[close < _BLOCK_KEYS]  # the others begin the next block
            first.append(order[close])
            second.append(order[close + distance])
        yield _as_rows(landmarks.select(np.concatenate(first)), landmarks.select(np.concatenate(second)))


def _sorted_order(keys: np.ndarray) -> np.ndarray:
    """Like argsort, but blind to the last bits, which carry each key's index: sorting is far quicker.

    The indices are scrambled meanwhile, so that many equal keys meet in varied pairs.
    """
    modulus = 2 ** len(keys).bit_length()
    index_bits = np.uint64(modulus - 1)
    packed = np.arange(len(keys), dtype=np.uint64)
    packed *= np.uint64(_SCRAMBLER)
    packed &= index_bits
    packed |= keys & ~index_bits
    packed.sort()
    packed *= np.uint64(pow(_SCRAMBLER, -1, modulus))
    packed &= index_bits
    return packed.view(np.int64)


def _rotated(keys: np.ndarray, bits: int) -> np.ndarray:
    if bits == 0:
        return keys
    return (keys << np.uint64(bits)) | (keys >> np.uint64(KEY_BITS - bits))


def _nearly_equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The indices at which two arrays of keys share their leading bits and most others."""
    differing = first ^ second
    same_lead = differing < np.uint64(2 ** (KEY_BITS - _LEADING_BITS))
    return np.flatnonzero(same_lead & (np.bitwise_count(differing) <= _MOST_DIFFERING_BITS))


def _as_rows(first: Landmarks, second: Landmarks) -> np.ndarray:
    earlier = np.minimum(first.window, second.window)
    later = np.maximum(first.window, second.window)
    lag = second.sample - first.sample
    lag[first.window > second.window] *= -1
    return np.column_stack([earlier, later, lag])[earlier != later]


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
