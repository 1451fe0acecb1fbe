"""EEG During Mental Arithmetic Tasks (PhysioNet; Zyma et al. 2019): a minute of rest, then of subtraction."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.sidecars import SignalFile
from bench.data.recordings import Recordings
from bench.data.sources.datasets.download import RemoteFile, downloaded
from bench.data.sources.signal_files import file_recording

URL = "https://physionet.org/files/eegmat/1.0.0"
CLASSES = {"1": "rest", "2": "arithmetic"}  # by the file's number, which is also its run
_FILE = re.compile(r"(?i)Subject(\d+)_([12])\.edf")


def eegmat(argument: str = "") -> Recordings:
    """EEGMAT: rest against serial subtraction. Downloads itself, or reads eegmat:DIR."""
    folder = Path(argument).expanduser() if argument else downloaded("eegmat", _listing)
    recordings = []
    for path in sorted(folder.rglob("*")):
        match = _FILE.fullmatch(path.name)
        if match:
            subject, run = match.groups()
            recording = file_recording(path.name, [SignalFile(path)], subject, "1", run)
            recordings.append(replace(recording, label=CLASSES[run]))
    if not recordings:
        raise InputError(
            f"{folder} has no file like Subject00_1.edf. Check the path, or download with --data eegmat."
        )
    if len({(recording.subject, recording.run) for recording in recordings}) < len(recordings):
        raise InputError(f"{folder} holds several copies of EEGMAT's files. Name the folder of one copy.")
    return Recordings("eegmat", recordings, defaults={"span": 60.0}, classes=tuple(CLASSES.values()))


def _listing(get: Callable[[str], bytes]) -> list[RemoteFile]:
    url = os.environ.get("BENCH_EEGMAT_URL", URL).rstrip("/")
    lines = re.findall(r"(?m)^([0-9a-f]{64})\s+\*?(\S+)", get(f"{url}/SHA256SUMS.txt").decode())
    files = [
        RemoteFile(name, f"{url}/{name}", "sha256", checksum)
        for checksum, name in lines
        if _FILE.fullmatch(name)
    ]
    if not files:
        raise ValueError(f"{url}/SHA256SUMS.txt lists no recording")
    return files
