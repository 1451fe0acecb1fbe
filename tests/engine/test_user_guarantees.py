"""A user's model is scored as a built-in one is."""

from dataclasses import dataclass

import numpy as np
import pytest

import bench

SHIFTED = "simulated:subjects=4,trials=12,channels=4,optodes=0,shift=3"


def power(x):
    return np.log(x.astype(float).var(axis=-1))


@dataclass
class Nearest(bench.Predictor):
    means: np.ndarray

    def predict_proba(self, features):
        odds = np.exp(-np.linalg.norm(features["x"][:, None] - self.means, axis=-1))
        return odds / odds.sum(axis=1, keepdims=True)


def nearest_mean(function):
    class NearestMean(bench.Decoder, frozen=True):
        def features(self, layout):
            return {"x": bench.Feature(function, "eeg")}

        def fit(self, training):
            x, label = training.train.get("x"), training.train.label
            return Nearest(np.array([x[label == code].mean(axis=0) for code in range(training.classes)]))

    return NearestMean


@pytest.fixture
def run(tmp_path):
    def run(models, **options):
        return bench.run(models, "loso", SHIFTED, out=tmp_path, jobs=1, **options)

    return run


def test_a_feature_never_sees_its_batch(run):
    centred = nearest_mean(lambda x: power(x) - power(x).mean(axis=0))
    models = run({"centred": centred, "plain": nearest_mean(power)}).models
    assert models["centred"].score == 0.5  # alone, every window is its own mean
    assert models["centred"].streamed
    assert not models["plain"].streamed


def test_a_feature_that_remembers_other_windows_is_refused(run):
    seen = []

    def against_running_mean(x):
        seen.extend(power(x))
        return power(x) - np.mean(seen, axis=0)

    with pytest.raises(bench.InputError, match="other values when it meets a window again"):
        run({"running": nearest_mean(against_running_mean)})


def test_a_feature_that_cannot_find_its_file_fails_its_own_model_only(run):
    result = run({"lost": nearest_mean(lambda x: np.load("no-such-filter.npy") @ x), "mdm": "mdm"})
    assert list(result.models) == ["mdm"]
    assert "FileNotFoundError" in result.failed["lost"]


def test_a_moved_threshold_changes_the_decisions_and_not_the_probabilities(run, tmp_path):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import FixedThresholdClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    never = FixedThresholdClassifier(LogisticRegression(), threshold=1.1)
    pipelines = {
        "plain": make_pipeline(FunctionTransformer(power), LogisticRegression()),
        "never": make_pipeline(FunctionTransformer(power), never),
    }
    models = run(pipelines).models
    assert models["never"].auc == models["plain"].auc
    assert models["never"].recall == {"task1": 1, "task2": 0}
    assert bench.score(tmp_path, out=tmp_path / "again").models["never"].auc == pytest.approx(
        models["never"].auc
    )
    explained = bench.explain({"never": pipelines["never"]}, data=SHIFTED, out=tmp_path / "why", jobs=1)
    assert explained.score == 0.5


@pytest.mark.parametrize(
    ("models", "settings", "cause"),
    [
        ("a=csp,a=mdm", None, "the name 'a' to both csp and mdm"),
        (["a=csp", "a=mdm"], None, "the name 'a'"),
        ("csp,csp=mdm", None, "the name 'csp'"),
        ("csp", ["csp.filters=2", "csp.filters=4"], "both 2 and 4"),
        ("csp", ["csp.filters=2", "CSP.Filters=4"], "both 2 and 4"),
        ("csp", {"csp": {"filters": 2}, "csp.filters": 4}, "both 2 and 4"),
    ],
)
def test_a_key_with_two_values_is_refused(models, settings, cause, run):
    with pytest.raises(bench.InputError, match=cause):
        run(models, set=settings)


def test_a_key_repeated_with_one_value_loses_nothing(run):
    assert list(run("csp,CSP", set=["csp.filters=2", "csp.filters=2"]).models) == ["csp"]
