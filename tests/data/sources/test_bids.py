import shutil

import mne
import mne_bids
import numpy as np
import pytest
from recording_files import dropped, labels, make_raw, save

import bench

HEADER = "onset\tduration\ttrial_type\tvalue\n"


def add_run(root, name, events=None, seed=0):
    """`name` is like sub-1_task-a; `events` are rows of events.tsv."""
    stem = root / name.split("_")[0] / "eeg" / name
    save(make_raw(seed, seconds=12, events=()), stem.with_name(f"{name}_eeg.edf"))
    if events is not None:
        stem.with_name(f"{name}_events.tsv").write_text(HEADER + events)


def test_a_real_tree_reads_as_mne_bids_reads_it(real_data):
    root = real_data / "formats" / "tiny_bids"
    windows = bench.load(root, window=1, rate=5000, bad_channels="PO10")
    with mne.use_log_level("ERROR"):
        raw = mne_bids.read_raw_bids(mne_bids.BIDSPath("01", "eeg", "rest", datatype="eeg", root=root))
    raw.pick("eeg", exclude="bads")
    assert windows.geometry["eeg"].channels == tuple(raw.ch_names)
    assert labels(windows) == list(raw.annotations.description)
    np.testing.assert_allclose(windows.signal("eeg")[1], 1e6 * raw.get_data()[:, 1000:6000], rtol=1e-6)
    assert (
        "Interpolated in sub-01_ses-eeg_task-rest_eeg.vhdr: PO10."
        in bench.load(root, window=1).description.notes
    )
    with pytest.raises(bench.InputError, match=r"no windows.*past the end.*4 s window"):
        bench.load(root)


def test_codes_stand_in_for_missing_trial_types(tmp_path):
    add_run(tmp_path, "sub-1_task-a", "1\t0\tn/a\t7\n6\tn/a\tn/a\t9.0\nn/a\t0\tn/a\t7\n")
    assert labels(bench.load(tmp_path)) == ["7", "9"]
    add_run(tmp_path, "sub-1_task-a", "1\t0\tn/a\tn/a\n")
    with pytest.raises(bench.InputError, match="no windows"):
        bench.load(tmp_path)


def test_events_answer_to_type_value_or_another_column(tmp_path):
    add_run(tmp_path, "sub-1_task-a", "1\t0\tcue\t7\n3\t0\tcue\t9\n6\t0\tcue\t9\n6.5\t1\tBAD_motion\t0\n")
    windows = bench.load(tmp_path, window=1, events="7=left,cue/9=right")
    assert (labels(windows), dropped(windows)) == (["left", "right"], {"overlaps a span": 1})
    assert labels(bench.load(tmp_path, window=1, event_column="value", events="7,9"))[:2] == ["7", "9"]


def test_sidecars_are_inherited_and_type_the_channels(tmp_path):
    add_run(tmp_path, "sub-1_task-a")
    add_run(tmp_path, "sub-2_task-a", "2\t0\town\t1\n")
    (tmp_path / "task-a_events.tsv").write_text(HEADER + "1\t0\tinherited\t1\n")
    (tmp_path / "task-b_events.tsv").write_text(HEADER + "1\t0\tother\t1\n")
    (tmp_path / "channels.tsv").write_text("name\ttype\nC3\tEEG\nFz\tVEOG\nOz\tRESP\n")
    windows = bench.load(tmp_path)
    assert (labels(windows), windows.geometry["eeg"].channels) == (
        ["inherited", "own"],
        ("C3", "C4", "Cz", "Pz"),
    )


def test_tasks_are_ordered_by_their_scans_and_are_classes_without_events(tmp_path):
    for task in ("math", "rest"):
        add_run(tmp_path, f"sub-1_task-{task}_run-1")
    assert any("No scans.tsv" in note for note in bench.load(tmp_path).description.notes)
    times = {"math": "2026-01-01T10:30:00", "rest": "2026-01-01T10:00:00"}
    rows = "".join(f"eeg/sub-1_task-{task}_run-1_eeg.edf\t{time}\n" for task, time in times.items())
    (tmp_path / "sub-1" / "sub-1_scans.tsv").write_text("filename\tacq_time\n" + rows)
    windows = bench.load(tmp_path)
    assert labels(windows) == ["rest"] * 3 + ["math"] * 3
    assert windows.metadata.recording.tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(bench.InputError, match="no task 'sleep'"):
        bench.load(tmp_path, tasks="sleep")


