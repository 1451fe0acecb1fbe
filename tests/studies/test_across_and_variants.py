"""Studies of several datasets or variants, and what their pages may claim."""

import json

import pytest
from recording_files import make_raw, write_manifest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.report.pages import page_of
from bench.report.pages.methods import data_methods

TINY = "simulated:subjects=4,trials=10,channels=4,optodes=0"


def test_several_sources_make_a_study_without_a_file(tmp_path):
    sources = [f"one={TINY},effect=4", f"two={TINY},effect=4,seed=1"]
    words = ["run", "--model", "mine=mdm,chance", "--seeds", "2", "--jobs", "1", "--out", str(tmp_path)]
    done = CliRunner().invoke(
        app, [*words, "--data", sources[0], "--data", sources[1]], catch_exceptions=False
    )
    assert "Averaged over these 2 datasets, mine is better than chance, on simulated data." in done.output
    saved = json.loads((tmp_path / "study.json").read_bytes())
    assert [pair["dataset"] for pair in saved["differences"]] == ["one", "two"]
    assert (len(saved["runs"]), saved["changes"]) == (4, [])

    same = bench.run("mine=mdm,chance", data=sources, seeds=2, out=tmp_path / "python", jobs=1)
    assert same.overall[0].model_dump(mode="json") == saved["overall"][0]


@pytest.mark.parametrize("datasets", [1, 2])
def test_a_tie_has_no_winner(datasets, tmp_path):
    sources = [f"{TINY},seed={seed}" for seed in range(datasets)]
    result = bench.study(data=sources, model="a=mdm,b=mdm", out=tmp_path, jobs=1)
    assert page_of(result).verdict.startswith(("None of 2", "Averaged over these 2 datasets, no decoder is"))


def test_a_run_names_a_best_decoder_only_if_tests_do(tmp_path):
    def verdict(models):
        return page_of(bench.run(models, data=f"{TINY},effect=4", out=tmp_path, jobs=1)).verdict

    assert "none is shown to be the best" in verdict("a=mdm,b=mdm")
    assert "than every other decoder" in verdict("mdm,chance")


def test_variants_of_a_sources_own_file_are_paired_by_subject(tmp_path):
    events = [(1.0 + 4.5 * number, ("left", "right")[number % 2]) for number in range(8)]
    write_manifest(tmp_path / "raw", [make_raw(seed, seconds=40, events=events) for seed in range(3)])
    (tmp_path / "raw" / "source.toml").write_text('source = "manifest.csv"\nband = [1, 40]\nrate = 100')
    (tmp_path / "study.toml").write_text(
        'models = ["mdm"]\ndatasets = ["raw/source.toml"]\n'
        "[variants]\nwide = {}\nmu = { band = [8, 13], window = 2 }"
    )
    result = bench.study(tmp_path / "study.toml", out=tmp_path / "out", jobs=1)
    alone = bench.run(
        "mdm", data=tmp_path / "raw/source.toml", band="8,13", window=2, out=tmp_path / "mu", jobs=1
    )
    wide, mu = result.tables[-1].rows
    assert (mu.label, mu.subjects) == ("mdm mu", alone.models["mdm"].subjects)
    assert result.differences[0].difference == pytest.approx(wide.value - mu.value)
    assert "mu (band = (8, 13), window = 2)" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_the_methods_give_a_note_that_recurs_for_each_recording_once():
    notes = [f"sub-{number}/eeg.edf was multiplied by 1e{number % 3}." for number in range(27)]
    text = data_methods(
        bench.load(TINY).described(notes=[*notes, "The mains were filtered out."]).description
    )
    assert text.count("multiplied") == 1
    assert "26 more cases" in text and "The mains were filtered out." in text


def test_the_methods_write_options_without_pythons_brackets(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw()])
    text = data_methods(bench.load(manifest, events="left=L,right=R", band="8,30").description)
    assert "events: left = L, right = R; band: 8, 30" in text
