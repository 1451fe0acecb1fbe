import shutil
import struct
import sys

import mne
import numpy as np
import pytest
from recording_files import ALTERNATING, dropped, labels, make_raw, save
from scipy.io import savemat
from signal_formats import load_file, noise, write_edf, write_snirf

import bench
from bench.data.ingest.readers import is_recording
from bench.data.ingest.sidecars import SignalFile


def test_brainvision_comments_are_the_events_and_bad_spans_that_mne_exported(tmp_path):
    path = save(make_raw(events=[*ALTERNATING, (8, "BAD_blink", 0.5)]), tmp_path / "a.vhdr")
    windows = load_file(path)
    assert (labels(windows), dropped(windows)) == (["left", "left", "right"], {"overlaps a span": 1})
    assert labels(load_file(path, events="Comment/left=a,right=b")) == ["a", "a", "b"]


def test_an_operators_comment_among_stimuli_is_cut_only_if_it_is_named(tmp_path):
    events = [(1, "Stimulus/S  1"), (6, "Stimulus/S  2"), (11, "moved"), (12, "actiCAP Data On")]
    path = save(make_raw(events=events), tmp_path / "a.vhdr")
    assert any("names them: moved (1)." in note for note in load_file(path).description.notes)
    assert labels(load_file(path, events="1=still,moved=moved")) == ["still", "moved"]


def test_renumbered_brainvision_files_keep_their_own_samples_and_markers(tmp_path):
    expected = []
    for number in (2, 1):
        path = save(make_raw(number, events=ALTERNATING[number:]), tmp_path / f"s{number}.vhdr")
        expected.append(load_file(path).description.sha256)
        for suffix in (".vhdr", ".eeg", ".vmrk"):
            path.with_suffix(suffix).rename(tmp_path / f"s{number + 1}{suffix}")
    assert [load_file(tmp_path / f"s{number}.vhdr").description.sha256 for number in (3, 2)] == expected
    (tmp_path / "s2.eeg").unlink()
    with pytest.raises(bench.InputError, match=r"samples are in s1.eeg, which is not beside it.* as s2.eeg"):
        load_file(tmp_path / "s2.vhdr")


def write_set(path, samples, events, data_file=None, start=0.0):
    """`samples` are (C, T) or (C, T, epochs) at 100 Hz, and `events` (type, latency)."""
    fields = {"nbchan": len(samples), "pnts": samples.shape[1], "trials": np.atleast_3d(samples).shape[2]}
    fields |= {"srate": 100.0, "xmin": start, "xmax": start + (samples.shape[1] - 1) / 100}
    fields["chanlocs"] = np.array([("C3",), ("C4",)], [("labels", object)])
    fields["event"] = np.array(events, [("type", object), ("latency", float)])
    fields["data"] = data_file or samples
    if data_file:
        samples.T.astype("<f4").tofile(path.with_name(data_file))
    savemat(path, {"EEG": fields}, appendmat=False)
    return path


def test_an_eeglab_epochs_class_is_its_event_at_time_zero(tmp_path):
    samples = noise(2, 400).reshape(2, 100, 4)
    events = [("fix", 5), ("left", 21), ("rt", 70), ("right", 121.4), ("rt", 180), ("rt", 260)]
    events += [("rt", 302), ("left", 321)]
    windows = load_file(write_set(tmp_path / "a.set", samples, events, start=-0.2), rate=100)
    assert (labels(windows), dropped(windows)) == (["left", "right", "left"], {"its epoch has": 1})
    np.testing.assert_allclose(windows.signal("eeg"), samples.transpose(2, 0, 1)[[0, 1, 3]], atol=1e-4)


