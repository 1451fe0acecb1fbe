"""The reference windows of the real recordings, from the folder that holds them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

import bench

SSVEP_FREQUENCIES = {"13": 13, "17": 17, "21": 21}
MUSE_CHANNELS = ["TP9", "AF7", "AF8", "TP10"]


def _from_manifest(header, rows, **options):
    with tempfile.TemporaryDirectory() as scratch:
        manifest = Path(scratch, "recordings.csv")
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        manifest.write_text("\n".join(lines), encoding="utf-8")
        return bench.load(manifest, **options)


def eegmat(folder):
    return bench.load(f"eegmat:{folder / 'eegmat'}")


def tufts(folder):
    return bench.load(folder / "tufts-nback.npz")


def cvep(folder):
    return bench.load(folder / "cvep.npz")


def eegmmidb(folder, **options):
    """Imagined left and right fist, 0-4 s from the cue. Files are named as S001R04.edf."""
    rows = [(path, path.stem[:4], path.stem[5:]) for path in sorted((folder / "eegmmidb").rglob("*.edf"))]
    cut = {"events": "T1=left,T2=right", "start": 0, "window": 4, "rate": 160}
    return _from_manifest("path,subject,run", rows, **cut, **options)


def ssvep_exo(folder, **options):
    """2-5 s from the cue. A subject's files are named by their time."""
    rows = []
    for subject in sorted((folder / "ssvep-exo").iterdir()):
        for session, path in enumerate(sorted(subject.glob("*_raw.fif")), 1):
            rows.append((path, subject.name, session))
    cut = {"events": "1=rest,2=13,3=21,4=17", "start": 2, "window": 3, "rate": 256}
    return _from_manifest("path,subject,session", rows, **cut, **options)


def muse_p300(folder):
    """0-0.8 s from the stimulus at 128 Hz, after 1-30 Hz in both directions, as offline studies filter."""
    sections = signal.butter(4, [1, 30], "bandpass", fs=256, output="sos")
    windows, columns = [], {"y": [], "session": [], "run": [], "onset": []}
    for path in sorted((folder / "muse-p300").glob("*.csv")):  # named as session1_run2.csv
        table = pd.read_csv(path)
        eeg = signal.sosfiltfilt(sections, table[MUSE_CHANNELS].to_numpy().T)
        for first in np.flatnonzero(table["Marker"][:-203]):
            windows.append(eeg[:, first : first + 204 : 2])
            columns["y"].append("target" if table["Marker"][first] == 2 else "nontarget")
            columns["session"].append(path.stem[7])
            columns["run"].append(path.stem[-1])
            columns["onset"].append(first / 256)
    subject = ["1"] * len(windows)
    return bench.from_arrays(
        X=np.array(windows), sfreq=128, ch_names=MUSE_CHANNELS, subject=subject, **columns
    )


def muse_p300_live(folder):
    """The same as bench cuts them, filtered forward only."""
    rows = [(path, 1, path.stem[7], path.stem[-1]) for path in sorted((folder / "muse-p300").glob("*.csv"))]
    cut = {"events": "1=nontarget,2=target", "start": 0, "window": 0.8, "band": "1,30", "rate": 128}
    return _from_manifest("path,subject,session,run", rows, **cut)
