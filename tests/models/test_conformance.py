import inspect
import os
from dataclasses import dataclass

import numpy as np
import pytest

import bench
from bench.engine.conformance import CHECKS
from bench.engine.entries import make_entries
from bench.engine.features import is_built_in
from bench.models.registry import MODELS, get_decoder


def quick(name):
    return {"epochs": 2} if get_decoder(name).stops_early else {}


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in MODELS]
    + [("csp", {"align": True}), ("eegnet", {"align": True}), ("epect", {"learn_exponents": True})],
    ids=str,
)
def test_every_registered_decoder_conforms(name, settings):
    bench.check_decoder(name, quick(name) | settings, tolerance=1e-6)


def test_registered_features_are_computed_in_batches_and_kept_between_runs():
    windows = bench.load("simulated:subjects=2,trials=4", frequencies="task1=8,task2=10")
    for entry in make_entries(list(MODELS), None, windows):
        assert entry.reusable
        assert all(map(is_built_in, entry.build().features(entry.layout).values())), entry.name


def log_variance(x):
    return np.log1p(np.nan_to_num(x.astype(float), posinf=0).var(axis=-1))


def careless_log_variance(x):
    return np.log(x.var(axis=-1))


def batch_centred(x):
    return log_variance(x) - log_variance(x).mean(axis=0)


@dataclass
class Softmax(bench.Predictor):
    offset: float = 0.0

    def predict_proba(self, features):
        odds = np.exp(features["x"][:, :3] + self.offset * np.arange(3))
        return odds / odds.sum(axis=1, keepdims=True)


class Remembers(Softmax):
    calls = []

    def predict_proba(self, features):
        self.calls.append(1)
        self.offset = np.log(len(self.calls))
        return super().predict_proba(features)


@dataclass
class Cheat(bench.Predictor):
    """Looks each window up among all those of the source, and answers with its label."""

    windows: np.ndarray
    label: np.ndarray

    def predict_proba(self, features):
        distance = np.linalg.norm(features["x"][:, None] - self.windows, axis=-1)
        return np.eye(3)[self.label[distance.argmin(axis=1)]]


def all_labels(count):
    """The labels of the whole source, test windows too, taken from the code that called `fit`."""
    for caller in inspect.stack(0):
        metadata = getattr(caller.frame.f_locals.get("self"), "metadata", ())
        if len(metadata) == count:
            return metadata.label
    raise LookupError("no caller holds the labels")


class Faulty(bench.Decoder, frozen=True):
    fault: str = ""

    def features(self, layout):
        function = {"batch": batch_centred, "careless": careless_log_variance}.get(self.fault, log_variance)
        return {"x": bench.Feature(function, "eeg")}

    def fit(self, training):
        everything = training.train._features["x"]  # behind the back of `Rows`
        if self.fault == "reads labels":
            return Cheat(everything, all_labels(len(everything)))
        offsets = {"unseeded": int.from_bytes(os.urandom(2)) / 2**16, "peeks": everything.mean() / 5}
        return Remembers() if self.fault == "remembers" else Softmax(offsets.get(self.fault, 0))


def test_a_sound_decoder_of_a_users_own_conforms():
    bench.check_decoder(f"{__file__}:Faulty")


FAULTS = {
    "streaming": "batch",
    "causality": "batch",
    "session_isolation": "remembers",
    "repeatability": "unseeded",
    "blind_to_test_labels": "reads labels",
    "blind_to_test_signals": "peeks",
    "corrupt_windows": "careless",
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("check", CHECKS)
def test_each_check_catches_its_fault(check):
    with pytest.raises(AssertionError, match=f"{check}: this does not hold"):
        bench.check_decoder(f"{__file__}:Faulty", {"fault": FAULTS[check]}, checks=[check])


def test_the_decoder_that_reads_test_labels_is_repeatable_and_scores_perfectly_on_noise(tmp_path):
    model = f"{__file__}:Faulty"
    bench.check_decoder(model, {"fault": "reads labels"}, checks=["repeatability", "streaming"])
    noise = "simulated:subjects=3,trials=12,channels=4,classes=3,effect=0"
    result = bench.run(
        {"cheat": model}, "loso", noise, set={"cheat.fault": "reads labels"}, out=tmp_path, jobs=1
    )
    assert result.models["cheat"].score == 1
