"""Synthetic windows, from EEG-like to far-fetched, to make a model give different answers."""

import numpy as np

from bench.submission.task import Task

_BAND_EDGES = (1, 4, 8, 12, 16, 22, 30, 40)  # Hz


def ordinary(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """(count, C, T) windows like resting EEG: 1/f, rhythms that differ by channel, 6 to 40 µV."""
    windows = _coloured(task, random.uniform(0.5, 2, count), np.full(count, 0.4), random)
    windows = _mixed(windows, random.uniform(0.2, 1, count), random)
    windows += random.normal(0, 0.1, (*windows.shape[:2], 1)) * _rms(windows)
    return _scaled(windows, _log_uniform(6, 40, count, random))


def wide(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """Windows of any spectrum and spatial pattern, with offsets, drifts and tones, at 1 to 100 µV."""
    windows = _coloured(task, random.uniform(-1, 3, count), random.uniform(0.3, 2.5, count), random)
    windows *= np.exp(random.uniform(0, 2, (count, 1, 1)) * random.standard_normal((*windows.shape[:2], 1)))
    windows = _mixed(windows, _log_uniform(0.001, 3, count, random), random)
    phase = np.linspace(0, 1, task.n_times)
    for window in windows:
        tone = np.sin(np.pi * (random.uniform(0, 0.7) * task.n_times * phase + random.uniform(0, 2)))
        bump = np.exp(-(((phase - random.uniform()) / 0.1) ** 2))
        for course in (np.ones_like(phase), phase - 0.5, tone, bump):
            if random.uniform() < 0.25:
                window += np.outer(random.standard_normal(len(window)) ** 3, course) * window.std()
    return _scaled(windows, _log_uniform(1, 100, count, random))


def even(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """Windows that fill every spatial direction alike, at 1 to 500 µV, which `wide` ones rarely do."""
    windows = _coloured(task, random.uniform(-1, 1, count), random.uniform(0, 0.5, count), random)
    return _scaled(windows, _log_uniform(1, 500, count, random))


def extreme(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """`wide` windows at sizes that EEG in microvolts never has: as if in volts, or of a loose electrode."""
    gains = 10 ** random.choice([-7, -6, -5, -3, -2, -1, 1, 2, 3], count).astype(np.float32)
    return wide(task, count, random) * gains[:, None, None]


def jittered(window: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`window` with each sample moved by some float32 steps, so that rounding falls differently."""
    return window * (1 + np.float32(4e-6) * (random.random(window.shape, np.float32) - np.float32(0.5)))


def _coloured(task: Task, slope: np.ndarray, spread: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Noise of power 1/f^slope, with log-normal gains for each band and for each band of each channel."""
    count, channels = len(slope), len(task.ch_names)
    hertz = np.fft.rfftfreq(task.n_times, 1 / task.sfreq)
    bands = len(_BAND_EDGES) + 1
    levels = random.standard_normal((count, channels, bands)) + random.standard_normal((count, 1, bands))
    gains = np.exp(levels * spread[:, None, None]).astype(np.float32)[..., np.digitize(hertz, _BAND_EDGES)]
    gains *= np.maximum(hertz, 1) ** (-slope[:, None, None] / 2)
    spectrum = random.standard_normal((*gains.shape, 2), np.float32).view(np.complex64)[..., 0]
    return np.fft.irfft(spectrum * gains, task.n_times)


def _mixed(windows: np.ndarray, strength: np.ndarray, random: np.random.Generator) -> np.ndarray:
    count, channels = windows.shape[:2]
    leak = random.standard_normal((count, channels, channels)) * strength[:, None, None] / np.sqrt(channels)
    return (np.eye(channels) + leak).astype(np.float32) @ windows


def _rms(windows: np.ndarray) -> np.ndarray:
    """(N, 1, 1) root mean square of each window's loudest channel."""
    return np.sqrt(np.mean(windows**2, axis=2, keepdims=True).max(axis=1, keepdims=True))


def _scaled(windows: np.ndarray, microvolts: np.ndarray) -> np.ndarray:
    return windows * (microvolts[:, None, None] / _rms(windows)).astype(np.float32)


def _log_uniform(low: float, high: float, count: int, random: np.random.Generator) -> np.ndarray:
    return np.exp(random.uniform(np.log(low), np.log(high), count))
