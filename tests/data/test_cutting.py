import subprocess
import sys

import mne
import numpy as np
import pytest
from recording_files import ALTERNATING, dropped, labels, make_raw, write_manifest

import bench


def test_windows_equal_mne_epochs(tmp_path):
    raw = make_raw(rate=250.0).crop(1.0)  # so that the first sample is not number 0
    windows = bench.load(write_manifest(tmp_path, [raw]), window=2, start=-0.5, rate=250, baseline=(-0.4, 0))
    epochs = mne.Epochs(raw, tmin=-0.5, tmax=1.5 - 1 / 250, baseline=(-0.4, 0), verbose="ERROR")
    np.testing.assert_allclose(windows.signal("eeg"), 1e6 * epochs.get_data(verbose="ERROR"), atol=1e-4)
    assert labels(windows) == [name for _, name in ALTERNATING]
    np.testing.assert_allclose(windows.metadata.onset, [0.5, 5.5, 10.5, 15.5])


def test_rates_and_units_are_reconciled(tmp_path):
    raws = []
    for rate, unit in ((128.0, 1), (500.0, 1e-3), (250.0, 1e6)):
        raw = make_raw(rate=rate)
        raws.append(
            raw.apply_function(lambda x, raw=raw, unit=unit: unit * 2e-5 * np.sin(2 * np.pi * 7 * raw.times))
        )
    manifest = write_manifest(tmp_path, raws)
    windows = bench.load(manifest)
    signal = windows.signal("eeg").reshape(3, -1)
    np.testing.assert_allclose(signal[1:], [signal[0], signal[0]], atol=0.5)
    assert np.abs(signal).max() == pytest.approx(20, abs=0.5)
    assert [note[:30] for note in windows.description.notes] == [
        "rec2.fif was multiplied by 1e3",
        "rec3.fif was multiplied by 1e-",
    ]
    assert bench.load(manifest, rescale=False).signal("eeg").max() > 1e6


def test_classes_have_one_vocabulary(tmp_path):
    events = [[(1, "left"), (6, "right")], [(1, "right")], [(1, "left")]]
    windows = bench.load(write_manifest(tmp_path, [make_raw(n, events=own) for n, own in enumerate(events)]))
    assert windows.metadata.classes == ("left", "right")
    assert windows.metadata.label.tolist() == [0, 1, 1, 0]


def test_case_is_merged_and_every_window_is_accounted_for(tmp_path):
    events = [(5.0 * n, "right" if n % 2 else "Left" if n < 8 else "left") for n in range(20)]
    summary = bench.describe(write_manifest(tmp_path, [make_raw(seconds=97, events=events)]))
    assert (summary.found, summary.windows, summary.classes) == (20, 19, {"left": 10, "right": 9})
    assert [(drop.recording, drop.windows) for drop in summary.dropped] == [("rec1.fif", 1)]
    assert "past the end" in summary.dropped[0].reason
    assert "Left (4)" in summary.notes[0]


def test_each_kind_of_unusable_window_has_its_reason(tmp_path):
    events = [
        (0.2, "a"),
        (2, "a"),
        (2, "a"),
        (5, "a"),
        (5, "b"),
        (8, "a"),
        (11, "b"),
        (14, "a"),
        (17, "b"),
        (20, "b"),
    ]
    events += [(8.5, "BAD_blink", 0.2), (11.5, "boundary", 30)]
    raw = make_raw(events=[event for event in events if event[1] != "boundary"])
    raw.annotations.append(11.5, 10, "boundary")  # EEGLAB's duration is that of the part cut out
    raw[0, 14 * 120 + 5] = np.nan
    raw[1, 17 * 120 + 5] = 5e-4
    windows = bench.load(write_manifest(tmp_path, [raw]), window=2, start=-0.5, reject=300, rate=100)
    assert windows.metadata.onset.tolist() == [1.5, 19.5]
    assert np.isfinite(windows.signal("eeg")).all()
    assert dropped(windows) == {
        "repeats another event": 1,
        "events of two": 2,
        "starts before the": 1,
        "holds NaN or": 1,
        "overlaps a span": 1,
        "crosses a break": 1,
        "exceeds 300 µV": 1,
    }


