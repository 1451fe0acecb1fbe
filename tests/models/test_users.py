"""Users' own models. The documented examples run in tests/test_docs.py."""

import pytest

import bench

SMALL = "simulated:subjects=3,trials=12,channels=4,effect=3"
MODELS = """
import numpy as np
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC


def tangent(update=False, last=None):
    return make_pipeline(Covariances("oas"), TangentSpace(tsupdate=update), last or LogisticRegression())


flat = ExtraTreesClassifier(5)
labels_only = tangent(last=SVC())
never = tangent(last=FixedThresholdClassifier(LogisticRegression(), threshold=1.1))
number = 3


class Clock:
    def fit(self, X, y):
        self.seen = 0

    def predict(self, X):
        self.seen += len(X)
        return (np.arange(self.seen - len(X), self.seen) >= 6).astype(int)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "models.py").write_text(MODELS)
    return folder


@pytest.fixture
def run(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)

    def run(model, data=SMALL, **options):
        [result] = bench.run(model, "loso", data, out=tmp_path, jobs=1, **options).models.values()
        return result

    return run


def test_a_pipeline_that_reads_its_batch_is_scored_streamed(run):
    assert not run("models.py:tangent").streamed
    updating = run("models.py:tangent", set=["tangent.update=true"])
    assert updating.streamed
    assert updating.score == 0.5  # alone, every window is its own mean


def test_settings_reach_the_function_or_the_estimator(run):
    changed = run("models.py:tangent", set=["models.py:tangent.logisticregression__C=1e-4"])
    assert changed.parameters["changes"] == {"logisticregression__C": 1e-4}
    assert changed.auc != run("models.py:tangent").auc
    with pytest.raises(bench.InputError, match="Unknown parameter"):
        run("models.py:tangent", set=["tangent.updat=true"])


def test_a_model_can_be_named_and_its_steps_are_recorded(run, tmp_path):
    assert "TangentSpace()" in run("mine=models.py:tangent", set=["mine.update=false"]).parameters["model"]
    assert (tmp_path / "predictions.csv").read_text().splitlines()[1].startswith("mine,")


def test_predict_decides_and_probabilities_are_never_invented(run):
    assert run("models.py:never").recall == {"task1": 1, "task2": 0}
    labels_only = run("models.py:labels_only")
    assert labels_only.score > 0.8
    assert labels_only.auc is None


def test_an_estimator_of_rows_with_no_seed_of_its_own_conforms(folder):
    bench.check_decoder(f"{folder / 'models.py'}:flat")


def test_reversed_blocks_expose_a_clock(run):
    orders = run("models.py:Clock", f"{SMALL},order=blocks").orders
    assert (orders["recorded"].score, orders["reversed-blocks"].score) == (1, 0)


def test_an_object_is_a_model_and_is_never_served_from_the_cache(run):
    from sklearn.linear_model import RidgeClassifier

    for _ in range(2):
        assert not any(fold.cached for fold in run({"mine": RidgeClassifier()}).folds)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("models.py:number", "is a int"),
        ("models.py:tangnet", "Did you mean 'tangent'"),
        ("nowhere.py:net", "does not exist"),
        ("models.py", "Say which model"),
        ("no_such_package:net", "Cannot import"),
        ("braindecode:ShalowFBCSPNet", "Unknown braindecode model"),
        ("nowhere.zip", "does not exist"),
    ],
)
def test_what_is_no_model_is_refused(run, model, cause):
    with pytest.raises(bench.InputError, match=cause):
        run(model)


def test_a_torch_module_made_at_import_conforms(tmp_path):
    (tmp_path / "net.py").write_text(
        "from torch import nn\nnet = nn.Sequential(nn.Flatten(), nn.Linear(6 * 480, 3))"
    )
    bench.check_decoder(f"{tmp_path / 'net.py'}:net", {"epochs": 2})


SOLVER = """
import torch
from benchmark_utils.base_solver import CompetSolver


class Nearest:
    def predict(self, X):
        return torch.cdist(X.var(-1).log(), self.means).argmin(1)


class Solver(CompetSolver):
    name = "nearest"

    def load_model(self, meta):
        assert not (meta["submission_dir"] / "trained").exists()
        return Nearest()

    def fit(self, model, train_loader):
        X, y = (torch.cat(parts) for parts in zip(*((X, y) for X, y, info in train_loader)))
        assert len(y) == 48
        model.means = torch.stack([X[y == code].var(-1).log().mean(0) for code in (0, 1)])
        (self.meta["submission_dir"] / "trained").touch()
"""


def test_a_submission_is_trained_afresh_in_each_fold(run, tmp_path):
    (tmp_path / "entry").mkdir()
    (tmp_path / "entry/submission.py").write_text(SOLVER)
    assert run({"entry": tmp_path / "entry"}, set=["entry.trusted=true"]).score > 0.8
    assert not (tmp_path / "entry/trained").exists()
