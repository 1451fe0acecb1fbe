"""The slow time course of each channel."""

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.views.linear import NEVER, column_grid, linear_view
from bench.models.adaptive.views.preparation import rereferenced
from bench.models.adaptive.views.view import View, zero_if_silent
from bench.models.base import Feature, TaskFacts
from bench.models.features.cosines import cosine_coefficients

_SLOW_COSINES = 24  # they reach 3 Hz in a 4 s window


def slow_waves(x: np.ndarray, channels: list[int], count: int) -> np.ndarray:
    """(B, count × C) time course of each channel, relative to its typical size and with blinks compressed."""
    x = rereferenced(x, channels)
    waves = cosine_coefficients(x, count).swapaxes(1, 2)
    size = 2 * np.median(np.abs(waves), axis=(1, 2)) + 1e-6 * x.std(axis=(1, 2)) + 1e-100
    return zero_if_silent(x, np.arcsinh(waves / size[:, None, None]))


def slow_wave_views(eeg: Geometry, channels: list[int], task: TaskFacts) -> dict[str, View]:
    count = min(_SLOW_COSINES, eeg.samples - 1)
    feature = Feature(slow_waves, "eeg", {"channels": channels, "count": count})
    # Every EEG window has this view, so with it the blend is never empty.
    return {"slow waves": linear_view(feature, [column_grid(count, len(channels))], screen=NEVER)}
