"""The figures of few-shot in docs/protocols.md: `python tests/speed/shots.py intervals` or `adaptive`.

The real recordings are in the folder that BENCH_TEST_DATA names.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import reference_windows
from shots_simulation import simulate

import bench

DRAWS = 600
PATTERNS = {"null": (0, 0), "shared": (1.5, 0.35), "own": (0, 0.8)}  # the size of the shared and the own part
COHORT = "simulated:trials=60,optodes=0"


def intervals():
    print("subjects  patterns  score  gain   alone  gain found")
    for subjects in (4, 10, 30):
        for name, (shared, own) in PATTERNS.items():
            figures = "  ".join(f"{figure:.3f}" for figure in simulate(subjects, shared, own, DRAWS))
            print(f"{subjects:8}  {name:8}  {figures}", flush=True)


def adaptive():
    folder = Path(os.environ["BENCH_TEST_DATA"])
    cases = {
        "simulated, null": (f"{COHORT},effect=0", [2, 5, 10, 20]),
        "simulated, own patterns": (f"{COHORT},patterns=own,effect=2", [2, 5, 10, 20]),
        "c-VEP": (reference_windows.cvep(folder), [1, 2, 3]),
        "SSVEP exoskeleton": (reference_windows.ssvep_exo(folder), [2, 5, 10]),
        "motor imagery": (reference_windows.eegmmidb(folder), [2, 5, 10]),
    }
    for name, (data, shots) in cases.items():
        with tempfile.TemporaryDirectory() as out:
            result = bench.run("adaptive", data=data, shots=shots, out=out, jobs=1)
        model = result.models["adaptive"]
        points = [f"{count}: {point.score:.3f}" for count, point in model.shots.items()]
        alone = model.shots[shots[-1]].alone.score
        print(name, *points, f"alone: {alone:.3f}", *result.finding_codes, sep="  ", flush=True)


if __name__ == "__main__":
    {"intervals": intervals, "adaptive": adaptive}[sys.argv[1]]()
