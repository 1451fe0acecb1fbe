"""A P300 study's commands in turn, from the shell and from Python.

    python tests/speed/commands.py [small|large]

The recordings are simulated. Each side starts with a cold cache, and keeps it from one command to the next,
as a user does. The Python side has a second thread, as a notebook has, and so cannot fork its workers.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import mne
import numpy as np
from benchmark import HERE, timed_bench

import bench

SIZES = {"small": (4, 240), "large": (16, 600)}  # subjects, and seconds of each
CHANNELS = ["Fp1", "Fp2", "F7", "Fz", "F8", "T7", "C3", "Cz", "C4", "T8", "P3", "Pz", "P4", "O1", "Oz", "O2"]
RATE = 500
FLASH_SECONDS = 0.4
SOURCE = "--data erp.toml"
PIPELINE = f"{HERE / 'pipelines.py'}:evoked"

# Each command as the shell takes it, and as Python does.
COMMANDS = {
    "data, a folder": ("data recordings", lambda: bench.describe("recordings")),
    "data, the windows": ("data erp.toml", lambda: bench.describe("erp.toml")),
    "run": (f"run {SOURCE} --out first", lambda: bench.run(data="erp.toml", out="first")),
    "run --regress": (
        f"run {SOURCE} --model xdawn --regress eyes --out second",
        lambda: bench.run("xdawn", data="erp.toml", regress="eyes", out="second"),
    ),
    "compare": ("compare first second", lambda: bench.compare("first", "second")),
    "run --shots": (
        f"run {SOURCE} --model erp-lda --shots 0,5,10",
        lambda: bench.run("erp-lda", data="erp.toml", shots=[0, 5, 10]),
    ),
    "run --grid": (
        f"run {SOURCE} --model xdawn --grid xdawn.C=0.01,0.1,1",
        lambda: bench.run("xdawn", data="erp.toml", grid={"xdawn.C": [0.01, 0.1, 1]}),
    ),
    "run --seeds": (
        f"run {SOURCE} --model erp-lda --seeds 3",
        lambda: bench.run("erp-lda", data="erp.toml", seeds=3),
    ),
    "leakage": (f"leakage {SOURCE}", lambda: bench.leakage("erp.toml")),
    "explain": (f"explain {SOURCE} --model xdawn", lambda: bench.explain("xdawn", "erp.toml")),
    "package": (
        f"package {SOURCE} --model {shlex.quote(PIPELINE)} --out model.zip",
        lambda: bench.package(PIPELINE, "erp.toml", out="model.zip"),
    ),
    "predict": (
        "predict model.zip recordings --out answers.csv",
        lambda: bench.predict("model.zip", "recordings", out="answers.csv"),
    ),
    "audit --data": (f"audit model.zip {SOURCE}", lambda: bench.audit("model.zip", "erp.toml")),
}


def write_recording(path, seconds, random):
    """Noise, and a positive wave 0.3 s after every target."""
    onsets = np.arange(1, seconds - 1, FLASH_SECONDS)
    is_target = random.random(len(onsets)) < 1 / 6
    signal = random.normal(0, 10e-6, (len(CHANNELS), seconds * RATE))
    wave = np.outer(np.linspace(0, 1e-6, len(CHANNELS)), np.hanning(RATE // 5))
    for onset in onsets[is_target]:
        first = round((onset + 0.2) * RATE)
        signal[:, first : first + wave.shape[1]] += wave
    raw = mne.io.RawArray(signal, mne.create_info(CHANNELS, RATE, "eeg"))
    raw.set_annotations(mne.Annotations(onsets, 0, np.where(is_target, "target", "nontarget")))
    raw.save(path)


def write_study(folder, subjects, seconds):
    (folder / "recordings").mkdir()
    random = np.random.default_rng(0)
    for number in range(1, subjects + 1):
        write_recording(folder / "recordings" / f"S{number:02}_raw.fif", seconds, random)
    (folder / "erp.toml").write_text('source = "recordings/manifest.csv"\nparadigm = "erp"\n')


def from_the_shell():
    for name, (line, _) in COMMANDS.items():
        seconds = timed_bench(*shlex.split(line), statuses=(0, 1))
        print(f"  {name}: {seconds}", flush=True)


def from_python():
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    for name, (_, call) in COMMANDS.items():
        start = time.perf_counter()
        call()
        print(f"  {name}: {time.perf_counter() - start:.1f} s", flush=True)


SIDES = {"shell": from_the_shell, "python": from_python}


def main(sizes):
    mne.set_log_level("ERROR")
    for size in sizes:
        for side in SIDES:
            with tempfile.TemporaryDirectory() as folder:
                write_study(Path(folder), *SIZES[size])
                print(f"{size}, {side}", flush=True)
                environment = os.environ | {"BENCH_CACHE": str(Path(folder, "cache"))}
                script = Path(__file__).resolve()
                subprocess.run([sys.executable, script, side], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in SIDES:
        SIDES[sys.argv[1]]()
    else:
        main(sys.argv[1:] or SIZES)
