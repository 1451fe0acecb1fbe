import shutil

import mne
import numpy as np
import pytest
import shin_trees
from recording_files import dropped, labels
from scipy.signal import butter, sosfiltfilt

import bench
from bench.data.sources.datasets.bbci import load_struct
from bench.data.sources.datasets.shin2017 import _haemoglobin
from bench.engine.entries import make_entries
from bench.engine.evaluate import RunSettings, evaluate
from bench.engine.plan import plan_folds


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = shin_trees.shin2017(tmp_path_factory.mktemp("shin"))
    for task in ("nback", "dsr", "wg"):
        shin_trees.shin2018(root, task)
    return root


def assert_aligned(windows, first_channel=0):
    """Each window holds its class's response in both modalities, and the HbO bump peaks mid-window."""
    rows, channel = np.arange(len(windows)), windows.metadata.label + first_channel
    eeg, hbo = windows.signal("eeg"), windows.signal("fnirs")[:, :3]
    assert (eeg.std(axis=2).argmax(axis=1) == channel).all()
    assert (np.ptp(hbo, axis=2).argmax(axis=1) == channel).all()
    bump = hbo[rows, channel] - hbo[rows, channel].min(axis=1, keepdims=True)
    centre = bump @ np.arange(bump.shape[1]) / bump.sum(axis=1) / 10
    np.testing.assert_allclose(
        centre, windows.metadata.duration / 2, atol=0.3 + 0.01 * windows.metadata.duration
    )


@pytest.mark.parametrize(
    ("name", "classes", "seconds", "each"),
    [
        ("shin2017-mi", ("left", "right"), 10, 4),
        ("shin2017-ma", ("subtraction", "rest"), 10, 4),
        ("shin2018-nback", ("0-back", "2-back", "3-back"), 40, 3),
        ("shin2018-dsr", ("go", "no-go"), 2.5, 16),
        ("shin2018-wg", ("word", "baseline"), 10, 4),
    ],
)
def test_a_planted_response_is_decoded_though_the_offset_jumps_between_sessions(
    tree, name, classes, seconds, each
):
    windows = bench.load(f"{name}:{tree}")
    assert (windows.metadata.classes, windows.description.sessions, windows.description.dropped) == (
        classes,
        9,
        [],
    )
    assert windows.signal("eeg").shape == (9 * each, 3, 200 * seconds)
    assert windows.signal("fnirs").shape == (9 * each, 6, 10 * seconds)
    assert windows.description.lookahead_seconds > 60
    assert_aligned(windows, first_channel=name.endswith("ma"))
    entries = make_entries("mdm", None, windows)
    entries += make_entries("bench.audits.leakage.moments:Moments", None, windows, "fnirs")
    for evaluation in evaluate(
        windows, entries, plan_folds(windows, "loso", 0).folds, RunSettings(jobs=1)
    ).values():
        predictions = evaluation.predictions["recorded"]
        assert np.mean(predictions.predicted == predictions.label) > 0.95


def test_eeg_has_the_papers_filter(tree):
    windows = bench.load(f"shin2017-mi:{tree}", subjects="01", sessions="2")
    session = load_struct(tree / "EEG_01-29/subject 01/with occular artifact/cnt.mat")[2]
    expected = sosfiltfilt(butter(4, (1, 45), "band", fs=200, output="sos"), session.x[:, :3].T)
    first = round(windows.metadata.onset[1] * 200)
    np.testing.assert_allclose(windows.signal("eeg")[1], expected[:, first : first + 2000], atol=1e-3)


def test_haemoglobin_agrees_with_mnes_beer_lambert_law(tree):
    session = load_struct(tree / "NIRS_01-29/subject 01/cnt.mat")[0]
    raw = mne.io.RawArray(
        session.x[:, [0, 3]].T,
        mne.create_info(["S1_D1 760", "S1_D1 850"], 10, "fnirs_cw_amplitude"),
        verbose="ERROR",
    )
    for channel, wavelength in zip(raw.info["chs"], (760, 850), strict=True):
        channel["loc"][:10] = [0.015, 0, 0, 0, 0, 0, 0.03, 0, 0, wavelength]
    with mne.use_log_level("ERROR"):
        expected = mne.preprocessing.nirs.beer_lambert_law(
            mne.preprocessing.nirs.optical_density(raw), ppf=(7.15, 5.98)
        )
        ours = _haemoglobin(session)
    np.testing.assert_allclose(ours.get_data()[[0, 3]], expected.get_data(), atol=1e-9)


def test_imagery_offers_rest_as_the_ten_seconds_before_an_instruction(tree):
    windows = bench.load(f"shin2017-mi:{tree}", events="left,right,rest", subjects="01")
    assert windows.description.classes == {"left": 6, "right": 6, "rest": 12}
    assert labels(windows)[::2] == ["rest"] * 12
    np.testing.assert_allclose(np.diff(windows.metadata.onset)[::2], 12)
    assert windows.signal("eeg")[::2].std(axis=2).max() < 5
    assert bench.load(f"shin2017-mi:{tree}", channels="eog", subjects="01").geometry["eeg"].channels == (
        "HEOG",
        "VEOG",
    )


@pytest.mark.parametrize("lost", [0, 4, 7, 11])
def test_a_lost_fnirs_block_marker_costs_only_its_block(tmp_path, lost):
    shin_trees.shin2018(
        tmp_path, "dsr", 1, lambda times, codes: (np.delete(times, lost), np.delete(codes, lost))
    )
    windows = bench.load(f"shin2018-dsr:{tmp_path}")
    assert (len(windows), dropped(windows)) == (44, {"its EEG and": 4})
    assert_aligned(windows)


def test_blocks_whose_clocks_or_classes_disagree_are_dropped(tmp_path):
    def spoil(times, codes):
        times[6:] += [0, 3, 6]
        codes[0] = 7 + (codes[0] - 6) % 3
        return times, codes

    windows = bench.load(f"shin2018-nback:{shin_trees.shin2018(tmp_path, 'nback', 1, spoil)}")
    assert (len(windows), dropped(windows)) == (5, {"its EEG and": 4})
    assert_aligned(windows)


def test_one_modality_loads_but_half_an_archive_is_refused(tmp_path):
    shin_trees.shin2018(tmp_path, "wg", 2)
    shutil.rmtree(tmp_path / "VP002-EEG")
    with pytest.raises(bench.InputError, match="no eeg files for subject VP002"):
        bench.load(f"shin2018-wg:{tmp_path}")
    shutil.rmtree(tmp_path / "VP001-EEG")
    windows = bench.load(f"shin2018-wg:{tmp_path}")
    assert (list(windows.geometry), len(windows)) == (["fnirs"], 24)
