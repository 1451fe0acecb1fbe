import mne
import numpy as np
from scipy.signal import resample_poly

import bench


def test_eegmat_is_the_first_minute_of_each_file_resampled_as_by_scipy(real_data):
    windows = bench.load(f"eegmat:{real_data / 'eegmat'}")
    assert windows.signal("eeg").shape == (720, 19, 480)
    assert windows.description.classes == {"rest": 360, "arithmetic": 360}
    assert (windows.description.sessions, windows.metadata.run[[14, 15]].tolist()) == (24, ["1", "2"])
    raw = mne.io.read_raw(real_data / "eegmat" / "Subject00_2.edf", preload=True, verbose="ERROR")
    expected = resample_poly(1e6 * raw.get_data()[:19], 120, 500, axis=1, padtype="edge")[:, : 60 * 120]
    np.testing.assert_allclose(np.hstack(windows.signal("eeg")[15:30]), expected, atol=0.05)
    assert windows.description.lookahead_seconds == 0.084
