"""One fold, or many recordings, on several cores give what they give on one."""

import subprocess
import sys

import pytest

import bench

SMALL = "simulated:subjects=5,sessions=1,trials=12,channels=24,optodes=0"

# In a process of its own, since workers start as copies only where no other thread runs.
SCRIPT = """
import os, sys
from pathlib import Path
import mne, numpy as np
import bench
from bench.core.threads import using_cores
from bench.data.ingest import cutting, parallel

random = np.random.default_rng(0)
for number in range(5):
    info = mne.create_info(["C3", "Cz", "C4"], 250, "eeg")
    mne.io.RawArray(1e-5 * random.standard_normal((3, 5000)), info).save(f"{number}_raw.fif")
rows = [f"{number}_raw.fif,{number},{'ab'[number % 2]}" for number in range(5)]
Path("list.csv").write_text("\\n".join(["path,subject,label", *rows]))

parallel._FEWEST_BYTES = 0
cut = cutting._cut_recording
cutting._cut_recording = lambda *given: Path(f"read-by-{os.getpid()}").touch() or cut(*given)
descriptions = []
for jobs in (2, 1):
    os.environ["BENCH_CACHE"] = f"cache-{jobs}"
    with using_cores(jobs):
        descriptions.append(bench.load("list.csv", band="1,40").description)
    assert Path(f"read-by-{os.getpid()}").exists() == (jobs == 1)
    options = {"set": ["eegnet.epochs=2"], "jobs": jobs, "out": f"run-{jobs}"}
    result = bench.run("eegnet", "organiser", sys.argv[1], **options)
    descriptions.append(result.models["eegnet"].folds[0].curve)
assert descriptions[:2] == descriptions[2:]
assert Path("run-1/predictions.csv").read_text() == Path("run-2/predictions.csv").read_text()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers copies")
def test_recordings_and_a_networks_settings_go_to_workers_and_nothing_changes(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, SMALL], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("model", "grid"), [("riemann", None), ("forest", None), ("adaptive", None), ("csp", {"csp.low": [4, 8]})]
)
def test_one_fold_gives_the_same_predictions_on_any_number_of_cores(model, grid, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.models.solvers.riemannian_mean._BLOCK_ENTRIES", 4000)
    found = set()
    for jobs in (1, 3):
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / f"cache-{jobs}"))
        bench.run(model, "organiser", SMALL, grid=grid, jobs=jobs, out=tmp_path / "run")
        found.add((tmp_path / "run" / "predictions.csv").read_text())
    assert len(found) == 1


def test_apples_gpu_is_refused_before_any_data_is_read():
    with pytest.raises(bench.InputError, match="float64"):
        bench.run("eegnet", "loso", "no-such-file.npz", device="mps")
