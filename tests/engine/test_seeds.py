"""`--seeds`: each seed gives what its own run gives, and only what is random is fitted again."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bench
from bench.engine import seeds
from bench.protocols.folds import Fold, rows_of

DATA = "simulated:subjects=4,trials=8,channels=4,optodes=0"
FEW_TREES = {"forest.trees": 3}


def log_power(x):
    return np.log(x.var(axis=-1))


@pytest.fixture
def run(tmp_path):
    def make(model, name="run", protocol="loso", **flags):
        return bench.run(model, protocol, DATA, out=tmp_path / name, jobs=1, **flags)

    return make


def test_the_score_is_the_mean_of_the_single_runs_and_their_spread_widens_the_interval(run):
    forest = run("forest", set=FEW_TREES, seed=3, seeds=3).models["forest"]
    singles = {seed: run("forest", set=FEW_TREES, seed=seed).models["forest"] for seed in (3, 4, 5)}
    assert forest.seeds == pytest.approx({seed: single.score for seed, single in singles.items()})
    assert forest.score == pytest.approx(np.mean(list(forest.seeds.values())))
    assert forest.seeds_sd > 0
    estimate = forest.measured("balanced-accuracy").estimate(refitted=True)
    assert estimate.seed_error == pytest.approx(forest.seeds_sd / np.sqrt(3))
    assert forest.score - forest.ci95[0] > 3.1825 * estimate.standard_error  # Student's t for 4 subjects


def test_only_what_is_random_is_refitted(run, monkeypatch):
    fitted = []

    def counting(windows, entries, folds, settings):
        fitted.extend(entry.name for entry in entries for _ in folds)
        return evaluate(windows, entries, folds, settings)

    evaluate = seeds.evaluate
    monkeypatch.setattr(seeds, "evaluate", counting)
    mine = make_pipeline(FunctionTransformer(log_power), LogisticRegression())
    result = run({"mdm": "mdm", "mine": mine, "forest": "forest"}, set=FEW_TREES, seeds=5)
    assert (fitted.count("mdm"), fitted.count("mine"), fitted.count("forest")) == (4 + 1, 4 + 1, 5 * 4 + 1)
    single = run("mdm", "single").models["mdm"]
    assert result.models["mdm"].ci95 == single.ci95
    assert result.models["mdm"].seeds == dict.fromkeys(range(5), single.score)


def test_a_protocol_whose_split_follows_the_seed_is_run_afresh(run):
    def one_held_out(metadata, seed):
        tested = [metadata.subjects[seed], metadata.subjects[seed + 1]]
        others = [name for name in metadata.subjects if name not in tested]
        return [Fold(train=rows_of(metadata, others), test=rows_of(metadata, tested))]

    result = run("mdm,csp", protocol=one_held_out, seeds=2)
    assert (
        list(result.models["mdm"].subjects) == list(result.differences[0].subjects) == ["S01", "S02", "S03"]
    )


def test_its_files_give_score_compare_and_the_gate_the_same_figures(run, tmp_path):
    result = run("forest,mdm", set=FEW_TREES, seeds=2, metric="auc")
    scored = bench.score(result.folder, out=tmp_path / "scored")
    for name, model in result.models.items():
        assert (scored.models[name].seeds, scored.models[name].ci95) == (model.seeds, model.ci95)
    assert bench.compare(result, out=tmp_path / "compared").differences == result.differences
    assert bench.gate(result.folder, baseline=run("mdm", "single", metric="auc").folder).passed


def test_a_seed_column_that_goes_by_fold_divides_nothing(tmp_path):
    lines = [f"{subject},{label},{label},{subject + 40}" for subject in range(3) for label in "abab"]
    (tmp_path / "own.csv").write_text("\n".join(["subject,label,predicted,seed", *lines]))
    model = bench.score(tmp_path / "own.csv", out=tmp_path / "out").models["own"]
    assert (model.windows, model.seeds) == (12, {})


@pytest.mark.parametrize("count", [0, -1, 1000, []])
def test_an_unusable_number_of_seeds_is_refused(count, run):
    with pytest.raises(bench.InputError, match="seeds"):
        run("mdm", seeds=count)
