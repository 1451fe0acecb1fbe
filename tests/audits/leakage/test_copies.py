from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfiltfilt

import bench
from bench.engine.screen import copy_search, matching
from bench.engine.screen.copies import find_copies

TIME = np.arange(480) / 120


def pairs_in(data, sfreq=120, suffix=""):
    """The copies among windows that, by their ids, have nothing to do with each other."""
    count = len(data)
    signal = {f"X{suffix}": data, f"sfreq{suffix}": sfreq}
    copies = find_copies(bench.from_arrays(**signal, y=np.arange(count) % 2, subject=np.arange(count)))
    return dict(
        zip(zip(copies.first.tolist(), copies.second.tolist(), strict=True), copies.shift, strict=True)
    )


def noisy(data, share, random):
    return data + share * data.std(axis=-1, keepdims=True) * random.standard_normal(data.shape)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(-240, 240), st.floats(0, 0.1), st.sampled_from([1, -1, 1e-3, 40]))
def test_a_shifted_rescaled_noisy_copy_is_found_and_nothing_else(seed, shift, noise, gain):
    random = np.random.default_rng(seed)
    long = bench.load("simulated:subjects=2,trials=10,optodes=0,seconds=8").signal("eeg")
    source = random.integers(len(long))
    copy = (
        gain
        * random.uniform(0.5, 2, (16, 1))
        * noisy(long[source, :, 240 + shift : 720 + shift], noise, random)
        + 7
    )
    found = pairs_in(np.r_[long[..., 240:720], copy[None]])
    assert found == {(source, len(long)): pytest.approx(-shift / 120)}


def test_copies_planted_in_real_eeg_are_found(real_data):
    random = np.random.default_rng(0)
    data = bench.load(f"eegmat:{real_data / 'eegmat'}").signal("eeg")
    sources = 15 * np.arange(48) + 5
    joined = np.concatenate([data[sources], data[sources + 1]], axis=2)
    # Half a sample's shift too, as when a recording is cropped before it is resampled.
    delay = np.exp(2j * np.pi * np.fft.rfftfreq(960) * 30.5)
    copies = 3 * noisy(np.fft.irfft(np.fft.rfft(joined) * delay)[..., :480], 0.05, random)
    found = pairs_in(np.r_[data, copies])
    assert found.keys() == {(source, 720 + number) for number, source in enumerate(sources)}


def test_real_fnirs_has_no_copies_until_they_are_planted(real_data):
    windows = bench.load(real_data / "tufts-nback.npz")
    assert len(find_copies(windows)) == 0
    data, random = windows.signal("fnirs")[::2], np.random.default_rng(0)  # every other, as they overlap
    for share, least in ((0, 1), (0.01, 0.8)):
        found = pairs_in(np.r_[data, 2 * noisy(data[::8], share, random) + 1], 5.2, "_fnirs")
        assert found.keys() <= {(8 * number, 640 + number) for number in range(80)}
        assert len(found) >= least * 80


@pytest.mark.parametrize(
    "shared",
    [
        50 * np.sin(2 * np.pi * 50 * TIME),
        10 * np.sin(2 * np.pi * 10 * TIME) + 5 * np.sin(2 * np.pi * 20 * TIME),
        30 * np.exp(-(((TIME - 1) / 0.1) ** 2)),
        300 * TIME,
        500.0 * (TIME == 2),
        500.0 * (TIME > 2),
    ],
    ids=["hum", "steady-state response", "blink", "drift", "spike", "step"],
)
def test_a_dominant_shared_waveform_neither_makes_nor_hides_a_copy(shared):
    data = np.random.default_rng(0).standard_normal((120, 8, 480)) + shared
    data[77] = 2 * data[3]
    assert pairs_in(data).keys() == {(3, 77)}


@pytest.mark.parametrize(("channels", "samples"), [(2, 100), (8, 25), (36, 100)])
def test_smooth_signals_do_not_match_by_chance(channels, samples):
    noise = np.random.default_rng(0).standard_normal((600, channels + 1, samples + 200))
    slow = sosfiltfilt(butter(4, 0.2, fs=10, output="sos"), noise)[..., 100:-100]
    assert pairs_in(slow[:, 1:] + slow[:, :1], 10, "_fnirs") == {}


@pytest.mark.parametrize("size", [3, 20])
def test_a_strong_haemodynamic_response_shared_by_a_class_is_no_copy(size):
    random = np.random.default_rng(0)
    responses = np.sin(2 * np.pi * random.uniform(0.05, 0.5, (2, 8, 1)) * np.arange(100) / 10)
    data = random.standard_normal((300, 8, 100)) + size * responses[np.arange(300) % 2]
    data[200] = 2 * data[4]
    assert pairs_in(data, 10, "_fnirs").keys() == {(4, 200)}


def test_flat_and_non_finite_windows_are_no_copies_and_hide_none():
    data = np.random.default_rng(0).standard_normal((30, 12, 480))
    data[:, ::2], data[:4], data[4:8], data[9, 1, 5] = 0, 1, np.nan, np.inf
    data[20] = data[9]
    assert pairs_in(data).keys() == {(9, 20)}


@pytest.mark.parametrize("samples", [1, 2, 8, 16])
def test_very_short_windows_are_handled(samples):
    data = np.random.default_rng(0).standard_normal((40, 6, samples))
    data[30] = data[2]
    assert pairs_in(data).keys() == ({(2, 30)} if samples > 2 else set())


def test_one_window_repeated_many_times_is_one_group_from_few_pairs():
    data = np.random.default_rng(0).standard_normal((600, 4, 120))
    data[100:] = data[0]
    copies = find_copies(bench.from_arrays(X=data, sfreq=120, y=np.arange(600) % 2, subject=np.arange(600)))
    assert len(copies) < 10 * 600
    assert np.flatnonzero(copies.of(np.arange(600), np.array([599]))).tolist() == [0, *range(100, 600)]


def test_the_copies_do_not_depend_on_the_threads_or_on_where_blocks_end(monkeypatch):
    random = np.random.default_rng(0)
    long = bench.load("simulated:subjects=2,trials=150,channels=8,optodes=0,seconds=1.6").signal("eeg")
    data = np.r_[long[..., :96], -noisy(long[::6, :, 30:126], 0.1, random)]
    windows = bench.from_arrays(X=data, sfreq=120, y=np.arange(700) % 2, subject=np.arange(700))
    with ThreadPoolExecutor(1) as pool:
        expected = copy_search.copies_in(windows, "eeg", pool)
    assert expected[:, :2].tolist() == [[6 * number, 600 + number] for number in range(100)]
    monkeypatch.setattr(matching, "_BLOCK_KEYS", 997)
    monkeypatch.setattr(copy_search, "_BLOCK_VALUES", 20_000)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_allclose(copy_search.copies_in(windows, "eeg", pool), expected)
