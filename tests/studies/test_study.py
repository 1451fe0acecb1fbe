import json

import numpy as np
import pytest
from typer.testing import CliRunner

import bench
from bench.api.study import study
from bench.cli import app
from bench.studies.file import load_study

TINY = "simulated:subjects=3,trials=8,channels=4,optodes=1"
GRID = f"""
models = ["csp", {{ name = "soft", model = "svm", C = 0.1 }}]
modalities = ["eeg", "fnirs"]
seeds = [0, 1]

[datasets]
planted = "{TINY},effect=3"
null = {{ source = "{TINY},effect=0", subjects = ["S01", "S02"] }}
"""
CLAIMS = f"""
models = ["csp", "chance"]
datasets = {{ mine = "{TINY.replace("=3", "=6").replace("=8", "=9")},effect=3" }}

[[tables]]
title = "Claims"
measure = "accuracy"
reference = "chance"
rows = [{{ model = "csp", claimed = {{ mine = 0.3 }} }}, {{ model = "chance", claimed = 0.99 }}]
"""


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return write


def folds(result):
    saved = [json.loads((result.folder / run.folder / "result.json").read_text()) for run in result.runs]
    return [fold for run in saved for model in run["models"].values() for fold in model["folds"]]


def test_a_grid_gives_the_scores_of_single_runs_and_resumes(file, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    begun = study(file(GRID), seed=0, out=tmp_path / "begun", jobs=1)
    result = study(file(GRID), out=tmp_path / "out", jobs=1)
    assert not any(fold["cached"] for fold in folds(begun))
    assert sum(fold["cached"] for fold in folds(result)) == len(folds(begun)) == len(folds(result)) / 2

    rows = {(row.dataset, row.label): row for row in result.tables[0].rows}
    alone = bench.run(
        "svm", data=f"{TINY},effect=3", modality="fnirs", set={"svm.C": 0.1}, out=tmp_path / "run", jobs=1
    )
    assert rows["planted", "soft fnirs"].seeds[0] == alone.models["svm"].score
    assert rows["planted", "soft fnirs"].ci95 == pytest.approx(
        alone.models["svm"].ci95
    )  # seeds add no evidence
    assert list(rows["null", "csp eeg"].subjects) == ["S01", "S02"]
    assert rows["planted", "csp fnirs"].value is None
    assert "needs eeg" in rows["planted", "csp fnirs"].note


def test_seeds_are_averaged(file, tmp_path):
    text = f'source = "{TINY},effect=0"\nseeds = [3, 4]\n[models.forest]\ntrees = 3'
    (row,) = study(file(text), out=tmp_path, jobs=1).tables[0].rows
    assert row.seeds[3] != row.seeds[4]
    assert row.value == pytest.approx(np.mean([*row.seeds.values()]))


def test_claims_are_judged_on_their_own_data_and_protocol_only(file, tmp_path):
    result = study(file(CLAIMS), out=tmp_path, jobs=1)
    csp, chance = result.tables[0].rows
    assert (csp.standing, chance.standing) == ("exceeded", "not reached")
    assert csp.claimed_difference == pytest.approx(-0.69)
    assert csp.difference.difference == pytest.approx(csp.value - chance.value)
    run = json.loads((tmp_path / result.runs[0].folder / "result.json").read_text())
    assert csp.value == pytest.approx(run["models"]["csp"]["accuracy"])
    assert csp.chance == pytest.approx(5 / 9)
    assert "reach 1 of 2 claimed figures" in (tmp_path / "report.html").read_text(encoding="utf-8")
    for change in ({"data": TINY}, {"data": f"mine={TINY}"}, {"protocol": "organiser"}):
        rows = study(file(CLAIMS), out=tmp_path, jobs=1, **change).tables[0].rows
        assert {row.standing for row in rows} == {"other data"}


def test_a_source_can_take_the_place_of_a_dataset_and_its_claims(file, real_data, tmp_path):
    text = CLAIMS.replace(
        CLAIMS.split("\n")[2], 'subjects = ["02", "03"]\ndatasets = { mine = "eegmat:absent" }'
    )
    result = study(file(text), f"eegmat:{real_data / 'eegmat'}", out=tmp_path, jobs=1)
    assert list(result.datasets["mine"].subjects) == ["02", "03"]
    assert all(row.comparable for row in result.tables[0].rows)


def test_one_command_runs_the_papers_study_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = [f"--set=*.{setting}" for setting in ("epochs=1", "blocks=1", "width=16", "trees=5")]
    done = CliRunner().invoke(app, ["run", "epect", "--data", TINY, *quick, "--out", "out", "--jobs", "1"])
    assert done.exit_code == 0, done.output
    tables = json.loads((tmp_path / "out" / "study.json").read_text())["tables"]
    assert [table["title"][:7] for table in tables[:-1]] == [f"Table {n}" for n in (2, 5, 6, 7, 8, 9)]
    assert all(row["value"] > 0 for table in tables for row in table["rows"])
    low, high = tables[0]["rows"][1]["ci95"]
    assert low < tables[0]["rows"][1]["value"] < high
    assert "0.974" in done.output
    with pytest.raises(bench.InputError, match=r"Dataset MI: .* --data simulated"):
        study("epect")


def test_the_claims_average_to_the_papers_own_averages():
    averages = [97.4, 88.6, 80.4, 97.4, 78.7, 80.2, 97.4, 70.8, 73.2, 78.7, 80.2, 83.9, 89.9, 97.4]
    rows = [row for table in load_study("epect").tables[1:] for row in table.rows]
    means = [100 * np.mean([*row.claimed.values()]) for row in rows]
    assert means == pytest.approx([*averages, 97.4, 94.4, 91.4, 89.4], abs=0.051)


def test_the_spectral_entrys_study_has_its_result_and_five_improvements(tmp_path):
    result = study("spectral-entry", TINY.replace("=3", "=5"), model="spectral,csp", out=tmp_path, jobs=1)
    claim, baselines, recall, every, nested, checks, _ = (table.rows for table in result.tables)
    assert claim[0].claimed == 0.375358
    assert baselines[1].difference.second == "spectral"
    assert list(recall[0].recall) == ["task1", "task2"]
    assert len(every[0].subjects) == len(nested[1].subjects) == 5
    assert "leakage: session-leakage" in [row.label for row in checks]
    assert any(row.label.startswith("package") for row in checks)


def test_a_study_given_as_data_runs_its_models_unless_others_are_named(file, tmp_path):
    path = str(file(f'source = "{TINY}"\nmodels = "csp, mdm"'))
    for flags, written in (([], "study.json"), (["--model", "chance"], "result.json")):
        CliRunner().invoke(
            app, ["run", "--data", path, *flags, "--out", str(tmp_path / written), "--jobs", "1"]
        )
        assert (tmp_path / written / written).is_file()
    assert "No model was given" in str(CliRunner().invoke(app, ["run"]).exception)


def test_a_failing_model_beside_the_file_costs_no_other_its_score(file, tmp_path):
    (tmp_path / "own.py").write_text(
        "import bench.models.classical.chance\n"
        "class Broken(bench.models.classical.chance.Chance, frozen=True):\n"
        "    def fit(self, training): raise RuntimeError('no')\n"
    )
    result = study(
        file(f'source = "{TINY}"\nmodels = ["own.py:Broken", "csp"]'), out=tmp_path / "out", jobs=1
    )
    broken, csp = result.tables[0].rows
    assert (broken.value, bool(csp.value)) == (None, True)
    assert "RuntimeError: no" in next(iter(result.failed.values()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no models"),
        ('models = ["cps"]', "Did you mean 'csp'"),
        ('models = ["csp", "csp"]', "listed twice"),
        ("[models.csp]\nfilter = 2", "Did you mean 'filters'"),
        ('models = ["csp"]\nmodalities = ["fnirs"]', "csp needs eeg"),
        ('models = ["csp"]\nmodalities = ["meg"]', "in `modalities 1`"),
        ('models = ["csp"]\nseeds = [-1]', "in `seeds 1`"),
        ('models = ["csp"]\nseedz = [1]', "seedz"),
        ('models = ["csp"]\nprotocol = "losso"', "Did you mean 'loso'"),
        ('models = ["csp"]\n[[tables]]\ntitle = "t"\nrows = [{ model = "mdm" }]', "listed in `models`"),
        ('models = ["csp"]\n[[tables]]\ntitle = "t"\nrows = [{ model = "csp", claimed = 97 }]', "0.973"),
    ],
)
def test_a_faulty_study_is_refused_before_anything_is_written(text, message, file, tmp_path):
    with pytest.raises(bench.InputError, match=message):
        study(file(f'source = "{TINY}"\n{text}'), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
