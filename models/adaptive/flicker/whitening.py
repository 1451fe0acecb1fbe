"""A window's spectrum, whitened by its own noise, in which a weak response to a stimulus stands out."""

import itertools
import math

import numpy as np

from bench.data.windows import Geometry
from bench.models.features.signal import bins_between, centred, shrunk, without_mains
from bench.models.features.spd import inverse_root

_WHITENED_BAND = (2, 90)  # Hz
_HIGHEST_WHITENED = 0.47  # of the rate; above it, a resampling filter has left nothing
# Hz. Slow waves, alpha, beta and muscle each have their own spatial noise, and so has each harmonic.
_OCTAVE_EDGES = (7.5, 16, 32)
# The noise's spectrum is smoothed over this much on each side, so that a narrow peak survives the whitening.
_SMOOTHING_HERTZ, _LEAST_SMOOTHING_BINS = 3.0, 3
_WEAKEST_POWER = 1e-4  # of the mean; a band that a filter has emptied is not raised further
_BROADBAND_SHRINKAGE = 1e-3
_PRIOR_BINS_PER_CHANNEL = 1.0  # an octave with so many bins is whitened half way


def whitened_bins(eeg: Geometry) -> range:
    """The bins of a real FFT that `whitened_spectrum` holds."""
    low, high = _WHITENED_BAND
    bins = bins_between(eeg.samples, eeg.sfreq, (low, min(high, _HIGHEST_WHITENED * eeg.sfreq)))
    return range(bins.start, bins.stop)


def octave_edges(eeg: Geometry) -> list[int]:
    """Where among those bins each octave begins, and the last one ends."""
    bins = whitened_bins(eeg)
    inner = [math.ceil(edge * eeg.seconds) - bins.start for edge in _OCTAVE_EDGES]
    return sorted({0, len(bins), *(edge for edge in inner if 0 < edge < len(bins))})


def smoothed(power: np.ndarray, reach: int) -> np.ndarray:
    """(..., bins) averaged under a triangle that spans `reach` bins on each side."""
    from scipy.ndimage import convolve1d

    triangle = np.bartlett(2 * reach + 3)[1:-1]
    return convolve1d(power, triangle / triangle.sum(), mode="reflect")


def _whitened_in_time(spectrum: np.ndarray, reach: int) -> np.ndarray:
    power = smoothed(np.mean(spectrum.real**2 + spectrum.imag**2, axis=1, keepdims=True), reach)
    floor = _WEAKEST_POWER * power.mean(axis=-1, keepdims=True) + 1e-200
    return spectrum / np.sqrt(power + floor)


def _whitened_in_space(spectrum: np.ndarray, shrinkage: float) -> np.ndarray:
    parts = np.ascontiguousarray(spectrum).view(np.float64)  # real and imaginary parts in turn
    covariance = parts @ parts.mT / spectrum.shape[-1]
    return (inverse_root(shrunk(covariance, shrinkage)) @ parts).view(np.complex128)


def whitened_spectrum(
    x: np.ndarray, channels: list[int], sfreq: float, first: int, edges: list[int], stimuli: list[float]
) -> np.ndarray:
    """(B, C, bins) complex64 from bin `first` on, with about unit variance in every channel and bin."""
    x = centred(x[:, channels])
    # Differences have little drift, which would otherwise leak into every bin.
    steps = without_mains(np.diff(x, prepend=x[..., :1]), sfreq, stimuli)
    spectrum = np.fft.rfft(steps)[..., first : first + edges[-1]]
    reach = max(round(_SMOOTHING_HERTZ * x.shape[-1] / sfreq), _LEAST_SMOOTHING_BINS)
    spectrum = _whitened_in_time(spectrum, reach)
    spectrum = _whitened_in_space(spectrum, _BROADBAND_SHRINKAGE)
    spectrum = _whitened_in_time(spectrum, reach)
    prior_bins = _PRIOR_BINS_PER_CHANNEL * len(channels)
    for start, end in itertools.pairwise(edges):
        shrinkage = prior_bins / (prior_bins + end - start)
        spectrum[..., start:end] = _whitened_in_space(spectrum[..., start:end], shrinkage)
    return spectrum.astype(np.complex64)
