import json

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import cohort, with_blinks, with_broadband, with_evoked_response, with_gaze
from recording_files import make_raw, write_manifest

import bench
from bench.engine.artefacts import check
from bench.engine.plan import plan_folds
from bench.report.render.terminal import print_report
from bench.stats.cells import Cell

CODES = {"eyes", "muscle", "before-cue"}


def controls_of(data, protocol="loso", decoder_score=0.5):
    """The controls beside a decoder of two classes with this score. At chance, any lead is a finding."""
    windows = bench.from_arrays(**data) if isinstance(data, dict) else data
    correct = round(100 * decoder_score)
    cells = [Cell(subject="1", session="", context="", windows=[100, 100], correct=[correct, correct])]
    plan = plan_folds(windows, protocol, 0)
    return check.check_artefacts(windows, plan, {"decoder": cells}, "balanced-accuracy")


def found(data, protocol="loso", **arguments):
    controls = controls_of(data, protocol, **arguments)
    return {code for code, control in controls.scores.items() if control.rivals}


@pytest.fixture(scope="module")
def clean():
    return cohort("effect=1,channels=20")


def only(arrays, names):
    picks = [arrays["ch_names"].index(name) for name in names.split()]
    return arrays | {"X": arrays["X"][:, picks], "ch_names": names.split()}


def referenced(arrays, name):
    picks = slice(None) if name == "average" else [arrays["ch_names"].index(name)]
    return arrays | {"X": arrays["X"] - arrays["X"][:, picks].mean(axis=1, keepdims=True)}


@pytest.mark.parametrize("seed", range(20))
def test_cohorts_without_artefacts_have_no_finding(seed):
    paradigm = ("imagery", "erp", "ssvep", "cvep", "workload")[seed % 5]
    protocol = ("loso", "cross-session", "within-subject", "loso")[seed % 4]
    source = f"simulated:subjects=4,optodes=0,paradigm={paradigm},effect={1 + seed // 5},seed={seed}"
    controls = controls_of(bench.load(source), protocol)
    assert "muscle" in controls.scores
    assert not any(control.rivals for control in controls.scores.values())


@pytest.mark.parametrize("reference", ["average", "Cz", "Fz", "T7"])
def test_the_eyes_are_told_from_an_evoked_response_under_any_reference(clean, reference):
    assert found(referenced(with_gaze(clean, 25), reference)) == {"eyes"}
    assert found(referenced(with_blinks(clean, clean["y"] == 1), reference)) == {"eyes"}
    for place in ((0, -0.4), (0, 0.4), (0.6, -0.8)):  # a P300, a frontal wave and a visual response
        assert found(referenced(with_evoked_response(clean, *place), reference)) == set()


def test_a_response_that_reaches_the_forehead_is_set_aside_and_hides_no_gaze(clean):
    evoked = with_evoked_response(clean, 0, -0.4, microvolts=150)
    assert "response of the brain" in controls_of(only(evoked, "Fp1 Fz Cz Pz Oz")).skipped["eyes"]
    assert found(with_gaze(evoked, 25)) == {"eyes"}


@pytest.mark.parametrize("montage", ["F7 F8 C3 C4", "Fp1 Fp2 C3 C4 P7 P8 O1 O2"])
def test_gaze_is_found_on_small_montages(clean, montage):
    assert found(only(with_gaze(clean), montage)) == {"eyes"}


def test_gaze_is_found_in_channels_that_were_left_out_and_in_a_few_subjects(clean):
    gazing = with_gaze(clean)
    assert found(bench.load(bench.from_arrays(**gazing), channels="C3,Cz,C4")) == {"eyes"}
    half = np.isin(clean["subject"], ["S01", "S02"])[:, None, None]
    assert found(clean | {"X": np.where(half, gazing["X"], clean["X"])}) == {"eyes"}


def test_a_control_far_below_the_decoder_is_no_finding():
    clean = cohort("channels=20,seconds=2", subjects=8)
    weak = with_blinks(clean, (clean["y"] == 1) & (np.arange(len(clean["y"])) % 5 < 2), microvolts=80)
    eyes = controls_of(weak).scores["eyes"]
    assert eyes.above_chance
    assert found(weak, decoder_score=eyes.score) == {"eyes"}
    assert found(weak, decoder_score=1.0) == set()


