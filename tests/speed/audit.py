"""Times `bench audit`, as a whole command, on packaged decoders: python tests/speed/audit.py [MODEL...]

`spectral` for the competition's 41 x 480 windows is the light entry. BENCH names another `bench` command to
time on the same ZIPs, and BENCH_SPEED_FOLDER keeps them between runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bench

DATA = "simulated:subjects=4,sessions=1,channels=41,optodes=0,seconds=4"
SETTINGS = {"epect": {"epochs": 2}}  # how well it is trained changes nothing that is timed


def packaged(model, folder):
    path = folder / f"{model}.zip"
    if not path.exists():
        bench.package(model, DATA, set={model: SETTINGS.get(model, {})}, out=path)
    return path


def timed_audit(path, out):
    command = [os.environ["BENCH"]] if "BENCH" in os.environ else [sys.executable, "-m", "bench"]
    started = time.perf_counter()
    subprocess.run([*command, "audit", path, "--out", out], capture_output=True, check=False)
    return time.perf_counter() - started, json.loads((out / "audit.json").read_text())


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("BENCH_SPEED_FOLDER", scratch))
        for model in sys.argv[1:] or ["spectral", "adaptive", "epect"]:
            seconds, audit = timed_audit(packaged(model, folder), Path(scratch, model))
            checks = {check["id"]: check for check in audit["checks"]}
            latency = checks["resources"]["evidence"]["latency_median_ms"]
            long_run = checks.get("endurance", {}).get("evidence", {}).get("windows", 0)
            verdict = "passed" if audit["passed"] else "FAILED"
            print(
                f"{model:10} {seconds:5.1f} s  {latency:.2f} ms a window  long run of {long_run:,}  {verdict}"
            )


if __name__ == "__main__":
    main()
