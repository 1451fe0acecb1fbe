"""CPU time and memory of the search for copies as the data grows: python tests/speed/copies.py"""

import os
import tempfile
import time
import tracemalloc

import bench
from bench.engine.screen.purge import screen
from bench.protocols.registry import get_protocol, make_folds

for subjects in (10, 100):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BENCH_CACHE"] = cache
        windows = bench.load(f"simulated:subjects={subjects},trials=132,channels=41,optodes=0")
        folds = make_folds(get_protocol("loso"), windows.metadata, 0)
        for state in ("first", "cached"):
            tracemalloc.start()
            start = time.process_time()
            screen(windows, folds, "subject")
            seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{len(windows):,} windows of 41 x 480, {state}: {seconds:.2f} s of CPU, {peak / 1e6:.0f} MB"
            )
