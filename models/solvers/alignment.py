"""Causal Euclidean alignment (He and Wu 2020): whiten each window by its session's mean covariance so far."""

import numpy as np

from bench.models.features.signal import oas_covariance
from bench.models.features.spd import inverse_root

_LARGEST_SHARE = 10.0  # a window counts for at most this many typical ones, so one artefact cannot take over
_RECENT_WINDOWS = 64  # their median power is the typical one
_FIRST_WINDOWS = 8  # until so many have come, what is typical is not known


class RunningAlignment:
    """One session's state."""

    def __init__(self) -> None:
        self.powers: list[float] = []  # each window's trace
        self.total: np.ndarray | float = 0.0
        self.first_covariances: list[np.ndarray] = []

    def whiteners(self, covariances: np.ndarray) -> np.ndarray:
        """(B, C, C) inverse roots of the mean of each window's covariance and those before it."""
        means = [self._updated_mean(covariance) for covariance in covariances]
        return inverse_root(np.array(means))

    def _updated_mean(self, covariance: np.ndarray) -> np.ndarray:
        self.powers.append(float(np.trace(covariance)))
        limit = _LARGEST_SHARE * float(np.median(self.powers[-_RECENT_WINDOWS:]))
        if len(self.powers) <= _FIRST_WINDOWS:  # all are weighed afresh
            self.first_covariances.append(covariance)
            weights = np.minimum(1, limit / np.array(self.powers))
            self.total = np.tensordot(weights, self.first_covariances, 1)
        else:
            self.total = self.total + covariance * min(1, limit / self.powers[-1])
        return self.total / len(self.powers)


def training_whiteners(covariances: np.ndarray, sessions: list[np.ndarray], seed: int) -> np.ndarray:
    """(N, C, C) whiteners with each session replayed in random order, so that they do not encode position."""
    random = np.random.default_rng(seed)
    whiteners = np.empty_like(covariances)
    for session in sessions:
        order = random.permutation(session)
        whiteners[order] = RunningAlignment().whiteners(covariances[order])
    return whiteners


def broadband_covariance(signal: np.ndarray) -> np.ndarray:
    """(B, C, C) of unfiltered (B, C, T) windows, by which a network's input is aligned."""
    return oas_covariance(signal.astype(np.float64))
