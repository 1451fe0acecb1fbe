"""EEG During Mental Arithmetic Tasks (PhysioNet; Zyma et al. 2019): a minute of rest, then of subtraction."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.sidecars import SignalFile
from bench.data.recordings import Recording, Recordings
from bench.data.sources.datasets.download import RemoteFile, downloaded

URL = "https://physionet.org/files/eegmat/1.0.0"
CLASSES = {"1": "rest", "2": "arithmetic"}  # by the file's number, which is also its run
_FILE = re.compile(r"(?i)Subject(\d+)_([12])\.edf")


def eegmat(argument: str = "") -> Recordings:
    """EEGMAT: rest against serial subtraction. Downloads itself, or reads eegmat:DIR."""
    folder = Path(argument).expanduser() if argument else downloaded("eegmat", _listing)
    found = [(path, match) for path in sorted(folder.rglob("*")) if (match := _FILE.fullmatch(path.name))]
    if not found:
        raise InputError(
            f"{folder} has no file like Subject00_1.edf. Check the path, or download with --data eegmat."
        )
    if len({match.groups() for _, match in found}) < len(found):
        raise InputError(f"{folder} holds several copies of EEGMAT's files. Name the folder of one copy.")
    recordings = [
        Recording(path.name, SignalFile(path).open, [path], match[1], "1", match[2], label=CLASSES[match[2]])
        for path, match in found
    ]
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
