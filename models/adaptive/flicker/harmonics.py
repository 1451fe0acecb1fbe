"""Power at the harmonics of each stimulus frequency, in any phase, through a spatial filter that adapts.

Below, F counts the classes that flicker, and H the harmonics.
"""

from dataclasses import dataclass, replace

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.flicker.whitening import whitened_bins
from bench.models.adaptive.stacking import Targets, complements, in_blocks
from bench.models.base import Rows
from bench.models.solvers.linear import softmax

HARMONICS = 4
_PRIOR_WINDOWS = 8  # the training subjects' spatial pattern counts as this many windows of the session
_LEAST_STRENGTH = 1e-3


def harmonic_amplitudes(x: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(B, F, H, 2, C) cosine and sine amplitudes in a (B, C, bins) whitened spectrum."""
    products = references.reshape(-1, x.shape[-1]).conj() @ x.mT.astype(complex)
    products = products.reshape(len(x), *references.shape[:2], -1)
    return np.stack([products.real, products.imag], axis=-2)


def weighted_scatter(amplitudes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(C, C) sum of the outer products of (..., 2, C) amplitudes, under (...) weights."""
    channels = amplitudes.shape[-1]
    weighted = amplitudes * weights[..., None, None]
    return amplitudes.reshape(-1, channels).T @ weighted.reshape(-1, channels)


@dataclass(eq=False)
class HarmonicDetector:
    flickers: np.ndarray  # (K,) whether each class has a frequency
    references: np.ndarray  # (F, H, bins) spectra of the sinusoids
    strength: np.ndarray  # (H,) each harmonic's power, relative to the noise's
    scatter: np.ndarray  # (C, C) of the response in one training window

    def reset(self, memory: int) -> None:
        self.retention = 1 - 1 / memory
        self.session_scatter = np.zeros_like(self.scatter)

    def detect(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(B, 2H × F) log powers, of all channels and through the filter; and (B, K) log likelihoods."""
        amplitudes = harmonic_amplitudes(x, self.references)
        channels = x.shape[1]
        overall = np.sum(amplitudes**2, axis=(-2, -1)) / channels
        filtered = np.array([self._filtered_power(window) for window in amplitudes])
        # A mean over channels varies less than one filter's output, by the square root of their number.
        powers = np.concatenate([np.sqrt(channels) * np.log1p(overall), np.log1p(filtered)], axis=-1)
        return powers.mT.reshape(len(x), -1), self._log_likelihoods(filtered)

    def primed(self, x: np.ndarray, label: np.ndarray) -> "HarmonicDetector":
        """With a person's labelled windows added to the pattern that each session starts from."""
        attended = np.eye(len(self.flickers))[label][:, self.flickers]
        contrast = attended - attended.mean(axis=1, keepdims=True)
        weights = contrast[..., None] * self.signal_share
        scatter = weighted_scatter(harmonic_amplitudes(x, self.references), weights)
        return replace(self, scatter=self.scatter + scatter / _PRIOR_WINDOWS)

    @property
    def signal_share(self) -> np.ndarray:
        """(H,) of the power at each harmonic of the attended stimulus, which is that harmonic's weight."""
        return self.strength / (1 + self.strength)

    def _log_likelihoods(self, power: np.ndarray) -> np.ndarray:
        """(..., K) for (..., F, H) powers, against no flicker, if amplitudes are Gaussian."""
        log_likelihoods = np.zeros((*power.shape[:-2], len(self.flickers)))
        log_likelihoods[..., self.flickers] = power @ self.signal_share - np.log1p(self.strength).sum()
        return log_likelihoods

    def _filtered_power(self, amplitudes: np.ndarray) -> np.ndarray:
        """(F, H) for one window, which then adds to the session's scatter under its likely classes."""
        filters = _PRIOR_WINDOWS * self.scatter + self.session_scatter
        power = np.sum((amplitudes @ filters) ** 2, axis=(-2, -1)) / (np.sum(filters**2) + 1e-30)
        posterior = softmax(self._log_likelihoods(power))[self.flickers]
        # The noise is common to all frequencies, so weights that sum to zero cancel it.
        weights = np.outer(posterior - posterior.mean(), self.signal_share)
        self.session_scatter = self.retention * (self.session_scatter + weighted_scatter(amplitudes, weights))
        return power


def fit_harmonics(
    train: Rows, name: str, targets: Targets, hertz: np.ndarray, eeg: Geometry
) -> list[HarmonicDetector]:
    """A detector without each inner fold in turn, then one of all rows. `hertz` is 0 for a class at rest."""
    flickers = hertz > 0
    references = _sinusoid_spectra(hertz[flickers], eeg)
    # Each window's own frequency, less the mean of what the other classes show there.
    attended = train.label[:, None] == np.flatnonzero(flickers)
    contrast = np.where(attended, 1, -1 / (len(hertz) - 1)) * targets.weight[:, None]
    channels, _ = train.shape(name)
    scatters = np.zeros((len(targets.folds), HARMONICS, channels, channels))
    for number, fold in enumerate(targets.folds):
        for rows in in_blocks(fold):
            amplitudes = harmonic_amplitudes(train.get(name, rows), references)
            for harmonic in range(HARMONICS):
                scatters[number, harmonic] += weighted_scatter(amplitudes[:, :, harmonic], contrast[rows])

    detectors = []
    window_counts = complements(np.array([len(fold) for fold in targets.folds]))
    for total, windows in zip(complements(scatters), window_counts, strict=True):
        scatter = total / (max(windows, 1) * flickers.mean())
        strength = np.maximum(np.linalg.eigvalsh(scatter)[:, -1], _LEAST_STRENGTH)
        pooled = np.tensordot(strength / (1 + strength), scatter, 1)
        detectors.append(HarmonicDetector(flickers, references, strength, pooled))
    return detectors


def _sinusoid_spectra(hertz: np.ndarray, eeg: Geometry) -> np.ndarray:
    """(F, H, bins) of about unit length; zero for a harmonic above the bins."""
    bins = whitened_bins(eeg)
    harmonics = np.outer(hertz, np.arange(1, HARMONICS + 1))
    phase = 2 * np.pi * np.multiply.outer(harmonics, np.arange(eeg.samples) / eeg.sfreq)
    spectra = np.fft.fft(np.exp(1j * phase))[..., bins.start : bins.stop] / eeg.samples
    spectra[harmonics * eeg.seconds >= bins.stop] = 0
    return spectra
