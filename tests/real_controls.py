"""The artefact controls on real recordings, for docs/leakage.md: python tests/real_controls.py DIR

DIR is the folder that BENCH_TEST_DATA names.
"""

import sys
import tempfile
from pathlib import Path

import bench


def manifest(folder, name, rows):
    path = folder / f"{name}.csv"
    path.write_text(
        "path,subject,session\n" + "".join(f'"{file}",{who},{when}\n' for file, who, when in rows)
    )
    return path


def sources(data, folder):
    """By name, the windows and the protocol."""
    rows = [(file, file.name[:4], 1) for file in sorted(data.glob("eegmmidb/*.edf"))]
    yield (
        "imagery",
        bench.load(manifest(folder, "imagery", rows), events="T1=left,T2=right", rate=160),
        "loso",
    )
    yield "EEGMAT", bench.load(f"eegmat:{data / 'eegmat'}"), "loso"

    files = sorted(data.glob("ssvep-exo/*/*_raw.fif"))
    rows = [(file, file.parent.name, number % 2 + 1) for number, file in enumerate(files)]
    options = {"events": "1=rest,2=13,3=21,4=17", "start": 2, "window": 3, "rate": 256}
    yield "SSVEP", bench.load(manifest(folder, "ssvep", rows), **options), "loso"
    yield "c-VEP", bench.load(data / "cvep.npz"), "loso"

    rows = [(file, 1, file.stem.partition("_")[0]) for file in sorted(data.glob("muse-p300/*.csv"))]
    options = {"events": "1=nontarget,2=target", "window": 0.8, "band": "1,30", "rate": 128}
    yield "P300", bench.load(manifest(folder, "p300", rows), **options), "cross-session"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, windows, protocol in sources(Path(sys.argv[1]).resolve(), Path(scratch)):
            # Beside a decoder at chance, any control that is clearly above chance is a finding.
            result = bench.run("chance", protocol, windows, out=Path(scratch) / name)
            scores = ", ".join(f"{code} {control.score:.2f}" for code, control in result.controls.items())
            print(f"{name}: {scores}; skipped {list(result.skipped_controls)}; found {result.finding_codes}")
