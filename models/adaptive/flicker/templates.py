"""Matching each class's time course, while the session's own spatial pattern is learnt.

In each octave, a whitened window of class k is taken as pattern × template k + noise. The pattern is complex,
so it also holds the person's delay. It has a Gaussian prior from the training sessions, and each window
updates it under the classes that the window is likely to have.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from bench.models.solvers.linear import softmax

# Neighbouring frequencies can pass for each other with a turn of phase, and a pattern that learnt from its
# own mistakes would keep making them. So evidence that needs no phase counts this many times in the update.
_GUIDE_WEIGHT = 3.0
_BETWEEN_SESSIONS = 0.1  # the share of the prior's variance that a person's calibration cannot remove


def octave_energy(templates: np.ndarray, edges: list[int]) -> np.ndarray:
    """(K, octaves) squared lengths of (K, bins) templates."""
    return np.add.reduceat(np.abs(templates) ** 2, edges[:-1], axis=-1)


@dataclass(eq=False)
class TemplateDetector:
    templates: np.ndarray  # (K, bins) spectra
    edges: list[int]  # of the octaves
    axes: np.ndarray  # (octaves, C, C): in columns, the directions in which the prior is independent
    mean: np.ndarray  # (octaves, C) of the prior, along those axes
    variance: np.ndarray

    def reset(self, memory: int) -> None:
        self.retention = 1 - 1 / memory
        self.energy = octave_energy(self.templates, self.edges)[..., None]
        self.session_match = np.zeros_like(self.mean)
        self.session_energy = np.zeros((len(self.mean), 1))

    def detect(self, x: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """(B, K, 2) scores by the prior and by the session's pattern. `guide` is (B, K) log likelihoods."""
        matches = self._matches(x)
        fixed = self._log_likelihoods(matches, self.mean, self.variance)
        adapted = [self._adapted_scores(match, hint) for match, hint in zip(matches, guide, strict=True)]
        scores = np.stack([fixed, adapted], axis=-1)
        return scores - scores.mean(axis=1, keepdims=True)

    def primed(self, x: np.ndarray, label: np.ndarray) -> "TemplateDetector":
        """With the pattern's posterior after a person's labelled windows as the prior of each session."""
        match = self._matches(x)[np.arange(len(x)), label].sum(axis=0)
        energy = octave_energy(self.templates, self.edges)[label].sum(axis=0)[:, None]
        mean, variance = self._posterior(match, energy)
        return replace(self, mean=mean, variance=variance + _BETWEEN_SESSIONS * self.variance)

    def _posterior(self, match: np.ndarray, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pattern's mean and variance, after windows with this summed match and template energy."""
        variance = self.variance / (1 + energy * self.variance)
        mean = variance * (self.mean / self.variance + match)
        return mean, variance

    def _matches(self, x: np.ndarray) -> np.ndarray:
        """(B, K, octaves, C) products of the windows with the templates, along the prior's axes."""
        by_octave = []
        for axes, (start, end) in zip(self.axes, itertools.pairwise(self.edges), strict=True):
            by_octave.append(self.templates[:, start:end].conj() @ x[..., start:end].mT @ axes)
        return np.stack(by_octave, axis=2)

    def _adapted_scores(self, match: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """(K,) for one window, which then updates the session's pattern."""
        mean, variance = self._posterior(self.session_match, self.session_energy)
        log_likelihoods = self._log_likelihoods(match, mean, variance)
        posterior = softmax(log_likelihoods + _GUIDE_WEIGHT * guide)
        self.session_match = self.retention * (self.session_match + np.tensordot(posterior, match, 1))
        self.session_energy = self.retention * (self.session_energy + np.tensordot(posterior, self.energy, 1))
        # Divided by their noise, so that scores keep one scale as the pattern changes.
        return log_likelihoods / np.sqrt(np.sum(np.abs(mean) ** 2 + variance**2))

    def _log_likelihoods(self, match: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """(..., K) for (..., K, octaves, C) matches, averaged over a pattern of this mean and variance."""
        at_mean = 2 * (match * mean.conj()).real - self.energy * np.abs(mean) ** 2
        residual = np.abs(match - self.energy * mean) ** 2
        uncertainty = self.energy * variance
        around_mean = residual * (variance / (1 + uncertainty)) - np.log1p(uncertainty)
        return np.sum(at_mean + around_mean, axis=(-2, -1))