def test_labelled_recordings_and_long_trials_are_cut_into_series(tmp_path):
    raw = make_raw(seconds=21, events=[(1, "a", 6), (10, "b", 3)])
    whole = write_manifest(tmp_path / "whole", [raw], label=["rest"])
    assert bench.load(whole).metadata.onset.tolist() == [0, 4, 8, 12, 16]
    assert bench.load(whole, start=2, span=9, step=2.5).metadata.onset.tolist() == [2, 4.5, 7]
    trials = write_manifest(tmp_path / "trials", [raw])
    assert bench.load(trials, window=2, step=2).metadata.onset.tolist() == [1, 3, 5, 10]
    assert labels(bench.load(trials, window=2, span=4)) == ["a", "a", "b", "b"]


def test_overlapping_windows_never_straddle_a_split_within_a_subject(tmp_path):
    raws = [make_raw(seed, seconds=20, events=()) for seed in range(2)]
    manifest = write_manifest(tmp_path, raws, subject=[1, 1], label=["a", "b"])
    audit = bench.leakage(manifest, "within-subject", window=1, step=0.25, out=tmp_path, permutations=5)
    assert audit.data["windows"] == 154
    assert audit.check("window-overlap").status == audit.check("duplicates").status == "pass"


def test_an_event_map_names_orders_and_checks_the_classes(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(events=[(1, "T0"), (6, "T1"), (11, "T2"), (16, "3.0")])])
    windows = bench.load(manifest, events="t2=right,T1=left,3=Right")
    assert (windows.metadata.classes, labels(windows)) == (("right", "left"), ["left", "right", "right"])
    assert bench.load(manifest, events="T1=left,t2=right,3=Right").metadata.classes == ("left", "right")
    assert any("T0 (1)" in note for note in windows.description.notes)
    with pytest.raises(bench.InputError, match=r"no event 'T9'.*T0 \(1\), T1 \(1\)"):
        bench.load(manifest, events="T1=left,T9=right")


def test_a_recording_without_events_or_label_is_an_error(tmp_path):
    with pytest.raises(bench.InputError, match=r"no windows: rec1.fif has no usable event"):
        bench.load(write_manifest(tmp_path, [make_raw(events=())]))


def test_a_90_s_window_on_33000_events_is_refused_before_any_signal_is_loaded(tmp_path, monkeypatch):
    manifest = write_manifest(tmp_path, [make_raw(seconds=3400, rate=10.0, events=())], events=["events.tsv"])
    rows = "".join(f"{n / 10}\t{'ab'[n % 2]}\n" for n in range(33_000))
    (tmp_path / "events.tsv").write_text("onset\ttrial_type\n" + rows)
    monkeypatch.setattr("bench.data.ingest.cutting.load_track", None)
    with pytest.raises(
        bench.InputError, match=r"33,000 windows of 90 s x 6 channels x 10,800 samples x 4 bytes is 8.6 GB"
    ):
        bench.load(manifest, window=90)


def test_a_damaged_file_is_named(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(0), make_raw(1)], ".edf")
    whole = (tmp_path / "rec2.edf").read_bytes()
    (tmp_path / "rec2.edf").write_bytes(whole[: len(whole) // 2])
    assert any("rec2.edf looks cut short" in note for note in bench.load(manifest).description.notes)
    (tmp_path / "rec2.edf").write_bytes(b"not a recording")
    with pytest.raises(bench.InputError, match=r"rec2.edf: it does not begin with an EDF"):
        bench.load(manifest)


CAPPED = """
import resource, sys
import bench, mne
bench.load(sys.argv[1], subjects="1", rate=500)  # the libraries take their own share first
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[3]),) * 2)
print(bench.describe(sys.argv[1], out=sys.argv[2], rate=500).windows)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_a_source_larger_than_a_memory_cap_is_converted_under_it(tmp_path):
    cap, subjects = 100_000_000, 60
    raw = make_raw(names=[f"E{n}" for n in range(32)], seconds=60, rate=500.0, events=())
    write_manifest(tmp_path, [raw])
    rows = "".join(f"rec1.fif,{n + 1},{'ab'[n % 2]}\n" for n in range(subjects))
    (tmp_path / "manifest.csv").write_text("path,subject,label\n" + rows)
    arguments = [tmp_path / "manifest.csv", tmp_path / "windows.npz", str(cap)]
    done = subprocess.run([sys.executable, "-c", CAPPED, *arguments], capture_output=True, text=True)
    assert done.stdout.split() == [str(15 * subjects)], done.stderr
    assert (tmp_path / "windows.npz").stat().st_size > 2 * cap
    (tmp_path / "windows.npz").unlink()
