"""Whatever a user's model reads, a change to it changes the next run."""

import os
import pickle
import sys

import numpy as np
import pytest

import bench

SMALL = "simulated:subjects=2,trials=4,channels=2,optodes=0"
MODEL = """
import json, os, pickle, sys
from pathlib import Path
import numpy as np
{at_import}

class Constant:
    def __init__(self, table=None):
        self.table = table

    def fit(self, X, y):
        {in_fit}
        self.answer = int(ANSWER)

    def predict(self, X):
        return np.full(len(X), self.answer)
"""
# How the model gets its answer, the file that holds it, and that file's content.
READS = {
    "helper": ("from near import ANSWER", "near.py", "ANSWER = {}"),
    "helper on sys.path": (
        "sys.path.insert(0, str(Path('src').resolve())); from far import ANSWER",
        "src/far.py",
        "ANSWER = {}",
    ),
    "namespace package": ("from src import inner; ANSWER = inner.ANSWER", "src/inner.py", "ANSWER = {}"),
    "JSON": ("ANSWER = json.loads(Path('config.json').read_text())", "config.json", "{}"),
    "pickle": ("ANSWER = pickle.loads(Path('w.pickle').read_bytes())", "w.pickle", None),
    "computed path": ("ANSWER = np.loadtxt('.'.join(['weights', 'txt']))", "weights.txt", "{}"),
    "variable": ("ANSWER = os.environ['MY_ANSWER']", None, None),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    return tmp_path


def write(path, content):
    """With the size and the time of any earlier version."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (1e9, 1e9))


def run(target="model.py:Constant", jobs=1, **options):
    return bench.run({"mine": target}, "loso", SMALL, out="out", jobs=jobs, **options).models["mine"]


def answer_of(result):
    return list(result.recall.values()).index(1)


@pytest.mark.parametrize(
    ("read", "when", "jobs"),
    [
        *((read, when, 1) for read in READS for when in ("at_import", "in_fit")),
        ("helper", "in_fit", 2),
        ("variable", "at_import", 2),
    ],
)
def test_a_change_to_what_a_model_reads_is_seen(read, when, jobs, project, monkeypatch):
    statement, file, content = READS[read]
    write(project / "model.py", MODEL.format(**{"at_import": "", "in_fit": "", when: statement}))
    for answer in (0, 1):
        monkeypatch.setenv("MY_ANSWER", str(answer))
        if file:
            write(project / file, content.format(answer) if content else pickle.dumps(answer))
        assert answer_of(run(jobs=jobs)) == answer


def test_a_module_that_the_session_imported_is_read_anew_and_left_alone(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    write(project / "session_model.py", MODEL.format(at_import="ANSWER = 0", in_fit=""))
    imported = __import__("session_model")
    write(project / "session_model.py", MODEL.format(at_import="ANSWER = 1", in_fit=""))
    assert answer_of(run("session_model:Constant")) == 1
    assert sys.modules.pop("session_model") is imported


def test_a_change_in_the_middle_of_a_large_setting_is_seen(project):
    write(project / "model.py", MODEL.format(at_import="", in_fit="ANSWER = self.table[5000]"))
    table = np.zeros(10_000)
    for answer in (0, 1):
        table[5000] = answer
        assert answer_of(run(set={"mine.table": table})) == answer


def test_two_projects_may_each_have_a_helper_of_one_name(project):
    models = {}
    for answer in (0, 1):
        folder = project / f"project{answer}"
        folder.mkdir()
        write(folder / "model.py", MODEL.format(at_import="from helper import ANSWER", in_fit=""))
        write(folder / "helper.py", f"ANSWER = {answer}")
        models[folder.name] = f"{folder}/model.py:Constant"
    result = bench.run(models, "loso", SMALL, out="out", jobs=1)
    assert [answer_of(model) for model in result.models.values()] == [0, 1]


def test_a_librarys_own_class_is_reused():
    run("sklearn.linear_model:RidgeClassifier", set=["mine.alpha=2"])
    assert run("sklearn.linear_model:RidgeClassifier", set=["mine.alpha=2"]).folds[0].cached
    assert not run("sklearn.linear_model:RidgeClassifier", set=["mine.alpha=3"]).folds[0].cached
