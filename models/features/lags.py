"""Moments of a window's delayed copies, from which any FIR filter's output statistics follow."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.models.features.signal import clipped, oas_covariance

EEGNET_KERNEL = 64  # samples in a temporal filter


def lag_moments(x: np.ndarray) -> np.ndarray:
    """(B, 1 + K + K(K+1)/2): the count of outputs, the lag means m, and the lag Gram matrix G's upper half.

    A kernel w, slid over every channel with K/2 zeros each side, gives mean w·m and second moment wᵀGw.
    """
    batch, channels, samples = x.shape
    size = EEGNET_KERNEL
    outputs = channels * (samples + 1)
    blocks = math.ceil((samples + size) / size)
    before = size // 2
    after = (blocks + 1) * size - samples - before
    padded = np.pad(x, ((0, 0), (0, 0), (before, after)))

    # Each block of K samples against itself and the next holds every product at a lag below K.
    pairs = sliding_window_view(padded, 2 * size, axis=-1)[:, :, ::size].swapaxes(1, 2)  # (B, blocks, C, 2K)
    products = pairs[..., :size].swapaxes(-1, -2) @ pairs  # (B, blocks, K, 2K)
    # A sample's K lags begin on the diagonal, whose entries are 2K + 1 apart once the matrix is flattened.
    runs = sliding_window_view(products.reshape(batch, blocks, -1), size, axis=-1)
    by_lag = runs[:, :, :: 2 * size + 1].reshape(batch, -1, size)

    # totals[b, u, d] sums x[t] x[t + d] over channels and t < u; the last column sums x[t] itself.
    totals = np.zeros((batch, blocks * size + 1, size + 1))
    totals[:, 1:, :-1] = by_lag
    totals[:, 1:, -1] = padded[..., :-size].sum(axis=1)
    totals.cumsum(axis=1, out=totals)
    means = (totals[:, samples + 1 : samples + 1 + size] - totals[:, :size]) / outputs
    row, column = np.triu_indices(size)
    gram = means[:, row, column - row]
    return np.hstack([np.full((batch, 1), outputs), means[..., -1], gram], dtype=x.dtype)


def clipped_lag_moments(x: np.ndarray) -> np.ndarray:
    return lag_moments(clipped(x))


def broadband_covariance(signal: np.ndarray) -> np.ndarray:
    return oas_covariance(signal.astype(np.float64))
