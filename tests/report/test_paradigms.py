"""What a paradigm adds to a result, in the terminal and on the page."""

import json

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.report.pages.methods import run_methods
from bench.stats.transfer_rate import bits_per_selection


def test_erp_is_scored_in_auc_beside_balanced_accuracy_unless_a_metric_is_given(tmp_path):
    data = "simulated:paradigm=erp,subjects=3,sessions=1,trials=60,channels=4,optodes=0"
    words = ["run", "--model", "erp-lda", "--data", data, "--jobs", "1", "--out", str(tmp_path)]
    terminal = CliRunner().invoke(app, words, catch_exceptions=False).output
    saved = json.loads((tmp_path / "result.json").read_bytes())
    model = saved["models"]["erp-lda"]
    assert (saved["metric"], model["score"]) == ("auc", model["by_metric"]["auc"])
    assert f"Its balanced accuracy is {model['by_metric']['balanced-accuracy']:.3f}" in terminal
    assert " ".join(f"{share:.2f}" for share in model["recall"].values()) in terminal

    other = bench.run("erp-lda", data=data, metric="kappa", out=tmp_path, jobs=1)
    assert other.models["erp-lda"].score == model["by_metric"]["kappa"]
    assert "usual one" not in run_methods(other)


def test_forty_classes_fit_a_terminal_and_the_transfer_rate_states_its_time(tmp_path):
    data = "simulated:paradigm=ssvep,classes=40,subjects=3,sessions=1,trials=80,channels=4,optodes=0"
    words = ["run", "--model", "cca,chance", "--data", data, "--jobs", "1", "--out", str(tmp_path)]
    terminal = CliRunner().invoke(app, words, catch_exceptions=False).output
    saved = json.loads((tmp_path / "result.json").read_bytes())
    eeg, model = saved["data"]["modalities"]["eeg"], saved["models"]["cca"]
    seconds = eeg["samples"] / eeg["sfreq"] + 0.5
    rates = [bits_per_selection(score, 40) * 60 / seconds for score in model["subjects"].values()]
    assert model["transfer_rate"]["bits_per_minute"] == pytest.approx(sum(rates) / 3)
    assert max(rates) > 0
    for shown in (terminal, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert f"assumes {seconds:.3g} s per selection" in shown
    assert max(len(line) for line in terminal.splitlines() if line.startswith("─")) <= 80
