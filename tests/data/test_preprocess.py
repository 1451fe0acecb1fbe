from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from recording_files import CHANNELS, make_raw, write_manifest
from scipy.signal import butter, resample_poly, sosfilt

import bench
from bench.data.preprocessing.preparation import Preparation
from bench.data.preprocessing.stream import Preprocessor, Steps, hold_through_gaps


def whole(folder, raw, **options):
    """The preprocessed recording as one (C, T) window."""
    manifest = write_manifest(folder, [raw], label=["a"])
    rate = raw.info["sfreq"]
    return bench.load(manifest, window=raw.n_times / rate, rate=rate, **options).signal("eeg")[0]


@pytest.mark.parametrize(
    ("band", "design"), [((1, 30), ((1, 30), "band")), ((2, 0), (2, "high")), ((0, 20), (20, "low"))]
)
def test_the_band_pass_is_a_forward_butterworth_that_an_offset_does_not_ring(tmp_path, band, design):
    raw = make_raw().apply_function(lambda channel: channel - channel[0])
    expected = sosfilt(butter(4, *design, fs=120, output="sos"), 1e6 * raw.get_data())
    offset = raw.copy().apply_function(lambda channel: channel + 2e-3)
    np.testing.assert_allclose(
        whole(tmp_path, offset, band=band), expected + (0 if band[0] else 2000), atol=1e-3
    )


@pytest.mark.parametrize(("rate", "lookahead"), [(250, 0), (120, 0.084), (92.93, 0.108), (300, 0.04)])
def test_no_step_looks_further_ahead_than_is_recorded(rate, lookahead, tmp_path):
    raw = make_raw(rate=250.0)
    raw[1, 1000:1010] = np.nan
    options = {"band": (1, 40), "notch": 50, "reference": "average", "rate": rate, "window": 1, "step": 0.1}
    before = bench.load(write_manifest(tmp_path, [raw], label=["a"]), **options)
    raw[:, 3000:] = 3 * raw.get_data()[:, 3000:]
    after = bench.load(write_manifest(tmp_path, [raw], label=["a"]), **options)

    assert before.description.lookahead_seconds == pytest.approx(lookahead)
    last_sample = before.metadata.onset + (before.geometry["eeg"].samples - 1) / rate
    unchanged = (before.signal("eeg") == after.signal("eeg")).all(axis=(1, 2))
    assert unchanged[last_sample + lookahead < 3000 / 250].all()
    assert not unchanged[last_sample >= 3000 / 250].any()


def test_a_gap_is_bridged_by_what_came_before_it():
    trace = np.array([np.nan, 1, 2, np.nan, np.inf, 7, np.nan])
    hold_through_gaps(trace)
    assert trace.tolist() == [1, 1, 2, 2, 2, 7, 7]


def in_chunks(samples, steps, cuts=()):
    preprocessor = Preprocessor(steps)
    chunks = [chunk for chunk in np.split(samples, sorted(cuts), axis=-1) if chunk.size]
    return np.concatenate([*map(preprocessor.push, chunks), preprocessor.finish()], axis=-1)


RATES = st.sampled_from([(250, 120), (1000, 128), (500.013, 120), (92.93, 120), (128, 128), (100, 10)])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(RATES, st.lists(st.integers(0, 700), max_size=40), st.booleans(), st.booleans())
@example((250, 120), list(range(700)), True, True)
def test_any_cutting_into_chunks_gives_the_same_samples(rates, cuts, filtered, referenced):
    samples = np.random.default_rng(0).normal(5000, 20, (12, 700))
    steps = Steps(*rates, kept=[3, 0, 11])
    if filtered:
        steps = replace(steps, band=(1, 30), notches=[40])
    if referenced:
        steps = replace(steps, reference=range(11), referenced=range(11))
    at_once = in_chunks(samples, steps)
    assert at_once.shape == (3, round(700 * rates[1] / rates[0]))
    np.testing.assert_array_equal(in_chunks(samples, steps, cuts), at_once)


@pytest.mark.parametrize(("rate", "new_rate"), [(500, 120), (256, 128), (100, 120)])
def test_resampling_is_scipys_polyphase_filter(rate, new_rate):
    samples = np.random.default_rng(0).normal(size=(2, 4 * rate))
    expected = resample_poly(samples, new_rate, rate, axis=1, padtype="edge")
    np.testing.assert_allclose(in_chunks(samples, Steps(rate, new_rate, [0, 1])), expected, atol=4e-3)


@pytest.mark.parametrize(
    ("rate", "new_rate", "hertz"), [(600.614990234375, 120, 45), (92.93, 120, 30), (7.8125, 10, 1.2)]
)
def test_resampling_at_any_ratio_keeps_time_and_an_offset(rate, new_rate, hertz):
    def wave(sfreq):
        return 30_000 + 10 * np.sin(2 * np.pi * hertz * np.arange(round(100 * sfreq)) / sfreq)

    [resampled] = in_chunks(wave(rate)[np.newaxis], Steps(rate, new_rate, [0]))
    np.testing.assert_allclose(resampled[20:-20], wave(new_rate)[: len(resampled)][20:-20], atol=0.08)


