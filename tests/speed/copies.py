"""The leakage screen's time as the data grows.

python tests/speed/copies.py [MOST_WINDOWS]
"""

import os
import sys
import tempfile
import time

import bench
from bench.engine.artefacts.check import check_artefacts
from bench.engine.plan import plan_folds

SUBJECTS = 20


def source(windows):
    trials = windows // SUBJECTS // 2
    return f"simulated:subjects={SUBJECTS},trials={trials},channels=8,optodes=0,seconds=0.8"


def timed(name, function, *arguments):
    wall, processor = time.perf_counter(), time.process_time()
    result = function(*arguments)
    print(
        f"  {name}: {time.perf_counter() - wall:.2f} s, {time.process_time() - processor:.2f} s of processor"
    )
    return result


def screen_alone(count):
    windows = bench.load(source(count))
    print(f"{len(windows):,} windows of 8 x 96")
    for state in ("first", "cached"):
        plan = timed(f"folds and screen, {state}", plan_folds, windows, "loso", 0)
        timed(f"artefact controls, {state}", check_artefacts, windows, plan, {}, "balanced-accuracy")


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    for count in (most // 10, most):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["BENCH_CACHE"] = cache
            screen_alone(count)
