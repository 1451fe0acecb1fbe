import mne
import numpy as np
import pytest
from recording_files import CHANNELS, make_raw, write_manifest

import bench
from bench.data.ingest.channels import channel_key, kind_of, tidy


def test_every_standard_position_is_brain_and_spelled_as_mne_spells_it():
    for name in mne.channels.make_standard_montage("colin27_1005").ch_names:
        assert kind_of(name, "eeg") == "eeg"
        assert tidy(f"EEG {name.upper()}-REF") == name


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("EOG left", "eog"),
        ("hEOG", "eog"),
        ("ECG ECG", "ecg"),
        ("EMG1", "emg"),
        ("EEG A2-A1", "misc"),
        ("EXG3", "misc"),
        ("Status", "stim"),
        ("AccX", "misc"),
        ("EEG 012", "eeg"),
        ("A17", "eeg"),
        ("Fp1-F7", "eeg"),
        ("E128", "eeg"),
    ],
)
def test_names_tell_what_a_channel_is(name, kind):
    assert kind_of(name, "eeg") == kind


def test_old_and_new_names_of_a_position_match():
    assert channel_key("EEG T3") == channel_key("t7") != channel_key("T8")


@pytest.mark.parametrize("untidy", [0, 2])
def test_order_and_spelling_in_one_file_change_nothing(tmp_path, untidy):
    raws = [make_raw(seed) for seed in range(3)]
    clean = bench.load(write_manifest(tmp_path / "clean", raws))
    raws[untidy].reorder_channels(["C4", "C3", "Oz", "Cz", "Pz", "Fz"])
    raws[untidy].rename_channels({"C3": "EEG C3", "C4": "c4", "Cz": "Cz.."})
    windows = bench.load(write_manifest(tmp_path / "untidy", raws))
    assert windows.geometry["eeg"].channels == CHANNELS
    assert windows.description.sha256 == clean.description.sha256


def test_other_names_are_refused_by_subject_and_accept_a_map(tmp_path):
    numbered = [f"EEG{number}" for number in range(1, 5)]
    raws = [make_raw(0, CHANNELS[:4]), make_raw(1, numbered), make_raw(2, CHANNELS[:4])]
    manifest = write_manifest(tmp_path, raws)
    with pytest.raises(
        bench.InputError, match=r"subject 2 \(rec2.fif\) lacks C3, C4, Cz, Pz and has EEG1, EEG2"
    ):
        bench.load(manifest)
    with pytest.raises(bench.InputError, match=r"subject 2 .* lacks C3, C4"):
        bench.load(manifest, channels="C3,C4")
    flat = bench.load(manifest, rename="EEG1=C4,EEG2=C3,EEG3=Cz,EEG4=Pz")
    np.testing.assert_allclose(flat.signal("eeg")[4, 0], 1e6 * raws[1].get_data()[1, 240:720], atol=1e-4)
    own = bench.load(manifest, rename={"2": {"EEG1": "C4", "EEG2": "C3", "EEG3": "Cz", "EEG4": "Pz"}})
    assert own.description.sha256 == flat.description.sha256


def test_a_missing_channel_is_refused_unless_the_shared_ones_are_asked_for(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(0), make_raw(1), make_raw(2, CHANNELS[1:])])
    with pytest.raises(bench.InputError, match=r"(?s)subject 3 .* lacks C3.*keep the 5 that all have"):
        bench.load(manifest)
    assert bench.load(manifest, channels="shared").geometry["eeg"].channels == CHANNELS[1:]
    assert bench.load(manifest, bad_channels="c3").geometry["eeg"].channels == CHANNELS[1:]


def test_non_brain_channels_are_left_out_unless_asked_for(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(0, ["C3", "EOG left", "ECG", "C4", "VEOG"])], ".edf")
    assert bench.load(manifest).geometry["eeg"].channels == ("C3", "C4")
    assert bench.load(manifest, channels="eog").geometry["eeg"].channels == ("EOG left", "VEOG")
    assert bench.load(manifest, channels=["c4", "ecg"]).geometry["eeg"].channels == ("C4", "ECG")
    with pytest.raises(bench.InputError, match=r"no channel C5\. It has: C3, EOG left"):
        bench.load(manifest, channels="C3,C5")
