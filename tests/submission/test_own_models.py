"""Whatever `bench run` scores, `bench package` packs, and the ZIP needs none of the user's files."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench

DATA = "simulated:subjects=3,sessions=1,trials=18,channels=4,optodes=1,seconds=2,effect=1"

HELPERS = """
import numpy as np

FLOOR = np.load(__file__.replace("helpers.py", "floor.npy"))


def power(x):
    return np.log(x.var(axis=-1) + FLOOR)
"""
MODELS = """
from __future__ import annotations

import functools
from collections import namedtuple
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.signal
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import bench
import helpers

Pair = namedtuple("Pair", "means weight")


def power(x):  # the name of a helper too
    return helpers.power(scipy.signal.detrend(x)) * gain()


@functools.cache
def gain():
    return 2.0


class Centre(TransformerMixin, BaseEstimator):
    def fit(self, x, y=None):
        self.mean_ = x.mean(axis=0)
        return self

    def transform(self, x):
        return x - self.mean_


function = make_pipeline(FunctionTransformer(power), Centre(), LogisticRegression())
search = make_pipeline(
    FunctionTransformer(functools.partial(np.std, axis=-1)),
    GridSearchCV(RandomForestClassifier(3), {"max_depth": [1, None]}, cv=2),
)


def closures(scale=3):
    from sklearn.base import BaseEstimator as Base

    class Squash(Base):
        def fit(self, x, y=None):
            return self

        def transform(self, x):
            return expit(x / scale)

    def late(x, offset=scale):
        from helpers import power as helper

        return helper(x) + offset

    both = make_union(*map(FunctionTransformer, [lambda x: x[:, :2] / scale, lambda x: np.tanh(x[:, 2:])]))
    return make_pipeline(FunctionTransformer(late), both, Squash(), LogisticRegression())


@dataclass
class Nearest(bench.Predictor):
    sharpness: ClassVar[float] = 2.0
    fitted: Pair
    decoder: Variance

    def reset(self):
        self.seen = []

    def predict_proba(self, features: dict[str, np.ndarray]):
        rows = []
        for x in np.hstack([features["eeg"], features["fnirs"]]):
            self.seen.append(x)
            x = x - self.decoder.rate * (np.mean(self.seen, axis=0) - self.fitted.means.mean(axis=0))
            rows.append(np.exp(-self.sharpness * np.linalg.norm(x - self.fitted.means, axis=-1)))
        return rows / np.sum(rows, axis=1, keepdims=True)


class Variance(bench.Decoder, frozen=True):
    rate: float = 0.5

    modalities = ("eeg", "fnirs")

    def features(self, layout):
        return {modality: bench.Feature(helpers.power, modality) for modality in layout}

    def fit(self, training: bench.Training):
        x, label = np.hstack([training.train.get("eeg"), training.train.get("fnirs")]), training.train.label
        return Nearest(Pair(np.array([x[label == k].mean(axis=0) for k in range(training.classes)]), 1), self)


def net(n_chans, n_outputs):
    import torch
    from torch import nn

    return Net(nn.utils.parametrizations.weight_norm(nn.Conv1d(n_chans, n_outputs, 5)), torch.tanh)


try:
    import torch
except ImportError:
    torch = None


class Net(torch.nn.Module):
    def __init__(self, layer, activation):
        super().__init__()
        self.layer, self.activation, self.norm = layer, activation, torch.nn.BatchNorm1d(layer.out_channels)

    @torch.autocast("cpu", enabled=False)
    def forward(self, x):
        return self.norm(self.activation(self.layer(x))).square().mean(dim=-1)
"""
UNPACKABLE = """
import threading
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier

LOCK = threading.Lock()


class Noting(DummyClassifier):
    def fit(self, x, y):
        with open("fitted.txt", "a") as log:
            print(len(x), file=log)
        return super().fit(x, y)


class Locking(Noting):
    def predict(self, x):
        with LOCK:
            return super().predict(x)


class Sharing(Noting):
    answer = 0

    def fit(self, x, y):
        Sharing.answer = 1
        return super().fit(x, y)

    def predict(self, x):
        return np.full(len(x), self.answer)


class Reading(Noting):
    def predict(self, x):
        return super().predict(x * np.load(Path(__file__).with_name("floor.npy")))


exec("def typed(x): return x")


class Typed(Noting):
    def predict(self, x):
        return super().predict(typed(x))
"""
READS_ITS_BATCH = """
class ReadsItsBatch:
    def predict_proba(self, features):
        count = len(next(iter(features.values())))
        return np.tile([1 / count, 1 - 1 / count], (count, 1))


PackagedDecoder.reset_state = lambda self: setattr(self, "predictor", ReadsItsBatch())
"""
SUBMISSION = """
import numpy as np
from benchmark_utils.base_solver import CompetSolver


