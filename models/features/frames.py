"""EPECT's hand-made features, for each channel of each 2.5 s frame of a trial."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.models.features.signal import bandpass, centred, filled

FRAME_SECONDS, HOP_SECONDS = 2.5, 1.5
_EEG_BANDS = {"theta": (4, 8), "alpha": (8, 14), "beta": (14, 30), "gamma": (30, 45)}  # Hz
_ROLL_OFF = 0.85
_WAVELET_SCALES, _MEL_FILTERS, _CEPSTRA = 6, 8, 4
_WAVELET_CYCLES = 5
_WAVELET_RANGE = 12  # the highest centre frequency over the lowest
_MEL_CORNER = 700  # Hz; the mel scale is linear below it

_SHARED_NAMES = (
    *("peak_interval", "peak_to_peak", "spectrum_area", "roll_off", "wavelet_mean", "wavelet_spread"),
    *(f"mfcc_{number}" for number in range(_CEPSTRA)),
    *("variance", "activity", "mobility", "complexity", "spectral_entropy"),
)
FRAME_FEATURE_NAMES = {
    "eeg": (*_SHARED_NAMES, *_EEG_BANDS, "alpha_over_theta", "theta_over_beta", "zero_crossings"),
    "fnirs": (*_SHARED_NAMES, "median", "deviation", "root_mean_square", "centroid"),
}


def frame_count(seconds: float) -> int:
    """2 frames for 4 s, 6 for 10 s and 26 for 40 s. A trial under 2.5 s is one frame."""
    return max(int((seconds - FRAME_SECONDS) / HOP_SECONDS + 0.01) + 1, 1)


def cut_frames(x: np.ndarray, sfreq: float, frames: int) -> np.ndarray:
    """(B, C, T) to (B, frames, C, L). Frames that would overrun the trial end where it does."""
    length = min(max(round(FRAME_SECONDS * sfreq), 4), x.shape[-1])
    starts = np.rint(np.arange(frames) * HOP_SECONDS * sfreq).astype(int)
    starts = np.minimum(starts, x.shape[-1] - length)
    return np.stack([x[..., start : start + length] for start in starts], axis=1)


def _safe_log(x: np.ndarray) -> np.ndarray:
    # The floor is below the power of haemoglobin in mol/L, the smallest unit in use.
    return np.log(np.maximum(x, 1e-40))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.inf)


def _peak_interval(x: np.ndarray, sfreq: float) -> np.ndarray:
    """Mean seconds between local maxima; the frame's length if it has fewer than two."""
    peak = (x[..., 1:-1] > x[..., :-2]) & (x[..., 1:-1] >= x[..., 2:])
    first = peak.argmax(axis=-1)
    last = peak.shape[-1] - 1 - peak[..., ::-1].argmax(axis=-1)
    count = peak.sum(axis=-1)
    mean_interval = (last - first) / np.maximum(count - 1, 1)
    return np.where(count > 1, mean_interval, x.shape[-1]) / sfreq


def _wavelet_magnitudes(power: np.ndarray, frequency: np.ndarray, top: float) -> np.ndarray:
    """(..., scales) root-mean-square Morlet coefficients, by Parseval's theorem from the power spectrum."""
    centres = np.geomspace(max(frequency[1], top / _WAVELET_RANGE), top, _WAVELET_SCALES)
    response = np.exp(-((_WAVELET_CYCLES * (frequency[:, None] / centres - 1)) ** 2))  # squared gain
    return np.sqrt(power @ response)


def _cepstra(power: np.ndarray, frequency: np.ndarray, top: float) -> np.ndarray:
    """(..., cepstra): the cosine transform of the log energy in triangular mel filters."""
    mel = np.log1p(frequency / _MEL_CORNER)
    edges = np.linspace(0, np.log1p(top / _MEL_CORNER), _MEL_FILTERS + 2)
    triangles = np.maximum(1 - np.abs(mel[:, None] - edges[1:-1]) / edges[1], 0)
    cosines = np.cos(np.pi * np.outer(np.arange(_MEL_FILTERS) + 0.5, np.arange(_CEPSTRA)) / _MEL_FILTERS)
    return _safe_log(power @ triangles) @ cosines / _MEL_FILTERS


