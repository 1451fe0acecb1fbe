import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.engine.usual_models import usual_entries
from bench.results.paradigm import USUAL_MODELS


@pytest.mark.parametrize("paradigm", USUAL_MODELS)
def test_each_paradigms_baselines_suit_its_data(paradigm):
    entries, left_out = usual_entries(bench.load(f"simulated:subjects=2,paradigm={paradigm}"), None, None)
    assert ([entry.name for entry in entries], left_out) == (list(USUAL_MODELS[paradigm]), [])
    assert entries[-1].name == "adaptive"


def test_a_run_without_models_takes_the_paradigms_with_its_metric(tmp_path):
    source = "simulated:subjects=3,sessions=1,trials=60,channels=6,paradigm=erp"
    result = bench.run(data=source, out=tmp_path, jobs=1)
    assert (list(result.models), result.metric) == (["erp-lda", "xdawn", "adaptive"], "auc")
    assert "The usual decoders for the paradigm erp" in (tmp_path / "report.html").read_text()


def test_a_baseline_that_does_not_suit_the_data_is_left_out_with_a_note():
    windows = bench.load("simulated:subjects=2,channels=0", paradigm="workload")
    entries, left_out = usual_entries(windows, None, None)
    assert "spectral" not in [entry.name for entry in entries]
    assert left_out[0].sentence.startswith("spectral was left out.")
    with pytest.raises(bench.InputError, match="spectral"):
        usual_entries(windows, ["spectral.C=1"], None)


def test_without_a_model_or_a_paradigm_the_message_names_both(tmp_path):
    shown = CliRunner().invoke(app, ["run", "--data", "simulated:subjects=2", "--out", str(tmp_path)])
    message = f"{shown.output} {shown.exception}"
    assert shown.exit_code != 0
    assert "--model" in message
    assert "--paradigm" in message


def test_a_study_without_models_runs_each_datasets_own(tmp_path):
    small = "simulated:subjects=3,sessions=1,channels=6,optodes=0,trials=16,seconds=1"
    (tmp_path / "study.toml").write_text(
        f'[datasets]\nhands = "{small},paradigm=imagery"\ncodes = "{small},paradigm=cvep"\n'
    )
    result = bench.study(tmp_path / "study.toml", out=tmp_path / "out", jobs=1)
    ran = {run.dataset: set(run.models) for run in result.runs}
    assert ran == {"hands": {"csp", "riemann", "adaptive"}, "codes": {"trca", "adaptive"}}
