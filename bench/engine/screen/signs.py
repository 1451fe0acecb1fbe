"""A quick look at candidate copies, through the signs of their slopes: one byte per sample.

Among many windows, most pairs with nearly equal keys are alike by luck, and only near those landmarks.
"""

import math

import numpy as np

from bench.data.metadata import split_by

# A copy correlates at 0.8 or more, at which 79% of signs agree. This share stands for a correlation of 0.65.
_LEAST_AGREEMENT = 0.725
_BLOCK_BYTES = 250_000


def packed_signs(slope: np.ndarray) -> np.ndarray:
    """(n, T) bytes from (n, C, T) slopes of at most 8 channels, with a bit for each channel that rises."""
    rising = (slope > 0).view(np.uint8)
    packed = rising[:, 0].copy()
    for channel in range(1, slope.shape[1]):
        packed += rising[:, channel] * np.uint8(2**channel)
    return packed


def signs_agree(candidates: np.ndarray, signs: np.ndarray, channels: int) -> np.ndarray:
    """Mask of the rows (window, later window, lag) whose signs mostly agree, or mostly disagree."""
    length = signs.shape[1]
    agreement = np.ones(len(candidates))
    step = max(1, _BLOCK_BYTES // length)
    lags = candidates[:, 2].astype(np.min_scalar_type(-length))  # short integers sort in linear time
    for equally_shifted in split_by(np.arange(len(candidates)), lags):
        lag = int(lags[equally_shifted[0]])
        shared = length - abs(lag)
        in_first = slice(max(-lag, 0), max(-lag, 0) + shared)
        in_second = slice(max(lag, 0), max(lag, 0) + shared)
        for start in range(0, len(equally_shifted), step):
            rows = equally_shifted[start : start + step]
            first = signs.take(candidates[rows, 0], axis=0)[:, in_first]
            second = signs.take(candidates[rows, 1], axis=0)[:, in_second]
            agreement[rows] = 1 - _differing_bits(first, second) / (shared * channels)
    return np.maximum(agreement, 1 - agreement) >= _LEAST_AGREEMENT


def _differing_bits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n,) for two (n, T) arrays of bytes. They are counted eight bytes at a time."""
    count, length = first.shape
    words = np.zeros((count, math.ceil(length / 8)), np.uint64)
    np.bitwise_xor(first, second, out=words.view(np.uint8)[:, :length])
    return np.einsum("nw->n", np.bitwise_count(words), dtype=np.int32)
