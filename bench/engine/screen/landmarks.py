"""Candidate copies in close to linear time, by hashing the signal around its own peaks.

A landmark is a sample at which a channel's slope is steepest for some way around. It moves with the signal,
so a shifted copy has the same landmarks. Its key is the sign of the slope at 64 places nearby, which neither
gain nor offset changes and slight noise changes little. Sorting the keys brings copies together.
"""

from collections.abc import Iterable

import numpy as np

_BITS = 64
_BUCKET_BITS = 22  # leading bits that two keys must share
_MOST_DIFFERING = 10  # of all bits
_ROTATIONS = (0, 21, 42)  # each makes other bits lead
_NEIGHBOURS = 3  # keys that follow in sorted order, with which each is compared
_MOST_PARTNERS = 8  # per window, so that repetitive signals cannot make the work quadratic
_ROUNDING = 1e-3  # between the sketches, which are of order 1, of a window and its rescaled copy
_CENTRED_KEYS = 4  # at the window's centre, for signals too smooth or short to have landmarks


def slopes(data: np.ndarray, width: int) -> np.ndarray:
    """(n, C, T - 2 width + 1): the sum of `width` samples less the sum of the `width` before."""
    change = data[..., width:] - data[..., :-width]
    length = change.shape[-1] - width + 1
    total = change[..., :length].copy()
    for shift in range(1, width):
        total += change[..., shift : shift + length]
    return total


def without_hum(slope: np.ndarray, sfreq: float) -> np.ndarray:
    """EEG slopes without 50 Hz hum and steady drift, either of which could decide every sign."""
    lag = round(sfreq / 120)
    if sfreq > 100 and slope.shape[-1] > 8 * lag:
        weight = np.float32(-2 * np.cos(2 * np.pi * 50 * lag / sfreq))
        slope = slope[..., : -2 * lag] + weight * slope[..., lag:-lag] + slope[..., 2 * lag :]
    return slope - slope.mean(axis=-1, keepdims=True)


def sketch(data: np.ndarray) -> np.ndarray:
    """(n, 3) fixed random projections of (n, C, T) windows, blind to gain and offset; 0 if flat."""
    change = np.diff(data, axis=-1)
    weights = np.random.default_rng(0).standard_normal((*change.shape[1:], 3), dtype=np.float32)
    size = np.abs(change).mean(axis=-1, keepdims=True)
    projected = (change.transpose(1, 0, 2) @ weights).transpose(1, 0, 2) / np.where(size > 0, size, 1)
    return np.abs(projected.sum(axis=1)) / np.sqrt(weights.size / 3)


def equal_sketches(sketches: np.ndarray) -> np.ndarray:
    """(n, 3) rows of (window, later window, 0) that chain exact copies, whatever their keys."""
    order = np.flatnonzero(sketches.any(axis=1))
    order = order[np.argsort(sketches[order, 0], kind="stable")]
    partner = np.full(len(order), -1)
    for distance in reversed(range(1, _NEIGHBOURS + 1)):  # the nearest has the last word
        close = np.flatnonzero(
            np.abs(sketches[order[distance:]] - sketches[order[:-distance]]).max(axis=1) < _ROUNDING
        )
        partner[close] = order[close + distance]
    pairs = np.sort(np.column_stack([order, partner])[partner >= 0], axis=1)
    return np.column_stack([pairs, np.zeros(len(pairs), np.int64)])


def _peaks(size: np.ndarray, radius: int) -> np.ndarray:
    """Mask over size[..., radius:-radius] of the highest within `radius`; the first wins a tie."""
    highest, span = size, 1
    while span < radius:  # the maximum of `radius` samples, by doubling
        step = min(span, radius - span)
        highest, span = np.maximum(highest[..., :-step], highest[..., step:]), span + step
    middle = size[..., radius:-radius]
    return (middle > highest[..., : middle.shape[-1]]) & (middle >= highest[..., radius + 1 :])


def keys_of(slope: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window, sample and key of each landmark in (n, C, T) slopes."""
    count, channels, length = slope.shape
    reach = min(max(length // 10, 8), (length - 1) // 2)
    radius = max(1, min(reach, length // 24))
    window, pattern, sample = (np.empty(0, np.int64),) * 3
    if length > 2 * reach >= 2:
        inner = np.abs(slope[..., reach - radius : length - reach + radius])
        found = np.flatnonzero(_peaks(inner, radius))
        window, pattern, sample = np.unravel_index(found, (count, channels, length - 2 * reach))
    # Each channel's landmarks, and each centred key, look at their own fixed places.
    random = np.random.default_rng(0)
    reaches = np.repeat([reach, (length - 1) // 2], [channels, _CENTRED_KEYS])[:, None]
    places = random.integers(channels, size=(len(reaches), _BITS)) * length
    places += random.integers(-reaches, reaches + 1, size=places.shape)
    window = np.r_[window, np.arange(count).repeat(_CENTRED_KEYS)]
    pattern = np.r_[pattern, np.tile(channels + np.arange(_CENTRED_KEYS), count)]
    sample = np.r_[sample + reach, np.full(count * _CENTRED_KEYS, (length - 1) // 2)]

    rising = (slope > 0).ravel()
    origin = window * channels * length + sample
    keys = np.packbits(rising[origin[:, None] + places[pattern]]).view(np.uint64)
    informative = (keys != 0) & (~keys != 0)  # a flat window has no signs to speak of
    # Relative to the landmark's own sign, so that reversed polarity changes nothing.
    keys = np.where(rising[origin + pattern % channels * length], keys, ~keys)
    keys ^= random.integers(2**64, size=len(reaches), dtype=np.uint64)[pattern]
    return window[informative].astype(np.int32), sample[informative].astype(np.int32), keys[informative]


def matches(window: np.ndarray, sample: np.ndarray, keys: np.ndarray) -> Iterable[np.ndarray]:
    """(n, 3) rows of (window, later window, lag), one for each pair of landmarks with nearly equal keys."""
    mixed = np.random.default_rng(0).permutation(len(keys))  # so that many equal keys meet in varied pairs
    window, sample, keys = window[mixed], sample[mixed], keys[mixed]
    for rotation in _ROTATIONS:
        rotated = (keys << np.uint64(rotation)) | (keys >> np.uint64((_BITS - rotation) % _BITS))
        order = np.argsort(rotated)
        rotated = rotated[order]
        for distance in range(1, _NEIGHBOURS + 1):
            differing = rotated[distance:] ^ rotated[:-distance]
            close = np.flatnonzero(differing >> np.uint64(_BITS - _BUCKET_BITS) == 0)
            close = close[np.bitwise_count(differing[close]) <= _MOST_DIFFERING]
            a, b = order[close], order[close + distance]
            a, b = np.where(window[a] < window[b], (a, b), (b, a))
            yield np.column_stack([window[a], window[b], sample[b] - sample[a]])[window[a] != window[b]]


def best_supported(found: np.ndarray, count: int, samples: int) -> np.ndarray:
    """The distinct rows of `found` that are among the most frequent for either of their windows."""
    shape = (count, count, 2 * samples)
    codes, votes = np.unique(
        np.ravel_multi_index((found[:, 0], found[:, 1], found[:, 2] + samples), shape), return_counts=True
    )
    rows = np.column_stack(np.unravel_index(codes[np.argsort(-votes, kind="stable")], shape)) - [
        0,
        0,
        samples,
    ]
    ends = rows[:, :2].ravel()
    order = np.argsort(ends, kind="stable")
    rank = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
    return rows[np.unique(order[rank < _MOST_PARTNERS] // 2)]
