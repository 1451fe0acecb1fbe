import mne
import numpy as np
import pytest
from recording_files import make_raw, write_manifest

import bench
from bench.data.side_signals import EYES, side_signal


def arrays(**changes):
    x = 10 * np.random.default_rng(0).standard_normal((12, 3, 64), dtype=np.float32)
    given = {"X": x, "sfreq": 64, "y": np.arange(12) % 2, "subject": np.repeat([10, 2], 6)} | changes
    return {key: value for key, value in given.items() if value is not None}


def load(tmp_path, save=np.savez, options=(), **changes):
    save(tmp_path / "windows.npz", **arrays(**changes))
    return bench.load(tmp_path / "windows.npz", **dict(options))


@pytest.mark.parametrize(
    "changes",
    [
        {"save": np.savez_compressed},
        {"X": np.asfortranarray(arrays()["X"])},
        {"X": arrays()["X"].astype(">f8")},
        {"X": arrays()["X"].astype(float) * 1e-6},
        {"X": arrays()["X"] * np.repeat([1e-6, 1], 6)[:, None, None]},
        {"y": arrays()["y"].astype(float)[:, None], "sfreq": [[64.0]]},
        {"subject": arrays()["subject"].astype("S2"), "comment": "mine"},
    ],
    ids=["compressed", "fortran", "big-endian", "volts", "mixed units", "matlab", "bytes"],
)
def test_a_file_as_people_save_it_gives_the_clean_files_windows(tmp_path, changes):
    assert load(tmp_path, **changes).description.sha256 == bench.from_arrays(**arrays()).description.sha256


def test_classes_have_one_spelling(tmp_path):
    labels = ["left", "right"] * 5 + ["Left", "RIGHT "]
    assert load(tmp_path, y=labels).description.classes == {"left": 6, "right": 6}


def test_a_misspelt_class_is_pointed_out(tmp_path):
    labels = ["rest", "arithmetic"] * 5 + ["rest", "arithmetc"]
    assert load(tmp_path, y=labels).description.notes == [
        "The class 'arithmetc' may be a slip for 'arithmetic'."
    ]


@pytest.mark.parametrize(("unit", "factor"), [(1e-3, 1e3), (1e3, 1e-3)], ids=["mV", "nV"])
def test_another_unit_is_corrected_session_by_session_and_recorded(tmp_path, unit, factor):
    in_two_units = arrays()["X"] * np.repeat([unit, 1], 6)[:, None, None]
    windows = load(tmp_path, X=in_two_units)
    np.testing.assert_allclose(windows.signal("eeg"), arrays()["X"], rtol=1e-6)
    (rescaling,) = windows.description.rescaled
    assert (rescaling.recording, rescaling.factor) == ("windows.npz (subject 10)", factor)
    as_stored = load(tmp_path, X=in_two_units, options={"rescale": False})
    np.testing.assert_allclose(as_stored.signal("eeg"), in_two_units, rtol=1e-6)


def test_noisy_eeg_in_volts_is_not_taken_for_millivolts(tmp_path):
    windows = load(tmp_path, X=arrays()["X"] * 6e-5)
    np.testing.assert_allclose(windows.signal("eeg"), 60 * arrays()["X"], rtol=1e-6)


def with_other_channels():
    """EEG in volts, then ECG, EOG, a named trigger and an unnamed one."""
    x = 1e-5 * np.random.default_rng(0).standard_normal((12, 6, 64))
    x[:, 4:] = 0
    x[:, 4:, 0] = 1 + arrays()["y"][:, None]
    return {"X": x, "ch_names": ["EEG C3-REF", "c4", "ECG", "HEOG", "STI 014", "ch6"]}


def test_channels_that_are_not_of_the_brain_are_left_out_unless_asked_for(tmp_path):
    given = with_other_channels()
    for windows in (load(tmp_path, **given), bench.from_arrays(**arrays(**given))):
        assert windows.geometry["eeg"].channels == ("C3", "C4")
        assert (
            "Channels left out: ECG (ecg), HEOG (eog), STI 014 (stim), ch6 (stim)."
            in windows.description.notes
        )
        assert side_signal(windows, EYES).channels == ("HEOG",)
    asked = load(tmp_path, options={"channels": "ecg,eeg"}, **given)
    np.testing.assert_allclose(asked.signal("eeg"), 1e6 * given["X"][:, [2, 0, 1]], rtol=1e-6)
    renamed = load(tmp_path, options={"rename": "ECG=Cz,c4=EMG"}, **given)
    assert renamed.geometry["eeg"].channels == ("C3", "Cz")


