"""Memory and time per fold as a cohort grows: python tests/speed/scale.py [--few] [SUBJECTS...] (Linux).

Memory is the peak proportional set size summed over the run's processes, so shared pages count once.
EEGNet trains for one epoch: more would only repeat it. --few runs only the first four folds of `loso`.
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

from bench.protocols.loso import leave_one_subject_out


def few(metadata, seed):
    return leave_one_subject_out(metadata, seed)[:4]


def peak_gigabytes(process):
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(1)
    return peak / 1e9


def measure(subjects, protocol, folder):
    data = f"simulated:subjects={subjects},sessions=2,trials=132,classes=3,channels=41,optodes=0"
    command = [sys.executable, "-m", "bench", "run", "--protocol", protocol, "--data", data, "--out", folder]
    command += ["--model", "spectral,csp,mdm,riemann,eegnet", "--set", "eegnet.epochs=1"]
    start = time.perf_counter()
    peak = peak_gigabytes(
        subprocess.Popen(command, env=os.environ | {"BENCH_CACHE": folder}, stdout=subprocess.DEVNULL)
    )
    seconds = time.perf_counter() - start
    result = json.loads(Path(folder, "result.json").read_text())
    print(f"{result['data']['windows']} windows: {seconds:.0f} s, peak {peak:.2f} GB")
    for name, model in result["models"].items():
        median = statistics.median(fold["seconds"] for fold in model["folds"][2:])  # past the imports
        print(f"  {name:<10}{median:.2f} s a fold", flush=True)


if __name__ == "__main__":
    for subjects in [argument for argument in sys.argv[1:] if argument != "--few"] or ["10", "100"]:
        with tempfile.TemporaryDirectory() as folder:
            measure(subjects, f"{__file__}:few" if "--few" in sys.argv else "loso", folder)
