"""What the adaptive decoder reads from one window. A window with no signal gives zeros."""

import math
from functools import lru_cache

import numpy as np

from bench.models.features.signal import centred, filled, shrunk
from bench.models.features.spd import spd_function, upper_triangle

_LOUDEST_CHANNEL = 6.0  # times the median channel's amplitude, so a loose electrode cannot drown the others
# Of the mean over channels, which holds the reference's noise. The rest stays, as small montages need it.
_COMMON_MODE_REMOVED = 0.8
_TRACE_SHRINKAGE = 0.005
_LEAST_POWER = 1e-6  # relative to the window's level


@lru_cache(maxsize=8)
def _slow_cosines(samples: int, count: int) -> np.ndarray:
    return np.cos(np.outer(np.pi * (np.arange(samples) + 0.5) / samples, np.arange(1, count + 1))) / samples


def cosine_coefficients(x: np.ndarray, count: int) -> np.ndarray:
    """(..., T) to (..., count): amplitudes of the slowest cosines, from half a cycle a window upward."""
    return x @ _slow_cosines(x.shape[-1], count)


def bins_between(samples: int, sfreq: float, band: list[float]) -> slice:
    """The bins of a real FFT from the band's lower edge up to, but without, its upper."""
    return slice(*(min(math.ceil(edge * samples / sfreq - 1e-9), samples // 2 + 1) for edge in band))


def _rereferenced(x: np.ndarray, channels: list[int]) -> np.ndarray:
    """The channels without offsets, with the loudest turned down and most of their mean removed."""
    x = centred(x[:, channels])
    # Measured on differences, which blinks and drift hardly raise.
    steps = np.diff(x)
    amplitude = np.sqrt(np.einsum("bct,bct->bc", steps, steps))[..., None]
    limit = _LOUDEST_CHANNEL * np.median(amplitude, axis=1, keepdims=True)
    x *= np.divide(limit, amplitude, out=1.0 * (amplitude > 0), where=(amplitude > limit) & (limit > 0))
    x -= _COMMON_MODE_REMOVED * x.mean(axis=1, keepdims=True)
    return x


@lru_cache(maxsize=8)
def _trends_and_taper(samples: int) -> tuple[np.ndarray, np.ndarray]:
    """(2, T) orthonormal straight lines, and a (T,) taper that fades an eighth of each end."""
    time = np.linspace(-1, 1, samples)
    trends = np.stack([np.full(samples, samples**-0.5), time / np.linalg.norm(time)])
    return trends, np.sin(np.pi / 2 * np.minimum(4 * (1 - np.abs(time)) + 1 / samples, 1)) ** 2


def _tapered_spectrum(x: np.ndarray) -> np.ndarray:
    trends, taper = _trends_and_taper(x.shape[-1])
    return np.fft.rfft((x - x @ trends.T @ trends) * taper)


def _unit_spectrum(x: np.ndarray, sfreq: float) -> np.ndarray:
    """(B, C, bins), scaled so that the geometric mean power over 2-40 Hz is 1, whatever the unit or gain."""
    spectrum = _tapered_spectrum(x)
    power = np.mean(np.abs(spectrum[..., bins_between(x.shape[-1], sfreq, [2, 40])]) ** 2, axis=1)
    power += _LEAST_POWER * power.mean(axis=1, keepdims=True) + 1e-200
    return spectrum * np.exp(-np.log(power).mean(axis=1) / 2)[:, None, None]


def _log_covariances(spectrum: np.ndarray, bins: list[slice]) -> np.ndarray:
    """(B, bands × C(C+1)/2) matrix logarithms of each band's covariance."""
    parts = [np.ascontiguousarray(spectrum[..., band]).view(np.float64) for band in bins]
    covariances = np.stack([part @ part.swapaxes(1, 2) / part.shape[-1] for part in parts], axis=1)
    covariances += _LEAST_POWER * np.eye(spectrum.shape[1])
    logarithms = spd_function(shrunk(covariances, _TRACE_SHRINKAGE), np.log)
    return upper_triangle(logarithms).reshape(len(spectrum), -1)


def _unless_silent(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (values.reshape(len(x), -1) * x.reshape(len(x), -1).any(axis=1, keepdims=True)).astype(np.float32)


def band_logarithms(x: np.ndarray, channels: list[int], sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """(B, bands × C(C+1)/2) log-Euclidean coordinates of each band's covariance."""
    x = _rereferenced(x, channels)
    bins = [bins_between(x.shape[-1], sfreq, band) for band in bands]
    return _unless_silent(x, _log_covariances(_unit_spectrum(x, sfreq), bins))


def band_changes(x: np.ndarray, channels: list[int], sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """`band_logarithms` of the window's second half less those of its first."""
    x, half = _rereferenced(x, channels), x.shape[-1] // 2
    bins = [bins_between(half, sfreq, band) for band in bands]
    early, late = (
        _log_covariances(_unit_spectrum(part, sfreq), bins) for part in (x[..., :half], x[..., -half:])
    )
    return _unless_silent(x, late - early)


def channel_spectra(x: np.ndarray, channels: list[int], sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """(B, bands × C) log powers."""
    x = _rereferenced(x, channels)
    power = np.abs(_unit_spectrum(x, sfreq)) ** 2
    means = [power[..., bins_between(x.shape[-1], sfreq, band)].mean(axis=-1) for band in bands]
    logs = np.stack(means, axis=1)
    return _unless_silent(
        x, np.log(logs + _TRACE_SHRINKAGE * logs.mean(axis=2, keepdims=True) + _LEAST_POWER)
    )


def slow_waves(x: np.ndarray, channels: list[int], count: int) -> np.ndarray:
    """(B, count × C) time course of each channel, relative to its typical size and with blinks compressed."""
    x = _rereferenced(x, channels)
    waves = cosine_coefficients(x, count).swapaxes(1, 2)
    size = 2 * np.median(np.abs(waves), axis=(1, 2)) + 1e-6 * x.std(axis=(1, 2)) + 1e-100
    return _unless_silent(x, np.arcsinh(waves / size[:, None, None]))


def haemodynamic_profile(x: np.ndarray, count: int) -> np.ndarray:
    """(B, (count + 2) × C): each fNIRS channel's mean, `count` cosines and standard deviation.

    All are relative to the median channel's deviation, so they have no unit, and large values are compressed.
    """
    x = filled(x)
    deviation = x.std(axis=-1, keepdims=True)
    size = np.median(deviation, axis=1, keepdims=True) + 0.01 * deviation.mean(axis=1, keepdims=True) + 1e-100
    profile = np.concatenate(
        [x.mean(axis=-1, keepdims=True), cosine_coefficients(x, count), deviation], axis=-1
    )
    return _unless_silent(np.diff(x), np.arcsinh(profile / (2 * size)).swapaxes(1, 2))
