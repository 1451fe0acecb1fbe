import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from recording_files import dropped, labels, make_raw, write_manifest

import bench
from bench.data.ingest.marker_pairing import pair

TIMES = np.array([3, 9.5, 15, 22.5, 28, 35.5])
NAMES = ["left", "right", "right", "left", "right", "left"]


@example(208, 0, 0, False)  # each device loses one of two neighbours of one class
@given(st.integers(0, 10_000), st.floats(-200, 200), st.floats(-5e-4, 5e-4), st.booleans())
def test_markers_pair_despite_offset_drift_jitter_and_losses(seed, offset, drift, own_codes):
    random = np.random.default_rng(seed)
    times, names = np.cumsum(random.uniform(8, 14, 60)), random.choice(["a", "b"], 60)
    eeg, fnirs = (np.sort(random.permutation(60)[lost:]) for lost in random.integers(0, 4, 2))
    theirs = times * (1 + drift) + offset + random.uniform(-0.05, 0.05, 60)
    codes = np.char.upper(names) if own_codes else names
    found = pair(times[eeg], names[eeg], theirs[fnirs], codes[fnirs])
    assert np.where(found >= 0, fnirs[found], -1).tolist() == np.where(np.isin(eeg, fnirs), eeg, -1).tolist()


def test_markers_that_fit_at_several_offsets_or_at_none_are_refused():
    even = 10.0 * np.arange(8)
    with pytest.raises(bench.InputError, match="several offsets"):
        pair(even, ["a"] * 8, even[1:] + 3, ["a"] * 7)
    with pytest.raises(bench.InputError, match="do not line up"):
        pair(even, ["a"] * 8, 1.37 * even, ["a"] * 8)


def hybrid(folder, events, **columns):
    """EEG, and fNIRS that starts 7 s earlier; each has a channel that holds the EEG's clock."""
    eeg = make_raw(seconds=42, events=list(zip(TIMES, NAMES, strict=True)))
    fnirs = make_raw(1, ["S1_D1 hbo", "S1_D1 hbr"], 50, 10.0, events, ["hbo", "hbr"])
    eeg[0, :], fnirs[0, :] = 1e-6 * eeg.times, 1e-6 * (fnirs.times - 7)
    return write_manifest(folder, [fnirs, eeg], subject=[1, 1], modality=["NIRS", ""], **columns)


def assert_aligned(windows, delay=0):
    np.testing.assert_allclose(
        windows.signal("fnirs")[:, 0, 0], windows.signal("eeg")[:, 0, 0] + delay, atol=0.06
    )


def test_each_signal_is_cut_at_its_own_markers(tmp_path):
    manifest = hybrid(
        tmp_path, list(zip(TIMES + 7, ["1" if name == "left" else "2" for name in NAMES], strict=True))
    )
    for options in ({}, {"events": "left,right"}, {"events": "left,right,1=left,2=right"}):
        windows = bench.load(manifest, **options)
        assert labels(windows) == NAMES
        assert_aligned(windows)
    delayed = bench.load(manifest, start_fnirs=2, window_fnirs=5)
    assert (delayed.geometry["eeg"].samples, delayed.geometry["fnirs"].samples) == (480, 50)
    assert_aligned(delayed, delay=2)
    assert list(bench.load(manifest, channels="hbo").geometry) == ["fnirs"]


def test_missing_and_contradictory_markers_drop_their_trials(tmp_path):
    windows = bench.load(hybrid(tmp_path, list(zip(TIMES + 7, [*NAMES[:5], "right"], strict=True))[1:]))
    assert labels(windows) == NAMES[1:5]
    assert dropped(windows) == {"no fNIRS marker": 1, "EEG and fNIRS": 1}
    assert_aligned(windows)


def test_labelled_recordings_are_aligned_by_their_markers_too(tmp_path):
    windows = bench.load(hybrid(tmp_path, list(zip(TIMES + 7, NAMES, strict=True)), label=["rest", "rest"]))
    assert len(windows) == 10
    assert_aligned(windows)


def test_an_unpaired_run_is_named(tmp_path):
    with pytest.raises(bench.InputError, match=r"rec1.fif \+ rec2.fif: its 6 EEG and 0 fNIRS markers"):
        bench.load(hybrid(tmp_path, ()))
