"""bench beside the usual stack, whole processes with a cold cache: python tests/speed/benchmark.py [JOB...]

Run it on a quiet machine. The peer's EEGNet takes about 45 s an epoch on two cores; --epochs shortens it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
COHORTS = {
    "proteus-sized": "simulated:subjects=10,sessions=2,trials=132,classes=3,channels=41,optodes=0",
    "long-windows": "simulated:subjects=18,sessions=1,trials=80,channels=22,optodes=0,seconds=5,sfreq=250",
}
CLASSICAL = "spectral,csp,mdm,riemann"


def timed(*arguments, cache=None):
    start = time.perf_counter()
    environment = os.environ | ({"BENCH_CACHE": str(cache)} if cache else {})
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def report(job, measured, target, met, detail=""):
    print(f"{job:<46}{measured:>8}  target {target:<8}{'met' if met else 'MISSED':<8}{detail}", flush=True)


def side_by_side(folder, cohort, models, protocol, target, options):
    path, work = folder / f"{cohort}.npz", Path(tempfile.mkdtemp(dir=folder))
    if not path.exists():
        timed("-m", "bench", "data", COHORTS[cohort], "--out", path, cache=folder / "making")
    arguments = [
        "-m",
        "bench",
        "run",
        "--model",
        models,
        "--protocol",
        protocol,
        "--data",
        path,
        "--out",
        work,
    ]
    if models == "eegnet":
        arguments += ["--set", f"eegnet.epochs={options.epochs}", "--set", "eegnet.patience=0"]
    ours = timed(*arguments, cache=work / "cache")
    again = timed(*arguments, cache=work / "cache")
    result = json.loads((work / "result.json").read_text())["models"]
    tools = ["plain", "moabb"] if models == CLASSICAL else ["plain"]
    peers = {
        tool: timed(HERE / "peer.py", tool, path, models, protocol, options.epochs, work / f"{tool}.json")
        for tool in tools
    }
    theirs = json.loads((work / "plain.json").read_text())
    gap = max(abs(result[name]["score"] - score) for name, score in theirs.items())
    ratio = min(peers.values()) / ours
    times = ", ".join(f"{tool} {seconds:.1f} s" for tool, seconds in {"bench": ours, **peers}.items())
    agrees = gap <= 0.01 or models == "eegnet"
    report(
        f"{models} {protocol}, {cohort}",
        f"{ratio:.1f}x",
        f"{target}x",
        ratio >= target and agrees,
        f"{times}; scores differ by {gap:.4f}",
    )
    refitted = sum(not fold["cached"] for model in result.values() for fold in model["folds"])
    report(
        "  the same command again",
        f"{again:.2f} s",
        "2 s",
        again < 2 and not refitted,
        f"{refitted} folds refitted",
    )


def epect_step():
    import torch

    sys.path.append(str(HERE.parent))
    from literal_epect import LiteralAttention, as_printed

    from bench.models.neural.networks.epect import EpectNetwork
    from bench.models.neural.networks.training import Adam
    from bench.models.registry import get_decoder

    torch.set_num_threads(1)
    names = {"epect": "epect", "literal": "epect", "transformer": "transformer"}
    networks = {key: EpectNetwork(500, 3, **get_decoder(name).architecture()) for key, name in names.items()}
    for block in networks["literal"].blocks:
        block.attend[1] = LiteralAttention(block.attend[1], as_printed)
    x, label, times = torch.randn(32, 6, 500), torch.arange(32) % 3, {key: [] for key in names}
    # The literal form's gradients can be NaN, so each step starts from the same weights.
    optimisers = {key: Adam(network, 1e-3) for key, network in networks.items()}
    weights = {
        key: {n: t.clone() for n, t in network.state_dict().items()} for key, network in networks.items()
    }
    for _ in range(30):
        for key, network in networks.items():
            network.load_state_dict(weights[key])
            start = time.perf_counter()
            optimisers[key].step(torch.nn.functional.cross_entropy(network(x), label))
            times[key].append(1e3 * (time.perf_counter() - start))
    ms = {key: statistics.median(each) for key, each in times.items()}
    ratio = ms["literal"] / ms["epect"]
    detail = ", ".join(f"{key} {value:.1f} ms" for key, value in ms.items())
    report(
        "epect, a training step at T = 6",
        f"{ratio:.1f}x",
        "2.5x",
        ratio >= 2.5,
        f"{detail}; {ms['epect'] / ms['transformer']:.2f} times the transformer",
    )


def start_up(folder):
    cache, small = folder / "start-up", "simulated:subjects=3"
    timed(
        "-m",
        "bench",
        "package",
        "--model",
        "spectral",
        "--data",
        small,
        "--out",
        folder / "entry.zip",
        cache=cache,
    )
    timed("-m", "bench", "audit", folder / "entry.zip", "--trusted", "--out", folder, cache=cache)
    timed("-m", "bench", "run", "--model", "csp", "--data", small, "--out", folder, cache=cache)
    commands = {
        "--help": ["--help"],
        "list": ["list"],
        "gate": ["gate", folder / "audit.json"],
        "gate --baseline": ["gate", folder / "result.json", "--baseline", folder / "result.json"],
    }
    for name, arguments in commands.items():
        seconds = statistics.median(timed("-m", "bench", *arguments) for _ in range(5))
        report(f"bench {name}", f"{seconds:.2f} s", "0.5 s", seconds < 0.5)


def main():
    comparisons = {
        "classical": (CLASSICAL, "loso", 6),
        "nested": ("spectral", "nested", 8),
        "eegnet": ("eegnet", "loso", 10),
    }
    jobs = [*comparisons, "epect", "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=jobs, metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--cohort", action="append", choices=COHORTS)
    parser.add_argument("--epochs", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for job in options.jobs:
            if job in comparisons:
                for cohort in options.cohort or COHORTS:
                    side_by_side(Path(name), cohort, *comparisons[job], options)
            else:
                {"epect": epect_step, "start-up": lambda: start_up(Path(name))}[job]()


if __name__ == "__main__":
    main()
