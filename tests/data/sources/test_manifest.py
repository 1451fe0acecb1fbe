import mne
import numpy as np
import pytest
from recording_files import labels, make_raw, save, write_manifest

import bench

REAL_FILES = {
    "S001R04.edf": ("eeg", 64, {"T0": 15, "T1": 8, "T2": 7}),
    "S003R03.edf": ("eeg", 64, {"T0": 15, "T1": 7, "T2": 8}),
    "S032R03.edf": ("eeg", 64, {"T0": 15, "T1": 8, "T2": 7}),
    "record-[2012.07.06-19.02.16].gdf": ("eeg", 8, dict.fromkeys(["33024", "33025", "33026", "33027"], 8)),
    "test_bdf_stim_channel.bdf": ("eeg", 3, {"1": 4, "2": 1, "4": 1}),
    "test_epochs_onefile.set": ("eeg", 2, {"S255": 2, "S 8": 1, "S 9": 1}),
    "test_raw.set": ("eeg", 32, {"rt": 73, "square": 79}),
    "2021-10-01_002.snirf": ("fnirs", 44, {"1": 5, "2": 5}),
    "20220217_nirx_15_3_recording.snirf": ("fnirs", 26, {"1": 1, "2": 1, "4": 1}),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_of_every_format_load(tmp_path, real_data, name):
    modality, channels, classes = REAL_FILES[name]
    (tmp_path / "manifest.csv").write_text(f"path,subject\n{real_data / 'formats' / name},1\n")
    windows = bench.load(tmp_path / "manifest.csv")
    assert len(windows.geometry[modality].channels) == channels
    assert classes.items() <= windows.description.classes.items()
    spread = np.median(windows.signal(modality).std(axis=2))
    assert 1 < spread < 200 if modality == "eeg" else 1e-3 < spread < 10  # µV, or µmol/L


def test_brainvision_markers_answer_to_their_numbers(tmp_path):
    raw = make_raw(events=[(2, "Stimulus/S  1"), (8, "Stimulus/S 12"), (9, "Comment/moved")])
    manifest = write_manifest(tmp_path, [raw], ".vhdr")
    assert labels(bench.load(manifest)) == ["Stimulus/S 1", "Stimulus/S 12"]
    assert labels(bench.load(manifest, events="1=left,S12=right")) == ["left", "right"]


def test_a_file_of_epochs_gives_the_windows_of_its_recording(tmp_path):
    raw = make_raw()
    epochs = mne.Epochs(raw, tmin=-1, tmax=3, baseline=None, verbose="ERROR")
    cut, continuous = write_manifest(tmp_path / "a", [epochs]), write_manifest(tmp_path / "b", [raw])
    assert bench.load(cut).geometry["eeg"].samples == 481
    first, second = (bench.load(manifest, start=0.5, window=2) for manifest in (cut, continuous))
    assert first.description.sha256 == second.description.sha256


CLEAN = "path,subject,session,label\nraw/a.fif,01,1,rest\nraw/b.fif,01,1,task\nraw/a.fif,02,1,task\n"


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("ab"):
        save(make_raw(seed, seconds=8, events=()), tmp_path / "raw" / f"{name}.fif")
    return tmp_path


def load(folder, text):
    (folder / "manifest.csv").write_text(text, encoding="utf-8")
    return bench.load(folder / "manifest.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace("path,subject,session,label", "File,Participant ID,SESSION,Label"),
        CLEAN.replace("02,1,task", "02,1,Task"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Pilot study, March\n" + CLEAN,
        CLEAN.replace(",1,", ",1.0,"),
        CLEAN.replace(",1,", ",1E+00,"),
        CLEAN.replace("02,1,task", "02,１,task."),
        CLEAN.replace("02,1,task", "02,1,ｔａｓｋ"),
        CLEAN.replace("raw/", "raw\\"),
        CLEAN.replace("\n", ",notes\n"),
        CLEAN.replace("\n", ",NA,nan\n").replace("label,NA,nan", "label,events,context"),
    ],
)
def test_a_manifest_as_people_save_it_gives_the_clean_files_result(folder, text):
    assert load(folder, text).description.sha256 == load(folder, CLEAN).description.sha256


def test_na_may_be_a_persons_initials(folder):
    assert load(folder, CLEAN.replace("02", "NA")).metadata.subjects == ["01", "NA"]


def test_recordings_of_a_session_never_share_a_clock(folder):
    assert load(folder, CLEAN).metadata.run.tolist() == ["1", "1", "2", "2", "1", "1"]
    same_run = CLEAN.replace("session", "run")
    assert load(folder, same_run).metadata.run.tolist() == ["1", "1", "1.2", "1.2", "1", "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("b.fif", "B.fif.gz"), r"line 3: .*B.fif.gz does not exist"),
        (CLEAN.replace("02", ""), "line 4: `subject` is empty"),
        (CLEAN.replace("session", "sesion"), "If it means `session`"),
        (CLEAN.replace("01", "ann").replace("02", "Ann"), "'ann' and 'Ann'"),
        (CLEAN.replace("label", "split"), "Unknown split in .* line 2"),
        (CLEAN.replace("01,1,task", "01,,task"), "session for only some rows of subject 01"),
        (CLEAN.replace("02,1", "02,#REF!"), "line 4: `session` is #REF!"),
        (CLEAN.replace("02", "NaN"), "line 4: `subject` is empty"),
        ("time,C3,C4\n0,1.5,2\n0.01,1,2.5\n0.02,3,1\n", "table of samples, not a manifest"),
        ("path,subject\n", "lists no recordings"),
    ],
)
def test_faults_in_a_manifest_name_their_place(folder, text, message):
    with pytest.raises(bench.InputError, match=message):
        load(folder, text)