def test_muscle_at_the_rim_is_found_and_high_frequencies_of_the_brain_are_not(clean):
    assert found(with_broadband(clean, -1.1, 0.1)) == {"muscle"}
    assert found(with_broadband(clean, 0, -1, microvolts=60)) == set()
    time = np.arange(clean["X"].shape[2]) / clean["sfreq"]
    flicker = 10 * np.sin(2 * np.pi * np.where(clean["y"] == 1, 34, 42)[:, None, None] * time)
    assert found(clean | {"X": clean["X"] + flicker}) == set()


def test_a_montage_that_cannot_tell_is_skipped_with_the_reason(clean):
    assert set(controls_of(only(clean, "O1 O2 Oz Pz")).skipped) == CODES
    assert "away from the forehead" in controls_of(only(with_gaze(clean), "Fp1 Fp2 F7 F8")).skipped["eyes"]
    slow = clean | {"X": clean["X"][..., ::2], "sfreq": 60}
    assert "too little above 30 Hz" in controls_of(slow).skipped["muscle"]


def test_flat_and_non_finite_channels_hide_nothing(clean):
    arrays = with_gaze(clean)
    arrays["X"][:, arrays["ch_names"].index("Fz")] = 0
    arrays["X"][:3] = np.nan
    arrays["X"][7, :, 9] = np.inf
    assert found(arrays) == {"eyes"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    names=st.sets(st.sampled_from(["Fp1", "Fp2", "F7", "F8", "Fz", "T7", "VEOG", "x"]), max_size=8),
    samples=st.sampled_from([1, 2, 3, 9, 64]),
    sfreq=st.sampled_from([1, 100, 1000]),
    scale=st.sampled_from([0, 1, 1e30]),
    regress=st.booleans(),
)
def test_no_shape_or_size_of_signal_stops_a_run(names, samples, sfreq, scale, regress):
    names = ["Cz", *sorted(names)]
    label = np.arange(96) % 2
    noise = np.random.default_rng(0).standard_normal((96, len(names), samples))
    data = scale * noise * (1 + 9 * label)[:, None, None]
    ids = {"y": label, "subject": np.arange(96) // 32}
    windows = bench.from_arrays(X=data, sfreq=sfreq, ch_names=names, tmin=-0.5, rescale=False, **ids)
    if regress and "Fp1" in names:
        windows = bench.load(windows, regress="eyes")
    controls = controls_of(windows)
    assert controls.scores.keys() | controls.skipped.keys() == CODES
    assert all(0 <= control.score <= 1 for control in controls.scores.values())


def cued(seed, spacing, effect_span, trials=40, eog=False, alternate=False):
    """A recording with a 10 Hz rhythm at C3 in one class, over `effect_span` seconds from each cue."""
    order = np.arange(trials) % 2
    label = order if alternate else np.random.default_rng(seed).permutation(order)
    onsets = 2 + spacing * np.arange(trials)
    names = ["C3", "C4", "Cz", "Pz", *(["LO"] if eog else [])]
    events = list(zip(onsets, np.array(["left", "right"])[label], strict=True))
    raw = make_raw(seed, names, onsets[-1] + 3, events=events, types=["eeg"] * 4 + ["eog"] * eog)
    for onset, code in zip(onsets, label, strict=True):
        during = (raw.times >= onset + effect_span[0]) & (raw.times < onset + effect_span[1])
        raw._data[0, during] += 2e-5 * code * np.sin(2 * np.pi * 10 * raw.times[during])
        if eog:
            raw._data[-1, during] += 5e-5 * (2 * code - 1)
    return raw


def recorded(folder, window=2, **recording):
    return bench.load(write_manifest(folder, [cued(seed, **recording) for seed in range(3)]), window=window)


def test_an_effect_that_begins_before_the_cue_is_found(tmp_path):
    early = recorded(tmp_path / "early", spacing=4, effect_span=(-1, 2))
    assert found(early) == {"before-cue"}
    bench.describe(early, out=tmp_path / "windows.npz")
    assert found(bench.load(tmp_path / "windows.npz", subjects="1,2")) == {"before-cue"}
    on_time = controls_of(recorded(tmp_path / "on time", spacing=4, effect_span=(0, 2)))
    assert not on_time.scores["before-cue"].above_chance


def test_windows_that_start_before_the_cue_serve_unless_they_follow_closely():
    early = cohort("effect=3") | {"tmin": -1.0}
    assert found(early) == {"before-cue"}
    assert "previous trial" in controls_of(early | {"onset": early["onset"] / 10}).skipped["before-cue"]


def test_the_baseline_of_epochs_serves_as_the_time_before_the_cue():
    epochs = {}
    for seed in range(3):
        raw = cued(seed, spacing=4, effect_span=(-1, 2))
        epochs[str(seed)] = mne.Epochs(raw, tmin=-0.5, tmax=2, baseline=None, preload=True, verbose="ERROR")
    assert found(bench.from_epochs(epochs)) == {"before-cue"}


@pytest.mark.parametrize(("spacing", "window"), [(0.25, 0.8), (1, 0.5), (2, 2)])
def test_the_response_to_the_previous_stimulus_is_no_finding(tmp_path, spacing, window):
    windows = recorded(tmp_path, window, spacing=spacing, effect_span=(0, spacing), alternate=True)
    assert "previous trial" in controls_of(windows).skipped["before-cue"]


def test_an_eog_channel_is_read_though_no_decoder_sees_it(tmp_path):
    windows = recorded(tmp_path, spacing=4, effect_span=(0.3, 1.5), eog=True)
    assert windows.geometry["eeg"].channels == ("C3", "C4", "Cz", "Pz")
    assert found(windows) == {"eyes"}
    assert "regressed out" in controls_of(bench.load(windows, regress="eyes")).skipped["eyes"]


def test_a_run_says_it_beside_the_score_in_the_headline_and_in_the_plot(clean, tmp_path, capsys, monkeypatch):
    windows = bench.from_arrays(**with_gaze(clean))
    result = bench.run("spectral", "loso", windows, out=tmp_path, jobs=1)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["finding_codes"] == ["eyes"]
    assert saved["controls"]["eyes"]["score"] > 0.9 > saved["controls"]["muscle"]["score"]
    assert list(saved["skipped_controls"]) == ["before-cue"]
    print_report(result)
    headline, *lines = capsys.readouterr().out.splitlines()
    assert "but eye movements alone score" in headline
    assert any(line.startswith("spectral") and " eyes " in line for line in lines)
    assert ">eye movements alone<" in (tmp_path / "report.html").read_text()

    monkeypatch.setattr(check, "_scores", None)  # the second run must not score them again
    assert bench.run("spectral", "loso", windows, out=tmp_path, jobs=1).controls == result.controls
    monkeypatch.undo()
    assert bench.run("spectral", "loso", windows, out=tmp_path, jobs=1, regress="eyes").finding_codes == []


def test_the_audit_warns_and_still_passes(clean, tmp_path):
    windows = bench.from_arrays(**with_gaze(clean))
    artefacts = bench.leakage(windows, out=tmp_path, jobs=1, permutations=5).check("artefacts")
    assert (artefacts.status, artefacts.evidence["finding_codes"]) == ("warn", ["eyes"])
    assert bench.gate(tmp_path / "audit.json").passed

    released = json.loads((tmp_path / "audit.json").read_text())
    released["checks"] = [check for check in released["checks"] if check["id"] != "artefacts"]
    (tmp_path / "released.json").write_text(json.dumps(released))
    assert bench.gate(tmp_path / "released.json").passed


def test_real_imagery_has_the_eyes_and_real_visual_responses_do_not(real_data, tmp_path):
    files = sorted((real_data / "eegmmidb").glob("*R04.edf"))
    rows = "".join(f"{path},{path.name[:4]}\n" for path in files)
    (tmp_path / "imagery.csv").write_text("path,subject\n" + rows)
    imagery = bench.load(tmp_path / "imagery.csv", events="T1=left,T2=right", rate=160)
    assert found(imagery, decoder_score=0.87) == {"eyes"}
    assert found(bench.load(real_data / "cvep.npz")) == set()
