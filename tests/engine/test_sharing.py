"""Steps that folds share, and batches at test time, never change what a stream would get."""

import functools
import os

import numpy as np
import pytest
from pyriemann.channelselection import FlatChannelRemover
from pyriemann.estimation import Covariances, XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bench
from bench.engine import job, sharing
from bench.engine.entries import make_entries
from bench.engine.evaluate import RunSettings, evaluate
from bench.models.adapters.estimator import output_name
from bench.models.adapters.inspection import is_library_code
from bench.protocols.registry import get_protocol, make_folds

TRIALS = 30
ODD_ROW = 2 * TRIALS + 22  # late in the last session, and among no sample of probes


@pytest.fixture(scope="module")
def windows():
    random = np.random.default_rng(0)
    x = 10 * random.standard_normal((3 * TRIALS, 3, 40))
    label = np.arange(len(x)) % 2
    x[label == 1, 0] *= 1.3
    x[ODD_ROW] *= 8
    subject = np.repeat(["a", "b", "c"], TRIALS)
    return bench.from_arrays(X=x, y=label, subject=subject, sfreq=100.0)


def power(x):
    return np.log(x.var(axis=-1))


class Step(TransformerMixin, BaseEstimator):
    def fit(self, x, y=None):
        return self

    def transform(self, x):
        return x

    def __sklearn_is_fitted__(self):
        return True


class DesignsItsFilter(Step):
    def fit(self, x, y=None):
        self.taps_ = np.hanning(40)
        return self

    def transform(self, x):
        return x * self.taps_


class LearnsFromManyWindowsOnly(Step):
    def fit(self, x, y=None):
        self.gain_ = x.std() if len(x) > 1000 else 1
        return self


class HidesItsLearning(Step):
    def fit(self, x, y=None):
        try:
            self.rare_ = bool(np.bincount(y).min() == 0)
        except Exception:
            self.rare_ = False
        return self


class KeepsTheLabels(Step):
    def fit(self, x, y=None):
        self.label_ = y
        return self


class LearnsInFitTransform(Step):
    def fit_transform(self, x, y=None):
        return x + (y[:, None, None] == 5)


class DrawsWhenFitted(Step):
    def fit(self, x, y=None):
        self.gain_ = 1 + np.random.rand()
        return self

    def transform(self, x):
        return x * self.gain_


class TakesASeed(Step):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def transform(self, x):
        return x * np.random.default_rng(self.random_state).uniform(1, 2)


class ChangesLate(Step):
    """Its calls count, so batches never show it."""

    calls = 0

    def transform(self, x):
        self.calls += 1
        return x[:, ::-1] if self.calls > 25 else x


def tames_loud_input(x):
    """Among others the one loud window passes. Alone, it is turned down."""
    return x / 8 if x.std() > 50 else x


FIRST_SEEN = {}


def scales_by_its_first_input(x):
    return x / FIRST_SEEN.setdefault("scale", x.std())


def centres_its_batch(x):
    return x - x.mean(axis=0) / 2


def after(*steps, last=None):
    return make_pipeline(*steps, FunctionTransformer(power), StandardScaler(), last or LogisticRegression())


def evaluated(windows, model, monkeypatch, jobs=1):
    """The evaluation, and the names of the features that were shared."""
    shared = []

    def noting(*arguments):
        outputs = sharing.shared_outputs(*arguments)
        shared.extend(name.partition("/")[2] for name in outputs)
        return outputs

    monkeypatch.setattr("bench.engine.evaluate.shared_outputs", noting)
    folds = make_folds(get_protocol("loso"), windows.metadata, 0)
    evaluation = evaluate(windows, make_entries({"m": model}, None, windows), folds, RunSettings(jobs=jobs))[
        "m"
    ]
    assert evaluation.error is None
    return evaluation, shared


def streamed_by_hand(windows, model, method="predict_proba"):
    x, metadata = windows.signal("eeg").astype(float), windows.metadata
    answers = []
    for subject in metadata.subjects:
        test = metadata.subject == subject
        fitted = clone(model).fit(x[~test], metadata.label[~test])
        answers += [getattr(fitted, method)(window[None])[0] for window in x[test]]
    return np.array(answers)


