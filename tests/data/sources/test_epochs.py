import mne
import numpy as np
import pandas as pd
import pytest
from recording_files import labels, make_raw

import bench


def make_epochs(seed=0, **raw):
    return mne.Epochs(
        make_raw(seed, **{"rate": 200.0} | raw),
        tmin=-0.5,
        tmax=2,
        baseline=None,
        preload=True,
        verbose="ERROR",
    )


def test_epochs_keep_their_samples_rate_and_times_and_are_not_changed():
    epochs = make_epochs(names=["c3", "C4", "HEOG"])
    before = epochs.get_data()
    windows = bench.from_epochs({"ann": epochs, "bob": make_epochs(1, names=["C4", "C3", "HEOG"])})
    np.testing.assert_allclose(windows.signal("eeg")[:4], 1e6 * before[:, :2], atol=1e-4)
    assert windows.description.subjects == {"ann": 4, "bob": 4}
    assert (windows.geometry["eeg"].sfreq, labels(windows)[:2]) == (200, ["left", "right"])
    assert windows.metadata.onset[:2].tolist() == [1.5, 6.5]
    assert (
        bench.from_epochs(epochs, subject=1, band=(8, 30), window=1, rate=100).geometry["eeg"].samples == 100
    )
    np.testing.assert_array_equal(epochs.get_data(), before)
    assert epochs.ch_names == ["c3", "C4", "HEOG"]
    resampled = epochs.copy().resample(100, verbose="ERROR")
    assert bench.from_epochs(resampled, subject=1).metadata.onset[:2].tolist() == [1.5, 6.5]


def test_ids_come_from_arguments_or_metadata_and_placeholder_times_do_not_overlap():
    data = make_epochs().get_data()
    table = pd.DataFrame({"subject": [7, 7, 8, 8]})
    epochs = mne.EpochsArray(data, make_epochs().info, metadata=table, verbose="ERROR")
    windows = bench.from_epochs(epochs, y=list("abba"), session="am")
    assert (windows.metadata.subject.tolist(), labels(windows)) == (["7", "7", "8", "8"], list("abba"))
    assert not windows.metadata.overlaps(np.array([0]), np.array([1])).any()
    assert labels(bench.from_epochs(epochs, y=list("baab"), session="am")) == list("baab")


def test_fnirs_epochs_join_their_eeg():
    fnirs = make_epochs(1, names=["S1_D1 hbo", "S1_D1 hbr"], types=["hbo", "hbr"], rate=8.0)
    windows = bench.from_epochs(make_epochs(), fnirs=fnirs, subject="ann")
    np.testing.assert_allclose(windows.signal("fnirs"), 1e6 * fnirs.get_data(), atol=1e-4)
    assert list(bench.from_epochs(fnirs, subject="ann").geometry) == ["fnirs"]
    with pytest.raises(bench.InputError, match="differ in their numbers"):
        bench.from_epochs(make_epochs(), fnirs=fnirs[1:], subject="ann")


def test_missing_or_miscounted_ids_are_refused():
    with pytest.raises(bench.InputError, match="needs each epoch's subject"):
        bench.from_epochs(make_epochs())
    with pytest.raises(bench.InputError, match="`subject` has 3 entries"):
        bench.from_epochs(make_epochs(), subject=[1, 2, 3])
    with pytest.raises(bench.InputError, match=r"takes mne\.Epochs"):
        bench.from_epochs(np.zeros((2, 2, 2)), subject=1)
