"""bench beside the usual stack, as whole processes with a cold cache.

    python tests/speed/benchmark.py JOB... [--input first|second] [--epochs 20]

Run it on a quiet machine. Each comparison has two inputs of different shape. Real recordings come from the
folder that BENCH_TEST_DATA names, and are skipped without it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
CLASSICAL = "spectral,csp,mdm,riemann"
HALVES = f"{HERE / 'halves.py'}:halves"


@dataclass(frozen=True)
class Input:
    name: str
    source: str  # as for --data; {real} is the folder of real recordings
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    models: str
    protocol: str
    first: Input
    second: Input
    peers: tuple[str, ...] = ("plain",)

    @property
    def trains_networks(self):
        return self.models == "eegnet" or self.models.startswith("braindecode:")


def simulated(settings):
    return Input("simulated", f"simulated:optodes=0,{settings}")


def imagery(subjects):
    """Each subject has 45 windows of 64 x 640."""
    names = ",".join(f"S{number + 1:03}" for number in range(subjects))
    flags = ("--events", "T1=left,T2=right", "--window", "4", "--rate", "160", "--subjects", names)
    return Input("EEGMMIDB", "{imagery}", flags)


EEGMAT = Input("EEGMAT", "eegmat:{real}/eegmat")
PROTEUS_SIZED = simulated("subjects=10,sessions=2,trials=132,classes=3,channels=41")
LONG_WINDOWS = simulated("subjects=18,sessions=1,trials=80,channels=22,seconds=5,sfreq=250")
FEW_CHANNELS = simulated("subjects=9,sessions=2,trials=300,channels=3,seconds=4,sfreq=250")
FLASHES = simulated("paradigm=erp,subjects=10,sessions=1,trials=900,channels=8")
MUSE = Input("Muse P300", "{muse}", ("--events", "1=nontarget,2=target", "--window", "0.8", "--band", "1,30"))


def own_pipeline(name, first, second):
    return Comparison(f"{HERE / 'pipelines.py'}:{name}", "loso", first, second)


def braindecode(architecture, windows, real_subjects):
    """The sizes are such that the plain script trains each network for about as long."""
    cohort = simulated(f"subjects=4,sessions=1,trials={windows // 4},channels=22,seconds=4,sfreq=250")
    return Comparison(f"braindecode:{architecture}", HALVES, cohort, imagery(real_subjects))


COMPARISONS = {
    "classical": Comparison(CLASSICAL, "loso", PROTEUS_SIZED, LONG_WINDOWS, peers=("plain", "moabb")),
    "nested": Comparison("spectral", "nested", PROTEUS_SIZED, LONG_WINDOWS),
    "eegnet": Comparison("eegnet", "loso", PROTEUS_SIZED, LONG_WINDOWS),
    "xdawn": Comparison("xdawn", "loso", FLASHES, MUSE),
    "tangent": own_pipeline("tangent", FEW_CHANNELS, EEGMAT),
    "filtered": own_pipeline("filtered", FEW_CHANNELS, EEGMAT),
    "evoked": own_pipeline("evoked", FLASHES, MUSE),
    "ShallowFBCSPNet": braindecode("ShallowFBCSPNet", 720, 10),
    "EEGConformer": braindecode("EEGConformer", 136, 2),
    "ATCNet": braindecode("ATCNet", 440, 6),
    "CTNet": braindecode("CTNet", 440, 6),
    "EEGNet": braindecode("EEGNet", 720, 10),
}


@dataclass(frozen=True)
class Seconds:
    wall: float
    processor: float  # of the process and of the workers that it waited for

    def __str__(self):
        return f"{self.wall:.1f} s ({self.processor:.1f} s of processor)"


def timed(*arguments, cache=None, statuses=(0,)):
    """Run Python with these arguments. It must exit with one of the `statuses`."""
    environment = dict(os.environ)
    if cache is not None:
        environment["BENCH_CACHE"] = str(cache)
    before = os.times()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
    )
    after = os.times()
    if done.returncode not in statuses:
        sys.exit(done.stderr)
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return Seconds(after.elapsed - before.elapsed, processor)


def timed_bench(*arguments, **options):
    return timed("-m", "bench", *arguments, **options)


def manifest(path, files, subject_of):
    rows = [f'"{file}",{subject_of(file)}' for file in sorted(files)]
    path.write_text("\n".join(["path,subject", *rows]))
    return path


def windows_file(given, folder):
    """The input as a file that both sides read, or None if it is real and not at hand."""
    source = given.source
    if given.name != "simulated":
        if not os.environ.get("BENCH_TEST_DATA"):
            return None
        real = Path(os.environ["BENCH_TEST_DATA"]).resolve()
        source = source.format(
            real=real,
            imagery=manifest(
                folder / "imagery.csv", real.glob("eegmmidb/**/*.edf"), lambda file: file.stem[:4]
            ),
            # One person's nine runs. Each is listed as a subject, and so held out in turn.
            muse=manifest(folder / "muse.csv", real.glob("muse-p300/*.csv"), lambda file: file.stem),
        )
    path = folder / f"{abs(hash(given))}.npz"
    if not path.exists():
        timed_bench("data", source, *given.flags, "--out", path, cache=folder / "making")
    return path


def run_bench(models, protocol, path, work, epochs=None):
    """The time of a run, and each model's result."""
    flags = ["--model", models, "--protocol", protocol, "--data", path, "--metric", "balanced-accuracy"]
    if epochs is not None:
        for setting in (f"epochs={epochs}", "patience=0", "batch_size=64"):
            flags += ["--set", f"{models}.{setting}"]
    seconds = timed_bench("run", *flags, "--out", work, cache=work / "cache")
    return seconds, json.loads((work / "result.json").read_text())["models"]