class NearestPower:
    def predict(self, X):
        return [np.abs(self.powers - float(X.var())).argmin()]

    def predict_proba(self, X):  # which the competition never calls
        return [[0.9, 0.1]]


class Solver(CompetSolver):
    name = "nearest power"

    def load_model(self, meta):
        model, saved = NearestPower(), meta["submission_dir"] / "powers.npy"
        model.powers = None if self.train_loader else np.load(saved)
        return model

    def fit(self, model, train_loader):
        X, y, _ = next(iter(train_loader))
        model.powers = np.array([X[y == label].var() for label in range(2)])

    def save_model(self, model, path):
        np.save(path / "powers.npy", model.powers)
        (path / "decoder.json").write_text("{}")  # a name that bench's own ZIPs use too
"""


@pytest.fixture
def project(tmp_path, monkeypatch, one_launcher):
    folder = tmp_path / "project"
    folder.mkdir()
    for name, source in {"helpers": HELPERS, "mine": MODELS, "unpackable": UNPACKABLE}.items():
        (folder / f"{name}.py").write_text(source)
    np.save(folder / "floor.npy", 0.5)
    monkeypatch.chdir(tmp_path)
    return folder


def fold_of(model, subject, folder, **arguments):
    """The rows and the probabilities of a subject's `loso` fold."""
    bench.run(model, "loso", DATA, out=folder, jobs=1, **arguments)
    table = pd.read_csv(folder / "predictions.csv").query("subject == @subject")
    return table.row.to_numpy(), table.filter(like="p_").to_numpy()


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        ("project/mine.py:function", {}),
        ("project/mine.py:function", {"modality": "fnirs"}),
        ("project/mine.py:search", {}),
        ("project/mine.py:closures", {"set": {"closures.scale": 2}}),
        ("project/mine.py:Variance", {"modality": "both"}),
        ("project/mine.py:net", {"set": {"net.epochs": 2, "net.learning_rate": 0.01}}),
    ],
)
def test_the_zip_gives_the_probabilities_of_the_fold(model, arguments, project, tmp_path):
    data = bench.load(DATA)
    rows, expected = fold_of(model, "S02", tmp_path / "run", **arguments)
    made = bench.package(model, DATA, holdout="S02", out="model.zip", jobs=1, **arguments)
    shutil.rmtree(project)

    loaded = bench.load_model(made.path)
    windows = {modality: data.signal(modality)[rows] for modality in loaded.layout}
    assert np.allclose(loaded.predict_proba(windows), expected, rtol=0, atol=1e-5)
    assert np.ptp(expected) > 2e-4
    loaded.reset()
    assert loaded.predict({name: x[0] for name, x in windows.items()}) == expected[0].argmax()


def test_the_zip_holds_no_pickle_and_names_its_libraries(project):
    made = bench.package("project/mine.py:search", DATA, out="model.zip", jobs=1)
    with zipfile.ZipFile(made.path) as archive:
        assert archive.namelist() == ["submission.py", "weights.npz", "decoder.json", "bench.json"]
        json.loads(archive.read("decoder.json"), parse_constant=pytest.fail)
        assert dict(np.load(archive.open("weights.npz"), allow_pickle=False))
    assert {"numpy", "scikit-learn"} <= made.manifest.libraries.keys()
    assert "torch" not in made.manifest.libraries  # its file imports torch, for another model


def test_a_script_can_package_its_own_function_and_is_not_run_again(tmp_path):
    (tmp_path / "script.py").write_text(
        "import numpy as np, bench\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import FunctionTransformer\n"
        "print('ran')\n"
        "def power(x): return np.log(x.var(axis=-1))\n"
        "model = make_pipeline(FunctionTransformer(power), LogisticRegression())\n"
        f"bench.package(model, {DATA!r}, out='model.zip', jobs=1)\n"
        "bench.load_model('model.zip')\n"
        "import sys; assert 'benchmark_utils' not in sys.modules and 'torch' not in sys.modules\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "ran\n"), done.stderr
    assert bench.load_model(tmp_path / "model.zip").predict(bench.load(DATA).signal("eeg")).shape == (54,)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Locking", "holds a _thread.lock"),
        ("Typed", "typed, whose source"),
        ("Sharing", "other answers"),
        ("Reading", "without bench and your files.*floor.npy"),
    ],
)
def test_what_cannot_be_packed_is_refused_before_training(name, cause, project):
    with pytest.raises(bench.InputError, match=f"{name} cannot be packaged: .*{cause}"):
        bench.package(f"project/unpackable.py:{name}", DATA, out="model.zip", jobs=1)
    log = Path("fitted.txt")
    assert not log.exists() or max(map(int, log.read_text().split())) < len(bench.load(DATA))
    assert not Path("model.zip").exists()


