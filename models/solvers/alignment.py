"""Causal Euclidean alignment (He and Wu 2020): whiten each window by its session's mean covariance so far."""

import numpy as np

from bench.models.features.spd import inverse_root

_LARGEST_SHARE = 10.0  # a window counts for at most this many typical ones, so one artefact cannot take over


class RunningAlignment:
    """One session's state."""

    def __init__(self) -> None:
        self.seen: list[float] = []  # traces
        self.total: np.ndarray | float = 0.0
        self.first: list[np.ndarray] = []

    def whiteners(self, covariances: np.ndarray) -> np.ndarray:
        """(B, C, C) inverse roots of the mean of each window's covariance and those before it."""
        means = []
        for covariance in covariances:
            self.seen.append(float(np.trace(covariance)))
            limit = _LARGEST_SHARE * float(np.median(self.seen[-64:]))
            if len(self.seen) <= 8:
                # What is typical is not known yet, so the first windows are weighed afresh each time.
                self.first.append(covariance)
                self.total = np.tensordot(np.minimum(1, limit / np.array(self.seen)), self.first, 1)
            else:
                self.total = self.total + covariance * min(1, limit / self.seen[-1])
            means.append(self.total / len(self.seen))
        return inverse_root(np.array(means))


def training_whiteners(covariances: np.ndarray, sessions: list[np.ndarray], seed: int) -> np.ndarray:
    """(N, C, C) whiteners with each session replayed in random order, so that they do not encode position."""
    random = np.random.default_rng(seed)
    whiteners = np.empty_like(covariances)
    for session in sessions:
        order = random.permutation(session)
        whiteners[order] = RunningAlignment().whiteners(covariances[order])
    return whiteners
