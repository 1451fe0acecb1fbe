"""What `bench run` scored is what `bench predict` answers, from raw files and with no labels."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recording_files import make_raw, save, write_manifest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from typer.testing import CliRunner

import bench
from bench.cli import app
from tests.submission.cohort import CHANNELS, EVENTS, MODELS, OPTIONS, RATE, raw_of

pytestmark = pytest.mark.usefixtures("one_launcher")
STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", MODELS)
def test_the_held_out_raw_file_gives_the_probabilities_of_its_fold(name, cohort, tmp_path):
    fold = cohort.fold(name)
    result = bench.predict(cohort.zip(name), cohort.held_out, out=tmp_path / "answers.csv")
    answers = pd.read_csv(tmp_path / "answers.csv")
    assert list(answers) == ["onset", "predicted", "p_right", "p_left", "label"]
    assert answers.label.tolist() == fold.label.tolist()
    assert result.agreement.balanced_accuracy == pytest.approx(
        balanced_accuracy_score(fold.label, fold.predicted)
    )
    assert result.agreement.auc == pytest.approx(roc_auc_score(fold.label == "left", answers.p_left))
    np.testing.assert_allclose(answers.filter(like="p_"), fold.filter(like="p_"), rtol=0, atol=1e-6)
    assert np.ptp(fold.p_left) > 1e-4
    assert answers.predicted.tolist() == fold.predicted.tolist() == result.predicted.tolist()
    np.testing.assert_allclose(answers.onset, [onset + 0.25 for onset, _ in EVENTS], atol=0.005)
    assert result.findings == []


def test_a_source_is_answered_by_session_with_state_carried_through_its_runs(cohort, tmp_path):
    raws = [raw_of(subject) for subject in (3, 1, 3)]
    manifest = write_manifest(tmp_path, raws, subject=["a", "a", "b"], run=[10, 9, 1])
    bench.predict(cohort.zip("adaptive"), manifest, out=tmp_path / "answers.csv", trusted=True)
    answers = pd.read_csv(tmp_path / "answers.csv")
    assert answers[["subject", "run"]].drop_duplicates().values.tolist() == [["a", 9], ["a", 10], ["b", 1]]
    alone = bench.predict(cohort.zip("adaptive"), cohort.held_out, trusted=True).probability[:, 1]
    np.testing.assert_allclose(answers.query("subject == 'b'").p_left, alone)
    assert not np.allclose(answers.query("run == 10").p_left, alone)

    as_windows = bench.predict(cohort.zip("adaptive"), bench.load(manifest, **OPTIONS), trusted=True)
    np.testing.assert_allclose(as_windows.probability[:, 1], answers.p_left)
    assert as_windows.label.tolist() == answers.label.tolist()
    [scored] = bench.score(tmp_path / "answers.csv", out=tmp_path / "scored").models.values()
    assert scored.balanced_accuracy == pytest.approx(as_windows.agreement.balanced_accuracy)


def test_a_labelled_recording_gives_its_class_to_every_answer(cohort, tmp_path):
    manifest = write_manifest(tmp_path, [raw_of(3), raw_of(1)], label=["T1", "Right"])
    result = bench.predict(cohort.zip("pipeline"), manifest, duration=5, trusted=True)
    assert result.label.tolist() == ["left", "left", "right", "right"]


@pytest.mark.parametrize("name", ["xdawn", "hybrid"])
def test_a_step_gives_the_windows_that_events_at_those_times_would(name, cohort, tmp_path):
    stepped = bench.predict(cohort.zip(name), cohort.held_out, step=1.5, duration=20, trusted=True)
    assert stepped.onset.tolist() == [1.5 * number for number in range(1, 13)]
    assert "1 window got no answer" in stepped.findings[0]  # the first, which reaches before the start

    raw = raw_of(3)
    raw.set_annotations(make_raw(events=[(onset - 0.25, "go") for onset in stepped.onset]).annotations)
    at_events = bench.predict(cohort.zip(name), save(raw, tmp_path / "go.fif"), events="go", trusted=True)
    if name == "xdawn":  # fNIRS at 10 Hz rounds a half sample either way
        np.testing.assert_allclose(at_events.probability, stepped.probability, atol=1e-9)
    assert at_events.onset.tolist() == stepped.onset.tolist()
    assert (set(stepped.label), set(at_events.label)) == ({""}, {"go"})
    assert stepped.agreement is None and at_events.agreement is None


@pytest.fixture(scope="module")
def followed():
    return {}


@given(
    name=st.sampled_from(["xdawn", "hybrid", "regressed"]), cuts=st.lists(st.integers(0, 2500), max_size=60)
)
def test_any_cutting_into_chunks_gives_the_answers_of_the_file(cohort, followed, name, cuts):
    if name not in followed:
        path = save(raw_of(3).crop(0, 10, include_tmax=False), cohort.folder / "short.fif")
        followed[name] = (
            bench.load_model(cohort.zip(name)),
            bench.predict(cohort.zip(name), path, step=0.8, trusted=True),
        )
    model, from_file = followed[name]
    follower = model.follow(CHANNELS, RATE, step=0.8)
    chunks = np.split(cohort.microvolts[:, :2500], sorted(cuts), axis=1)
    answers = [answer for chunk in chunks for answer in follower.push(chunk)] + follower.finish()
    assert [answer.onset for answer in answers] == from_file.onset.tolist()
    assert from_file.onset[-1] == 8  # which ends with the file
    np.testing.assert_allclose([answer.probability for answer in answers], from_file.probability, atol=1e-6)


def test_an_answer_comes_as_soon_as_the_recorded_lookahead_has_passed(cohort):
    model = bench.load_model(cohort.zip("adaptive"))
    needed = round((2 + 0.1) * RATE)  # a window, and ten samples at 100 Hz
    follower = model.follow(CHANNELS, RATE)
    assert follower.push(cohort.microvolts[:, : needed - 3]) == []
    assert len(follower.push(cohort.microvolts[:, needed - 3 : needed])) == 1


def test_other_channels_names_and_units_change_no_answer(cohort, tmp_path):
    expected = bench.predict(cohort.zip("pipeline"), cohort.held_out, trusted=True)
    raw = raw_of(3).reorder_channels(CHANNELS[::-1]).rename_channels({"C3": "EEG c3-REF", "Fz": "E7"})
    raw.add_channels([make_raw(9, ["Oz"], raw.n_times / RATE, RATE, ())], force_update_info=True)
    raw.apply_function(lambda channel: 1e6 * channel, picks=["eeg", "eog"])
    path = save(raw, tmp_path / "other.fif")
    with pytest.raises(bench.InputError, match="has no Fz to use as the reference"):
        bench.predict(cohort.zip("pipeline"), path, trusted=True)
    result = bench.predict(cohort.zip("pipeline"), path, rename="E7=Fz", trusted=True)
    np.testing.assert_allclose(result.probability, expected.probability, atol=1e-5)
    assert result.finding_codes == ["rescaled"]


def test_a_model_of_labelled_recordings_answers_a_file_from_end_to_end(tmp_path):
    raws = [make_raw(seed, events=()) for seed in range(4)]
    manifest = write_manifest(tmp_path, raws, subject=[1, 1, 2, 2], label=["rest", "task"] * 2)
    made = bench.package("csp", manifest, span=12, window=3, reject=70, out=tmp_path / "model.zip", jobs=1)
    result = bench.predict(made.path, tmp_path / "rec1.fif", reject=1000, trusted=True)
    assert result.onset.tolist() == list(range(0, 24, 3))
    as_trained = bench.predict(made.path, manifest, trusted=True)
    assert len(as_trained.onset) == len(bench.load(manifest, span=12, window=3, reject=70)) < 16
    assert "exceeds 70 µV" in as_trained.findings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"band": "8,30"}, "trained with band = 4,35, not 8,30"),
        ({"reference": "Cz"}, "trained with reference = average, not Cz"),
        ({"window": 3}, "trained with window = 2, not 3"),
        ({"regress": "eyes"}, "without --regress"),
        ({"events": "T9"}, "None of the events T9 is in rec3.fif.*--step"),
        ({"duration": 1}, "no window to answer"),
        ({"duration": -1}, "positive"),
        ({"step": 0}, "step cannot be 0"),
        ({"step": 1e-9}, "less than one of this model's samples"),
        ({"stride": 1}, "Unknown source option 'stride'"),
    ],
)
def test_unusable_options_write_nothing(options, message, cohort, tmp_path):
    with pytest.raises(bench.InputError, match=message):
        bench.predict(cohort.zip("xdawn"), cohort.held_out, out=tmp_path / "a.csv", trusted=True, **options)
    assert list(tmp_path.iterdir()) == []


def test_the_options_that_it_was_trained_with_may_be_repeated(cohort):
    again = bench.predict(cohort.zip("xdawn"), cohort.held_out, trusted=True, **OPTIONS)
    np.testing.assert_allclose(
        again.probability, bench.predict(cohort.zip("xdawn"), cohort.held_out).probability
    )


def test_the_command_writes_a_page_and_replaces_only_its_own_files(cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["predict", str(cohort.zip("xdawn")), str(cohort.held_out), "--step", "1", "--out", "a.csv"]
    for _ in range(2):
        outcome = CliRunner().invoke(app, command, catch_exceptions=False)
        assert outcome.exit_code == 0
    assert "50 answers from xdawn" in outcome.output and "Answers over time" in outcome.output
    assert "<svg" in Path("a.html").read_text()
    for name in ("b.csv", "c.html"):
        Path(name).write_text("mine")
        with pytest.raises(bench.InputError, match="not written by bench"):
            bench.predict(cohort.zip("xdawn"), cohort.held_out, out=Path(name).with_suffix(".csv"))
        assert Path(name).read_text() == "mine"


def test_a_zip_is_confined_unless_it_is_trusted(cohort, tmp_path):
    trace = tmp_path / "trace.txt"
    with (
        zipfile.ZipFile(cohort.zip("xdawn")) as packaged,
        zipfile.ZipFile(tmp_path / "model.zip", "w") as edited,
    ):
        for name in packaged.namelist():
            extra = f"\nopen({str(trace)!r}, 'w').close()\n" if name == "submission.py" else ""
            edited.writestr(name, packaged.read(name) + extra.encode())
    with pytest.raises(bench.InputError, match=r"model\.zip failed"):
        bench.predict(tmp_path / "model.zip", cohort.held_out)
    assert not trace.exists()
    bench.predict(tmp_path / "model.zip", cohort.held_out, trusted=True)
    assert trace.exists()


def test_a_moved_threshold_decides_as_in_the_run(tmp_path):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import FixedThresholdClassifier

    data = "simulated:subjects=2,sessions=1,trials=12,channels=2,optodes=0,seconds=1"
    eager = FixedThresholdClassifier(LogisticRegression(C=1e-6), threshold=0.01)
    made = bench.package(eager, data, out=tmp_path / "model.zip", jobs=1)
    for trusted in (False, True):
        result = bench.predict(made.path, data, trusted=trusted)
        assert set(result.predicted) == {result.classes[1]} and (result.probability[:, 1] < 0.5).any()


@pytest.mark.parametrize("trusted", [False, True])
def test_a_zip_of_the_first_release_predicts_and_says_what_it_does_not_know(trusted, tmp_path):
    model = bench.load_model(STORED / "1/entry.zip")
    task = model.manifest.task
    raw = make_raw(names=task.ch_names, rate=task.sfreq, seconds=3 * task.seconds, events=())
    result = bench.predict(STORED / "1/entry.zip", save(raw, tmp_path / "new.fif"), trusted=trusted)
    windows = np.stack(np.split(1e6 * raw.get_data(), 3, axis=1))
    np.testing.assert_allclose(result.probability, model.predict_proba(windows), atol=1e-6)
    assert result.finding_codes == ["unknown-preparation"]


def test_a_stored_zip_that_records_its_input_gives_the_stored_answers(cohort):
    stored = pd.read_csv(STORED / "2/answers.csv")
    result = bench.predict(STORED / "2/pipeline.zip", cohort.held_out, trusted=True)
    assert (result.onset.tolist(), result.predicted.tolist()) == (
        stored.onset.tolist(),
        stored.predicted.tolist(),
    )
    np.testing.assert_allclose(result.probability, stored.filter(like="p_"), atol=1e-5)
