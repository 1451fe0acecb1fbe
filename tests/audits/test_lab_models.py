"""A model as a lab keeps it: fitted on MNE's volts, with classes from the lab's repository."""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from mne.decoding import CSP, Vectorizer
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bench
from bench.audits.causes import cure_for
from bench.audits.probes import signals
from bench.audits.profile import TaskProfile
from bench.audits.reproduce import replay
from bench.audits.running.cutting import windows_for_files
from bench.audits.running.preparation import prepared
from bench.audits.running.settings import AuditSettings
from bench.sandbox.process import Failure
from bench.submission.model_file import model_file
from bench.submission.project_modules import ProjectModules
from bench.submission.worker import discovery
from tests.audits.corpus import TASK

X = signals.ordinary(TASK, 60, np.random.default_rng(0)).astype(float)
POWER = X[:, 0].var(axis=1)
Y = np.where(np.median(POWER) < POWER, "task", "rest")


def log_power(windows):
    return np.log(windows.var(axis=2))


def power_and_its_shares(windows):
    power = windows.var(axis=2)
    return np.hstack([power, power / power.sum(axis=1, keepdims=True)])


STEPS = {
    "tangent space": lambda: [Covariances("oas"), TangentSpace(), LogisticRegression()],
    "mdm": lambda: [Covariances(), MDM()],
    "csp": lambda: [CSP(), LogisticRegression()],
    "log power": lambda: [FunctionTransformer(log_power), StandardScaler(), LogisticRegression()],
    "mixed": lambda: [FunctionTransformer(power_and_its_shares), StandardScaler(), LogisticRegression()],
    "samples": lambda: [Vectorizer(), StandardScaler(), LogisticRegression()],
}


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize(("unit", "scale"), [("uV", 1), ("V", 1e-6)])
def test_a_pipeline_shows_the_unit_that_it_was_fitted_on(steps, unit, scale):
    with mne.use_log_level("ERROR"):
        model = make_pipeline(*STEPS[steps]()).fit(X * scale, Y)
    choices = [{"eeg": list(TASK.shape)}]
    assert discovery.discover(model, choices, None, unit=None)["form"]["unit"] == unit
    assert discovery.discover(model, choices, None, unit="uV")["form"]["unit"] == "uV"


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_only_code_of_the_project_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "code")
    for name in ("lab/a.py", "lab/labels.csv", "lab/.secret.py", "lab/data/b.py", "code/c.py", "src/d/e.py"):
        write(name)
    Path("lab/link.py").symlink_to(tmp_path / "lab/labels.csv")
    copies = tmp_path / "copies"
    modules = ProjectModules(tmp_path / "models", copies, hidden=tmp_path / "lab/data")
    added = [name for name in ("lab", "lab", "c", "d", "absent", "../code") if modules.add(name)]
    assert added == ["lab", "c", "d"]
    assert {path.relative_to(copies).as_posix() for path in copies.rglob("*.*")} == {
        "lab/a.py",
        "c.py",
        "d/e.py",
    }


def save_epochs(rate):
    """Three subjects' files, whose epochs begin before their events."""
    for subject, rows in enumerate(np.split(np.arange(len(X)), 3)):
        events = np.column_stack([1000 * (rows + 1), 0 * rows, 1 + (Y[rows] == "task")])
        info = mne.create_info(X.shape[1], rate, "eeg")
        epochs = mne.EpochsArray(X[rows] * 1e-6, info, events, -0.2, {"rest": 1, "task": 2}, verbose="ERROR")
        epochs.save(f"{subject}-epo.fif", verbose="ERROR")
    write("epochs.csv", "path,subject\n" + "".join(f"{subject}-epo.fif,{subject}\n" for subject in range(3)))


def test_recordings_keep_their_rate_or_take_the_geometry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_epochs(rate=100)
    epochs = AuditSettings(source="epochs.csv")
    for settings in (epochs, replace(epochs, geometry="6x120@100")):
        assert windows_for_files(settings).signal("eeg") == pytest.approx(X, abs=1e-3)
    raw = mne.io.RawArray(np.hstack(X[:10]) * 1e-6, mne.create_info(6, 100, "eeg"), verbose="ERROR")
    raw.save("a_raw.fif", verbose="ERROR")
    write("raw.csv", "path,subject,label\na_raw.fif,ann,rest\n")
    recordings = AuditSettings(source="raw.csv")
    assert windows_for_files(recordings).signal("eeg").shape == (3, 6, 400)
    assert windows_for_files(replace(recordings, geometry="6x100@50")).signal("eeg").shape == (6, 6, 100)


