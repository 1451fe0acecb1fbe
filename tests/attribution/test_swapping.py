"""The quick ways to swap a channel give the feature of the swapped windows."""

import numpy as np
import pytest

import bench
from bench.attribution.held_out import computed
from bench.attribution.swapping import computed_anew, swapper
from bench.models.base import Layout
from bench.models.registry import get_decoder


@pytest.mark.parametrize("model", ["csp", "fbcsp", "svm"])
def test_a_swap_equals_the_feature_computed_anew(model):
    windows = bench.load("simulated:subjects=1,sessions=1,trials=6,channels=5,optodes=2")
    donor = np.roll(np.arange(len(windows)), 1)
    for feature in get_decoder(model).features(Layout.of(windows)).values():
        signal = windows.signal(feature.modality).copy()
        signal[2, 1, 7] = np.nan
        swap = swapper(feature, signal, computed(feature, signal), donor)
        for channel in (0, 1, signal.shape[1] - 1):
            expected = computed_anew(feature, signal, donor, channel)
            np.testing.assert_allclose(swap(channel), expected, rtol=1e-5, atol=1e-6)