def rewritten(path, **changes):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["bench.json"] = json.dumps(json.loads(members["bench.json"]) | changes)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_missing_library_is_an_error_and_another_version_a_warning(tmp_path):
    path = bench.package("csp", DATA, out=tmp_path / "model.zip", jobs=1).path
    with pytest.warns(UserWarning, match=r"trained with numpy 1\.0 \(here "):
        bench.load_model(rewritten(path, libraries={"numpy": "1.0"}))
    with pytest.raises(bench.InputError, match=r"Install our-lab-tools==2\.1"):
        bench.load_model(rewritten(path, libraries={"our-lab-tools": "2.1"}))


def test_windows_of_another_shape_are_refused(tmp_path):
    model = bench.load_model(bench.package("csp", DATA, out=tmp_path / "model.zip", jobs=1).path)
    with pytest.raises(bench.InputError, match=r"4 channels x 240 samples .* \(240, 4\)"):
        model.predict(np.zeros((240, 4)))


def test_a_submission_with_fit_is_packaged_as_it_saves_itself(tmp_path, launcher, one_launcher, monkeypatch):
    monkeypatch.setattr("bench.submission.trainable._launcher", lambda *_: launcher)
    (tmp_path / "submission.py").write_text(SUBMISSION)
    data = bench.load(DATA)
    made = bench.package(str(tmp_path), data, holdout="S02", out=tmp_path / "model.zip", jobs=1)
    windows = data.signal("eeg")
    expected = made.predictor.trained.model.stream(windows)
    assert bench.load_model(made.path).predict(windows).tolist() == expected.tolist()
    assert len(set(expected)) > 1
    assert bench.predict(made.path, data).probability.argmax(axis=1).tolist() == expected.tolist()

    (tmp_path / "submission.py").write_text(SUBMISSION.partition("    def save_model")[0])
    with pytest.raises(bench.InputError, match="no `save_model`"):
        bench.package(str(tmp_path), data, out=tmp_path / "other.zip")


def test_a_zip_of_the_first_release_gives_probabilities():
    model = bench.load_model(Path(__file__).parents[1] / "stored/1/entry.zip")
    windows = np.random.default_rng(0).normal(0, 10, (3, *model.manifest.task.shape))
    probability = model.predict_proba(windows)
    assert np.allclose(probability.sum(axis=1), 1) and len(np.unique(probability)) > 2


def test_a_zip_of_the_first_release_gets_one_window_at_a_time(tmp_path):
    """It may hold a user's predictor that reads its batch, and does not say so."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/1/entry.zip") as archive:
        archive.extractall(tmp_path)
    with (tmp_path / "submission.py").open("a") as source:
        source.write(READS_ITS_BATCH)
    model = bench.load_model(tmp_path)
    windows = np.random.default_rng(0).normal(0, 10, (3, *model.manifest.task.shape))
    assert model.predict_proba(windows)[:, 0].tolist() == [1, 1, 1]


def test_large_windows_are_sent_a_few_at_a_time(tmp_path, monkeypatch):
    from bench.submission.predicting.loading import LoadedModel

    package = bench.package("csp", DATA, out=tmp_path / "csp.zip", jobs=1)
    monkeypatch.setattr("bench.submission.model._MOST_REQUEST_BYTES", 5 * package.manifest.task.window_bytes)
    sizes = []
    answer = LoadedModel.answer
    monkeypatch.setattr(LoadedModel, "answer", lambda self, x: sizes.append(len(x["eeg"])) or answer(self, x))
    result = bench.predict(package.path, DATA, trusted=True)
    assert max(sizes) == 5 and sum(sizes) == len(result.onset)


@pytest.mark.parametrize("reads_its_batch", [False, True])
def test_a_pipeline_of_libraries_takes_batches_only_where_they_give_a_streams_answers(
    reads_its_batch, tmp_path, monkeypatch
):
    from pyriemann.estimation import Covariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(Covariances("oas"), TangentSpace(tsupdate=reads_its_batch), LogisticRegression())
    package = bench.package({"mine": pipeline}, DATA, out=tmp_path / "mine.zip", jobs=1)
    windows = bench.load(DATA).signal("eeg").astype(float)
    streamed = np.vstack([package.predictor.estimator.predict_proba(window[None]) for window in windows])

    sizes = []
    transform = TangentSpace.transform
    monkeypatch.setattr(TangentSpace, "transform", lambda self, x: sizes.append(len(x)) or transform(self, x))
    result = bench.predict(package.path, DATA, trusted=True)
    assert np.allclose(result.probability, streamed, rtol=0, atol=1e-9)
    assert (sizes.count(1) >= len(windows)) == reads_its_batch
