import os
from dataclasses import dataclass

import numpy as np
import pytest

import bench
from bench.engine.conformance import CHECKS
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


class Faulty(bench.Decoder, frozen=True):
    fault: str = ""

    def features(self, layout):
        function = {"batch": batch_centred, "careless": careless_log_variance}.get(self.fault, log_variance)
        return {"x": bench.Feature(function, "eeg")}

    def fit(self, training):
        everything = training.train._features["x"]  # behind the back of `Rows`
        offsets = {"unseeded": int.from_bytes(os.urandom(2)) / 2**16, "peeks": everything.mean() / 5}
        return Remembers() if self.fault == "remembers" else Softmax(offsets.get(self.fault, 0))


def test_a_sound_decoder_of_a_users_own_conforms():
    bench.check_decoder(f"{__file__}:Faulty")


FAULTS = {
    "streaming": "batch",
    "causality": "batch",
    "session_isolation": "remembers",
    "repeatability": "unseeded",
    "blind_to_test_labels": "unseeded",
    "blind_to_test_signals": "peeks",
    "corrupt_windows": "careless",
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("check", CHECKS)
def test_each_check_catches_its_fault(check):
    with pytest.raises(AssertionError, match=f"{check}: this does not hold"):
        bench.check_decoder(f"{__file__}:Faulty", {"fault": FAULTS[check]}, checks=[check])
