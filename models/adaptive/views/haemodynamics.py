"""The level, time course and variability of each fNIRS channel."""

import numpy as np

from bench.core.errors import InputError
from bench.data.windows import Geometry
from bench.models.adaptive.scaling import standardised
from bench.models.adaptive.views.linear import NEVER, column_grid, linear_view
from bench.models.adaptive.views.view import View, zero_if_silent
from bench.models.base import Feature
from bench.models.features.cosines import cosine_coefficients
from bench.models.features.signal import filled

_FNIRS_COSINES = 3


def haemodynamic_profile(x: np.ndarray, count: int) -> np.ndarray:
    """(B, (count + 2) × C): each fNIRS channel's mean, `count` cosines and standard deviation.

    All are relative to the median channel's deviation, so they have no unit, and large values are compressed.
    """
    x = filled(x)
    mean = x.mean(axis=-1, keepdims=True)
    deviation = x.std(axis=-1, keepdims=True)
    # A little of the mean deviation serves when most channels are flat.
    size = np.median(deviation, axis=1, keepdims=True) + 0.01 * deviation.mean(axis=1, keepdims=True) + 1e-100
    profile = np.concatenate([mean, cosine_coefficients(x, count), deviation], axis=-1)
    return zero_if_silent(np.diff(x), np.arcsinh(profile / (2 * size)).swapaxes(1, 2))


def haemodynamic_views(fnirs: Geometry) -> dict[str, View]:
    if fnirs.samples < 2:
        raise InputError("An fNIRS window of one sample has no time course. Use longer windows.")
    count = min(_FNIRS_COSINES, fnirs.samples - 1)
    everything = column_grid(count + 2, len(fnirs.channels))
    means_and_slopes, deviations = everything[:2], everything[-1:]
    feature = Feature(haemodynamic_profile, "fnirs", {"count": count})
    return {
        "fnirs": linear_view(
            feature, [means_and_slopes, deviations, everything], scaling=standardised, screen=NEVER
        )
    }
