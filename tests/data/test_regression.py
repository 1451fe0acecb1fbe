import numpy as np
import pytest
from planted import cohort, gaze_courses, gaze_topography, with_blinks, with_gaze
from recording_files import make_raw, write_manifest

import bench
from bench.data.eyes import EyeRegression, eye_samples, forehead_signals, spelled_out
from bench.data.positions import positions_of
from bench.data.side_signals import side_geometry


def regressed(arrays, **options):
    return bench.load(bench.from_arrays(**arrays), regress="eyes", **options)


def centred(data):
    return data - data.mean(axis=2, keepdims=True)


@pytest.mark.parametrize(
    ("montage", "expected"),
    [
        ("Fp1 Fp2 F7 F3 Fz F4 F8 AF7 AF8 Cz", ["F7, AF7 less F8, AF8", "Fp1, Fp2 less Fz"]),
        ("AF3 F7 F3 T7 O1 O2 T8 F4 F8 AF4", ["F7 less F8", "AF3, AF4 less F3, F4"]),
        ("FP1-A1 FP2-A2 C3-A1 C4-A2", ["FP1-A1 less FP2-A2", "FP1-A1, FP2-A2 less C3-A1, C4-A2"]),
        ("TP9 AF7 AF8 TP10", ["AF7 less AF8", "AF7, AF8"]),
        ("F7 Fpz Oz", ["Fpz"]),
        ("Oz O1 O2 POz", []),
        ("A1 B1 C3 C4 F7 F8", []),
    ],
)
def test_each_montage_gives_the_derivations_that_it_can(montage, expected):
    assert [spelled_out(signal) for signal in forehead_signals(montage.split(), {})] == expected


def test_channels_without_standard_names_are_found_by_their_positions():
    sites = ["Cz", "F8", "Fp2", "Fz", "F7", "Fp1", "O1"]
    positions = dict(zip("abcdefg", positions_of(sites, {}).values(), strict=True))
    signals = forehead_signals(list(positions), positions)
    assert [spelled_out(signal) for signal in signals] == ["e less b", "f, c less d"]


def test_eog_channels_take_the_eyes_out_and_leave_the_brain():
    brain = cohort("effect=1,channels=20", subjects=2)
    gaze = gaze_courses(brain, 60)[:, None]
    vertical = np.random.default_rng(0).standard_normal(gaze.shape).cumsum(axis=2) * 10
    arrays = brain | {
        "X": np.hstack([brain["X"] + gaze_topography(brain["ch_names"]) * gaze, gaze, vertical]),
        "ch_names": [*brain["ch_names"], "HEOG", "VEOG"],
    }
    windows = regressed(arrays)
    assert windows.geometry["eeg"].channels == brain["ch_names"]
    assert windows.description.regressed_eyes == [{"HEOG": 1}, {"VEOG": 1}]
    error = windows.signal("eeg") - centred(brain["X"])
    assert error.std() < 0.15 * brain["X"].std()


def test_the_last_window_gets_the_least_squares_fit_of_its_whole_session():
    random = np.random.default_rng(0)
    cosines = np.cos(np.pi * np.arange(1, 9)[:, None] * (np.arange(200) + 0.5) / 200)  # to 2 Hz, at 100 Hz
    eyes, windows = (random.standard_normal((30, count, 8)) @ cosines for count in (2, 5))
    fit = np.linalg.lstsq(np.hstack(eyes).T, np.hstack(windows).T)[0]
    cleaned = EyeRegression(100).clean(windows, eyes)
    np.testing.assert_allclose(cleaned[-1], windows[-1] - fit.T @ eyes[-1], atol=1e-5)