def _shared_features(frames: np.ndarray, sfreq: float, top: float) -> tuple[list[np.ndarray], np.ndarray]:
    """The features of `_SHARED_NAMES`, and the spectral centroid. `top` is the highest frequency of use."""
    x = frames - frames.mean(axis=-1, keepdims=True)
    samples = x.shape[-1]
    frequency = np.fft.rfftfreq(samples, 1 / sfreq)
    magnitude = np.abs(np.fft.rfft(x))
    power = magnitude**2
    share = _ratio(power, power.sum(axis=-1, keepdims=True))
    wavelets = _safe_log(_wavelet_magnitudes(power, frequency, top))
    slope = np.diff(x)
    # Hjorth's parameters.
    activity = np.mean(x**2, axis=-1)
    slope_variance = slope.var(axis=-1)
    mobility = np.sqrt(_ratio(slope_variance, activity))
    slope_mobility = np.sqrt(_ratio(np.diff(slope).var(axis=-1), slope_variance))
    complexity = _ratio(slope_mobility, mobility)
    roll_off = frequency[(share.cumsum(axis=-1) >= _ROLL_OFF).argmax(axis=-1)]
    entropy = -np.sum(share * _safe_log(share), axis=-1) / np.log(len(frequency))
    features = [
        _peak_interval(x, sfreq),
        _safe_log(np.ptp(x, axis=-1)),
        _safe_log(np.trapezoid(magnitude, dx=frequency[1])),
        roll_off,
        wavelets.mean(axis=-1),
        wavelets.std(axis=-1),
        *np.moveaxis(_cepstra(power, frequency, top), -1, 0),
        _safe_log(activity * samples / (samples - 1)),
        _safe_log(activity),
        mobility,
        complexity,
        entropy,
    ]
    return features, share @ frequency


def _welch_band_powers(frames: np.ndarray, sfreq: float) -> list[np.ndarray]:
    """Log power in each EEG band, from Hann segments of 1 s that overlap by half."""
    length = min(round(sfreq), frames.shape[-1])
    hop = length - length // 2
    segments = sliding_window_view(frames, length, axis=-1)[..., ::hop, :]
    taper = np.hanning(length + 1)[:-1]
    spectra = np.fft.rfft((segments - segments.mean(axis=-1, keepdims=True)) * taper)
    power = 2 * np.mean(spectra.real**2 + spectra.imag**2, axis=-2) / (length * np.sum(taper**2))
    frequency = np.fft.rfftfreq(length, 1 / sfreq)
    in_band = [(low <= frequency) & (frequency < high) for low, high in _EEG_BANDS.values()]
    return [_safe_log(power @ bins) for bins in in_band]


def eeg_frame_features(x: np.ndarray, sfreq: float, frames: int, band: list[float]) -> np.ndarray:
    """(B, frames, C, features), after a Butterworth band-pass within the trial."""
    cut = cut_frames(bandpass(centred(x), sfreq, band[0], band[1]), sfreq, frames)
    shared, _ = _shared_features(cut, sfreq, band[1])
    theta, alpha, beta, gamma = _welch_band_powers(cut, sfreq)
    crossings = np.mean(np.diff(cut > 0), axis=-1)
    features = [*shared, theta, alpha, beta, gamma, alpha - theta, theta - beta, crossings]
    return np.stack(features, axis=-1, dtype=np.float32)


def fnirs_frame_features(x: np.ndarray, sfreq: float, frames: int) -> np.ndarray:
    """(B, frames, C, features). The paper's 0.001-0.2 Hz filter is longer than a trial; sources apply it."""
    cut = cut_frames(filled(x), sfreq, frames)
    shared, centroid = _shared_features(cut, sfreq, sfreq / 2)
    median = np.median(cut, axis=-1)
    deviation = _safe_log(cut.std(axis=-1))
    root_mean_square = _safe_log(np.mean(cut**2, axis=-1)) / 2
    return np.stack([*shared, median, deviation, root_mean_square, centroid], axis=-1, dtype=np.float32)
