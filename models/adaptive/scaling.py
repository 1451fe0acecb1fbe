"""Scalings of a regression's columns, learnt without labels. They decide what the penalty holds back."""

from collections.abc import Callable

import numpy as np

from bench.models.features.signal import shrunk
from bench.models.features.spd import inverse_root
from bench.models.solvers.linear import spread

_CHANNEL_SHRINKAGE = 0.003

# The scaled (N, D) values, and a function that turns (D, K) weights for them into weights for the originals.
Scaled = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
# A function of the values, and of the number of channels in a row of the grid.
Scaling = Callable[[np.ndarray, int], Scaled]


def unscaled(x: np.ndarray, channels: int) -> Scaled:
    """For columns that share a natural scale."""
    return x, lambda weights: weights


def standardised(x: np.ndarray, channels: int) -> Scaled:
    scale = spread(x)
    return x / scale.astype(np.float32), lambda weights: weights / scale[:, None]


def channels_whitened(x: np.ndarray, channels: int) -> Scaled:
    """For a grid of times × channels, so that a faint source counts as much as a blink, as in xDAWN."""
    samples = (x - x.mean(axis=0)).reshape(-1, channels).astype(float)
    whitener = inverse_root(shrunk(samples.T @ samples / len(samples), _CHANNEL_SHRINKAGE))

    def to_original_weights(weights: np.ndarray) -> np.ndarray:
        by_time = weights.reshape(-1, channels, weights.shape[1])
        return (whitener @ by_time).reshape(weights.shape)

    whitened = x.reshape(-1, channels) @ whitener.astype(np.float32)
    return whitened.reshape(x.shape), to_original_weights
