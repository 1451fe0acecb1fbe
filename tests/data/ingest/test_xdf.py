import numpy as np
import pytest
from recording_files import dropped, labels
from signal_formats import load_file, noise, write_xdf

import bench
from bench.data.ingest.sidecars import SignalFile

RATE = 250


def amplifier(times, name="amp", **fields):
    """A stream whose first channel holds the recorder's time, in units of 10 ms."""
    values = np.column_stack([100 * times, noise(1, len(times))[0]])
    return {"name": name, "type": "EEG", "rate": RATE, "stamps": times, "values": values} | fields


def cues(events, **fields):
    stamps, names = zip(*events, strict=True)
    rows = [[name] for name in names]
    return {"name": "cues", "type": "Markers", "rate": 0, "stamps": stamps, "values": rows} | fields


def start_times(windows):
    return windows.signal("eeg")[:, 0, 0] / 100


def test_markers_find_their_samples_despite_other_clocks_drift_jitter_and_loss(tmp_path):
    times = 20 + np.arange(40 * RATE) / RATE * 1.003
    times = times[(times < 35) | (times > 36)]
    jitter = np.random.default_rng(0).normal(0, 0.002, len(times))
    eeg = amplifier(times, stamps=times + jitter + 5000, offset=-5000)
    events = [(10, "a"), (22, "a"), (33, "b"), (34.8, "b"), (35.5, "a"), (37, "a"), (58, "b")]
    markers = cues([(time - 7, name) for time, name in events], offset=7)
    windows = load_file(write_xdf(tmp_path / "a.xdf", markers, eeg), window=1, rate=RATE)
    assert labels(windows) == list("abab")
    np.testing.assert_allclose(start_times(windows), [22, 33, 37, 58], atol=0.6 / RATE)
    assert dropped(windows) == {"starts before the": 1, "crosses a break": 1, "falls in a": 1}


def test_channels_have_their_names_kinds_and_units_and_every_marker_stream_counts(tmp_path):
    times, samples, line = np.arange(2000) / RATE, noise(4, 2000), np.zeros(2000)
    line[250:255] = 3
    channels = [("C3", "millivolts", "EEG"), ("C4", "volts", "EEG"), ("up", "uV", "EOG"), ("g", "g", "ACC")]
    values = np.column_stack([samples[0] / 1e3, samples[1] / 1e6, samples[2], samples[3], line])
    eeg = amplifier(times, values=values, channels=[*channels, ("port", "", "Trigger")])
    breath = amplifier(times, "belt", type="Respiration")
    path = write_xdf(tmp_path / "a.xdf", eeg, breath, cues([(3, "go")]), cues([(5, 12)], name="codes"))
    windows = load_file(path, window=1, rate=RATE)
    assert (labels(windows), windows.geometry["eeg"].channels) == (["3", "go", "12"], ("C3", "C4"))
    np.testing.assert_allclose(windows.signal("eeg")[1], samples[:2, 750:1000], atol=1e-4)
    assert "XDF streams left out: belt." in windows.description.notes


def test_one_of_two_eeg_streams_must_be_named(tmp_path):
    times = np.arange(1000) / RATE
    first, second = amplifier(times, "ann"), amplifier(times + 1, "bob", stamps=times)
    path = write_xdf(tmp_path / "a.xdf", first, second, cues([(2, "a")]))
    with pytest.raises(bench.InputError, match=r"column `stream`.*ann \(EEG\), bob \(EEG\)"):
        load_file(path)
    for stream, start in (("ann", 2), ("bob", 3)):
        (tmp_path / "named.csv").write_text(f"path,subject,stream\na.xdf,1,{stream}\n")
        assert start_times(bench.load(tmp_path / "named.csv", window=1, rate=RATE)) == pytest.approx([start])


def test_a_stream_that_declares_the_wrong_rate_gets_that_of_its_clock(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", amplifier(np.arange(2000) / 125))
    assert SignalFile(path).open()["eeg"].signal.info["sfreq"] == 125


@pytest.mark.parametrize(("name", "placed"), [("minimal.xdf", 9), ("clock_resets.xdf", 175)])
def test_real_files_agree_with_the_nearest_time_stamps(real_data, name, placed):
    import pyxdf

    streams, _ = pyxdf.load_xdf(real_data / "formats" / name, dejitter_timestamps=False)
    eeg, markers = sorted(streams, key=lambda stream: isinstance(stream["time_series"], list))
    track = SignalFile(real_data / "formats" / name).open()["eeg"]
    np.testing.assert_allclose(1e6 * track.signal.get_data(), eeg["time_series"].T, rtol=1e-6)
    assert [marker.name for marker in track.markers] == [row[0] for row in markers["time_series"]]
    nearest = np.abs(eeg["time_stamps"] - markers["time_stamps"][:, np.newaxis]).argmin(axis=1)
    found = np.array([marker.onset for marker in track.markers]) * track.signal.info["sfreq"]
    assert len(found) == placed
    np.testing.assert_allclose(np.minimum(found, track.signal.n_times - 1), nearest, atol=3)
