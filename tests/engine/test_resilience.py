"""No finished fold is lost, and no stale one served."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

import bench
from bench.core.eviction import evict
from bench.core.leases import lease

SMALL = "simulated:subjects=6,trials=8,channels=4"

# Its behaviour in the last fold is set through files, which are no part of its code.
MODEL = """
import os, pathlib, time
import bench
from bench.models.classical.csp import CSP

HERE = pathlib.Path(__file__).parent


class Model(bench.Decoder, frozen=True):
    def features(self, layout):
        return CSP().features(layout)

    def fit(self, training):
        if "S06" not in training.train.metadata.subjects:
            if (HERE / "raise").exists():
                raise RuntimeError("out of coffee")
            if (HERE / "die-once").exists():
                (HERE / "die-once").unlink()
                os._exit(9)
            if (HERE / "die").exists():
                os._exit(9)
            while (HERE / "hang").exists():
                time.sleep(0.05)
        return CSP().fit(training)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    return f"{tmp_path / 'model.py'}:Model"


def cached(result):
    return [fold.cached for model in result.models.values() for fold in model.folds]


def answers(result):
    return (result.folder / "predictions.csv").read_text()


def plain(model, folder):
    """The answers of an undisturbed run with a cache of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(folder / "other-cache"))
        return answers(bench.run(model, "loso", SMALL, out=folder / "plain", jobs=1))


def start(model, out, *more):
    arguments = ["run", "--model", model, "--data", SMALL, "--out", out, *more]
    # A shell's background job ignores Ctrl-C, and so would its children.
    code = "import signal as s, bench.cli; s.signal(s.SIGINT, s.default_int_handler); bench.cli.main()"
    return subprocess.Popen([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE, text=True)


def test_a_repeat_refits_nothing_and_any_change_refits_all(tmp_path):
    windows = bench.load(SMALL)
    arrays = {
        "X": windows.signal("eeg").copy(),
        "sfreq": 120,
        "y": windows.metadata.label,
        "subject": windows.metadata.subject,
    }
    np.savez(path := tmp_path / "windows.npz", **arrays)

    def run(**changes):
        return cached(bench.run("csp", "loso", path, out=tmp_path, **changes))

    assert not any(run())
    assert all(run(jobs=1))
    for change in (
        {"seed": 1},
        {"set": ["csp.filters=2"]},
        {"set": ["csp.low=9"]},
        {"subjects": "S01,S02,S03"},
    ):
        assert not any(run(**change))
    arrays["X"][5, 0, 0] += 1
    np.savez(path, **arrays)
    assert not any(run())


def test_a_fold_that_raises_is_named_and_alone_is_redone(model, tmp_path):
    (tmp_path / "raise").touch()
    result = bench.run([model, "mdm"], "loso", SMALL, out=tmp_path, jobs=1)
    assert list(result.models) == ["mdm"]
    assert "fold S06: RuntimeError: out of coffee" in result.failed[model]
    (tmp_path / "raise").unlink()
    assert cached(bench.run(model, "loso", SMALL, out=tmp_path, jobs=1, resume=True)) == [True] * 5 + [False]


def test_resuming_never_mixes_in_the_folds_of_an_earlier_run(model, tmp_path):
    bench.run(model, "loso", SMALL, out=tmp_path, jobs=1)
    (tmp_path / "raise").touch()
    with pytest.raises(bench.InputError, match=r"out of coffee.*--resume"):
        bench.run(model, "loso", SMALL, out=tmp_path, jobs=1)
    (tmp_path / "raise").unlink()
    assert cached(bench.run(model, "loso", SMALL, out=tmp_path, jobs=1, resume=True)) == [True] * 5 + [False]
    (tmp_path / "model.py").write_text(MODEL + "# edited")
    assert not any(cached(bench.run(model, "loso", SMALL, out=tmp_path, jobs=1, resume=True)))


def test_a_killed_worker_costs_nothing_and_a_deadly_model_is_named(model, tmp_path):
    (tmp_path / "die-once").touch()
    assert answers(bench.run(model, "loso", SMALL, out=tmp_path, jobs=2)) == plain(model, tmp_path)
    assert not (tmp_path / "die-once").exists()
    (tmp_path / "die").touch()
    result = bench.run([model, "mdm"], "loso", SMALL, out=tmp_path, jobs=2, seed=1)
    assert "fold S06: its worker process died" in result.failed[model]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes_to_the_plain_predictions(model, stop, tmp_path, cache):
    (tmp_path / "hang").touch()
    with start(model, tmp_path, "--jobs", "2") as process, ExitStack() as at_end:
        at_end.callback(process.kill)
        deadline = time.monotonic() + 120
        while len(list(cache.glob("folds/[!.]*"))) < 5 and time.monotonic() < deadline:
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, stop))
        assert process.wait(60) != 0
        psutil.wait_procs(workers, timeout=10)
        alive = [
            worker for worker in workers if worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE
        ]
        for worker in alive:
            worker.kill()
        assert not alive
        assert "Traceback" not in process.stderr.read()
    (tmp_path / "hang").unlink()
    resumed = bench.run(model, "loso", SMALL, out=tmp_path, jobs=1, resume=True)
    assert cached(resumed) == [True] * 5 + [False]
    assert answers(resumed) == plain(model, tmp_path)


def test_a_full_disk_leaves_only_whole_folds(tmp_path, cache, monkeypatch):
    save = np.savez

    def filling(path, **arrays):
        if len(list(cache.glob("folds/[!.]*"))) == 3:
            path.write_bytes(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, **arrays)

    with (
        monkeypatch.context() as patch,
        pytest.raises(bench.InputError, match=r"No space left.*bench cache --clear"),
    ):
        patch.setattr(np, "savez", filling)
        bench.run("csp", "loso", SMALL, out=tmp_path, jobs=1)
    assert len(list(cache.glob("folds/*"))) == 3
    next(cache.glob("folds/*/*.npz")).write_bytes(b"")  # and a power cut
    assert sum(cached(bench.run("csp", "loso", SMALL, out=tmp_path))) == 2


def test_two_runs_share_one_cache_even_if_it_has_no_room(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_LIMIT", "0")
    for process in [start("csp,riemann", tmp_path / name) for name in "ab"]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert (tmp_path / "a/predictions.csv").read_bytes() == (tmp_path / "b/predictions.csv").read_bytes()


def test_eviction_takes_features_before_folds_and_nothing_in_use(tmp_path, cache):
    windows = bench.load(SMALL)
    bench.run("csp", "loso", windows, out=tmp_path)
    for path in cache.rglob("*"):
        os.utime(path, (1e9, 1e9))
    evict(sum(bench.cache().bytes.values()) - 1)
    assert [kind for kind in ("features", "windows", "folds") if bench.cache().bytes[kind]] == [
        "windows",
        "folds",
    ]
    with lease(windows.folder):
        assert [kind for kind, size in bench.cache(clear=True).bytes.items() if size] == ["windows"]
    assert not any(bench.cache(clear=True).bytes.values())
    with pytest.raises(bench.InputError, match="Load their source again"):
        bench.run("csp", "loso", windows, out=tmp_path)


def test_dask_gives_the_plain_predictions_and_gets_each_feature_once(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"model": "csp,riemann,eegnet", "data": SMALL, "set": ["eegnet.epochs=2"]}
    local = bench.run(**options, out=tmp_path / "plain", jobs=1)
    sent, scatter = [], distributed.Client.scatter
    monkeypatch.setattr(
        distributed.Client, "scatter", lambda self, data, **k: scatter(self, sent.extend(data) or data, **k)
    )
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "unknown-to-the-workers"))
        spread = bench.run(**options, out=tmp_path / "dask", scheduler=cluster.scheduler_address)
    assert not any(cached(spread))
    assert answers(spread) == answers(local)
    assert len(sent) == 3  # the metadata, one covariance for two decoders, and EEGNet's signal


def test_a_dask_worker_may_die_with_the_only_copy_of_the_features(model, tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "die-once").touch()
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        spread = bench.run(model, "loso", SMALL, out=tmp_path, scheduler=cluster.scheduler_address)
    assert not (tmp_path / "die-once").exists()
    assert answers(spread) == plain(model, tmp_path)
