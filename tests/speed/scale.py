"""Memory and time per fold as a cohort grows: python tests/speed/scale.py [SUBJECTS...] (Linux).

Memory is the peak proportional set size summed over the run's processes, so shared pages count once.
EEGNet trains for one epoch: more would only repeat it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def peak_gigabytes(process):
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(1)
    return peak / 1e9


for subjects in sys.argv[1:] or ["10", "100"]:
    with tempfile.TemporaryDirectory() as folder:
        data = f"simulated:subjects={subjects},sessions=2,trials=132,classes=3,channels=41,optodes=0"
        arguments = [
            "--model",
            "spectral,csp,mdm,riemann,eegnet",
            "--set",
            "eegnet.epochs=1",
            "--data",
            data,
            "--out",
            folder,
        ]
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "bench", "run", *arguments],
            env=os.environ | {"BENCH_CACHE": folder},
            stdout=subprocess.DEVNULL,
        )
        peak = peak_gigabytes(process)
        seconds = time.perf_counter() - start
        result = json.loads(Path(folder, "result.json").read_text())
        print(f"{result['data']['windows']} windows: {seconds:.0f} s, peak {peak:.2f} GB (target 4 GB)")
        for name, model in result["models"].items():
            print(
                f"  {name:<10}{statistics.median(fold['seconds'] for fold in model['folds']):.2f} s a fold",
                flush=True,
            )
