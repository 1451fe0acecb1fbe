"""Print the figures of docs/adaptive.md. BENCH_TEST_DATA names the folder of real recordings.

Name any of `real`, `small`, `simulated`, `null` and `packaged` to run only those parts.
"""

import os
import sys
import tempfile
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


def show(name, scores):
    print(f"{name}: " + ", ".join(f"{key} {value:.3f}" for key, value in scores.items()), flush=True)


def classical_scores(data, out, protocol="loso"):
    return {name: model.score for name, model in bench.run(CLASSICAL, protocol, data, out=out).models.items()}


def real(out):
    folder = Path(os.environ["BENCH_TEST_DATA"])
    eegmat = bench.load(f"eegmat:{folder / 'eegmat'}")
    show("EEGMAT, classical", others := classical_scores(eegmat, out))
    seeds = [order_scores(eegmat, out, seed) for seed in range(4)]
    scores = seeds[0] | {"shuffled": np.mean([each["shuffled"] for each in seeds])}
    show("EEGMAT, adaptive (mean of four shuffles)", scores)
    best, worse = max(others.values()), min(scores["recorded"], scores["reversed-blocks"])
    show("EEGMAT, lead", {"worse block order": worse - best, "shuffled": scores["shuffled"] - best})
    for rare, name in enumerate(eegmat.metadata.classes):
        show(f"EEGMAT at 3:1, {name} rare", order_scores(three_to_one(eegmat, rare), out))
    show("Tufts", order_scores(folder / "tufts-nback.npz", out))


def small(out):
    folder = Path(os.environ["BENCH_TEST_DATA"]).resolve() / "formats"
    ssvep = {"events": "33024=rest,33025=13 Hz,33026=21 Hz,33027=17 Hz", "start": 1.5}
    for name, pattern, protocol, options in [
        ("Motor movement and imagery", "S0*.edf", "loso", {}),
        ("SSVEP", "record-*.gdf", "within-subject", ssvep),
    ]:
        rows = [f"{path},{path.stem[:4]}" for path in sorted(folder.glob(pattern))]
        (out / "files.csv").write_text("\n".join(["path,subject", *rows]))
        windows = bench.load(out / "files.csv", **options)
        scores = order_scores(windows, out, protocol=protocol) | classical_scores(windows, out, protocol)
        show(f"{name}, {len(windows)} windows", scores)


def simulated(out):
    for settings in COHORTS:
        data = f"simulated:{settings}"
        show(data, order_scores(data, out) | classical_scores(data, out))


def null(out):
    scores = null_scores(out)
    show("Ten simulated null cohorts", scores | {"gap": scores["recorded"] - scores["reversed-blocks"]})


def packaged(out):
    cohort = "simulated:subjects=5,sessions=1,trials=60,classes=3,channels=41,optodes=0,effect=2"
    audit = bench.audit(bench.package("adaptive", cohort, out=out / "adaptive.zip").path, out=out / "audit")
    [resources] = [check for check in audit.checks if check.id == "resources"]
    print(f"Packaged for 41 x 480: the audit {'passes' if audit.passed else 'FAILS'}. {resources.summary}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, small, simulated, null, packaged)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
