"""Studies of several datasets or variants, and what their pages may claim."""

import json

import numpy as np
import pytest
from recording_files import make_raw, write_manifest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.data.windows import Rescaling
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


def test_the_methods_count_the_rescaled_recordings_and_name_none():
    rescaled = [Rescaling(recording=f"{name}.fif", quantity="eeg", factor=1e-3) for name in "ab"]
    notes = [f"{each.sentence} Advice." for each in rescaled]
    text = data_methods(bench.load(TINY).described(notes=notes, rescaled=rescaled).description)
    assert "EEG of 2 recordings had to be multiplied by 0.001" in text and ".fif" not in text


def test_the_methods_write_options_without_pythons_brackets(tmp_path):
    manifest = write_manifest(tmp_path, [make_raw()])
    text = data_methods(bench.load(manifest, events="left=L,right=R", band="8,30").description)
    assert "events: left = L, right = R; band: 8, 30" in text


PAPER = """
models = [{ name = "ours", model = "forest", trees = 2 }, "mdm", "chance"]
grid.mdm.low = [6, 8]
against = "ours"
seeds = [0, 1]

[datasets]
one = "simulated:subjects=3,sessions=1,trials=10,channels=3,optodes=0,order=blocks"
two = "simulated:subjects=3,sessions=1,trials=10,channels=3,optodes=0,seed=1"
light = "simulated:subjects=3,sessions=1,trials=10,channels=0,optodes=1,seed=2"
"""


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "study.toml").write_text(PAPER)
    return bench.study(folder / "study.toml", out=folder / "results", jobs=1)


def test_a_finished_study_is_compared_as_it_was_run_or_in_another_metric(paper, tmp_path):
    again = bench.compare(paper, out=tmp_path / "again")
    assert {pair.second for pair in paper.differences} == {"ours"}
    assert (again.differences, again.overall) == (paper.differences, paper.overall)
    assert again.models["two/ours"].seeds == paper.tables[-1].rows[3].seeds

    # With two balanced classes, kappa is twice the balanced accuracy less one.
    kappa = bench.compare(paper.folder, metric="kappa", out=tmp_path / "kappa")
    assert kappa.models["light/ours"].score == pytest.approx(2 * paper.scores["light"]["ours"] - 1)


def test_two_studies_are_paired_dataset_by_dataset(paper, tmp_path):
    file = paper.folder.parent / "study.toml"
    fewer = bench.study(file, ["one", "two"], model="ours", channels="C3,C4", out=tmp_path / "fewer", jobs=1)
    (pair,) = bench.compare(paper, fewer, against="fewer/ours", out=tmp_path / "both").overall[:1]
    assert (pair.first, list(pair.datasets)) == ("results/ours", ["one", "two"])
    assert pair.datasets["two"] == pytest.approx(paper.scores["two"]["ours"] - fewer.scores["two"]["ours"])


def test_a_study_says_what_a_paper_needs_and_no_more(paper):
    assert page_of(paper).verdict.startswith("Averaged over the datasets that each pair shares")
    assert "order" in paper.finding_codes
    methods = (paper.folder / "exports" / "methods.md").read_text(encoding="utf-8")
    for said in ("into a random forest", "low of mdm among 6 and 8", "over 1 to 2 comparisons", "numpy"):
        assert said in methods
    assert "share recordings" not in methods

    row = paper.tables[-1].rows[0]
    cell = f"{row.value:.3f} ± {np.std(list(row.subjects.values()), ddof=1):.3f}"
    assert cell in (paper.folder / "exports" / "datasets.csv").read_text(encoding="utf-8")
    assert (paper.folder / "exports" / "datasets.pdf").is_file()


def test_windows_that_are_already_cut_go_without_a_variant_that_needs_recordings(tmp_path):
    events = [(1.0 + 4.5 * number, ("left", "right")[number % 2]) for number in range(8)]
    write_manifest(tmp_path, [make_raw(seed, seconds=40, events=events) for seed in range(3)])
    file = tmp_path / "study.toml"
    file.write_text(
        f'models = ["chance"]\n[datasets]\nraw = "manifest.csv"\ncut = "{TINY}"\n'
        "[variants]\nwide = {}\nmu = { band = [8, 13] }\n"
        '[[tables]]\ntitle = "Data"\nmeasure = "checks"\nrows = [{ check = "leakage", variant = "mu" }]'
    )
    scores = bench.study(file, out=tmp_path / "out", jobs=1).scores
    assert (list(scores["raw"]), list(scores["cut"])) == (["chance wide", "chance mu"], ["chance wide"])
    with pytest.raises(bench.InputError, match="variant mu needs recordings"):
        bench.study(file, "cut")
    with pytest.raises(bench.InputError, match="study of several datasets"):
        bench.load(file)
