"""Published folders give the trials that their own libraries find, with no more than `bench data FOLDER`."""

import mne
import numpy as np
import pandas as pd
import pytest
from recording_files import labels

import bench


@pytest.fixture
def load_folder(real_data, tmp_path, monkeypatch):
    """The windows of the starter manifest of a writable folder of links to the real files."""
    monkeypatch.chdir(tmp_path)

    def load(name, pattern, **options):
        for path in (real_data / name).glob(pattern):
            link = tmp_path / path.relative_to(real_data)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        return bench.load(bench.describe(tmp_path / name).manifest, **options)

    with mne.use_log_level("ERROR"):
        yield load


def test_ssvep_exo(real_data, load_folder):
    windows = load_folder("ssvep-exo", "*/*", start=2, window=3, rate=256)
    codes, samples = [], []
    for path in sorted(real_data.glob("ssvep-exo/*/*_raw.fif")):
        events = mne.read_events(str(path).replace("_raw", "-eve"))
        epochs = mne.Epochs(mne.io.read_raw(path), events, tmin=2, tmax=5 - 1 / 256, baseline=None)
        samples.append(1e3 * epochs.get_data())  # the files hold millivolts
        codes += epochs.events[:, 2].astype(str).tolist()
    assert (labels(windows), len(windows.metadata.subjects), windows.description.sessions) == (codes, 5, 10)
    np.testing.assert_allclose(windows.signal("eeg"), np.concatenate(samples), rtol=1e-5)


def test_muse_p300(real_data, load_folder):
    windows = load_folder("muse-p300", "*", window=0.8, rate=256)
    codes, samples = [], []
    for path in sorted(real_data.glob("muse-p300/*.csv")):
        table = pd.read_csv(path)
        electrodes = table[["TP9", "AF7", "AF8", "TP10"]].to_numpy().T
        for row in np.flatnonzero(table["Marker"]):
            codes.append(str(table["Marker"][row]))
            samples.append(electrodes[:, row : row + 205])
    assert (labels(windows), len(windows), windows.description.sessions) == (codes, 1737, 3)
    np.testing.assert_allclose(windows.signal("eeg"), samples, atol=1e-4)


def test_eegmmidb(real_data, load_folder):
    windows = load_folder("eegmmidb", "S00[1-3]*", events="T1,T2", rate=160)
    names, samples = [], []
    for path in sorted(real_data.glob("eegmmidb/S00[1-3]*")):
        raw = mne.io.read_raw(path)
        events, _ = mne.events_from_annotations(raw, {"T1": 1, "T2": 2})
        epochs = mne.Epochs(raw, events, tmin=0, tmax=4 - 1 / 160, baseline=None)
        samples.append(1e6 * epochs.get_data())
        names += [f"T{code}" for code in epochs.events[:, 2]]
    assert (labels(windows), len(windows.metadata.subjects)) == (names, 3)
    np.testing.assert_allclose(windows.signal("eeg"), np.concatenate(samples), atol=1e-3)
