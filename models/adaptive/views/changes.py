"""Rhythms that rise or fall within a window: its second half against its first."""

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.views.bands import covariance_grids, log_covariances
from bench.models.adaptive.views.linear import linear_view
from bench.models.adaptive.views.preparation import rereferenced, resolved_bands
from bench.models.adaptive.views.view import View, zero_if_silent
from bench.models.base import Feature, TaskFacts

_CHANGE_BANDS = ((1, 8), (8, 14), (14, 30))  # Hz


def band_changes(x: np.ndarray, channels: list[int], sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """`band_logarithms` of the window's second half less those of its first."""
    x = rereferenced(x, channels)
    half = x.shape[-1] // 2
    early = log_covariances(x[..., :half], sfreq, bands)
    late = log_covariances(x[..., -half:], sfreq, bands)
    return zero_if_silent(x, late - early)


def change_views(eeg: Geometry, channels: list[int], task: TaskFacts) -> dict[str, View]:
    bands = resolved_bands(_CHANGE_BANDS, eeg.samples // 2, eeg.sfreq)
    if not bands:
        return {}
    feature = Feature(band_changes, "eeg", {"channels": channels, "sfreq": eeg.sfreq, "bands": bands})
    return {"changes": linear_view(feature, covariance_grids(len(bands), len(channels)))}
