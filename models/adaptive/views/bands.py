"""Rhythms: the covariance of the channels in each band of a filter bank."""

import numpy as np

from bench.core.errors import InputError
from bench.data.windows import Geometry
from bench.models.adaptive.views.linear import linear_view
from bench.models.adaptive.views.preparation import (
    LEAST_POWER,
    TRACE_SHRINKAGE,
    rereferenced,
    resolved_bands,
    unit_spectrum,
)
from bench.models.adaptive.views.view import View, zero_if_silent
from bench.models.base import Feature, TaskFacts
from bench.models.features.signal import bins_between, shrunk
from bench.models.features.spd import spd_function, upper_triangle

# Hz. Narrow bands tell rhythms apart, and wide ones have the samples that a large covariance needs.
_NARROW_BANDS = ((1, 4), (4, 8), (6, 10), (10, 15), (13, 20), (18, 30), (40, 58))
_WIDE_BANDS = ((1, 8), (8, 14), (14, 30), (8, 30), (30, 47), (62, 95))


def log_covariances(x: np.ndarray, sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """(B, bands, C(C+1)/2) matrix logarithms of each band's covariance, relative to the window's level."""
    spectrum = unit_spectrum(x, sfreq)
    by_band = []
    for band in bands:
        bins = np.ascontiguousarray(spectrum[..., bins_between(x.shape[-1], sfreq, band)])
        parts = bins.view(np.float64)  # real and imaginary parts in turn
        by_band.append(parts @ parts.swapaxes(1, 2) / parts.shape[-1])
    covariances = np.stack(by_band, axis=1) + LEAST_POWER * np.eye(x.shape[1])
    return upper_triangle(spd_function(shrunk(covariances, TRACE_SHRINKAGE), np.log))


def band_logarithms(x: np.ndarray, channels: list[int], sfreq: float, bands: list[list[float]]) -> np.ndarray:
    """(B, bands × C(C+1)/2) log-Euclidean coordinates of each band's covariance."""
    x = rereferenced(x, channels)
    return zero_if_silent(x, log_covariances(x, sfreq, bands))


def covariance_grids(bands: int, channels: int) -> list[np.ndarray]:
    """Each band's symmetric matrix of column numbers, and then the diagonals of all."""
    row, column = np.triu_indices(channels)
    square = np.empty((channels, channels), dtype=int)
    square[row, column] = square[column, row] = np.arange(len(row))
    matrices = [band * len(row) + square for band in range(bands)]
    # The diagonals are a small grid, which few windows suffice to fit.
    diagonals = np.array([matrix.diagonal() for matrix in matrices])
    return [*matrices, diagonals]


def band_views(eeg: Geometry, channels: list[int], task: TaskFacts) -> dict[str, View]:
    narrow = resolved_bands(_NARROW_BANDS, eeg.samples, eeg.sfreq)
    wide = resolved_bands(_WIDE_BANDS, eeg.samples, eeg.sfreq)
    if not wide:
        raise InputError(
            f"{eeg.samples} samples at {eeg.sfreq:g} Hz resolve nothing in 2-40 Hz. "
            "Use longer windows or a higher rate."
        )
    views = {}
    for name, bands in (("narrow bands", narrow), ("wide bands", wide)):
        if bands:
            feature = Feature(
                band_logarithms, "eeg", {"channels": channels, "sfreq": eeg.sfreq, "bands": bands}
            )
            views[name] = linear_view(feature, covariance_grids(len(bands), len(channels)))
    return views
