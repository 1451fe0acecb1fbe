"""Channels that hold no brain signal, or no signal at all."""

import mne
import numpy as np
import pytest
from recording_files import dropped, make_raw, write_manifest
from signal_formats import load_file, noise, write_snirf

import bench
from bench.data.ingest.channels import is_digital, kind_of

TIMES = np.arange(400) / 10
NO_EEG = {
    "Emotiv": "COUNTER,INTERPOLATED,RAW_CQ,CQ_AF3,GYROX,MARKER,SYNC,TIME_STAMP_s,OR_TIME_STAMP_ms,EQ_OVERALL,"
    "EEG.Counter,EEG.RawCq,CQ.AF3,POW.AF3.Theta,MOT.Q0,PM.Focus.Raw,BATTERY_PERCENT,FwBufferSize",
    "Nihon Kohden": "POL E,POL PG1,POL $A1,POL DC01,POL X1,$A2",
    "OpenBCI": "Sample Index,Accel Channel 0,Not Used,Other.1,Digital Channel 0 (D11),Analog Channel 2",
    "Muse": "timestamps,Right AUX,Marker0,HSI_TP9,HeadBandOn,Alpha_AF7",
    "others": "Time,t,label,class,trial,Unnamed: 0,Validation Indicator,x_dir,HEO,VEO,Impedance C3,DIN1",
}


@pytest.mark.parametrize("device", NO_EEG)
def test_clocks_flags_and_polygraphy_are_not_eeg(device):
    assert [name for name in NO_EEG[device].split(",") if kind_of(name, "eeg") == "eeg"] == []


def test_numbered_electrodes_are_eeg():
    names = ["EXG Channel 0", "EEG.AF3", "ch1", "Channel 12", "T1", "X1", "D17", "CB1", "PO9", "EEG 1"]
    assert [name for name in names if kind_of(name, "eeg") != "eeg"] == []


def test_a_channel_of_steps_or_a_clock_is_told_by_its_samples():
    pulses = np.zeros((20, 100))
    pulses[:, 0] = [1, 2] * 10
    clock = np.arange(2000.0).reshape(20, 100)
    assert [is_digital(channel) for channel in (pulses, clock, clock % 128, clock // 100 % 2)] == [True] * 4
    eeg, slow = noise(20, 100), np.round(50 * np.sin(clock / 300))
    assert [is_digital(channel) for channel in (eeg, eeg.round(), slow, 0 * eeg)] == [False] * 4


@pytest.mark.parametrize("measures", [(1, 2), ("HbO", "HbR")])
def test_an_empty_optode_pair_drops_no_window(tmp_path, measures):
    keys = [(pair, measure) for pair in (1, 2, 3) for measure in measures]
    values = 1e-5 + 1e-8 * noise(6, len(TIMES))
    whole = load_file(write_snirf(tmp_path / "a.snirf", dict(zip(keys, values, strict=True)), TIMES, {}), "a")
    values[2:4] = np.nan
    values[0, 205] = np.nan
    windows = load_file(
        write_snirf(tmp_path / "b.snirf", dict(zip(keys, values, strict=True)), TIMES, {}), "a"
    )
    assert (len(windows), dropped(windows)) == (9, {"holds NaN or": 1})
    expected = np.delete(whole.signal("fnirs"), 5, axis=0)
    expected[:, 2:4] = 0
    np.testing.assert_allclose(windows.signal("fnirs"), expected, atol=1e-5)
    assert any("S2_D2 hbo, S2_D2 hbr" in note for note in windows.description.notes)


def test_an_empty_electrode_is_interpolated_like_a_bad_one(tmp_path):
    marked, empty = make_raw(), make_raw()
    marked.info["bads"] = ["Cz"]
    empty[2, :] = np.nan
    signal = bench.load(write_manifest(tmp_path, [marked, empty])).signal("eeg")
    np.testing.assert_allclose(signal[4:], signal[:4], atol=1e-4)


def test_total_haemoglobin_is_left_out(tmp_path):
    hbo, hbr = 1e-8 * noise(2, len(TIMES))
    channels = {(1, "HbT"): hbo + hbr, (1, "HbO"): hbo, (1, "HbR"): hbr}
    windows = load_file(write_snirf(tmp_path / "a.snirf", channels, TIMES, {}), "a", window=40)
    assert windows.geometry["fnirs"].channels == ("S1_D1 hbo", "S1_D1 hbr")
    np.testing.assert_allclose(windows.signal("fnirs")[0], [1e6 * hbo, 1e6 * hbr], atol=1e-5)


@pytest.mark.parametrize("epoched", [False, True])
def test_a_trigger_line_under_an_electrodes_name_is_no_eeg(tmp_path, epoched):
    raw = make_raw(names=["Ch1", "Ch2", "Ch3", "Ch4"])
    raw[2, :] = 0  # a dead electrode is still one
    raw[3, :] = 1e-6 * np.isin(np.arange(raw.n_times) // 5, [300, 420])
    signal = mne.Epochs(raw, tmin=0, tmax=4, baseline=None, verbose="ERROR") if epoched else raw
    assert bench.load(write_manifest(tmp_path, [signal])).geometry["eeg"].channels == ("Ch1", "Ch2", "Ch3")