def test_eeglab_in_matlabs_hdf5_format_reads_as_in_the_older_one(tmp_path):
    import h5py

    def store(group, name, value):
        is_text = isinstance(value, str)
        stored = np.array([list(value.encode())], "u2").T if is_text else np.array([[value]], float)
        dataset = group.create_dataset(name, data=stored)
        dataset.attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")
        return dataset.ref

    old = write_set(tmp_path / "old.set", noise(2, 1000), [("a", 101), ("b", 501)], "old.fdt")
    with h5py.File(tmp_path / "new.set", "w", userblock_size=512) as file:
        scalars = {"nbchan": 2, "pnts": 1000, "trials": 1, "srate": 100, "xmin": 0, "data": "old.fdt"}
        for name, value in scalars.items():
            store(file.require_group("EEG"), name, value)
        cells = file.create_group("#refs#")
        columns = {"chanlocs/labels": ["C3", "C4"], "event/type": ["a", "b"], "event/latency": [101, 501]}
        for name, values in columns.items():
            links = [[store(cells, str(len(cells)), value)] for value in values]
            file[f"EEG/{name}"] = np.array(links, h5py.ref_dtype)
        for name in ("EEG", "EEG/chanlocs", "EEG/event"):
            file[name].attrs["MATLAB_class"] = np.bytes_("struct")
    with (tmp_path / "new.set").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert load_file(tmp_path / "new.set").description.sha256 == load_file(old).description.sha256
    assert tmp_path / "old.fdt" in SignalFile(tmp_path / "new.set").files()


def test_a_renamed_eeglab_file_keeps_its_own_samples(tmp_path):
    path = write_set(tmp_path / "a.set", noise(2, 1000), [("a", 101), ("b", 501)], "a.fdt")
    expected = load_file(path).description.sha256
    for suffix in (".set", ".fdt"):
        path.with_suffix(suffix).rename(tmp_path / f"b{suffix}")
    write_set(path, noise(2, 1000, seed=1), [("a", 101), ("b", 501)], "a.fdt")
    assert load_file(tmp_path / "b.set").description.sha256 == expected


@pytest.mark.parametrize("named", [True, False])
def test_mnes_events_file_counts_samples_from_before_a_crop(tmp_path, named):
    raw = make_raw(events=()).crop(3)
    path = save(raw, tmp_path / "a_raw.fif")
    name = "other-eve.fif" if named else "a-eve.fif"
    for codes in ([1, 2], [2, 1]):  # the cache must see the change
        events = np.column_stack([[600, 1500], [0, 0], codes])
        mne.write_events(tmp_path / name, events, overwrite=True, verbose="ERROR")
        windows = load_file(path, events_file=name if named else "")
        assert labels(windows) == list(map(str, codes))
    epochs = mne.Epochs(raw, events, tmin=0, tmax=4 - 1 / 120, baseline=None, verbose="ERROR")
    np.testing.assert_allclose(windows.signal("eeg"), 1e6 * epochs.get_data(verbose="ERROR"), atol=1e-4)


def write_mff(path, samples, events):
    """Through EGI's own library, for a net of 32 electrodes and its reference, at 250 Hz."""
    from datetime import UTC, datetime, timedelta

    from mffpy import Writer
    from mffpy.bin_writer import BinWriter

    start = datetime(2020, 1, 1, tzinfo=UTC)
    signal = BinWriter(sampling_rate=250, data_type="EEG")
    signal.add_block(samples.astype(np.float32))
    writer = Writer(str(path), overwrite=True)
    writer.addxml("fileInfo", recordTime=start)
    writer.add_coordinates_and_sensor_layout("HydroCel GSN 32 1.0")
    writer.addbin(signal)
    listed = [
        {"beginTime": start + timedelta(seconds=at), "duration": 1000, "code": code} for at, code in events
    ]
    writer.addxml("eventTrack", filename="Events_ECI.xml", name="ECI", trackType="STIM", events=listed)
    writer.write()
    return path


def test_an_egi_folder_is_read_and_the_cache_sees_inside_it(tmp_path):
    samples = noise(33, 1500)
    for codes in (["left", "rght"], ["rght", "left"]):
        path = write_mff(tmp_path / "a.mff", samples, zip([1, 3], codes, strict=True))
        windows = load_file(path, window=1, rate=250)
        assert labels(windows) == codes
    np.testing.assert_allclose(windows.signal("eeg"), [samples[:, 250:500], samples[:, 750:1000]], atol=1e-3)


