"""Windows as faulty amplifiers, cables and electrodes make them."""

from typing import Any

import numpy as np

from bench.submission.task import Task


def corruptions(window: np.ndarray, task: Task) -> dict[str, np.ndarray]:
    """Versions of one window, by the name of their fault. In a hybrid, both modalities have it."""
    parts = task.split(window[None])
    versions = {name: _corrupted(parts[name][0], geometry.sfreq) for name, geometry in task.layout.items()}
    return {
        fault: task.joined({name: versions[name][fault][None] for name in versions})[0]
        for fault in versions[task.modality]
    }


def _corrupted(window: np.ndarray, sfreq: float) -> dict[str, np.ndarray]:
    def changed(where: Any, value: float | np.ndarray) -> np.ndarray:
        copy = window.copy()
        copy[where] = value
        return copy

    channels, samples = window.shape
    channel = channels // 2
    sample = samples // 2
    mains_hertz = min(50, 0.42 * sfreq)  # below the Nyquist frequency
    mains = 200 * np.sin(2 * np.pi * mains_hertz * np.arange(samples) / sfreq)
    normalised = window / max(np.abs(window).max(), np.finfo(np.float32).tiny)
    quarters = slice(sample // 2, None, max(sample // 2, 1))
    return {
        "all zeros": changed(..., 0),
        "all NaN": changed(..., np.nan),
        "one NaN": changed((channel, sample), np.nan),
        "a NaN channel": changed(channel, np.nan),
        "infinities": changed((channel, [0, sample]), np.array([np.inf, -np.inf])),
        "huge values": changed(..., normalised * 1e6),
        "values whose squares overflow": changed(..., normalised * 1e20),
        "a flat channel": changed(channel, 0),
        "all channels flat": changed(..., window[:, :1]),
        "duplicated channels": changed(..., window[0]),
        "saturated channels": changed(slice(None, None, 3), 3000 * np.sign(window[::3])),
        "line noise": changed(..., window + mains),
        "spikes": changed((slice(None), quarters), 5000),
    }
