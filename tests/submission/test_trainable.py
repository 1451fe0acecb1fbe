import numpy as np
import pytest

from bench.core.errors import InputError
from bench.sandbox.archive import content_digest
from bench.sandbox.errors import ProgramError
from bench.submission import trainable
from bench.submission.trainable import train_submission
from tests.audits.corpus import TASK, Case

SOURCE = """
import numpy as np
from benchmark_utils.base_solver import CompetSolver
from benchmark_utils.data import subject_ids

FITS = []

class NearestMean:
    def predict(self, X):
        assert X.shape[0] == 1 and X.untyped_storage().nbytes() == 4 * X.numel()
        return [np.abs(self.means - float(X.mean())).argmin()]

class Solver(CompetSolver):
    name = "nearest mean"

    def load_model(self, meta):
        assert not (meta["submission_dir"] / "means.npy").exists()
        return NearestMean()

    def fit(self, model, train_loader):
        FITS.append(1)
        assert len(FITS) == 1
        batches = list(train_loader)
        assert [len(y) for _, y, _ in batches] == [64, 26]
        assert set(subject_ids(batches[0][2], 64)) == {0, 1}
        X, y = (np.concatenate([batch[index] for batch in batches]) for index in (0, 1))
        model.means = np.array([X[y == label].mean() for label in range(3)])

    def save_model(self, model, path):
        np.save(path / "means.npy", model.means)
"""
Y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, *TASK.shape)) + Y[:, None, None]
INFO = {"subject_id": np.arange(90) % 2, "onset": np.arange(90) * 1.5}


@pytest.fixture
def folder(tmp_path, launcher, monkeypatch):
    monkeypatch.setattr(trainable, "_launcher", lambda *_: launcher)
    (tmp_path / "submission.py").write_text(SOURCE)
    return tmp_path


def test_each_fold_trains_a_private_copy_in_a_fresh_process(folder):
    before = content_digest(folder)
    for labels in (Y, 2 - Y):
        trained = train_submission(folder, TASK, X, labels, INFO, trusted=True)
        assert (trained.folder / "means.npy").is_file()
        first, second = trained.model.stream(X[:5]), trained.model.stream(X[5:9])
        assert (first.tolist(), second.tolist()) == (labels[:5].tolist(), labels[5:9].tolist())
    assert content_digest(folder) == before


def test_its_process_and_its_copy_end_with_it(folder):
    trained = train_submission(folder, TASK, X, Y, INFO, trusted=True)
    process, copy = trained.model.process, trained.folder
    del trained
    assert process.status is not None and not copy.exists()


def test_a_failing_fit_is_named(folder):
    before = content_digest(folder)
    (folder / "submission.py").write_text(SOURCE.replace("FITS.append(1)", "1 / 0"))
    assert content_digest(folder) != before
    with pytest.raises(ProgramError, match=r"ZeroDivisionError.* while fitting"):
        train_submission(folder, TASK, X, Y, INFO, trusted=True)


def test_a_submission_without_fit_is_refused(folder):
    with pytest.raises(InputError, match="no `fit`"):
        train_submission(Case().write(folder / "fixed.zip"), TASK, X, Y, INFO, trusted=True)
