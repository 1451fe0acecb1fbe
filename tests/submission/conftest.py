from contextlib import contextmanager

import pytest

from bench.submission.sandbox import Sandbox
from tests.audits.fixtures import launcher  # noqa: F401
from tests.submission.cohort import Cohort


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    return Cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture
def one_launcher(launcher, monkeypatch):  # noqa: F811
    """Confine models as usual, but without starting a new interpreter for each."""

    @contextmanager
    def open_confined(folder, task, trusted=False):
        with Sandbox(folder, launcher) as sandbox:
            yield sandbox.load(task)

    monkeypatch.setattr("bench.submission.packaging.rehearsal.open_confined", open_confined)
    monkeypatch.setattr("bench.submission.predicting.answers.open_confined", open_confined)
