"""Warnings are true, and are seen."""

import json

import numpy as np
import pytest
from prediction_tables import first_right, predictions
from recording_files import make_raw, write_manifest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.results.run import RunResult
from bench.results.score_findings import score_findings
from bench.stats.summary import summarise

SOUND = [48, 50, 46, 49, 47, 51, 48]  # of 60 windows, in seven subjects


def findings_of(**counts_by_model):
    models = {
        name: summarise(predictions(first_right(counts, 60)), refitted=True)
        for name, counts in counts_by_model.items()
    }
    return {finding.code: finding.sentence for finding in score_findings(models, refitted=True)}


def test_a_subject_who_mirrors_the_others_is_pointed_out():
    found = findings_of(csp=[*SOUND, 11], mdm=[*SOUND, 20], chance=[30] * 8)
    assert "subject S7" in found["swapped-labels"]


def test_two_swapped_subjects_do_not_hide_each_other():
    found = findings_of(csp=[*SOUND[:4], 11, 12])
    assert "S4" in found["swapped-labels"] and "S5" in found["swapped-labels"]


@pytest.mark.parametrize(
    "counts_by_model",
    [
        {"weak": [*SOUND, 14], "strong": [*SOUND, 42]},  # another decoder scores 0.70 there
        {"weak": [30, 29, 31, 30, 28, 32, 30, 14]},  # it decodes nobody, so it says nothing of labels
        {"weak": [56, 22, 45, 33, 52, 27, 40, 16]},  # people differ this much
    ],
)
def test_a_weak_decoder_on_one_subject_accuses_no_labels(counts_by_model):
    assert "swapped-labels" not in findings_of(**counts_by_model)


def test_labels_are_not_blamed_for_one_inverted_decoder_beside_a_sound_one():
    inverted = [60 - count for count in SOUND]
    assert "labels" in findings_of(mine=inverted)["below-chance"]
    assert "labels" not in findings_of(mine=inverted, csp=SOUND)["below-chance"]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Subject 2 is stored in the wrong unit, 3 spells the events otherwise, and 4 has a bad span."""
    events = [(2.0 + 5 * number, ("left", "right")[number % 2]) for number in range(8)]
    raws = [make_raw(seed, seconds=44, events=events) for seed in range(4)]
    raws[1].apply_function(lambda volts: volts * 1e6)
    raws[2].annotations.rename({"left": "L", "right": "R"})
    raws[3].annotations.append(1, 9, "BAD_move")
    return write_manifest(tmp_path_factory.mktemp("troubled"), raws)


@pytest.mark.parametrize(
    "command", [["run", "--model", "mdm"], ["leakage", "--permutations", "5"]], ids=lambda words: words[0]
)
def test_a_lost_subject_drops_and_a_rescaling_are_in_the_terminal_and_on_the_page(
    command, troubled, tmp_path
):
    flags = ["--data", str(troubled), "--events", "left,right", "--jobs", "1", "--out", str(tmp_path)]
    terminal = CliRunner().invoke(app, [*command, *flags], catch_exceptions=False).output
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for shown in (terminal, page):
        for words in ("Subject 3", "rec3.fif", "rec2.fif was multiplied", "2 of 24 windows were dropped"):
            assert words in shown


def test_each_finding_has_its_code_in_the_file(troubled, tmp_path):
    result = bench.run("chance", data=troubled, events="left,right", out=tmp_path, jobs=1)
    saved = json.loads((tmp_path / "result.json").read_bytes())
    sentences = dict(zip(saved["finding_codes"], saved["findings"], strict=True))
    assert "rec3.fif" in sentences["lost-subject"]
    assert "rec2.fif" in sentences["rescaled"]
    assert "rec4.fif" in sentences["dropped-windows"]
    assert result.findings == saved["findings"]

    del saved["finding_codes"], saved["finding_severities"]  # as the first release wrote it
    assert RunResult.model_validate(saved).finding_codes == ["uncoded"] * len(saved["findings"])


def test_a_comparison_repeats_the_warnings_of_its_runs(troubled, tmp_path):
    run = bench.run("chance,mdm", data=troubled, events="left,right", out=tmp_path / "run", jobs=1)
    assert "lost-subject" in bench.compare(run, out=tmp_path / "comparison").finding_codes


def test_flashes_in_quick_succession_suggest_their_paradigm(tmp_path):
    label = np.random.default_rng(0).permutation(np.arange(60) % 4 == 0)
    events = [(1 + 0.25 * number, ("other", "target")[int(each)]) for number, each in enumerate(label)]
    manifest = write_manifest(tmp_path, [make_raw(seed, events=events) for seed in range(2)])
    assert "--paradigm erp" in CliRunner().invoke(app, ["data", str(manifest)]).output
    assert "paradigm" in bench.run("chance", data=manifest, out=tmp_path / "run", jobs=1).finding_codes
