"""Moments of a window's delayed copies, from which any FIR filter's output statistics follow."""

import numpy as np

from bench.models.features.signal import clipped, oas_covariance

EEGNET_KERNEL = 64  # samples in a temporal filter


def lag_moments(x: np.ndarray) -> np.ndarray:
    """(B, 1 + K + K(K+1)/2): the count of outputs, the lag means m, and the lag Gram matrix G's upper half.

    A kernel w, slid over every channel with K/2 zeros each side, gives mean w·m and second moment wᵀGw.
    """
    batch, channels, samples = x.shape
    size, count = EEGNET_KERNEL, channels * (samples + 1)
    blocks = -(-(samples + size) // size)
    padded = np.pad(x, ((0, 0), (0, 0), (size // 2, (blocks + 1) * size - samples - size // 2)))
    # Each block of K samples against itself and the next holds every product at a lag below K.
    pairs = np.lib.stride_tricks.sliding_window_view(padded, 2 * size, axis=-1)[:, :, ::size].swapaxes(1, 2)
    products = pairs[..., :size].swapaxes(-1, -2) @ pairs  # (B, blocks, K, 2K)
    by_lag = np.lib.stride_tricks.sliding_window_view(products.reshape(batch, blocks, -1), size, axis=-1)
    # totals[b, u, d] sums x[t] x[t + d] over channels and t < u; the last column sums x[t] itself.
    totals = np.zeros((batch, blocks * size + 1, size + 1))
    totals[:, 1:, :-1] = by_lag[:, :, :: 2 * size + 1].reshape(batch, -1, size)
    totals[:, 1:, -1] = padded[..., :-size].sum(axis=1)
    totals.cumsum(axis=1, out=totals)
    means = (totals[:, samples + 1 : samples + 1 + size] - totals[:, :size]) / count
    row, column = np.triu_indices(size)
    return np.hstack([np.full((batch, 1), count), means[..., -1], means[:, row, column - row]], dtype=x.dtype)


def clipped_lag_moments(x: np.ndarray) -> np.ndarray:
    return lag_moments(clipped(x))


def broadband_covariance(signal: np.ndarray) -> np.ndarray:
    return oas_covariance(signal.astype(np.float64))
