"""Moments of a window's delayed copies, from which any FIR filter's output statistics follow."""

import numpy as np

from bench.models.features.signal import clipped, oas_covariance

EEGNET_KERNEL = 64  # samples in a temporal filter


def lag_moments(x: np.ndarray) -> np.ndarray:
    """(B, 1 + K + K(K+1)/2): the number of outputs, the lag means m, and the upper triangle of the lag Gram G.

    A kernel w, slid over every channel with K/2 zeros each side, gives mean w·m and second moment wᵀGw.
    """
    batch, channels, samples = x.shape
    padded = np.pad(x, ((0, 0), (0, 0), (EEGNET_KERNEL // 2, EEGNET_KERNEL // 2 + EEGNET_KERNEL)))
    length, count = samples + EEGNET_KERNEL, channels * (samples + 1)
    head = padded[..., :length]
    # totals[b, d, u] sums x[t] x[t + d] over channels and t < u; the last row sums x[t] itself.
    totals = np.zeros((batch, EEGNET_KERNEL + 1, length + 1))
    for lag in range(EEGNET_KERNEL):
        totals[:, lag, 1:] = np.einsum("bct,bct->bt", head, padded[..., lag : lag + length])
    totals[:, -1, 1:] = head.sum(axis=1)
    totals.cumsum(axis=-1, out=totals)
    means = (totals[..., samples + 1 :] - totals[..., :EEGNET_KERNEL]) / count
    row, column = np.triu_indices(EEGNET_KERNEL)
    return np.hstack([np.full((batch, 1), count), means[:, -1], means[:, column - row, row]], dtype=x.dtype)


def clipped_lag_moments(x: np.ndarray) -> np.ndarray:
    return lag_moments(clipped(x))


def broadband_covariance(signal: np.ndarray) -> np.ndarray:
    return oas_covariance(signal.astype(np.float64))
