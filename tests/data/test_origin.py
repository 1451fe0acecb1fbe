import numpy as np
from recording_files import make_raw, write_manifest

import bench


def ids(data, **options):
    return bench.load(data, **options).description.recordings()


def test_recordings_keep_their_ids_through_preprocessing_a_windows_file_and_a_selection(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(seed) for seed in range(3)])
    plain = ids(manifest)
    assert len(set.union(*plain.values())) == 3
    assert ids(manifest, band="8,30", window=2) == plain

    bench.describe(manifest, tmp_path / "mu.npz", band="8,13")
    chosen = bench.load(tmp_path / "mu.npz", subjects="1,3", channels="C3,C4").description
    assert chosen.recordings() == {subject: plain[subject] for subject in "13"}
    assert (chosen.preprocessing["band"], chosen.preprocessing["channels"]) == ([8, 13], ["C3", "C4"])


def test_arrays_share_ids_only_where_they_share_signals():
    signal = 10 * np.random.default_rng(0).standard_normal((12, 2, 60))

    def of(x, subjects):
        windows = bench.from_arrays(X=x, y=np.arange(8) % 2, subject=np.repeat(subjects, 4), sfreq=60)
        return windows.description.recordings()

    first, second = of(signal[:8], ["a", "b"]), of(signal[4:], ["x", "a"])
    assert first["b"] == second["x"]
    assert first["a"] != second["a"]
