"""The steps that EEG views share: the reference, the spectrum and the window's own scale."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bench.models.features.signal import bins_between, centred

LEAST_POWER = 1e-6  # relative to the window's level
TRACE_SHRINKAGE = 0.005
_LEVEL_BAND = (2, 40)  # Hz; a window's level is its geometric mean power here
_HIGHEST_BAND_START = 0.45  # of the rate; above it, a resampling filter has left nothing
_LOUDEST_CHANNEL = 6.0  # times the median channel's amplitude, so a loose electrode cannot drown the others
# Of the mean over channels, which holds the reference's noise. The rest stays, as small montages need it.
_COMMON_MODE_REMOVED = 0.8


def rereferenced(x: np.ndarray, channels: list[int]) -> np.ndarray:
    """The channels without offsets, with the loudest turned down and most of their mean removed."""
    x = centred(x[:, channels])
    # Measured on differences, which blinks and drift hardly raise.
    steps = np.diff(x)
    amplitude = np.sqrt(np.einsum("bct,bct->bc", steps, steps))[..., None]
    limit = _LOUDEST_CHANNEL * np.median(amplitude, axis=1, keepdims=True)
    too_loud = (amplitude > limit) & (limit > 0)
    gain = np.where(amplitude > 0, 1.0, 0.0)  # a flat channel holds only rounding error
    np.divide(limit, amplitude, out=gain, where=too_loud)
    x *= gain
    x -= _COMMON_MODE_REMOVED * x.mean(axis=1, keepdims=True)
    return x


def resolved_bands(bands: Sequence[Sequence[float]], samples: int, sfreq: float) -> list[list[float]]:
    """The bands that hold a frequency of the window's FFT; none if the window's level cannot be measured."""

    def is_resolved(band: Sequence[float]) -> bool:
        bins = bins_between(samples, sfreq, band)
        return bins.start < bins.stop

    if samples < 4 or not is_resolved(_LEVEL_BAND):
        return []
    return [list(band) for band in bands if band[0] < _HIGHEST_BAND_START * sfreq and is_resolved(band)]


@lru_cache(maxsize=8)
def _trends_and_taper(samples: int) -> tuple[np.ndarray, np.ndarray]:
    """(2, T) orthonormal straight lines, and a (T,) taper that fades an eighth of each end."""
    time = np.linspace(-1, 1, samples)
    trends = np.stack([np.full(samples, samples**-0.5), time / np.linalg.norm(time)])
    ramp = np.minimum(4 * (1 - np.abs(time)) + 1 / samples, 1)
    return trends, np.sin(np.pi / 2 * ramp) ** 2


def unit_spectrum(x: np.ndarray, sfreq: float) -> np.ndarray:
    """(B, C, bins), scaled so that the geometric mean power over 2-40 Hz is 1, whatever the unit or gain."""
    trends, taper = _trends_and_taper(x.shape[-1])
    detrended = x - x @ trends.T @ trends
    spectrum = np.fft.rfft(detrended * taper)
    level_bins = bins_between(x.shape[-1], sfreq, _LEVEL_BAND)
    power = np.mean(np.abs(spectrum[..., level_bins]) ** 2, axis=1)
    power += LEAST_POWER * power.mean(axis=1, keepdims=True) + 1e-200
    gain = np.exp(-np.log(power).mean(axis=1) / 2)
    return spectrum * gain[:, None, None]
