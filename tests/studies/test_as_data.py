"""A study file that is given as `--data` keeps its say, beside `--model` too."""

import csv
import json

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app

SOURCE = 'source = "simulated:subjects=3,trials=8,channels=4,optodes=1"\n'


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "study.toml").write_text(SOURCE + text)
        return tmp_path / "study.toml"

    return write


def command(*words):
    done = CliRunner().invoke(app, [*map(str, words), "--jobs", "1"], catch_exceptions=False)
    assert done.exit_code == 0, done.output


ONE_RUN = """protocol = "cross-session"
seeds = [7]
modalities = ["eeg"]
metric = "kappa"
[models.small]
model = "forest"
trees = 3
"""


def test_the_files_choices_hold_for_a_single_run(file, tmp_path):
    command("run", "--data", file(ONE_RUN), "--model", "small", "--out", tmp_path / "out")
    saved = json.loads((tmp_path / "out" / "result.json").read_bytes())
    assert (saved["protocol"], saved["seed"], saved["metric"]) == ("cross-session", 7, "kappa")
    assert saved["models"]["small"]["modalities"] == ["eeg"]
    assert saved["models"]["small"]["parameters"]["trees"] == 3


def test_they_hold_in_python_too_and_flags_replace_them(file, tmp_path):
    kept = bench.run("chance", data=file(ONE_RUN), out=tmp_path / "out", jobs=1)
    assert (kept.protocol, kept.seed) == ("cross-session", 7)
    replaced = bench.run("chance", "loso", file(ONE_RUN), seed=0, out=tmp_path / "out", jobs=1)
    assert (replaced.protocol, replaced.seed, replaced.metric) == ("loso", 0, "kappa")


def test_several_seeds_are_all_run_and_several_modalities_make_a_study(file, tmp_path):
    command("run", "--data", file("seeds = [1, 5]"), "--model", "chance", "--out", tmp_path / "run")
    saved = json.loads((tmp_path / "run" / "result.json").read_bytes())
    assert list(saved["models"]["chance"]["seeds"]) == ["1", "5"]
    result = bench.run("chance", data=file('modalities = ["eeg", "fnirs"]'), out=tmp_path / "study", jobs=1)
    assert [run.modality for run in result.runs] == ["eeg", "fnirs"]


def test_the_leakage_audit_is_of_the_files_protocol(file, tmp_path):
    audit = bench.leakage(file('protocol = "cross-session"'), permutations=5, out=tmp_path / "out", jobs=1)
    assert audit.settings["protocol"] == "cross-session"


@pytest.mark.parametrize(
    ("in_file", "used"), [("organiser", "organiser"), ("cross-session", "loso"), ("few-shot", "loso")]
)
def test_an_explanation_follows_the_files_protocol_if_it_holds_subjects_out(
    file, tmp_path, monkeypatch, in_file, used
):
    # Only the plan matters here.
    monkeypatch.setattr("bench.api.explain.explain_decoder", lambda windows, entry, plan, *_: plan)
    monkeypatch.setattr("bench.api.explain.write_result", lambda *_: None)
    plan = bench.explain("csp", file(f'protocol = "{in_file}"'), out=tmp_path / "out", jobs=1)
    assert plan.protocol == used


@pytest.mark.parametrize(
    ("keys", "written"), [('paradigm = "imagery"', "result.json"), ('models = ["csp"]', "study.json")]
)
def test_without_a_model_only_a_file_that_lists_models_is_run_as_a_study(file, tmp_path, keys, written):
    command("run", "--data", file(keys), "--out", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("[!.]*.json")] == [written]


def test_package_trains_the_model_that_a_run_of_the_file_scores(file, tmp_path):
    study = file('metric = "auc"\n[models.few]\nmodel = "csp"\nfilters = 2\n[grid.few]\nlow = [20, 8]\n')
    scored = bench.run("few", data=study, out=tmp_path / "out", jobs=1).models["few"]
    made = bench.package("few", study, holdout="S01", out=tmp_path / "few.zip", jobs=1)
    assert scored.folds[0].selected == {"low": 8}
    assert (made.manifest.parameters["filters"], made.manifest.parameters["low"]) == (2, 8)
    answers = bench.predict(made.path, study, subjects="S01", trusted=True)
    with (tmp_path / "out" / "predictions.csv").open() as table:
        expected = [float(row["p_task1"]) for row in csv.DictReader(table) if row["subject"] == "S01"]
    assert answers.probability[:, 0] == pytest.approx(expected, abs=1e-6)


def test_explain_takes_the_files_model_too(file, tmp_path):
    study = file('[models.few]\nmodel = "csp"\nfilters = 2\n')
    explained = bench.explain("few", study, max_windows=10, out=tmp_path / "out", jobs=1)
    assert explained.parameters["filters"] == 2