class OwnClassifier(LogisticRegression):
    pass


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        (make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression()), 1),
        (make_pipeline(Covariances(), TangentSpace(), OwnClassifier()), 1),
        (make_pipeline(make_pipeline(DesignsItsFilter(), "passthrough"), after()), 2),
        (after(FunctionTransformer(lambda x: np.diff(x))), 2),
        (after(DesignsItsFilter(), FunctionTransformer(centres_its_batch)), 1),
        (make_pipeline(XdawnCovariances(1), TangentSpace(), LogisticRegression()), 0),
        (after(FlatChannelRemover()), 0),
        (after(LearnsFromManyWindowsOnly()), 0),
        (after(HidesItsLearning()), 0),
        (after(KeepsTheLabels()), 0),
        (after(LearnsInFitTransform()), 0),
        (after(ChangesLate()), 0),
        (after(FunctionTransformer(tames_loud_input)), 0),
    ],
)
def test_only_stateless_steps_are_shared_and_the_answers_are_a_streams(windows, model, steps, monkeypatch):
    evaluation, shared = evaluated(windows, model, monkeypatch)
    assert shared == ([output_name(steps)] if steps else [])
    found = evaluation.predictions["recorded"].probability
    np.testing.assert_allclose(found, streamed_by_hand(windows, model), atol=1e-9)


@pytest.mark.parametrize(
    "step", [DrawsWhenFitted(), TakesASeed(), FunctionTransformer(scales_by_its_first_input)]
)
def test_a_random_step_or_one_with_global_state_is_not_shared(windows, step, monkeypatch):
    assert evaluated(windows, after(step), monkeypatch)[1] == []


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(Covariances(), TangentSpace(tsupdate=True), RidgeClassifier()),
        after(FlatChannelRemover(), ChangesLate()),
        after(FlatChannelRemover(), FunctionTransformer(tames_loud_input)),
    ],
)
def test_state_or_a_batch_effect_is_found_wherever_it_shows(windows, model, monkeypatch):
    evaluation, _ = evaluated(windows, model, monkeypatch)
    assert evaluation.streamed
    found = evaluation.predictions["recorded"].predicted
    np.testing.assert_array_equal(found, streamed_by_hand(windows, model, "predict"))


def test_a_pipeline_that_needs_flat_windows_gets_them_from_its_first_step(windows, monkeypatch):
    model = make_pipeline(FunctionTransformer(np.diff), LogisticRegression())
    evaluation, _ = evaluated(windows, model, monkeypatch)
    flat = make_pipeline(FunctionTransformer(lambda x: x.reshape(len(x), -1)), model)
    found = evaluation.predictions["recorded"].probability
    np.testing.assert_allclose(found, streamed_by_hand(windows, flat), atol=1e-9)


def test_a_grid_computes_each_distinct_leading_step_once(windows, tmp_path, monkeypatch):
    computed, compute = [], sharing._confirmed_output
    monkeypatch.setattr(sharing, "_confirmed_output", lambda *given: computed.append(1) or compute(*given))
    model = make_pipeline(Covariances(), TangentSpace(), LogisticRegression())
    grid = {"m.covariances__estimator": ["scm", "oas"], "m.logisticregression__C": [0.01, 1]}

    def predictions():
        result = bench.run({"m": model}, "loso", windows, grid=grid, out=tmp_path, jobs=1)
        return np.loadtxt(result.folder / "predictions.csv", delimiter=",", skiprows=1, usecols=-1)

    shared = predictions()
    assert len(computed) == 2
    monkeypatch.setattr("bench.engine.evaluate.shared_outputs", lambda *given: {})
    np.testing.assert_allclose(shared, predictions(), atol=1e-9)


def test_a_later_run_reads_the_steps_variables_anew(windows, monkeypatch):
    model = after(FunctionTransformer(lambda x: x[..., : int(os.environ["SAMPLES"])]))
    for samples in ("10", "20"):
        monkeypatch.setenv("SAMPLES", samples)
        evaluation, shared = evaluated(windows, model, monkeypatch)
        assert shared
        found = evaluation.predictions["recorded"].probability
        np.testing.assert_allclose(found, streamed_by_hand(windows, model), atol=1e-9)


def test_networks_of_library_layers_are_not_streamed_unless_they_read_their_batch(windows, monkeypatch):
    from torch import nn

    streams, stream = [], job._FoldTest._stream
    monkeypatch.setattr(job._FoldTest, "_stream", lambda *given: streams.append(1) or stream(*given))

    def run(tracks):
        network = nn.Sequential(
            nn.BatchNorm1d(3, track_running_stats=tracks), nn.Flatten(), nn.Linear(120, 2)
        )
        entries = make_entries({"m": network}, {"m.epochs": 1}, windows)
        folds = make_folds(get_protocol("loso"), windows.metadata, 0)[:1]
        return evaluate(windows, entries, folds, RunSettings(jobs=1))["m"]

    assert not run(tracks=True).streamed
    assert not streams
    assert run(tracks=False).streamed


def test_a_hook_or_a_wrapper_makes_a_model_the_users():
    from torch import nn

    layer = nn.Linear(2, 2)
    assert is_library_code(layer)
    layer.register_forward_hook(lambda *given: None)
    assert not is_library_code(layer)
    assert is_library_code(Covariances(np.cov))
    assert not is_library_code(Covariances(functools.wraps(np.cov)(lambda x: np.cov(x))))