def test_it_needs_no_label_no_later_window_and_no_order_of_rows():
    arrays = with_gaze(cohort("channels=20", subjects=2))
    expected = regressed(arrays).signal("eeg")
    order = np.random.default_rng(0).permutation(len(expected))
    changed = arrays | {"X": arrays["X"].copy(), "y": arrays["y"][order]}
    changed["X"][10:] *= 3
    np.testing.assert_array_equal(regressed(changed).signal("eeg")[:10], expected[:10])
    shuffled = arrays | {key: arrays[key][order] for key in ("X", "y", "subject", "session", "run", "onset")}
    np.testing.assert_allclose(regressed(shuffled).signal("eeg"), expected[order], atol=1e-4)

    live = EyeRegression(arrays["sfreq"])
    signals = forehead_signals(arrays["ch_names"], {})
    for row in range(24, 48):  # the second session, one window at a time
        window = arrays["X"][row : row + 1]
        cleaned = live.clean(window, eye_samples(window, arrays["ch_names"], signals))
        np.testing.assert_allclose(cleaned[0], expected[row], atol=1e-4)


def test_a_faulty_window_spoils_no_other():
    arrays = with_gaze(cohort("channels=20", subjects=1))
    clean = regressed(arrays).signal("eeg")
    at = arrays["ch_names"].index
    arrays["X"][3, at("F7"), 5], arrays["X"][4, at("Cz"), 5] = np.inf, np.nan
    arrays["X"][5, at("Fp1"), 100:] += 1e5
    later = regressed(arrays).signal("eeg")[16:24]
    assert (later - clean[16:24]).std() < 0.6 * clean.std()


def test_planted_gaze_leaves_the_score_and_blinks_do_not_enter_it(tmp_path):
    def score(model, arrays, **options):
        windows = bench.from_arrays(**arrays)
        return bench.run(model, "loso", windows, out=tmp_path, jobs=1, **options).models[model].score

    null = cohort("effect=0,channels=20")
    assert score("adaptive", with_gaze(null, 80)) > 0.9
    assert score("adaptive", with_gaze(null, 80), regress="eyes") < 0.65
    assert score("riemann", with_blinks(null, null["y"] == 1), regress="eyes") < 0.6
    assert score("riemann", with_gaze(cohort("effect=2,channels=20")), regress="eyes") > 0.75


def test_eye_channels_are_stored_aside_and_change_no_window(tmp_path):
    names = ["C3", "C4", "Cz", "Fp1", "Fp2", "LO1", "VEOG"]
    raws = [make_raw(seed, names, types=["eeg"] * 5 + ["eog", "eeg"]) for seed in range(2)]
    raws[0]._data[5, 300:310] = np.nan
    options = {"channels": "C3,C4", "band": "1,30", "reference": "average"}
    windows = bench.load(write_manifest(tmp_path / "with", raws), **options)
    assert side_geometry(windows)["eyes"].channels == ("Cz", "Fp1", "Fp2", "LO1", "VEOG")
    without = write_manifest(tmp_path / "without", [raw.drop_channels(names[5:]) for raw in raws])
    assert bench.load(without, **options).description.sha256 == windows.description.sha256
    assert list(windows.geometry) == ["eeg"]

    direct = bench.load(tmp_path / "with/manifest.csv", regress="EYES", **options)
    assert direct.description.regressed_eyes == [{"LO1": 1}, {"VEOG": 1}]
    bench.describe(windows, out=tmp_path / "windows.npz")
    from_file = bench.load(tmp_path / "windows.npz", regress="eyes")
    assert from_file.description.sha256 == direct.description.sha256 != windows.description.sha256
    assert bench.load(direct, regress="eyes").description.sha256 == direct.description.sha256


@pytest.mark.parametrize(
    ("source", "regress", "message"),
    [
        ("simulated:subjects=1,channels=3", "eyes", "no eye signal"),
        ("simulated:subjects=1,channels=0", "eyes", "is for EEG"),
        ("simulated:subjects=1", "heart", "cannot be 'heart'"),
    ],
)
def test_what_cannot_be_regressed_is_refused(source, regress, message):
    with pytest.raises(bench.InputError, match=message):
        bench.load(source, regress=regress)