def test_arrays_epochs_and_recordings_follow_the_same_rules(tmp_path):
    names = ["EEG C3-REF", "c4", "ECG", "STI 014"]
    raw = make_raw(names=names).apply_function(lambda volts: 1e3 * volts)
    epochs = mne.Epochs(raw, tmin=0, tmax=4 - 1 / 120, baseline=None, verbose="ERROR")
    x = 1e6 * epochs.get_data(verbose="ERROR")
    expected = bench.load(write_manifest(tmp_path, [raw]))
    for windows in (
        bench.from_epochs(epochs, subject=1),
        bench.from_arrays(X=x, sfreq=120, ch_names=names, y=[0, 1] * 2, subject=[1] * 4),
    ):
        assert windows.geometry == expected.geometry
        assert [each.factor for each in windows.description.rescaled] == [1e-3]
        np.testing.assert_allclose(windows.signal("eeg"), expected.signal("eeg"), rtol=1e-5)


def test_total_haemoglobin_is_left_out_and_an_empty_pair_costs_no_window():
    x = np.random.default_rng(0).standard_normal((12, 3, 20))
    x[:6, 1] = np.nan
    given = arrays(X=None, sfreq=None, X_fnirs=1e-6 * x, sfreq_fnirs=10)
    windows = bench.from_arrays(**given, ch_names_fnirs=["S1_D1 hbo", "S2_D1 hbo", "S1_D1 hbt"])
    np.testing.assert_allclose(windows.signal("fnirs"), np.nan_to_num(x[:, :2]), rtol=1e-6)
    assert any("(subject 10) has no signal in S2_D1 hbo" in note for note in windows.description.notes)


def test_a_file_that_bench_wrote_keeps_its_channels_and_its_class_order(tmp_path):
    load(tmp_path, **with_other_channels())
    options = {"channels": "eog,C3", "events": "1=right,0=left"}
    first = bench.describe(tmp_path / "windows.npz", out=tmp_path / "out.npz", **options)
    again = bench.load(first.file)
    assert (again.metadata.classes, again.description.sha256) == (("right", "left"), first.sha256)


def test_tmin_gives_the_windows_start():
    assert bench.from_arrays(**arrays(tmin=-0.2), paradigm="erp").description.window_start == -0.2


def test_subjects_come_in_natural_order(tmp_path):
    assert load(tmp_path).metadata.subjects == ["2", "10"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": np.arange(11)}, "lengths disagree .*`y` 11"),
        ({"subject": None}, "has no `subject`"),
        ({"X": None}, "has no signal"),
        ({"X": np.zeros((12, 64))}, r"shape \(windows, channels, samples\)"),
        ({"X": np.zeros((12, 3, 64), complex)}, "real numbers"),
        ({"sfreq": None}, "`sfreq` must be one positive number"),
        ({"ch_names": ["C3"]}, "1 names, but `X` has 3"),
        ({"y": np.array([{}] * 12)}, "`y` is pickled"),
        ({"y": np.r_[np.nan, np.ones(11)]}, "missing values"),
        ({"sessions": np.ones(12)}, "If it means `session`"),
        ({"split": ["tset"] * 12}, "Did you mean 'test'"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(bench.InputError, match=cause):
        load(tmp_path, **changes)


@pytest.mark.parametrize("damage", [lambda b: b[:-100], lambda b: b"", lambda b: b[:999] + b"xx" + b[1001:]])
def test_a_damaged_file_is_refused(tmp_path, damage):
    np.savez(path := tmp_path / "windows.npz", **arrays())
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(bench.InputError, match="truncated"):
        bench.load(path)


def test_overlap_is_read_from_the_signal_when_there_are_no_onsets():
    signal = np.random.default_rng(0).standard_normal((3, 400))
    x = np.stack([signal[:, start : start + 64] for start in (0, 16, 32, 200, 232, 300)])
    windows = bench.from_arrays(X=x, sfreq=64, y=[0, 1] * 3, subject=["a"] * 6)
    assert windows.metadata.onset.tolist() == [0, 0.25, 0.5, 1.5, 2, 3]


def test_onsets_that_start_again_are_new_runs():
    assert bench.from_arrays(**arrays(onset=np.arange(12) % 3)).metadata.run.tolist() == list("111222") * 2


def test_the_simulated_cohort_is_seeded_and_settable():
    first, again, other = (
        bench.load(f"simulated:subjects=2,trials=6,classes=3,seed={seed}") for seed in (1, 1, 2)
    )
    assert first.description.sha256 == again.description.sha256 != other.description.sha256
    assert first.description.simulated
    assert first.description.classes == {"task1": 8, "task2": 8, "task3": 8}
    assert (first.signal("eeg").shape, first.signal("fnirs").shape) == ((24, 16, 480), (24, 8, 40))
    for settings, cause in [
        ("subject=3", "'subjects'"),
        ("effect=-1", "effect=-1"),
        ("trials=99999999", "GB"),
    ]:
        with pytest.raises(bench.InputError, match=cause):
            bench.load(f"simulated:{settings}")
