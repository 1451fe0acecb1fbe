"""Exact copies, found by sorting a few random projections of each window."""

import numpy as np

_PROJECTIONS = 3
_NEIGHBOURS = 3  # sketches that follow in sorted order, with which each is compared
_ROUNDING = 1e-3  # between the sketches, which are of order 1, of a window and its rescaled copy


def sketch(data: np.ndarray) -> np.ndarray:
    """(n, 3) fixed random projections of (n, C, T) windows, blind to gain, offset and polarity; 0 if flat."""
    change = np.diff(data, axis=-1)
    _, channels, samples = change.shape
    random = np.random.default_rng(0)
    weights = random.standard_normal((channels, samples, _PROJECTIONS), dtype=np.float32)
    by_channel = (change.transpose(1, 0, 2) @ weights).transpose(1, 0, 2)
    gain = np.abs(change).mean(axis=-1, keepdims=True)
    by_channel /= np.where(gain > 0, gain, 1)
    return np.abs(by_channel.sum(axis=1)) / np.sqrt(channels * samples)


def equal_sketches(sketches: np.ndarray) -> np.ndarray:
    """(n, 3) rows of (window, later window, 0). Many equal windows are linked as a chain, not all to all."""
    not_flat = np.flatnonzero(sketches.any(axis=1))
    order = not_flat[np.argsort(sketches[not_flat, 0], kind="stable")]
    ordered = sketches[order]
    partner = np.full(len(order), -1)
    for distance in range(_NEIGHBOURS, 0, -1):  # the nearest comes last, and replaces the others
        difference = np.abs(ordered[distance:] - ordered[:-distance]).max(axis=1)
        close = np.flatnonzero(difference < _ROUNDING)
        partner[close] = order[close + distance]
    pairs = np.column_stack([order, partner])[partner >= 0]
    no_lag = np.zeros(len(pairs), np.int64)
    return np.column_stack([np.sort(pairs, axis=1), no_lag])