def write_cnt(path, digits, events, stated_samples):
    """(C, T) digits of 0.1 µV at 250 Hz. `events` are (sample, code)."""
    header = bytearray(900 + 75 * len(digits))
    struct.pack_into("<H", header, 370, len(digits))
    struct.pack_into("<H", header, 376, 250)
    struct.pack_into("<i", header, 864, stated_samples)
    struct.pack_into("<i", header, 886, len(header) + digits.nbytes)
    for number, name in enumerate(["C3", "C4", "CZ", "PZ", "VEO"]):
        first = 900 + 75 * number
        header[first : first + len(name)] = name.encode()
        struct.pack_into("<2f", header, first + 19, np.cos(number), np.sin(number))
        struct.pack_into("<f", header, first + 59, 20.48)
        struct.pack_into("<f", header, first + 71, 1)
    row = digits[:, 0].nbytes
    table = b"".join(struct.pack("<HBBl", code, 0, 0, len(header) + row * (at + 1)) for at, code in events)
    path.write_bytes(header + digits.T.tobytes() + struct.pack("<Bll", 1, len(table), 0) + table)
    return path


@pytest.mark.parametrize("kind", ["<i2", "<i4"])
@pytest.mark.parametrize("stated_samples", [1500, 0, 777])
def test_neuroscan_is_read_in_either_width_whatever_length_its_header_states(tmp_path, kind, stated_samples):
    digits = (10 * noise(5, 1500)).round().astype(kind)
    path = write_cnt(tmp_path / "a.cnt", digits, [(250, 7), (1200, 9)], stated_samples)
    windows = load_file(path, window=1, rate=250)
    assert (labels(windows), windows.geometry["eeg"].channels) == (["7", "9"], ("C3", "C4", "Cz", "Pz"))
    np.testing.assert_allclose(
        10 * windows.signal("eeg"), [digits[:4, 250:500], digits[:4, 1200:1450]], atol=0.01
    )


@pytest.mark.parametrize("name", ["2021-10-01_002.snirf", "20220217_nirx_15_3_recording.snirf"])
def test_real_snirf_files_read_as_in_mne(real_data, name):
    from mne.preprocessing import nirs

    with mne.use_log_level("ERROR"):
        track = SignalFile(real_data / "formats" / name).open()["fnirs"]
        raw = mne.io.read_raw_snirf(real_data / "formats" / name)
        expected = nirs.beer_lambert_law(nirs.optical_density(raw))
    assert track.signal.ch_names == expected.ch_names
    assert track.signal.info["sfreq"] == pytest.approx(raw.info["sfreq"])
    np.testing.assert_allclose(np.diff(track.signal.get_data()), np.diff(expected.get_data()), atol=1e-15)
    np.testing.assert_allclose([marker.onset for marker in track.markers], raw.annotations.onset, atol=1e-6)


def test_the_cache_depends_on_the_side_files_of_nirx_and_nihon_kohden(tmp_path):
    nirx = ["n.evt", "n.hdr", "n.inf", "n.wl1", "n.wl2", "n_config.txt", "n_probeInfo.mat"]
    nihon = ["k.21E", "k.EEG", "k.LOG", "k.PNT"]
    for name in (*nirx, *nihon, "photo.jpg"):
        (tmp_path / name).touch()
    for listed, expected in ((tmp_path / "n.hdr", nirx), (tmp_path, nirx), (tmp_path / "k.EEG", nihon)):
        assert sorted(file.name for file in SignalFile(listed).files()) == expected


def test_the_encoding_goes_to_the_reader_and_is_not_guessed(tmp_path):
    events = [(1, "Füße"), (5, "Hände")]
    path = write_edf(tmp_path / "a.edf", {"C3": noise(1, 1000)[0]}, range(10), events, "latin-1")
    with pytest.raises(bench.InputError, match=r"text is not in utf-8.*--encoding"):
        load_file(path)
    assert labels(load_file(path, encoding="latin-1")) == ["Füße", "Hände"]


