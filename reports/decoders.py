"""Print every real dataset by every decoder that suits it: python reports/decoders.py FOLDER [--models A,B]

FOLDER holds the recordings, as BENCH_TEST_DATA does for the tests. Networks are left out unless named.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import reference_windows as cut

import bench
from bench.engine.entries import make_entries

MODELS = "adaptive,spectral,csp,fbcsp,mdm,riemann,svm,forest,erp-lda,xdawn,cca,trca"
DATASETS = {
    "EEGMAT": (cut.eegmat, "loso"),
    "Tufts": (cut.tufts, "loso"),
    "Imagery": (cut.eegmmidb, "loso"),
    "Imagery, eye-free": (partial(cut.eegmmidb, regress="eyes"), "loso"),
    "SSVEP": (partial(cut.ssvep_exo, frequencies=cut.SSVEP_FREQUENCIES), "loso"),
    "c-VEP": (cut.cvep, "loso"),
    "P300": (cut.muse_p300, "cross-session"),
    "P300, live filter": (cut.muse_p300_live, "cross-session"),
}


def suits(model, windows):
    try:
        make_entries(model, None, windows)
    except bench.InputError:
        return False
    return True


def column(windows, protocol, models, jobs):
    """One dataset's cells, by the name of their row."""
    suitable = [model for model in models if suits(model, windows)]
    cells = {"Chance": f"{1 / len(windows.metadata.classes):.3f}"}
    if not suitable:
        return cells
    with tempfile.TemporaryDirectory() as out:
        result = bench.run(suitable, protocol, windows, metric="balanced-accuracy", out=out, jobs=jobs)
    for name, model in result.models.items():
        cells[f"`{name}`"] = f"{model.score:.3f}"
        if model.orders:
            cells[f"`{name}`, worst order"] = f"{min(order.score for order in model.orders.values()):.3f}"
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", default=MODELS)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    models = options.models.split(",")
    columns = [
        column(load(options.folder.resolve()), protocol, models, options.jobs)
        for load, protocol in DATASETS.values()
    ]
    rows = ["Chance"]
    for model in models:
        rows += [f"`{model}`", f"`{model}`, worst order"]
    print("| | " + " | ".join(DATASETS) + " |")
    print("|---" * (len(DATASETS) + 1) + "|")
    for row in rows:
        if any(row in cells for cells in columns):
            print(f"| {row} | " + " | ".join(cells.get(row, "") for cells in columns) + " |")


if __name__ == "__main__":
    main()
