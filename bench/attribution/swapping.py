"""A feature with one channel taken from other windows, for each channel in turn.

Computing it anew each time costs the square of the number of channels. But filters treat channels apart,
so most features need only that channel's part replaced.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.attribution.held_out import computed
from bench.models.base import Feature
from bench.models.classical.fbcsp import filter_bank_covariances
from bench.models.features.frames import eeg_frame_features, fnirs_frame_features
from bench.models.features.signal import band_covariance, bandpass, centred, oas_shrunk

Swap = Callable[[int], np.ndarray]  # from a channel to the (N, ...) feature


def swapper(feature: Feature, signal: np.ndarray, values: np.ndarray, donor: np.ndarray) -> Swap:
    """`values` is the feature of the (N, C, T) `signal`. Window `i` takes the channel from `donor[i]`."""
    options = feature.options
    if feature.function in (eeg_frame_features, fnirs_frame_features):
        return partial(_swapped_frames, values, donor)
    if feature.function is band_covariance:
        return _covariance_swapper(bandpass(centred(signal), options["sfreq"], *options["band"]), donor)
    if feature.function is filter_bank_covariances:
        bands = [
            _covariance_swapper(bandpass(centred(signal), options["sfreq"], low, high, "chebyshev"), donor)
            for low, high in options["stop_edges"]
        ]
        return lambda channel: np.stack([band(channel) for band in bands], axis=1, dtype=values.dtype)
    return partial(computed_anew, feature, signal, donor)


def computed_anew(feature: Feature, signal: np.ndarray, donor: np.ndarray, channel: int) -> np.ndarray:
    swapped = signal.copy()
    swapped[:, channel] = signal[donor, channel]
    return computed(feature, swapped)


def _swapped_frames(frames: np.ndarray, donor: np.ndarray, channel: int) -> np.ndarray:
    swapped = frames.copy()  # (N, frames, C, features)
    swapped[:, :, channel] = frames[donor, :, channel]
    return swapped


def _covariance_swapper(filtered: np.ndarray, donor: np.ndarray) -> Swap:
    samples = filtered.shape[-1]
    x = filtered - filtered.mean(axis=-1, keepdims=True)
    within = x @ x.mT / samples
    across = x[donor] @ x.mT / samples  # [i, a, b] is of the donor's channel a and the window's channel b

    def swap(channel: int) -> np.ndarray:
        covariance = within.copy()
        covariance[:, channel, :] = covariance[:, :, channel] = across[:, channel]
        covariance[:, channel, channel] = within[donor, channel, channel]
        return oas_shrunk(covariance, samples)

    return swap