def test_a_bdf_file_under_the_suffix_of_edf_is_read_as_what_it_is(tmp_path):
    path = write_edf(tmp_path / "a.bdf", {"C3": noise(1, 1000)[0]}, range(10), [(1, "a"), (5, "b")])
    copy = shutil.copy(path, tmp_path / "a.edf")
    assert load_file(copy).description.sha256 == load_file(path).description.sha256


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mat", b"MATLAB 5.0", "MATLAB file.*from_arrays"),
        ("a.xlsx", b"PK", "Save it as CSV"),
        ("a.zip", b"PK", "Unpack"),
        ("a.fdt", b"1", "the .set file"),
        ("b.eeg", b"1", "List its header, b.vhdr"),
        ("a.poly5", b"1", "no reader for the file type .poly5. Export it as EDF"),
        ("a.edf", b"", "is empty"),
        ("a.edf", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.fif", b"<!DOCTYPE html>", "web page"),
        ("a.txt", b"Notes on the session\nAll went well\n", "no table of samples"),
    ],
)
def test_a_refusal_names_the_cause_and_a_way_forward(tmp_path, name, content, cause):
    (tmp_path / "b.vhdr").touch()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(bench.InputError, match=cause) as refusal:
        load_file(tmp_path / name)
    assert not {"damaged", "repair"} & set(str(refusal.value).lower().split())


def test_a_reader_that_lacks_a_package_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "antio", None)
    (tmp_path / "a.cnt").write_bytes(b"RIFF" + bytes(1000))
    with pytest.raises(bench.InputError, match="without the package antio"):
        load_file(tmp_path / "a.cnt")


def test_recordings_are_told_from_their_side_files(tmp_path):
    save(make_raw(), tmp_path / "a.vhdr")
    for name in ("b_raw.fif", "b_raw-1.fif", "b-eve.fif", "._c.edf", "c.edf", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "samples.csv").write_text("time,C3\n0.0,1.5\n0.1,2.5\n")
    (tmp_path / "events.csv").write_text("onset,value\n0.0,1\n0.1,2\n")
    found = sorted(path.name for path in tmp_path.iterdir() if is_recording(path))
    assert found == ["a.vhdr", "b_raw.fif", "c.edf", "samples.csv"]


def test_snirf_with_its_measurements_in_arrays_reads_as_with_a_group_for_each(tmp_path):
    import h5py

    channels = dict(zip([(1, "HbO"), (1, "HbR")], 1e-8 * noise(2, 100), strict=True))
    path = write_snirf(tmp_path / "a.snirf", channels, np.arange(100) / 10, {"a": [1], "b": [5]})
    expected = load_file(path).description.sha256
    with h5py.File(path, "r+") as file:
        data = file["nirs/data1"]
        for field in data["measurementList1"]:
            data[f"measurementLists/{field}"] = [data[f"measurementList{n}/{field}"][()] for n in (1, 2)]
        del data["measurementList1"], data["measurementList2"]
        file.move("nirs", "nirs1")
    assert load_file(path).description.sha256 == expected


def test_renamed_eeglab_epochs_are_not_read_from_another_recordings_file(tmp_path):
    samples, events = noise(2, 200).reshape(2, 100, 2), [("a", 1), ("b", 101)]
    path = write_set(tmp_path / "a.set", samples, events, "a.fdt")
    expected = load_file(path).description.sha256
    for suffix in (".set", ".fdt"):
        path.with_suffix(suffix).rename(tmp_path / f"b{suffix}")
    assert load_file(tmp_path / "b.set").description.sha256 == expected
    write_set(path, 2 * samples, events, "a.fdt")
    with pytest.raises(bench.InputError, match=r"names a.fdt.* b.fdt"):
        load_file(tmp_path / "b.set", window=0.5)
