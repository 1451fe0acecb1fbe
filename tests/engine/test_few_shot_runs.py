"""The protocol few-shot, from a run's arguments to its files."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bench
from bench.core.errors import InputError
from bench.models.neural.networks import training

SMALL = "simulated:subjects=4,sessions=1,trials=40,channels=4,optodes=0,seconds=1"


def opposed(subjects=4, trials=40):
    """Each class is louder in a channel, but every other person has the two channels swapped."""
    y = np.arange(subjects * trials) % 2
    subject = np.arange(len(y)) // trials
    x = np.random.default_rng(0).normal(0, 10, (len(y), 2, 64))
    x[np.arange(len(y)), (y + subject) % 2] *= 4
    x[:, 0, 0] = np.arange(len(y)) / 100  # the row, for `Recorder`
    return {"X": x, "y": y, "subject": subject, "sfreq": 64, "onset": 5.0 * (np.arange(len(y)) % trials)}


class Recorder(BaseEstimator):
    fits = []

    def fit(self, X, y):
        self.fits.append(np.rint(100 * X[:, 0, 0]).astype(int))
        if len(y) < 4:
            raise ValueError("too few")
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def run(model, data, out, **arguments):
    return bench.run(model, "few-shot", data, out=out, jobs=1, **arguments)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run(
        "csp,forest", SMALL, tmp_path_factory.mktemp("run"), shots="2,5", seeds=2, set=["forest.trees=5"]
    )


def test_a_model_sees_the_first_trials_weighted_and_never_a_test_window(tmp_path):
    Recorder.fits.clear()
    result = run({"mine": Recorder()}, bench.from_arrays(**opposed(2)), tmp_path, shots=[1, 5])
    zero, one, one_alone, five, five_alone = Recorder.fits[:5]
    assert zero.tolist() == list(range(40, 80))
    assert np.bincount(one).tolist() == [5] * 2 + [0] * 38 + [1] * 40
    assert np.bincount(five).tolist() == [2] * 10 + [0] * 30 + [1] * 40
    assert (one_alone.tolist(), five_alone.tolist()) == ([0, 1], list(range(10)))
    shots = result.models["mine"].shots
    assert (shots[1].alone, shots[5].alone.score) == (None, 0.5)
    assert "too few" in result.findings[result.finding_codes.index("too-few-alone")]


def test_copies_of_test_windows_are_kept_out_of_calibration(tmp_path):
    arrays = opposed(2)
    arrays["X"][30] = arrays["X"][2]
    Recorder.fits.clear()
    result = run({"mine": Recorder()}, bench.from_arrays(**arrays), tmp_path, shots=[5])
    assert Recorder.fits[2].tolist() == [0, 1, *range(3, 10)]
    assert "duplicates" in result.finding_codes


def test_a_pipeline_that_takes_no_sample_weight_is_weighted_too(tmp_path):
    def log_variance(x):
        return np.log(x.var(axis=-1))

    pipeline = make_pipeline(FunctionTransformer(log_variance), LinearDiscriminantAnalysis())
    shots = run({"mine": pipeline}, bench.from_arrays(**opposed()), tmp_path, shots=[10]).models["mine"].shots
    assert shots[0].score < 0.1
    assert shots[10].score > 0.8  # unweighted, the 20 trials would lose to the 40 that oppose them
    assert shots[10].alone.score == 1


@pytest.mark.parametrize("model", ["eegnet", "module"])
def test_a_network_is_trained_once_a_fold_and_then_fine_tuned(model, tmp_path, monkeypatch):
    import torch

    class Power(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(2, 2)

        def forward(self, x):
            return self.linear(x.var(dim=-1).log())

    sizes = []
    fit_network = training.fit_network

    def counting(build, train, *others):
        sizes.append(len(train))
        return fit_network(build, train, *others)

    monkeypatch.setattr(training, "fit_network", counting)
    settings = {"epochs": 20, "learning_rate": 0.1 if model == "module" else 0.02}
    settings = {f"mine.{name}": value for name, value in settings.items()} | {"mine.tuning_epochs": 60}
    data = bench.from_arrays(**opposed(2))
    models = {"mine": Power() if model == "module" else model}
    shots = run(models, data, tmp_path / "both", shots=[2, 5], set=settings).models["mine"].shots
    assert sizes == [36, 4, 10] * 2
    assert shots[0].score <= 0.5
    assert shots[5].score > 0.75

    # No budget starts from what a smaller one has learnt.
    run(models, data, tmp_path / "one", shots=[5], set=settings)
    both, one = (
        pd.read_csv(tmp_path / name / "predictions.csv").query("shots == 5") for name in ("both", "one")
    )
    np.testing.assert_array_equal(both["p_0"], one["p_0"])


def test_no_shots_give_the_answers_of_leaving_one_subject_out(finished, tmp_path):
    bench.run("csp", "loso", SMALL, out=tmp_path)
    loso = pd.read_csv(tmp_path / "predictions.csv", index_col="row")
    zero = pd.read_csv(finished.folder / "predictions.csv").query(
        "model == 'csp' and shots == 0 and seed == 0"
    )
    np.testing.assert_allclose(zero["p_task1"], loso["p_task1"][zero["row"]])


def test_the_files_hold_every_budget_on_the_same_windows(finished):
    table = pd.read_csv(finished.folder / "predictions.csv")
    groups = table.groupby(["model", "shots", "alone", "seed"])
    assert len(groups) == 2 * 5 * 2
    assert groups["row"].apply(tuple).nunique() == 1

    saved = json.loads((finished.folder / "result.json").read_text())["models"]["forest"]
    assert list(saved["shots"]) == ["0", "2", "5"]
    assert (saved["score"], saved["ci95"]) == (saved["shots"]["5"]["score"], saved["shots"]["5"]["ci95"])
    two = table.query("model == 'forest' and shots == 2 and alone == 0")
    recalls = (two["label"] == two["predicted"]).groupby([two["subject"], two["label"]]).mean()
    assert saved["shots"]["2"]["score"] == pytest.approx(recalls.mean())
    assert saved["shots"]["2"]["gain"]["difference"] == pytest.approx(
        recalls.mean() - saved["shots"]["0"]["score"]
    )

    page = (finished.folder / "report.html").read_text()
    assert "calibration trials per class" in page
    assert "first k trials of each class (k = 0, 2 and 5)" in page


def test_scoring_the_predictions_gives_the_curve_again_and_in_another_metric(finished, tmp_path):
    scored = bench.score(finished.folder / "predictions.csv", out=tmp_path / "same")
    assert [model.shots for model in scored.models.values()] == [
        model.shots for model in finished.models.values()
    ]
    in_auc = bench.score(finished.folder / "predictions.csv", metric="auc", out=tmp_path / "auc")
    again = run("csp", SMALL, tmp_path / "run", shots="2,5", metric="auc").models["csp"]
    assert all(fold.cached for fold in again.folds)
    assert in_auc.models["csp"].shots == again.shots != finished.models["csp"].shots


def test_runs_pair_only_if_their_largest_budgets_agree(finished, tmp_path):
    same = run("csp,forest", SMALL, tmp_path / "same", shots=[5], seeds=2, set=["forest.trees=5"])
    assert bench.gate(same.folder / "result.json", baseline=finished.folder / "result.json").passed
    assert bench.compare([finished.folder, same.folder], out=tmp_path / "compared").differences
    other = run("csp", SMALL, tmp_path / "other", shots=[2])
    with pytest.raises(InputError, match="same --shots"):
        bench.compare([finished.folder, other.folder], out=tmp_path / "refused")


def test_shots_as_a_study_key_and_without_a_protocol(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f'datasets = ["{SMALL}"]\nmodels = ["csp"]\nshots = [0, 3]\n')
    [record] = bench.study(study, out=tmp_path / "study").runs
    saved = json.loads((tmp_path / "study" / record.folder / "result.json").read_text())
    assert (saved["protocol"], list(saved["models"]["csp"]["shots"])) == ("few-shot", ["0", "3"])
    assert bench.run("csp", data=SMALL, shots=3, out=tmp_path / "run").shots == [0, 3]
    with pytest.raises(InputError, match="the protocol is loso"):
        bench.run("csp", "loso", SMALL, shots=3)


def test_a_null_cohort_is_at_chance_for_every_budget(tmp_path):
    null = "simulated:subjects=6,sessions=1,trials=120,channels=4,optodes=0,seconds=1,effect=0"
    for model in run("spectral,adaptive", null, tmp_path, shots=[2, 10]).models.values():
        for point in model.shots.values():
            for score in filter(None, (point, point.alone)):
                assert score.ci95[0] <= 0.5 <= score.ci95[1]


def test_eegmat_is_called_inflated(real_data, tmp_path):
    result = run("spectral", f"eegmat:{real_data / 'eegmat'}", tmp_path, shots=[2])
    assert "inflated-curve" in result.finding_codes
    assert "2 shots, inflated" in (tmp_path / "report.html").read_text()
