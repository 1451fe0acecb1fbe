"""Cleaning, filtering and covariance, all within a window."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bench.core.errors import InputError
from bench.data.windows import Geometry

_SATURATION = 1e9  # keeps fourth powers finite; far above any recording, in any unit
_MAINS_HERTZ = (50.0, 60.0)
_LONGEST_MATRIX_FILTER = 256  # samples; up to here a matrix product is quicker than a recursive filter
_HIGHEST_EDGE = 0.49  # of the rate; a filter cannot be designed at the Nyquist frequency itself


def filled(x: np.ndarray) -> np.ndarray:
    """(..., T) in float64, with each non-finite sample replaced by the mean of its channel's others."""
    x = np.array(x, dtype=np.float64)
    if not np.abs(x).max() < _SATURATION:  # also true of NaN
        finite = np.isfinite(x)
        x = np.where(finite, x, 0).clip(-_SATURATION, _SATURATION)
        counts = np.maximum(finite.sum(axis=-1, keepdims=True), 1)
        x = np.where(finite, x, x.sum(axis=-1, keepdims=True) / counts)
    return x


def centred(x: np.ndarray) -> np.ndarray:
    """`filled`, less each channel's mean."""
    x = filled(x)
    x -= x.mean(axis=-1, keepdims=True)
    return x


def clipped(x: np.ndarray, limit: float = 500.0) -> np.ndarray:
    """`centred` in float32, within ±`limit` microvolts: the input of networks that read raw EEG."""
    return centred(x).clip(-limit, limit).astype(np.float32)


@lru_cache(maxsize=8)
def _mains_basis(samples: int, sfreq: float, mains: tuple[float, ...]) -> np.ndarray:
    """(T, R) orthonormal sinusoids. Copies that grow through the window allow for the mains to wander."""
    time = np.arange(samples) / sfreq
    phase = 2 * np.pi * np.outer(time, mains)
    waves = np.hstack([np.cos(phase), np.sin(phase)])
    basis, _ = np.linalg.qr(np.hstack([waves, waves * time[:, None]]))
    return basis


def without_mains(x: np.ndarray, sfreq: float, stimuli: Sequence[float] = ()) -> np.ndarray:
    """(..., T) less its hum at 50 and 60 Hz, but for one that is among the `stimuli`' frequencies."""
    mains = []
    for hertz in _MAINS_HERTZ:
        is_stimulus = any(abs(stimulus - hertz) < 1 for stimulus in stimuli)
        if hertz < sfreq / 2 and not is_stimulus:
            mains.append(hertz)
    if not mains:
        return x
    basis = _mains_basis(x.shape[-1], sfreq, tuple(mains))
    return x - x @ basis @ basis.T


def bins_between(samples: int, sfreq: float, band: Sequence[float]) -> slice:
    """The bins of a real FFT from the band's lower edge up to, but without, its upper."""
    bins = samples // 2 + 1
    first, end = (math.ceil(edge * samples / sfreq - 1e-9) for edge in band)
    return slice(min(first, bins), min(end, bins))


def usable_band(geometry: Geometry, low: float, high: float) -> list[float]:
    """The band in Hz, cut short of the Nyquist frequency."""
    high = min(high, _HIGHEST_EDGE * geometry.sfreq)
    if high <= low or geometry.samples < 4:
        raise InputError(
            f"{geometry.samples} samples at {geometry.sfreq:g} Hz hold nothing above {low:g} Hz. "
            "Use longer windows or a higher rate."
        )
    return [low, high]


@lru_cache(maxsize=64)
def _filter_sections(sfreq: float, low: float, high: float, design: str) -> np.ndarray:
    from scipy import signal

    if design == "butterworth":
        return signal.butter(4, [low, high], "bandpass", fs=sfreq, output="sos")
    return signal.cheby2(4, 30, [low, high], "bandpass", fs=sfreq, output="sos")


def bandpass(x: np.ndarray, sfreq: float, low: float, high: float, design: str = "butterworth") -> np.ndarray:
    """(..., T) through a fourth-order filter in both directions. For "chebyshev", the edges stop 30 dB."""
    samples = x.shape[-1]
    if samples > _LONGEST_MATRIX_FILTER:
        return _filtered_both_ways(x, _filter_sections(sfreq, low, high, design))
    signals = x.reshape(-1, samples)  # one large product is quicker than one for each window
    return (signals @ _filter_matrix(samples, sfreq, low, high, design)).reshape(x.shape)


@lru_cache(maxsize=64)
def _filter_matrix(samples: int, sfreq: float, low: float, high: float, design: str) -> np.ndarray:
    """(T, T): the filter is linear, so its responses to an impulse at each sample say all about it."""
    return _filtered_both_ways(np.eye(samples), _filter_sections(sfreq, low, high, design)).copy()


def _filtered_both_ways(x: np.ndarray, sections: np.ndarray) -> np.ndarray:
    from scipy import signal

    # SciPy's default padding, shortened for windows that are shorter still.
    padding = min(3 * (2 * len(sections) + 1), x.shape[-1] - 1)
    return signal.sosfiltfilt(sections, x, padlen=padding)


def shrunk(covariance: np.ndarray, amount: np.ndarray | float) -> np.ndarray:
    """(..., C, C) moved by `amount` toward the identity of equal trace. Silence gives the identity."""
    channels = covariance.shape[-1]
    level = np.trace(covariance, axis1=-2, axis2=-1) / channels
    result = covariance * (1 - np.asarray(amount, covariance.dtype))[..., None, None]
    diagonal = np.arange(channels)
    result[..., diagonal, diagonal] += np.where(level > 1e-20, amount * level, 1)[..., None]
    return result


def oas_covariance(x: np.ndarray) -> np.ndarray:
    """(B, C, T) to (B, C, C) with oracle approximating shrinkage (Chen et al. 2010), so never singular."""
    samples = x.shape[-1]
    x = x - x.mean(axis=-1, keepdims=True)
    return oas_shrunk(x @ x.swapaxes(-1, -2) / samples, samples)


def oas_shrunk(covariance: np.ndarray, samples: int) -> np.ndarray:
    """The same from the (..., C, C) plain covariance of so many samples."""
    channels = covariance.shape[-1]
    square = np.mean(covariance**2, axis=(-2, -1))
    level_squared = (np.trace(covariance, axis1=-2, axis2=-1) / channels) ** 2
    excess = (samples + 1) * (square - level_squared / channels)
    numerator = square + level_squared
    amount = numerator / np.maximum(excess, numerator + 1e-300)  # at most 1
    return shrunk(covariance, amount)


def band_covariance(x: np.ndarray, sfreq: float, band: list[float]) -> np.ndarray:
    """(B, C, C) covariance in one band."""
    return oas_covariance(bandpass(centred(x), sfreq, band[0], band[1]))
