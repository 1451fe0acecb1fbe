import mne
import numpy as np
import pytest
from recording_files import CHANNELS, make_raw, write_manifest

import bench
from bench.data.paradigms import frequencies_in_names


def flashes(seconds_apart):
    return [(1 + seconds_apart * n, "Target" if n % 6 == 0 else "NonTarget") for n in range(30)]


def test_a_paradigm_equals_its_usual_options_and_flags_override_them(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(rate=256.0)])
    usual = bench.load(manifest, paradigm="ERP").description
    assert usual.sha256 == bench.load(manifest, window=0.8, band="1,30", rate=128).description.sha256
    assert usual.paradigm_chose == {"start": 0, "window": 0.8, "band": [1, 30], "rate": 128}
    assert any("a window of 0.8 s, a band of 1-30 Hz" in note for note in usual.notes)

    changed = bench.load(manifest, paradigm="erp", start=-0.1, band="0,0").description
    assert changed.sha256 == bench.load(manifest, start=-0.1, window=0.8, rate=128).description.sha256
    assert (changed.paradigm, changed.window_start) == ("erp", -0.1)
    assert changed.paradigm_chose == {"window": 0.8, "rate": 128}


def test_a_paradigm_leaves_fnirs_its_rate(tmp_path):
    raw = make_raw(names=["S1_D1 hbo", "S1_D1 hbr"], types=["hbo", "hbr"], rate=10.0)
    windows = bench.load(write_manifest(tmp_path, [raw]), paradigm="workload")
    assert windows.geometry["fnirs"].sfreq == 10
    assert windows.description.paradigm_chose == {"start": 0, "window": 4}


def test_windows_that_are_already_cut_take_just_the_label():
    epochs = mne.Epochs(make_raw(), tmin=-0.5, tmax=2, baseline=None, verbose="ERROR")
    plain = bench.from_epochs(epochs, subject=1)
    for labelled in (bench.load(plain, paradigm="erp"), bench.from_epochs(epochs, subject=1, paradigm="erp")):
        assert labelled.folder == plain.folder
        assert (labelled.description.paradigm, labelled.description.window_start) == ("erp", -0.5)
        assert labelled.description.paradigm_chose == {}


def test_a_series_of_windows_has_no_one_start(tmp_path):
    assert (
        bench.load(write_manifest(tmp_path, [make_raw()]), window=1, span=3).description.window_start is None
    )


@pytest.mark.parametrize(
    ("names", "frequencies"),
    [
        (["rest", "13", "17", "21"], [13, 17, 21]),
        (["8", "8.2"], [8, 8.2]),
        (["17Hz", "stim_8.57 hz", "1"], [17, 8.57]),
        (["0", "10", "11", "12"], [10, 11, 12]),
        (["1", "2", "3", "4", "5"], []),
        (["11", "12", "13"], []),
        (["33024", "33025"], []),
        (["T1", "8-12Hz"], []),
    ],
)
def test_class_names_give_frequencies_and_event_codes_do_not(names, frequencies):
    assert list(frequencies_in_names(names).values()) == frequencies


def test_frequencies_come_from_the_flag_or_for_ssvep_from_names(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw(rate=256.0)])

    def frequencies(**options):
        return bench.load(manifest, **options).description.frequencies

    assert frequencies(events="left=13,right=rest") == {}
    assert frequencies(events="left=13,right=rest", paradigm="ssvep") == {"13": 13}
    assert frequencies(frequencies="Left=13 Hz,right=17") == {"left": 13, "right": 17}
    for typed, message in [
        ("up=13", "'up', which is no class"),
        ("left=13,left=17", "gives left twice"),
        ("left=13,Left=17", "'left' twice"),
        ("left=70", "Raise --rate"),
        ("left=fast", "frequencies cannot be"),
    ]:
        with pytest.raises(bench.InputError, match=message):
            frequencies(frequencies=typed)


def test_positions_are_the_files_or_else_the_standard_ones(tmp_path):
    raw = make_raw(names=["E1", "C3", "T3", "E2"])
    raw.info["chs"][0]["loc"][:3] = [0.01, 0.08, 0.05]
    positions = bench.load(write_manifest(tmp_path, [raw])).description.positions
    standard = mne.create_info(["C3", "T7"], 1.0, "eeg").set_montage("colin27_1005")
    assert list(positions) == ["E1", "C3", "T3"]
    expected = [[0.01, 0.08, 0.05], *(channel["loc"][:3] for channel in standard["chs"])]
    np.testing.assert_allclose(list(positions.values()), expected, atol=1e-5)


def test_the_facts_go_through_selections_and_windows_files(tmp_path):
    raw = make_raw(names=["E1", *CHANNELS], rate=256.0)
    raw.info["chs"][0]["loc"][:3] = [0.01, 0.08, 0.05]
    options = {"paradigm": "ssvep", "start": 0.5, "frequencies": "left=13,right=17"}
    first = bench.describe(write_manifest(tmp_path, [raw]), out=tmp_path / "windows.npz", **options)
    assert bench.load(first.file).description.facts() == first.facts()

    part = bench.load(first.file, events="right=fast", channels="front,C4", rename="E1=front").description
    assert (part.paradigm, part.window_start, part.frequencies) == ("ssvep", 0.5, {"fast": 17})
    assert part.positions == {"front": first.positions["E1"], "C4": first.positions["C4"]}
    assert bench.load(first.file, events="left=any,right=any").description.frequencies == {}


def test_a_selection_is_not_served_under_another_label():
    windows = bench.load("simulated:subjects=2,trials=4")
    for paradigm in ("erp", "cvep"):
        assert (
            bench.load(bench.load(windows, paradigm=paradigm), subjects="S01").description.paradigm
            == paradigm
        )


def test_events_much_closer_than_the_window_suggest_erp(tmp_path):
    def suggestion(folder, events, **options):
        manifest = write_manifest(tmp_path / folder, [make_raw(seconds=160, names=["Cz"], events=events)])
        return bench.load(manifest, **options).description.suggested_paradigm

    assert suggestion("fast", flashes(0.25)) == "erp"
    assert suggestion("fast", flashes(0.25), paradigm="erp") is None
    assert suggestion("slow", flashes(5)) is None
    assert suggestion("slow", flashes(5), window=2, span=4, step=0.25) is None


def test_a_subject_without_a_window_is_recorded_with_the_reason(tmp_path):
    events = [[(2, "left"), (7, "right")], [(2, "L")], [(23, "left")], [(2, "right")]]
    manifest = write_manifest(tmp_path, [make_raw(events=each) for each in events])
    windows = bench.load(manifest, events="left,right")
    lost = windows.description.lost_subjects
    assert list(lost) == ["2", "3"]
    assert lost["2"] == "no event of any class is in rec2.fif"
    assert "rec3.fif was dropped: runs past the end" in lost["3"]
    assert list(bench.load(windows, events="left").description.lost_subjects) == ["2", "3", "4"]
    assert bench.load(windows, subjects="1").description.lost_subjects == {}
    assert bench.load(manifest, events="left,right", subjects="1,4").description.lost_subjects == {}
