import numpy as np
import pytest
from recording_files import labels

import bench

fake = pytest.importorskip("moabb.datasets.fake")


def test_windows_equal_moabbs_own_trials(monkeypatch, tmp_path):
    import mne
    from moabb.datasets.utils import dataset_dict

    monkeypatch.setenv("MNE_DATA", str(tmp_path))
    monkeypatch.setenv("_MNE_FAKE_HOME_DIR", str(tmp_path))  # MOABB writes to MNE's configuration
    dataset = fake.FakeDataset(n_subjects=3, n_runs=1, seed=1, duration=40, n_events=6)
    dataset.interval = [0.5, 2.5]
    monkeypatch.setitem(dataset_dict, "FakeSmall", lambda: dataset)
    windows = bench.load("moabb:fakesmall", subjects="1,3", rate=128)
    assert (windows.description.subjects, windows.description.sessions) == ({"1": 12, "3": 12}, 4)
    assert windows.description.simulated

    raw = dataset.get_data([3])[3]["1"]["0"]
    events = mne.find_events(raw, shortest_event=0, verbose="ERROR")
    epochs = mne.Epochs(raw, events, dataset.event_id, 0.5, 2.5 - 1 / 128, None, "eeg", verbose="ERROR")
    np.testing.assert_allclose(windows.signal("eeg")[-6:], 1e6 * epochs.get_data(verbose="ERROR"), rtol=1e-5)
    assert [dataset.event_id[name] for name in labels(windows)[-6:]] == events[:, 2].tolist()
    with pytest.raises(bench.InputError, match="no event 'feet'"):
        bench.load("moabb:FakeSmall", events="feet")
    with pytest.raises(bench.InputError, match="Unknown MOABB dataset"):
        bench.load("moabb:NoSuchDataset")
