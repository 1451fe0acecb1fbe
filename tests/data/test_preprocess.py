import numpy as np
import pytest
from recording_files import CHANNELS, make_raw, write_manifest
from scipy.signal import butter, sosfilt

import bench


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


def test_no_step_looks_ahead(tmp_path):
    raw, options = make_raw(rate=250.0), {"band": (1, 40), "notch": 50, "reference": "average"}
    before = whole(tmp_path, raw, **options)
    raw[0, 3000:] = 3 * raw.get_data()[0, 3000:]
    after = whole(tmp_path, raw, **options)
    np.testing.assert_array_equal(before[:, :3000], after[:, :3000])
    assert not np.allclose(before[:, 3000:], after[:, 3000:])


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
