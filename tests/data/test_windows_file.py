import numpy as np
import pytest

import bench


def arrays(**changes):
    x = 10 * np.random.default_rng(0).standard_normal((12, 3, 64), dtype=np.float32)
    given = {"X": x, "sfreq": 64, "y": np.arange(12) % 2, "subject": np.repeat([10, 2], 6)} | changes
    return {key: value for key, value in given.items() if value is not None}


def load(tmp_path, save=np.savez, **changes):
    save(tmp_path / "windows.npz", **arrays(**changes))
    return bench.load(tmp_path / "windows.npz")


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
