"""Submissions as entrants write them: the competition's windows, and models from the usual libraries."""

import io
import zipfile

import joblib
import numpy as np
import pytest

import bench
from bench.audits.probes import signals
from bench.submission.task import PROTEUS
from tests.audits.fixtures import EVERYTHING

pytestmark = pytest.mark.usefixtures("launcher")

PIPELINE = """
import joblib
import numpy as np
from benchmark_utils.base_solver import CompetSolver
from benchmark_utils.data import to_numpy

class Model:
    def __init__(self, pipeline):
        self.pipeline = pipeline

    def predict(self, X):
        x = np.nan_to_num(to_numpy(X)[:, :6].astype(float)).clip(-500, 500)
        return self.pipeline.predict(x @ x.transpose(0, 2, 1) / x.shape[2] + np.eye(6))

class Solver(CompetSolver):
    name = "tangent space"
    requirements = ["pip::pyriemann"]

    def load_model(self, meta):
        return Model(joblib.load(meta["submission_dir"] / "weights"))
"""
NETWORK = """
import torch
from braindecode.models import EEGNet
from benchmark_utils.base_solver import CompetSolver

class Model:
    def __init__(self, net):
        self.net = net

    @torch.no_grad()
    def predict(self, X):
        return self.net(X.nan_to_num().clamp(-200, 200)).argmax(1)

class Solver(CompetSolver):
    name = "my network"

    def load_model(self, meta):
        net = EEGNet(n_chans=meta["n_chans"], n_outputs=meta["n_classes"], n_times=meta["n_times"])
        net.load_state_dict(torch.load(meta["submission_dir"] / "weights", map_location=self.device))
        return Model(net.to(self.device).eval())
"""


def audit(source, save, folder):
    weights = io.BytesIO()
    save(weights)
    with zipfile.ZipFile(folder / "entry.zip", "w") as archive:
        archive.writestr("submission.py", source)
        archive.writestr("weights", weights.getvalue())
    return bench.audit(folder / "entry.zip", out=folder)


def test_a_tangent_space_that_updates_on_its_batch_fails_streaming(tmp_path):
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    x = signals.ordinary(PROTEUS, 60, np.random.default_rng(0))[:, :6].astype(float)
    pipeline = make_pipeline(TangentSpace(tsupdate=True), LogisticRegression())
    pipeline.fit(x @ x.transpose(0, 2, 1) / x.shape[2], np.arange(60) % 3)
    result = audit(PIPELINE, lambda file: joblib.dump(pipeline, file), tmp_path)
    assert result.check("contract").status == "pass"
    assert result.check("streaming").status == "fail"


@pytest.mark.skipif(not EVERYTHING, reason="slow; BENCH_TEST_EVERYTHING=1 runs it")
def test_a_braindecode_network_passes(tmp_path):
    import torch
    from braindecode.models import EEGNet

    torch.manual_seed(0)
    net = EEGNet(n_chans=41, n_outputs=3, n_times=480)
    result = audit(NETWORK, lambda file: torch.save(net.state_dict(), file), tmp_path)
    assert {check.id: check.summary for check in result.checks if check.status != "pass"} == {}
