"""Print the figures of docs/adaptive.md. BENCH_TEST_DATA names the folder of real recordings.

Name any of `unequal`, `simulated`, `evoked`, `null`, `packaged` and `latency` to run only those parts.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))
import numpy as np
from test_adaptive import CLASSICAL, null_scores, order_scores, three_to_one

import bench

COHORTS = (
    "subjects=3,trials=40,classes=4,channels=8,sfreq=250,seconds=2,optodes=0,effect=1.5,seed=15",
    "subjects=6,sessions=1,trials=400,order=blocks,channels=10,optodes=0,effect=2,seed=16",
    "subjects=6,channels=3,sfreq=64,optodes=0,shift=2,seed=17",
    "subjects=5,channels=64,optodes=0,seed=18",
    "subjects=6,classes=8,trials=64,optodes=0,effect=2,shift=2,seed=19",
    "subjects=6,sessions=1,trials=100,order=blocks,optodes=0,effect=0.7,shift=0.3,seed=20",
)
EVOKED_COHORTS = {
    "paradigm=erp,subjects=6,channels=8,ratio=5,seed=21": "erp-lda,xdawn",
    "paradigm=erp,subjects=6,channels=8,ratio=10,seed=22": "erp-lda,xdawn",
    "paradigm=erp,subjects=6,channels=8,ratio=20,seed=23": "erp-lda,xdawn",
    "paradigm=ssvep,subjects=5,sessions=1,channels=9,classes=40,trials=160,seconds=1,seed=24": "cca,trca",
    "paradigm=cvep,subjects=5,sessions=1,channels=9,classes=32,trials=128,seed=25": "trca",
}


def show(name, scores):
    print(f"{name}: " + ", ".join(f"{key} {value:.3f}" for key, value in scores.items()), flush=True)


def baseline_scores(data, out, models=CLASSICAL):
    result = bench.run(models, "loso", data, out=out, metric="balanced-accuracy", jobs=1)
    return {name: model.score for name, model in result.models.items()}


def unequal(out):
    eegmat = bench.load(f"eegmat:{Path(os.environ['BENCH_TEST_DATA']) / 'eegmat'}")
    for rare, name in enumerate(eegmat.metadata.classes):
        show(f"EEGMAT at 3:1, {name} rare", order_scores(three_to_one(eegmat, rare), out))


def evoked(out):
    for settings, baselines in EVOKED_COHORTS.items():
        data = f"simulated:{settings}"
        scores = order_scores(data, out, metric="balanced-accuracy")
        show(data, scores | baseline_scores(data, out, baselines))


def simulated(out):
    for settings in COHORTS:
        data = f"simulated:{settings}"
        show(data, order_scores(data, out) | baseline_scores(data, out))


def null(out):
    scores = null_scores(out)
    show("Ten simulated null cohorts", scores | {"gap": scores["recorded"] - scores["reversed-blocks"]})


def packaged(out):
    cohort = "simulated:subjects=5,sessions=1,trials=60,classes=3,channels=41,optodes=0,effect=2"
    audit = bench.audit(bench.package("adaptive", cohort, out=out / "adaptive.zip").path, out=out / "audit")
    [resources] = [check for check in audit.checks if check.id == "resources"]
    print(f"Packaged for 41 x 480: the audit {'passes' if audit.passed else 'FAILS'}. {resources.summary}")


def latency(out):
    """Processor time for one 64-channel window, once the session's memory is full."""
    for settings in ("classes=3,optodes=0", "paradigm=erp", "paradigm=ssvep,classes=40", "paradigm=cvep"):
        windows = bench.load(f"simulated:subjects=3,sessions=1,trials=120,channels=64,effect=2,{settings}")
        model = bench.load_model(bench.package("adaptive", windows, out=out / "latency.zip").path)
        seconds = []
        for window in windows.signal("eeg"):
            start = time.thread_time()
            model.predict(window[None])
            seconds.append(time.thread_time() - start)
        print(f"64 channels, {settings}: {1000 * np.median(seconds[-100:]):.1f} ms", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (unequal, simulated, evoked, null, packaged, latency)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
