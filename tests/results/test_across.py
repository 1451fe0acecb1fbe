"""`bench compare` across datasets, and across preprocessing."""

import json
from dataclasses import replace

import numpy as np
import pytest
from prediction_tables import predictions
from recording_files import make_raw, write_manifest
from scipy import stats
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.report.pages import page_of
from bench.results.spreadsheet import write_predictions

EVENTS = [(1.0 + 4.5 * number, ("left", "right")[number % 2]) for number in range(8)]


@pytest.fixture
def scored(tmp_path):
    def make(name, seed, **accuracies):
        """Ten subjects, each with a skill of their own for each model."""
        random = np.random.default_rng(seed)
        tables = {
            model: predictions(random.random((10, 200)) < random.normal(accuracy, 0.06, (10, 1)))
            for model, accuracy in accuracies.items()
        }
        shifted = {model: replace(table, row=table.row + 10_000 * seed) for model, table in tables.items()}
        write_predictions(tmp_path / f"{name}.csv", ("c0", "c1"), shifted)
        return bench.score(tmp_path / f"{name}.csv", out=tmp_path / name, refitted=False)

    return make


def test_these_datasets_are_kept_apart_from_a_new_one(scored, tmp_path):
    runs = [scored("x", 1, a=0.9, b=0.6), scored("y", 2, b=0.7, a=0.72), scored("z", 3, a=0.8, b=0.68, c=0.5)]
    result = bench.compare(runs, out=tmp_path / "out")
    (overall,) = result.overall  # c has a score on one dataset only
    each = [pair for pair in result.differences if (pair.first, pair.second) == ("a", "b")]
    gaps = [run.models["a"].score - run.models["b"].score for run in runs]
    assert [pair.difference for pair in each] == list(overall.datasets.values()) == pytest.approx(gaps)
    assert overall.difference == pytest.approx(np.mean(gaps))

    reach = np.linalg.norm([np.ptp(pair.ci95) / 2 for pair in each]) / 3
    assert overall.ci95 == pytest.approx((np.mean(gaps) - reach, np.mean(gaps) + reach))
    over_datasets = stats.ttest_1samp(gaps, 0)
    assert overall.new_dataset.p == pytest.approx(over_datasets.pvalue)
    assert overall.new_dataset.ci95 == pytest.approx(tuple(over_datasets.confidence_interval()))
    assert overall.p < 0.001 and overall.new_dataset.p > 0.05
    assert overall.disagreement > 0.9

    saved = json.loads((tmp_path / "out" / "comparison.json").read_bytes())
    assert saved["overall"][0].keys() >= saved["differences"][0].keys()
    assert "left open" in page_of(result).support[1]
    assert (tmp_path / "out" / "exports" / "datasets.tex").is_file()


def test_datasets_that_agree_by_luck_are_no_surer_of_a_new_one_than_of_themselves(scored, tmp_path):
    runs = [scored(name, seed, a=0.71, b=0.7) for seed, name in enumerate("wxyz")]
    (overall,) = bench.compare(runs, out=tmp_path / "out").overall
    assert overall.new_dataset.p >= overall.p


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    raws = [make_raw(seed, seconds=40, events=EVENTS) for seed in range(4)]
    return write_manifest(tmp_path_factory.mktemp("recordings"), raws)


def test_runs_that_differ_in_preprocessing_are_paired_by_subject(manifest, tmp_path):
    plain = bench.run("mdm", data=manifest, out=tmp_path / "plain", jobs=1)
    options = {"band": "8,13", "window": 2, "span": 4, "channels": "C3,C4"}
    other = bench.run("mdm", data=manifest, out=tmp_path / "mu", jobs=1, **options)
    assert other.models["mdm"].windows == 2 * plain.models["mdm"].windows
    result = bench.compare(plain, other, out=tmp_path / "out")
    (pair,) = result.differences
    before, after = plain.models["mdm"].subjects, other.models["mdm"].subjects
    assert pair.subjects == pytest.approx({subject: before[subject] - after[subject] for subject in before})
    differences = next(iter(result.datasets.values())).preprocessing
    assert differences.keys() == options.keys()
    assert differences["band"] == {"plain": "not set", "mu": "8, 13"}

    words = ["compare", str(plain.folder), str(other.folder), "--out", str(tmp_path / "out")]
    assert "window (plain: 4; mu: 2)" in CliRunner().invoke(app, words).output
    with pytest.raises(bench.InputError, match="different test windows"):
        bench.gate(other.folder, baseline=plain.folder)


def test_datasets_that_share_recordings_count_once(manifest, tmp_path):
    runs = [
        bench.run("mdm,chance", data=manifest, subjects=subjects, out=tmp_path / subjects, jobs=1)
        for subjects in ("1,2,3", "2,3,4")
    ]
    result = bench.compare(runs, out=tmp_path / "out")
    (overall,) = result.overall
    assert (overall.independent_datasets, overall.new_dataset) == (1, None)
    assert np.ptp(overall.ci95) == pytest.approx(np.mean([np.ptp(pair.ci95) for pair in result.differences]))
    assert "shared-recordings" in result.finding_codes


def test_windows_that_were_prepared_elsewhere_are_known_by_their_labels_or_errors(tmp_path):
    random = np.random.default_rng(0)
    label, subject = np.tile([0, 1], 80), np.repeat(range(4), 40)

    def run(name, models, x):
        windows = bench.from_arrays(X=x, y=label, subject=subject, sfreq=60)
        return bench.run(models, data=windows, out=tmp_path / name, jobs=1)

    first, unrelated = 10 * random.standard_normal((2, 160, 3, 120))
    again = first + 0.1 * random.standard_normal(first.shape)
    paired = bench.compare(run("a", "mdm", first), run("b", "mdm", again), out=tmp_path / "out")
    assert "same-people-assumed" in paired.finding_codes

    runs = [run(name, "mdm,chance", x) for name, x in zip("xyz", (first, again, unrelated), strict=True)]
    result = bench.compare(runs, out=tmp_path / "out")
    assert result.overall[0].independent_datasets == 2
    assert "The datasets x, y share recordings" in result.findings[0]
