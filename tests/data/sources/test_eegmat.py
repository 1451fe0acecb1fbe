import mne
import numpy as np

import bench


def test_eegmat_is_the_first_minute_of_each_file_resampled_by_mne(real_data):
    windows = bench.load(f"eegmat:{real_data / 'eegmat'}")
    assert windows.signal("eeg").shape == (720, 19, 480)
    assert windows.description.classes == {"rest": 360, "arithmetic": 360}
    assert (windows.description.sessions, windows.metadata.run[[14, 15]].tolist()) == (24, ["1", "2"])
    raw = mne.io.read_raw(real_data / "eegmat" / "Subject00_2.edf", preload=True, verbose="ERROR")
    expected = 1e6 * raw.resample(120, verbose="ERROR").get_data()[:19, : 60 * 120]
    np.testing.assert_allclose(np.hstack(windows.signal("eeg")[15:30]), expected, atol=1e-4)