@pytest.fixture
def repository(launcher, tmp_path, monkeypatch):
    """Its model is a threshold in volts, and raises on a window with NaN."""
    monkeypatch.chdir(tmp_path)
    write("lab/decoders.py", "from limits import LEAST\n" + THRESHOLD)
    write("limits.py", f"LEAST = {np.median(POWER) * 1e-12}")
    Path("models").mkdir()
    Path("models/model.pkl").write_bytes(b"\x80\x02clab.decoders\nThreshold\n)\x81.")
    np.savez("data.npz", X=X, y=Y, subject=np.arange(len(X)) // 20, sfreq=120)


THRESHOLD = """
import numpy as np

class Threshold:
    classes_ = ["rest", "task"]

    def predict(self, X):
        return np.where(np.asarray_chkfinite(X)[:, 0].var(axis=1) > LEAST, "task", "rest")
"""


def test_a_model_gets_the_unit_that_is_stated(repository, launcher):
    settings = AuditSettings(geometry="6x120@120", unit="V")
    with prepared(model_file("models/model.pkl"), settings, launcher) as candidate:
        model = candidate.sandbox.load(candidate.task, convention=candidate.convention)
        assert model.stream(X.astype(np.float32)).tolist() == (Y == "task").tolist()


def test_a_labs_model_is_audited_and_held_to_its_baseline(repository, launcher):
    profile = TaskProfile(windows=100, session_windows=20)
    wrong = bench.audit("models/model.pkl", "data.npz", claim=1, profile=profile, out="wrong", jobs=1)
    assert wrong.settings["modules"] == ["lab", "limits"]
    score = wrong.check("score")
    assert "given volts, it scores 1.000" in score.summary and "--unit V" in score.advice
    (outcome,) = replay("models/model.pkl", "wrong/reproducers/adversarial.npz", launcher=launcher)
    assert "NaN" in outcome
    assert "competition" not in Path("wrong/report.html").read_text()

    shutil.copytree("wrong", "right")
    answers = pd.read_csv("wrong/predictions.csv")
    answers.assign(predicted=answers.label).to_csv("right/predictions.csv", index=False)
    write("policy.toml", '[waivers]\nadversarial = "a"\nscore = "b"\nresponsiveness = "c"')
    assert bench.gate("right", "policy.toml", zip="models/model.pkl", baseline="wrong/audit.json").passed
    assert not bench.gate("right", baseline="wrong").passed  # the policy still holds
    fallen = bench.gate("wrong", "policy.toml", baseline="right")
    assert any("changed by -0.500" in reason for reason in fallen.reasons)

    other_data = json.loads(Path("wrong/audit.json").read_text())
    other_data["data"]["sha256"] = "0" * 64
    write("wrong/audit.json", json.dumps(other_data))
    with pytest.raises(bench.InputError, match="different test windows"):
        bench.gate("right", baseline="wrong")


def test_a_long_error_is_shown_by_its_first_sentences_and_cured_by_all():
    text = f"UnpicklingError: Loading failed. {'It may be retried ' * 20}. Unsupported global: Net."
    failure = Failure(text=text, trace=f"File ...\n{text}")
    assert failure.opening == "UnpicklingError: Loading failed"
    assert "state dict" in cure_for(failure.as_error(failure.opening), is_zip=True)


def test_a_class_of_the_training_script_is_explained(launcher, tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.PROTO + b"\x02c__main__\nBandPower\n)\x81.")
    with pytest.raises(bench.InputError, match="Move that code into a module"):
        bench.audit(tmp_path / "model.pkl", out=tmp_path / "out")


@pytest.mark.parametrize(("current", "model"), [("work", "downloads"), ("home", "home/downloads")])
def test_a_model_from_outside_a_project_is_shown_none_of_its_code(current, model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / current).mkdir()
    monkeypatch.chdir(tmp_path / current)
    write("private/keys.py")
    assert not ProjectModules(tmp_path / model, tmp_path / "copies").add("private")
