"""Packaged decoders answer as the fitted ones do, need no `bench`, and pass the audit."""

import ast
import io
import zipfile

import numpy as np
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.models.base import Layout
from bench.models.registry import MODELS, get_decoder
from bench.sandbox.archive import unpack
from bench.sandbox.errors import Raised
from bench.submission.sandbox import Sandbox
from tests.audits.fixtures import EVERYTHING

DATA = "simulated:subjects=5,sessions=1,trials=24,channels=6,optodes=0,seconds=3,effect=3"
SMALL = {"epochs": 3, "blocks": 1, "width": 16, "heads": 2, "feed_forward": 16}
DECODERS = [name for name in MODELS if name != "chance" and "eeg" in get_decoder(name).modalities]
VARIANTS = [(name, {}) for name in DECODERS] + [("csp", {"align": True}), ("eegnet", {"align": True})]


def quick(name):
    return {key: value for key, value in SMALL.items() if key in type(get_decoder(name)).model_fields}


def streamed(made, windows, launcher, folder, task=None):
    """The ZIP's answers in a process that cannot import bench."""
    unpack(made.path, folder / "unpacked")
    with Sandbox(folder / "unpacked", launcher) as sandbox:
        return sandbox.load(task or made.manifest.task).stream(windows)


def fitted(made, data, rows):
    decoder = get_decoder(made.manifest.model, made.manifest.parameters)
    features = decoder.features(Layout.of(data))
    made.predictor.reset()
    values = {name: feature(data.signal("eeg")[rows]) for name, feature in features.items()}
    return made.predictor.predict_proba(values).argmax(axis=1)


@pytest.mark.parametrize(("name", "params"), VARIANTS)
def test_the_zip_gives_the_fitted_decoders_answers(name, params, launcher, tmp_path):
    data, rows = bench.load(DATA, frequencies="task1=8,task2=10"), np.arange(72)
    made = bench.package(name, data, set={name: quick(name) | params}, out=tmp_path / "entry.zip", jobs=1)
    assert np.array_equal(
        streamed(made, data.signal("eeg")[rows], launcher, tmp_path), fitted(made, data, rows)
    )
    with zipfile.ZipFile(made.path) as archive:
        nodes = list(ast.walk(ast.parse(archive.read("submission.py"))))
        dict(np.load(io.BytesIO(archive.read("weights.npz")), allow_pickle=False))  # raises on a pickle
    assert not [
        node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "bench"
    ]


@pytest.mark.parametrize("name", DECODERS if EVERYTHING else ["spectral", "riemann"])
def test_decoders_packaged_from_eegmat_pass(name, real_data, launcher, tmp_path):
    data = bench.load(f"eegmat:{real_data / 'eegmat'}")
    made = bench.package(name, data, holdout="00,01,02,03", out=tmp_path / "entry.zip")
    result = bench.audit(made.path, out=tmp_path)
    assert {check.id: check.summary for check in result.checks if check.status != "pass"} == {}
    rows = np.arange(len(data))
    assert np.array_equal(streamed(made, data.signal("eeg"), launcher, tmp_path), fitted(made, data, rows))


@pytest.mark.parametrize("name", ["spectral", "eegnet"])
def test_the_bytes_depend_only_on_the_inputs(name, tmp_path, monkeypatch):
    first = bench.package(name, DATA, set={name: quick(name)}, out=tmp_path / "a.zip")
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "another cache"))
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert (
        bench.package(name, DATA, set={name: quick(name)}, out=tmp_path / "b.zip", jobs=1).sha256
        == first.sha256
    )


def test_held_out_subjects_do_not_reach_the_weights(tmp_path):
    data = bench.load(DATA)
    subject, held = data.metadata.subject, data.metadata.subjects[1]
    weights = []
    for gain in (1, 3):
        X = data.signal("eeg") * np.where(subject == held, gain, 1)[:, None, None]
        np.savez(tmp_path / "data.npz", X=X, y=data.metadata.label, subject=subject, sfreq=120)
        made = bench.package("spectral", tmp_path / "data.npz", holdout=[held], out=tmp_path / "entry.zip")
        weights.append(zipfile.ZipFile(made.path).read("weights.npz"))
    assert weights[0] == weights[1]
    assert made.manifest.holdout_subjects == [held] and held not in made.manifest.training_subjects


@pytest.mark.parametrize("protocol", ["loso", "organiser"])
def test_the_zip_holds_the_model_that_a_run_scores(protocol, launcher, tmp_path):
    import pandas as pd

    source = DATA.replace("subjects=5", "subjects=6").replace("effect=3", "effect=0.5")
    data = bench.load(source)
    held = bench.run("spectral", protocol, source, out=tmp_path, jobs=1).models["spectral"].folds[0].test
    table = pd.read_csv(tmp_path / "predictions.csv", dtype=str).query("subject in @held")
    made = bench.package("spectral", source, holdout=held, out=tmp_path / "entry.zip")
    answers = streamed(made, data.signal("eeg")[table.row.astype(int)], launcher, tmp_path)
    assert [data.metadata.classes[answer] for answer in answers] == table.predicted.tolist()


def test_channels_are_matched_by_name_and_other_windows_refused(launcher, tmp_path):
    data = bench.load(DATA)
    made = bench.package("csp", data, out=tmp_path / "entry.zip")
    task, X = made.manifest.task, data.signal("eeg")[:24]
    reordered = task.model_copy(update={"ch_names": tuple(name.upper() for name in task.ch_names[::-1])})
    assert np.array_equal(
        streamed(made, X[:, ::-1], launcher, tmp_path, reordered), fitted(made, data, np.arange(24))
    )
    with pytest.raises(Raised, match=r"trained with sfreq = 120\.0, not 100"):
        streamed(made, X, launcher, tmp_path, task.model_copy(update={"sfreq": 100}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": "nobody"}, "Unknown subject 'nobody'"),
        ({"set": {"csp.filters": 4}}, "Unknown model"),
        ({"set": {"spectral.gamma": 4}}, "Unknown parameter"),
        ({"out": "entry.tar"}, r"\.zip"),
    ],
)
def test_unusable_arguments_write_nothing(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bench.InputError, match=message):
        bench.package("spectral", DATA, **{"out": "entry.zip"} | options)
    assert not list(tmp_path.iterdir())


def test_package_audit_and_gate_from_the_command_line(launcher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        f"package --model spectral --data {DATA} --set spectral.C=0.05 --out entry.zip",
        f"audit entry.zip --data {DATA} --out audit",
        "gate audit/audit.json --zip entry.zip",
    ):
        outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        assert "simulated" in outcome.output
