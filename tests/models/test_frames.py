import numpy as np
import pytest
from scipy import signal

from bench.models.features.frames import (
    FRAME_FEATURE_NAMES,
    cut_frames,
    eeg_frame_features,
    fnirs_frame_features,
    frame_count,
)
from bench.models.features.signal import bandpass


def named(modality, features):
    return dict(zip(FRAME_FEATURE_NAMES[modality], np.moveaxis(features, -1, 0), strict=True))


@pytest.mark.parametrize(("seconds", "frames"), [(1, 1), (2.5, 1), (4, 2), (10, 6), (40, 26)])
def test_frame_counts_are_the_papers(seconds, frames):
    assert frame_count(seconds) == frames


def test_features_of_a_sine_have_their_closed_forms():
    x = 3 * np.sin(2 * np.pi * 10 * np.arange(2000) / 200 + 0.01)
    found = named("eeg", eeg_frame_features(x[None, None], 200, 6, [1, 45])[0, 3, 0])
    expected = {
        "peak_interval": 0.1,
        "peak_to_peak": np.log(6),
        "roll_off": 10,
        "activity": np.log(4.5),
        "alpha": np.log(4.5),
        "mobility": 2 * np.sin(np.pi * 10 / 200),
        "complexity": 1,
        "zero_crossings": 0.1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.025)
    assert found["spectral_entropy"] < 0.01


def test_band_powers_are_scipys_welch():
    x = np.random.default_rng(0).standard_normal((2, 3, 480))
    found = named("eeg", eeg_frame_features(x, 120, 2, [1, 45]))
    frames = cut_frames(bandpass(x - x.mean(axis=-1, keepdims=True), 120, 1, 45), 120, 2)
    hertz, density = signal.welch(frames, 120, nperseg=120)
    np.testing.assert_allclose(
        found["beta"], np.log(density[..., (hertz >= 14) & (hertz < 30)].sum(-1)), atol=1e-5
    )


def test_fnirs_keeps_its_level_and_a_change_of_unit_only_shifts_or_scales():
    x = 2 + np.random.default_rng(0).standard_normal((20, 2, 100))
    micromolar, molar = (fnirs_frame_features(x * unit, 10, 6).astype(float) for unit in (1, 1e-6))
    np.testing.assert_allclose(
        named("fnirs", micromolar)["median"][:, 1], np.median(x[..., 15:40], axis=-1), rtol=1e-6
    )
    z = [(f - f.mean(axis=(0, 1))) / f.std(axis=(0, 1)) for f in (micromolar, molar)]
    np.testing.assert_allclose(*z, atol=1e-3)


@pytest.mark.parametrize("samples", [40, 256, 257])
def test_short_and_long_windows_are_filtered_as_scipy_does_it(samples):
    x = np.random.default_rng(0).normal(size=(3, 2, samples))
    sections = signal.butter(4, [8, 30], "bandpass", fs=120, output="sos")
    assert np.allclose(bandpass(x, 120, 8, 30), signal.sosfiltfilt(sections, x), rtol=0, atol=1e-12)