def compare(job, given, folder, options):
    comparison = COMPARISONS[job]
    path = windows_file(given, folder)
    if path is None:
        print(f"{job}, {given.name}: skipped, since BENCH_TEST_DATA is not set")
        return
    with np.load(path) as data:
        print(f"{job}, {given.name}, {' x '.join(map(str, data['X'].shape))}", flush=True)
    work = Path(tempfile.mkdtemp(dir=folder))
    epochs = options.epochs if comparison.trains_networks else None
    ours, results = run_bench(comparison.models, comparison.protocol, path, work, epochs)
    print(f"  bench: {ours}", flush=True)
    if ":" not in comparison.models:  # built-in, so its folds are reused
        again, _ = run_bench(comparison.models, comparison.protocol, path, work, epochs)
        print(f"  the same command again: {again}")
    if job == "EEGNet":
        built_in, _ = run_bench("eegnet", comparison.protocol, path, work / "built-in", epochs)
        print(f"  bench's own eegnet: {built_in}")
        importing = timed("-c", "import braindecode.models").wall - timed("-c", "import torch").wall
        print(f"  importing braindecode, beyond torch: {importing:.1f} s")

    for peer in comparison.peers:
        if peer in options.without:
            continue
        out = work / f"{peer}.json"
        theirs = timed(
            HERE / "peer.py", peer, path, comparison.models, comparison.protocol, options.epochs, out
        )
        scores = json.loads(out.read_text())
        print(f"  {peer}: {theirs}, {theirs.wall / ours.wall:.1f} times bench's")
        for name, score in scores.items():
            print(f"    it scores {score:.3f}, and bench {results[name]['score']:.3f}", flush=True)


def many_windows(folder):
    """The later run has another setting, so it fits its folds again, and reuses the screen and features."""
    source = "simulated:subjects=20,sessions=2,trials=5000,channels=8,optodes=0,seconds=0.8"
    cache = folder / "many-windows"
    print("many-windows, simulated, 200000 x 8 x 96")
    print(f"  making and storing them: {timed_bench('data', source, cache=cache)}")
    for name, filters in (("first", 4), ("later", 6)):
        flags = [
            "--model",
            "csp",
            "--set",
            f"csp.filters={filters}",
            "--data",
            source,
            "--out",
            folder / name,
        ]
        print(f"  {name} run of csp: {timed_bench('run', *flags, cache=cache)}", flush=True)


def epect_step(folder):
    """A training step at T = 6 on one core, beside the equations as printed and a plain transformer."""
    import torch

    sys.path.append(str(HERE.parent))
    from literal_epect import LiteralAttention, as_printed

    from bench.models.neural.networks.epect import EpectNetwork
    from bench.models.neural.networks.training import Adam
    from bench.models.registry import get_decoder

    torch.set_num_threads(1)
    decoders = {"epect": "epect", "as printed": "epect", "transformer": "transformer"}
    networks = {
        key: EpectNetwork(500, 3, **get_decoder(name).architecture()) for key, name in decoders.items()
    }
    for block in networks["as printed"].blocks:
        block.attend[1] = LiteralAttention(block.attend[1], as_printed)
    x, label = torch.randn(32, 6, 500), torch.arange(32) % 3
    print("epect, a training step")
    for key, network in networks.items():
        optimiser = Adam(network, 1e-3)
        weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        seconds = []
        for _ in range(30):
            network.load_state_dict(weights)  # the printed form's gradients can be NaN
            start = time.perf_counter()
            optimiser.step(torch.nn.functional.cross_entropy(network(x), label))
            seconds.append(time.perf_counter() - start)
        print(f"  {key}: {1e3 * statistics.median(seconds):.1f} ms")


def start_up(folder):
    """Commands that should load no heavy library. Each time is the median of five."""
    cache, small, entry = folder / "start-up", "simulated:subjects=3", folder / "entry.zip"
    timed_bench("package", "--model", "spectral", "--data", small, "--out", entry, cache=cache)
    timed_bench("audit", entry, "--trusted", "--out", folder / "audit", cache=cache)
    timed_bench("run", "--model", "csp", "--data", small, "--out", folder / "run", cache=cache)
    result = folder / "run" / "result.json"
    commands = {
        "--help": ["--help"],
        "list": ["list"],
        "gate": ["gate", folder / "audit" / "audit.json"],
        "gate --baseline": ["gate", result, "--baseline", result],
    }
    print("start-up")
    for name, arguments in commands.items():
        seconds = statistics.median(timed_bench(*arguments).wall for _ in range(5))
        print(f"  bench {name}: {seconds:.2f} s")


OTHER_JOBS = {"many-windows": many_windows, "epect": epect_step, "start-up": start_up}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    jobs = [*COMPARISONS, *OTHER_JOBS]
    parser.add_argument("jobs", nargs="+", choices=jobs, metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--input", choices=["first", "second"], help="only this one of each comparison")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument(
        "--without", action="append", default=[], choices=["plain", "moabb"], help="skip a peer"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for job in options.jobs:
            if job in OTHER_JOBS:
                OTHER_JOBS[job](Path(name))
                continue
            for which in [options.input] if options.input else ["first", "second"]:
                compare(job, getattr(COMPARISONS[job], which), Path(name), options)


if __name__ == "__main__":
    main()
