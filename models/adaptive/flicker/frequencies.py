"""Stimulus frequencies that nobody stated, found as the narrow peaks that set each training class apart."""

from typing import Any

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.flicker.whitening import whitened_bins, whitened_spectrum
from bench.models.base import Rows

_POINTS_PER_BIN = 4
_FLANKS = (-10, -8, -6, 6, 8, 10)  # points from a peak to just outside it: 1.5 to 2.5 bins
_FLICKER_RANGE = (4.0, 65.0)  # Hz
_CANDIDATES_PER_BIN = 32
_HARMONIC_WEIGHTS = np.array([1.0, 0.7, 0.5])  # falling, so that a frequency beats its half
_MOST_HARMONICS = 8  # at which a class may have further peaks
# Standard errors, where noise reaches about 3 somewhere. Once most classes have a clear peak, a faint one of
# another class counts too, unless it is dwarfed by theirs.
_CLEAR_PEAK, _FAINT_PEAK, _LEAST_SHARE_OF_TYPICAL = 4.0, 3.5, 0.25
_HIGHEST_RIVAL = 0.8  # of a clear peak; a code's spectrum has many peaks of like height


def fine_spectrum(x: np.ndarray, **whitening: Any) -> np.ndarray:
    """(B, points) mean power over the channels of `whitened_spectrum`, at and between its bins."""
    from scipy import fft

    spectrum = whitened_spectrum(x, **whitening)
    padded = fft.fft(fft.ifft(spectrum), _POINTS_PER_BIN * spectrum.shape[-1])
    return np.mean(padded.real**2 + padded.imag**2, axis=1)


def found_frequencies(train: Rows, name: str, classes: int, eeg: Geometry) -> np.ndarray:
    """(K,) Hz from the `fine_spectrum` called `name`; 0 for a class without a peak.

    All are 0 unless half of the classes, and at least two, have a clear peak. A lone one is mostly a line
    that some recording picked up.
    """
    heights = _peak_heights(train.get(name), train.label, classes)
    axis = (whitened_bins(eeg).start + np.arange(heights.shape[1]) / _POINTS_PER_BIN) / eeg.seconds
    frequencies, peaks = _best_fundamentals(heights, axis, eeg.seconds)
    harmonics = np.outer(frequencies, np.arange(1, _MOST_HARMONICS + 1))
    bins_from_a_harmonic = np.abs(axis - harmonics[..., None]).min(axis=1) * eeg.seconds
    rivals = np.max(heights, axis=1, where=bins_from_a_harmonic > 1, initial=0)
    is_clear = (peaks >= _CLEAR_PEAK) & (rivals < _HIGHEST_RIVAL * heights.max(axis=1))
    if is_clear.sum() < max(classes / 2, 2):
        return np.zeros(classes)
    least = max(_FAINT_PEAK, _LEAST_SHARE_OF_TYPICAL * np.median(peaks))
    return np.where(peaks >= least, frequencies, 0)


def _best_fundamentals(
    heights: np.ndarray, axis: np.ndarray, seconds: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each class: the frequency whose harmonics together stand highest, and their height."""
    from scipy.interpolate import CubicSpline

    candidates = np.arange(*_FLICKER_RANGE, 1 / (_CANDIDATES_PER_BIN * seconds))
    harmonics = np.outer(candidates, np.arange(1, len(_HARMONIC_WEIGHTS) + 1))
    at_harmonics = np.nan_to_num(CubicSpline(axis, heights, axis=1, extrapolate=False)(harmonics))
    combined = at_harmonics @ _HARMONIC_WEIGHTS / np.linalg.norm(_HARMONIC_WEIGHTS)
    return candidates[combined.argmax(axis=1)], combined.max(axis=1)


def _peak_heights(power: np.ndarray, label: np.ndarray, classes: int) -> np.ndarray:
    """(K, points) standard errors by which a class stands above the other classes and its own flanks."""
    indicators = np.eye(classes)[label].T
    counts = np.maximum(indicators.sum(axis=1, keepdims=True), 1)
    means = indicators @ power / counts
    excess = means - np.median(means, axis=0)
    flanks = np.mean([np.roll(excess, shift, axis=1) for shift in _FLANKS], axis=0)
    # Interference makes its frequency vary in every class. A response makes it vary in one, which the median
    # over classes leaves out.
    variances = indicators @ (power - means[label]) ** 2 / np.maximum(counts - 1, 1)
    variance = np.maximum(np.median(variances, axis=0), np.median(variances.mean(axis=0)))
    return (excess - np.maximum(flanks, 0)) * np.sqrt(counts / (variance + 1e-30))
