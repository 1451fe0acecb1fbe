import numpy as np
import pytest

import bench
from bench.engine.screen import copies
from bench.engine.screen.purge import screen
from bench.protocols.registry import get_protocol, make_folds


def screened(arrays, protocol="loso"):
    windows, chosen = bench.from_arrays(**arrays), get_protocol(protocol)
    folds = make_folds(chosen, windows.metadata, 0)
    purged, findings = screen(windows, folds, chosen.separates)
    removed = [
        np.setdiff1d(a.development, b.development).tolist() for a, b in zip(folds, purged, strict=True)
    ]
    assert all(np.array_equal(a.test, b.test) for a, b in zip(folds, purged, strict=True))
    return removed, [finding.sentence for finding in findings], purged


def test_clean_data_keeps_its_folds_and_has_no_findings(arrays):
    assert screened(arrays)[:2] == ([[]] * 5, [])


def test_copies_leave_only_the_folds_that_test_their_originals_whatever_the_labels(arrays):
    arrays["X"][[30, 100]] = 2 * arrays["X"][5] + 1
    removed, findings, purged = screened(arrays, "nested")
    assert removed == [[30, 100], [5, 100], [], [], [5, 30]]
    assert not np.isin(
        [30, 100], np.concatenate([rows for pair in purged[0].selection for rows in pair])
    ).any()
    assert findings[0].startswith("3 windows of subjects S01, S02, S05 are duplicates")
    arrays["y"][:24] = np.random.default_rng(0).permutation(arrays["y"][:24])
    assert screened(arrays, "nested")[0] == removed


def test_a_copied_recording_in_overlapping_windows_is_purged_whole():
    signal = np.random.default_rng(0).standard_normal((3, 4, 2000))
    signal[1, :, :-7] = signal[0, :, 7:]
    data = np.lib.stride_tricks.sliding_window_view(signal, 120, axis=2)[:, :, ::10].transpose(0, 2, 1, 3)
    count = data.shape[1]
    ids = {
        "subject": np.repeat([1, 2, 3], count),
        "onset": np.tile(np.arange(count) / 12, 3),
        "run": [1] * 3 * count,
    }
    folds = screened({"X": data.reshape(-1, 4, 120), "sfreq": 120, "y": np.arange(3 * count) % 2, **ids})[2]
    assert [set(ids["subject"][fold.development]) for fold in folds] == [{3}, {3}, {1, 2}]


def test_overlapping_windows_and_a_broken_promise_are_dealt_with(arrays):
    arrays["onset"] = arrays["onset"] / 19 * 3
    arrays["split"] = np.where(np.arange(120) < 6, "test", "train")
    arrays["y"] = np.arange(120) % 2
    removed, findings, _ = screened(arrays, "organiser")
    assert removed == [[6]]
    assert [finding[:30] for finding in findings] == [
        "1 windows overlap test windows",
        "The split has subject S01 in b",
        "Order predicts the label witho",
    ]


def test_a_dataset_that_is_all_copies_is_refused(arrays):
    arrays["X"] = np.tile(arrays["X"][:24], (5, 1, 1))
    with pytest.raises(bench.InputError, match="Every training window of fold S01"):
        screened(arrays)


def test_the_signal_work_is_done_once(arrays, monkeypatch):
    arrays["X"][50] = arrays["X"][0]
    first = screened(arrays)[:2]
    monkeypatch.setattr(copies, "copies_in", None)
    assert screened(arrays)[:2] == first
    assert first[0][0] == [50]
