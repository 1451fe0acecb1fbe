"""The latency and the memory of `bench predict` on a live stream: `adaptive`, 64 channels at 1,000 Hz.

Usage: python tests/speed/live.py [SECONDS_IN_REAL_TIME [SIMULATED_MINUTES]]

The signal is noise, on an LSL stream that stays on this machine. Latency is timed from outside the command:
from pushing a window's last needed sample until its answer arrives on the stream of answers.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import mne
import numpy as np
import psutil
from lsl_replay import LOOPBACK_ONLY, Replay, listen_to
from recording_files import make_raw, write_manifest

import bench

CHANNELS = mne.channels.make_standard_montage("biosemi64").ch_names
RATE, WINDOW = 1000, 4
CHUNK = 10  # samples
NOISE = np.random.default_rng(0).normal(0, 10, (10 * RATE, len(CHANNELS))).astype(np.float32)


def packaged(folder):
    """Trained on recordings in which every rhythm differs by class, so that no part of it can be left out."""
    events = [(2 + 5 * number, ("left", "right")[number % 2]) for number in range(12)]
    raws = [make_raw(seed, CHANNELS, 64, RATE, events) for seed in range(3)]
    for raw in raws:
        for onset, _ in events[::2]:
            trial = slice(onset * RATE, (onset + WINDOW) * RATE)
            raw[:8, trial] = 1.1 * raw[:8, trial][0] + 1e-6 * np.sin(2 * np.pi * raw.times[: WINDOW * RATE])
    options = {"band": "1,40", "notch": 50, "reference": "average"}
    return bench.package(
        "adaptive", write_manifest(folder, raws), out=folder / "model.zip", jobs=1, **options
    )


@contextmanager
def predicting(model, step, seconds, *flags):
    """The command at work on a new stream: the process, the stream's outlet, and an inlet of its answers."""
    replay = Replay(NOISE.T, CHANNELS, RATE, kind="float32")
    command = [sys.executable, "-m", "bench", "predict", model.path, replay.source, *flags]
    command += ["--step", str(step), "--duration", str(seconds), "--out", model.path.with_suffix(".csv")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        assert replay.outlet.wait_for_consumers(120)
        yield psutil.Process(process.pid), replay.outlet, listen_to(f"{replay.name}-answers")
    assert process.returncode == 0


def push(outlet, first, count):
    stamps = 1000 + np.arange(first, first + count) / RATE
    outlet.push_chunk(NOISE[first % len(NOISE) :][:count], stamps.tolist())


def latencies(model, seconds, *flags):
    step = 0.1
    count = round((seconds - WINDOW) / step) + 1

    def receive(inlet):
        return np.array([(inlet.pull_sample(30)[0][0], time.perf_counter()) for _ in range(count)]).T

    with predicting(model, step, seconds, *flags) as (_, outlet, inlet), ThreadPoolExecutor(1) as pool:
        received = pool.submit(receive, inlet)
        start, pushed = time.perf_counter(), []
        for first in range(0, (seconds + 1) * RATE, CHUNK):
            time.sleep(max(start + (first + CHUNK) / RATE - time.perf_counter(), 0))
            pushed.append(time.perf_counter())
            push(outlet, first, CHUNK)
        onset, arrived = received.result()
    last_of_window = onset + WINDOW - 1 / model.manifest.task.sfreq
    last_needed = np.floor(RATE * (last_of_window + model.manifest.lookahead_seconds) + 1e-6).astype(int)
    return 1000 * (arrived - np.array(pushed)[last_needed // CHUNK])


def memory(model, minutes):
    """Resident MiB of the command and its confined model, after each minute of signal."""
    sizes = []
    with predicting(model, 1, 60 * minutes + 10) as (process, outlet, inlet):
        onset = 0
        for second in range(60 * minutes + 11):
            push(outlet, second * RATE, RATE)
            while onset < second - 2 * WINDOW:  # as fast as it answers, and no faster
                onset = inlet.pull_sample(30)[0][0]
            if second % 60 == 59:
                family = [process, *process.children(recursive=True)]
                sizes.append(sum(each.memory_info().rss for each in family) / 2**20)
    return sizes


def main(seconds=60, minutes=60):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "lsl.cfg").write_text(LOOPBACK_ONLY)
        os.environ.update(LSLAPICFG=str(folder / "lsl.cfg"), BENCH_CACHE=str(folder / "cache"))
        model = packaged(folder)
        print(
            f"Resampling waits {1000 * model.manifest.lookahead_seconds:.0f} ms after a window's last sample."
        )
        for name, flags in {"Confined": [], "Trusted": ["--trusted"]}.items():
            times = latencies(model, seconds, *flags)
            median, high, longest = np.percentile(times, [50, 99, 100])
            print(
                f"{name}, {len(times)} answers: median {median:.1f} ms, 99% {high:.1f}, longest {longest:.1f}"
            )
        sizes = memory(model, minutes)
        for minute in sorted({1, min(5, minutes), (minutes + 1) // 2, minutes}):
            print(f"After {minute} simulated minutes: {sizes[minute - 1]:.1f} MiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