def test_eeg_and_nirs_of_a_run_are_paired(tmp_path, real_data):
    snirf = real_data / "formats" / "20220217_nirx_15_3_recording.snirf"  # markers at 0, 7.52 and 10.64 s
    for subject in ("sub-1", "sub-2"):
        (tmp_path / subject / "nirs").mkdir(parents=True)
        shutil.copy(snirf, tmp_path / subject / "nirs" / f"{subject}_task-a_nirs.snirf")
    assert list(bench.load(tmp_path).geometry) == ["fnirs"]
    add_run(tmp_path, "sub-1_task-a", "0.2\t0\tx\t1\n7.72\t0\ty\t2\n10.84\t0\tz\t3\n")
    with pytest.raises(bench.InputError, match=r"subject 2 \(sub-2_task-a_nirs.snirf\) lacks C3"):
        bench.load(tmp_path, window=1)
    windows = bench.load(tmp_path, window=1, subjects="1")
    assert (list(windows.geometry), labels(windows)) == (["eeg", "fnirs"], ["x", "y", "z"])
    assert bench.load(tmp_path, window=1, channels="eeg").description.subjects == {"1": 3}


def test_other_folders_and_unfetched_files_are_explained(tmp_path):
    with pytest.raises(bench.InputError, match="not a BIDS folder"):
        bench.load(tmp_path)
    add_run(tmp_path, "sub-1_task-a", "")
    next(tmp_path.rglob("*.edf")).write_text("/annex/objects/SHA256E-s1--00.edf\n")
    with pytest.raises(bench.InputError, match="git-annex pointer"):
        bench.load(tmp_path)


@pytest.mark.parametrize("unfetched", ["*_eeg.edf", "*_events.tsv"])
@pytest.mark.parametrize("locked", [True, False])
def test_the_fetched_subjects_of_a_datalad_tree_can_be_read(tmp_path, unfetched, locked):
    for subject in ("sub-1", "sub-2"):
        add_run(tmp_path, f"{subject}_task-a", "1\t0\tleft\t1\n")
    for path in (next((tmp_path / "sub-2").rglob(unfetched)), tmp_path / "sub-2" / "sub-2_scans.tsv"):
        path.unlink(missing_ok=True)
        if locked:
            path.symlink_to("../../.git/annex/objects/aa/bb/SHA256E-s1--00")
        else:
            path.write_text("/annex/objects/SHA256E-s1--00\n")
    (tmp_path / "manifest.csv").write_text(
        "path,subject,events\n"
        + "".join(
            f"sub-{n}/eeg/sub-{n}_task-a_eeg.edf,{n},sub-{n}/eeg/sub-{n}_task-a_events.tsv\n" for n in "12"
        )
    )
    for source in (tmp_path, tmp_path / "manifest.csv"):
        assert bench.load(source, subjects="1").description.subjects == {"1": 1}
        with pytest.raises(bench.InputError, match=r"sub-2.*datalad get.*--subjects"):
            bench.load(source)


@pytest.mark.parametrize("told_by", ["scans.tsv", "times in sessions.tsv", "rows of sessions.tsv"])
def test_sessions_with_names_are_listed_as_they_were_recorded(told_by, tmp_path):
    times = {"sham": "2024-01-05T10:00:00", "active": "2024-02-01T09:00:00"}
    for seed, (session, time) in enumerate(times.items()):
        folder, name = tmp_path / f"sub-1/ses-{session}", f"sub-1_ses-{session}"
        save(make_raw(seed, seconds=12, events=()), folder / f"eeg/{name}_task-a_eeg.edf")
        (folder / f"eeg/{name}_task-a_events.tsv").write_text(HEADER + "1\t0\ta\t1\n6\t0\tb\t2\n")
        if told_by == "scans.tsv":
            (folder / f"{name}_scans.tsv").write_text(
                f"filename\tacq_time\neeg/{name}_task-a_eeg.edf\t{time}\n"
            )
    tables = {
        "times in sessions.tsv": "session_id\tacq_time\nses-active\t2024-02-01\nses-sham\t2024-01-05\n",
        "rows of sessions.tsv": "session_id\tmood\nses-sham\t3\nses-active\t4\n",
    }
    if told_by in tables:
        (tmp_path / "sub-1/sub-1_sessions.tsv").write_text(tables[told_by])
    assert bench.load(tmp_path).metadata.session.tolist() == ["sham", "sham", "active", "active"]