def test_resampling_removes_what_would_alias():
    hum = 100 * np.sin(2 * np.pi * 100 * np.arange(5000) / 500)
    assert np.abs(in_chunks(hum[np.newaxis], Steps(500, 120, [0]))[0, 20:-20]).max() < 0.1


def test_windows_record_how_they_were_prepared(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(names=[*CHANNELS, "VEOG"])], label=["a"])
    options = {"band": "8,30", "reference": "Average", "bad_channels": "Oz", "channels": "C3,C4", "start": 1}
    expected = Preparation(
        bad_channels=["Oz"],
        reference=["average"],
        averaged=[name for name in CHANNELS if name != "Oz"],
        not_referenced=["VEOG"],
        band=(8, 30),
        start={"eeg": 1},
    )
    assert bench.load(manifest, **options).description.preparation == expected
    bench.describe(manifest, out=tmp_path / "windows.npz", **options)
    assert bench.load(tmp_path / "windows.npz", channels="C3").description.preparation == expected


def test_the_notch_removes_hum_and_keeps_the_rest(tmp_path):
    raw = make_raw(rate=250.0)
    raw.apply_function(lambda _: 1e-5 * sum(np.sin(2 * np.pi * f * raw.times) for f in (10, 50, 100)))
    amplitude = np.abs(np.fft.rfft(whole(tmp_path, raw, notch="50,100")[0, -1000:])) / 500
    np.testing.assert_allclose(amplitude[[40, 200, 400]], [10, 0, 0], atol=0.05)
    with pytest.raises(bench.InputError, match=r"rec1.fif: at 250 Hz .* below 125 Hz"):
        whole(tmp_path, raw, notch=150)


def test_references_use_good_eeg_channels_whether_or_not_they_are_kept(tmp_path):
    raw = make_raw(names=[*CHANNELS, "VEOG"])
    data = 1e6 * raw.get_data()
    average = whole(tmp_path, raw, reference="average", channels="C4", bad_channels="C3")
    np.testing.assert_allclose(average[0], data[1] - data[1:6].mean(axis=0), atol=1e-4)
    linked = whole(tmp_path, raw, reference="fz,oz", channels="C3")
    np.testing.assert_allclose(linked[0], data[0] - data[4:6].mean(axis=0), atol=1e-4)
    with pytest.raises(bench.InputError, match=r"rec1.fif: it has no M1"):
        whole(tmp_path, raw, reference="M1")


def test_a_subjects_bad_channel_is_interpolated_as_mne_does(tmp_path):
    raw = make_raw()
    listed = whole(tmp_path, raw, bad_channels={"1": ["cz"]})
    raw.info["bads"] = ["Cz"]
    np.testing.assert_array_equal(whole(tmp_path, raw), listed)
    raw.set_montage("colin27_1005").interpolate_bads(origin=(0, 0, 0.04), verbose="ERROR")
    np.testing.assert_allclose(listed, 1e6 * raw.get_data(), atol=1e-3)
    with pytest.raises(bench.InputError, match="E1 cannot be interpolated"):
        whole(tmp_path, make_raw(names=["E1", "E2"]), bad_channels={"1": ["E1"]})


def test_a_numbered_caps_c3_is_not_taken_for_the_site_of_that_name(tmp_path):
    raw = make_raw(names=[f"{bank}{number}" for bank in "ABC" for number in range(1, 7)])
    assert bench.load(write_manifest(tmp_path, [raw], label=["a"])).description.positions == {}
    with pytest.raises(bench.InputError, match="C3 cannot be interpolated"):
        whole(tmp_path, raw, bad_channels={"1": ["C3"]})


def test_light_intensity_becomes_haemoglobin_as_in_mne(tmp_path, real_data):
    import mne
    from mne.preprocessing import nirs

    path = real_data / "formats" / "20220217_nirx_15_3_recording.snirf"
    (tmp_path / "manifest.csv").write_text(f"path,subject,label\n{path},1,a\n")
    windows = bench.load(tmp_path / "manifest.csv", window=16, rate=12.5)
    with mne.use_log_level("ERROR"):
        expected = nirs.beer_lambert_law(nirs.optical_density(mne.io.read_raw(path)))
    assert windows.geometry["fnirs"].channels == tuple(expected.ch_names)
    expected = 1e6 * expected.get_data()[:, :200]
    np.testing.assert_allclose(
        windows.signal("fnirs")[0], expected - expected[:, :12].mean(axis=1, keepdims=True), atol=1e-4
    )
