"""Synthetic windows, from EEG-like to far-fetched, to make a model give different answers.

Each kind comes as (count, *task.window_shape) float32, or as fewer windows where they are huge.
"""

from collections.abc import Callable, Sequence

import numpy as np

from bench.data.windows import Geometry
from bench.submission.task import Task

_BAND_EDGES = (1, 4, 8, 12, 16, 22, 30, 40)  # Hz
_FNIRS_SCALE = np.float32(1 / 30)  # µmol/L of a usual fNIRS window, for each µV of a usual EEG one
# The most that one array of windows may take, so that no geometry makes the auditor itself large.
_MOST_BYTES = 48 * 2**20
_FEWEST_WINDOWS = 12
_JITTER = np.float32(4e-6)  # some tens of float32 steps
LOUD = 8  # times the usual amplitude

Generate = Callable[[Geometry, int, np.random.Generator], np.ndarray]


def affordable(task: Task, count: int, most_bytes: int = _MOST_BYTES) -> int:
    """`count`, or as many windows as one array may hold."""
    mixing_bytes = 8 * len(task.ch_names) ** 2  # each window is drawn with a matrix of its own
    room = most_bytes // max(task.window_bytes, mixing_bytes)
    return min(count, max(room, _FEWEST_WINDOWS))


def ordinary(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """Windows like resting EEG: 1/f, rhythms that differ by channel, 6 to 40 µV."""
    return _each_modality(_ordinary, task, count, random)


def wide(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """Windows of any spectrum and spatial pattern, with offsets, drifts and tones, at 1 to 100 µV."""
    return _each_modality(_wide, task, count, random)


def even(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """Windows that fill every spatial direction alike, at 1 to 500 µV, which `wide` ones rarely do."""
    return _each_modality(_even, task, count, random)


def extreme(task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    """`wide` windows at sizes that EEG in microvolts never has: as if in volts, or of a loose electrode."""
    return _each_modality(_extreme, task, count, random)


def jittered(window: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`window` with each sample moved by some float32 steps, so that rounding falls differently."""
    steps = random.random(window.shape, np.float32) - np.float32(0.5)
    return window * (1 + _JITTER * steps)


def drawn(windows: Sequence[np.ndarray], count: int, random: np.random.Generator) -> list[np.ndarray]:
    """`count` of the windows at random, with repeats. They are not copied."""
    return [windows[index] for index in random.integers(len(windows), size=count)]


def _each_modality(generate: Generate, task: Task, count: int, random: np.random.Generator) -> np.ndarray:
    count = affordable(task, count)
    parts = {modality: generate(geometry, count, random) for modality, geometry in task.layout.items()}
    if "fnirs" in parts:
        parts["fnirs"] *= _FNIRS_SCALE
    return task.joined(parts)


def _ordinary(geometry: Geometry, count: int, random: np.random.Generator) -> np.ndarray:
    windows = _coloured(geometry, random.uniform(0.5, 2, count), np.full(count, 0.4), random)
    windows = _mixed(windows, random.uniform(0.2, 1, count), random)
    offsets = random.normal(0, 0.1, (*windows.shape[:2], 1))
    windows += offsets * _rms(windows)
    return _scaled(windows, _log_uniform(6, 40, count, random))


def _wide(geometry: Geometry, count: int, random: np.random.Generator) -> np.ndarray:
    windows = _coloured(geometry, random.uniform(-1, 3, count), random.uniform(0.3, 2.5, count), random)
    unevenness = random.uniform(0, 2, (count, 1, 1))
    windows *= np.exp(unevenness * random.standard_normal((*windows.shape[:2], 1)))
    windows = _mixed(windows, _log_uniform(0.001, 3, count, random), random)
    for window in windows:
        _add_artefacts(window, random)
    return _scaled(windows, _log_uniform(1, 100, count, random))


def _add_artefacts(window: np.ndarray, random: np.random.Generator) -> None:
    """Add an offset, a drift, a tone and a bump, each one time in four, and mostly to a few channels."""
    channels, samples = window.shape
    progress = np.linspace(0, 1, samples)
    half_cycles = random.uniform(0, 0.7) * samples  # up to 0.7 of the Nyquist frequency
    tone = np.sin(np.pi * (half_cycles * progress + random.uniform(0, 2)))
    bump = np.exp(-(((progress - random.uniform()) / 0.1) ** 2))
    for course in (np.ones_like(progress), progress - 0.5, tone, bump):
        if random.uniform() < 0.25:
            pattern = random.standard_normal(channels) ** 3
            window += np.outer(pattern, course) * window.std()


def _even(geometry: Geometry, count: int, random: np.random.Generator) -> np.ndarray:
    windows = _coloured(geometry, random.uniform(-1, 1, count), random.uniform(0, 0.5, count), random)
    return _scaled(windows, _log_uniform(1, 500, count, random))


def _extreme(geometry: Geometry, count: int, random: np.random.Generator) -> np.ndarray:
    gains = 10 ** random.choice([-7, -6, -5, -3, -2, -1, 1, 2, 3], count).astype(np.float32)
    return _wide(geometry, count, random) * gains[:, None, None]


def _coloured(
    geometry: Geometry, slope: np.ndarray, spread: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Noise of power 1/f^slope, with log-normal gains for each band and for each band of each channel."""
    count = len(slope)
    bands = len(_BAND_EDGES) + 1
    hertz = np.fft.rfftfreq(geometry.samples, 1 / geometry.sfreq)
    levels = random.standard_normal((count, len(geometry.channels), bands))
    levels += random.standard_normal((count, 1, bands))
    band_gains = np.exp(levels * spread[:, None, None]).astype(np.float32)
    gains = band_gains[..., np.digitize(hertz, _BAND_EDGES)]
    gains *= np.maximum(hertz, 1) ** (-slope[:, None, None] / 2)
    real_and_imaginary = random.standard_normal((*gains.shape, 2), np.float32)
    spectrum = real_and_imaginary.view(np.complex64)[..., 0]
    return np.fft.irfft(spectrum * gains, geometry.samples)


def _mixed(windows: np.ndarray, strength: np.ndarray, random: np.random.Generator) -> np.ndarray:
    count, channels = windows.shape[:2]
    leak = random.standard_normal((count, channels, channels)) * strength[:, None, None] / np.sqrt(channels)
    return (np.eye(channels) + leak).astype(np.float32) @ windows


def _rms(windows: np.ndarray) -> np.ndarray:
    """(N, 1, 1) root mean square of each window's loudest channel."""
    power = np.mean(windows**2, axis=2, keepdims=True)
    return np.sqrt(power.max(axis=1, keepdims=True))


def _scaled(windows: np.ndarray, microvolts: np.ndarray) -> np.ndarray:
    return windows * (microvolts[:, None, None] / _rms(windows)).astype(np.float32)


def _log_uniform(low: float, high: float, count: int, random: np.random.Generator) -> np.ndarray:
    return np.exp(random.uniform(np.log(low), np.log(high), count))
