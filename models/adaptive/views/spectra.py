"""Each channel's power spectrum, in bands that are finest around the alpha rhythm."""

import itertools

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.views.linear import column_grid, linear_view
from bench.models.adaptive.views.preparation import (
    LEAST_POWER,
    TRACE_SHRINKAGE,
    rereferenced,
    resolved_bands,
    unit_spectrum,
)
from bench.models.adaptive.views.view import View, zero_if_silent
from bench.models.base import Feature, TaskFacts
from bench.models.features.signal import bins_between

_SPECTRUM_EDGES = (1, 2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 22, 25, 28, 32, 36, 41, 47, 58)  # Hz


def channel_spectra(x: np.ndarray, channels: list[int], sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """(B, bands × C) log powers."""
    x = rereferenced(x, channels)
    by_bin = np.abs(unit_spectrum(x, sfreq)) ** 2
    by_band = [by_bin[..., bins_between(x.shape[-1], sfreq, band)].mean(axis=-1) for band in bands]
    power = np.stack(by_band, axis=1)
    floor = TRACE_SHRINKAGE * power.mean(axis=2, keepdims=True)  # for a flat channel
    return zero_if_silent(x, np.log(power + floor + LEAST_POWER))


def spectrum_views(eeg: Geometry, channels: list[int], task: TaskFacts) -> dict[str, View]:
    bands = resolved_bands(list(itertools.pairwise(_SPECTRUM_EDGES)), eeg.samples, eeg.sfreq)
    if not bands:
        return {}
    feature = Feature(channel_spectra, "eeg", {"channels": channels, "sfreq": eeg.sfreq, "bands": bands})
    return {"spectra": linear_view(feature, [column_grid(len(bands), len(channels))])}
