"""Hashes of a signal around its own peaks, which survive gain, offset, a shift in time and slight noise.

A landmark is a sample at which a channel's slope is steepest for some way around. It moves with the signal,
so a shifted copy has the same landmarks. Its key is the sign of the slope at 64 places nearby, which neither
gain nor offset changes and slight noise changes little.
"""

from dataclasses import dataclass

import numpy as np

KEY_BITS = 64
_CENTRED_KEYS = 4  # at the window's centre, for signals too smooth or short to have landmarks
# A key looks a tenth of a window each way, so that it fits in the quarter that copies must share.
_REACHES_PER_WINDOW = 10
_LEAST_REACH = 8  # samples
_RADII_PER_WINDOW = 24  # a landmark is the steepest within a radius, which leaves a channel about ten
_BLOCK_LANDMARKS = 2000  # whose indices fit in the processor's cache
_MAINS_HZ = 50  # the width of the slopes already cancels 60 Hz
_NOTCH_TAPS_PER_SECOND = 120
_LEAST_NOTCHED_TAPS = 8  # a shorter window cannot spare the samples that the notch uses up


@dataclass(frozen=True, eq=False)
class Landmarks:
    """One entry per landmark."""

    place: np.ndarray  # (n, 2) int32 window and sample, side by side so that one look-up finds both
    key: np.ndarray  # uint64


def most_landmarks(channels: int) -> int:
    """In one window. Those of a channel lie over a radius apart."""
    return channels * _RADII_PER_WINDOW + _CENTRED_KEYS


def slopes(data: np.ndarray, width: int) -> np.ndarray:
    """(n, C, T - 2 width + 1): the sum of `width` samples less the sum of the `width` before."""
    change = data[..., width:] - data[..., :-width]
    length = change.shape[-1] - width + 1
    total = change[..., :length].copy()
    for shift in range(1, width):
        total += change[..., shift : shift + length]
    return total


def without_hum(slope: np.ndarray, sfreq: float) -> np.ndarray:
    """EEG slopes without mains hum and steady drift, either of which could decide every sign."""
    lag = round(sfreq / _NOTCH_TAPS_PER_SECOND)
    if sfreq > 2 * _MAINS_HZ and slope.shape[-1] > _LEAST_NOTCHED_TAPS * lag:
        # The filter [1, -2 cos w, 1] cancels a sine that turns by w from one tap to the next.
        middle = np.float32(-2 * np.cos(2 * np.pi * _MAINS_HZ * lag / sfreq))
        slope = slope[..., : -2 * lag] + middle * slope[..., lag:-lag] + slope[..., 2 * lag :]
    return slope - slope.mean(axis=-1, keepdims=True)


def find_landmarks(slope: np.ndarray, first_window: int) -> Landmarks:
    """The landmarks of (n, C, T) slopes, whose windows are numbered from `first_window`."""
    count, channels, length = slope.shape
    centre = (length - 1) // 2
    reach = min(max(length // _REACHES_PER_WINDOW, _LEAST_REACH), centre)

    # A pattern is the places that a key looks at. Each channel has one, and so has each centred key.
    window, pattern, sample = _steepest(slope, reach)
    window = np.concatenate([window, np.arange(count).repeat(_CENTRED_KEYS)])
    pattern = np.concatenate([pattern, np.tile(channels + np.arange(_CENTRED_KEYS), count)])
    sample = np.concatenate([sample, np.full(count * _CENTRED_KEYS, centre)])
    places, salts = _patterns(channels, length, reach, centre)

    rising = (slope > 0).ravel()
    origin = window * channels * length + sample
    key = _signs_around(rising, origin, places, pattern)
    signs_differ = (key != 0) & (~key != 0)  # they do not in a flat window
    # Signs are taken relative to the landmark's own, so that reversed polarity changes nothing.
    channel = pattern % channels
    key = np.where(rising[origin + channel * length], key, ~key)
    key ^= salts[pattern]
    place = np.column_stack([first_window + window, sample]).astype(np.int32)
    return Landmarks(place.compress(signs_differ, axis=0), key[signs_differ])


def _signs_around(
    rising: np.ndarray, origin: np.ndarray, places: np.ndarray, pattern: np.ndarray
) -> np.ndarray:
    """Each landmark's 64 signs as one number."""
    signs = np.empty((len(origin), KEY_BITS), bool)
    for start in range(0, len(origin), _BLOCK_LANDMARKS):
        block = slice(start, start + _BLOCK_LANDMARKS)
        indices = places.take(pattern[block], axis=0)
        indices += origin[block, None]
        rising.take(indices, out=signs[block], mode="clip")  # none needs clipping; this mode is the quickest
    return np.packbits(signs).view(np.uint64)


def _patterns(channels: int, length: int, reach: int, centre: int) -> tuple[np.ndarray, np.ndarray]:
    """(patterns, 64) offsets into a flattened window, and (patterns,) numbers that keep their keys apart."""
    random = np.random.default_rng(0)
    reaches = np.repeat([reach, centre], [channels, _CENTRED_KEYS])[:, None]
    shape = (len(reaches), KEY_BITS)
    channel = random.integers(channels, size=shape)
    lag = random.integers(-reaches, reaches + 1, size=shape)
    salts = random.integers(2**KEY_BITS, size=len(reaches), dtype=np.uint64)
    return channel * length + lag, salts


def _steepest(slope: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window, channel and sample of each local peak of |slope| that lies `reach` from both ends."""
    if reach == 0:
        nothing = np.empty(0, np.int64)
        return nothing, nothing, nothing
    length = slope.shape[-1]
    radius = max(1, min(reach, length // _RADII_PER_WINDOW))
    steepness = np.abs(slope[..., reach - radius : length - reach + radius])
    peaks = _peaks(steepness, radius)
    window, channel, sample = np.unravel_index(np.flatnonzero(peaks), peaks.shape)
    return window, channel, sample + reach


def _peaks(values: np.ndarray, radius: int) -> np.ndarray:
    """Mask over values[..., radius:-radius] of the highest within `radius`; the first wins a tie."""
    # highest[t] becomes the maximum of values[t : t + radius], by doubling the span that it covers.
    highest = values
    span = 1
    while span < radius:
        step = min(span, radius - span)
        highest = np.maximum(highest[..., :-step], highest[..., step:])
        span += step
    middle = values[..., radius:-radius]
    before = highest[..., : middle.shape[-1]]
    after = highest[..., radius + 1 :]
    return (middle > before) & (middle >= after)
