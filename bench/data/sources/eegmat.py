"""EEG During Mental Arithmetic Tasks (PhysioNet; Zyma et al. 2019): a minute of rest, then of subtraction."""

import re
from functools import partial
from pathlib import Path

from bench.data.readers import open_file
from bench.data.recordings import Recording, Recordings
from bench.errors import InputError

CLASSES = {"1": "rest", "2": "arithmetic"}  # by the file's number, which is also its run
_FILE = re.compile(r"(?i)Subject(\d+)_([12])\.edf")


def eegmat(argument: str) -> Recordings:
    """EEGMAT: rest against serial subtraction. Downloads itself, or reads eegmat:DIR."""
    folder = Path(argument).expanduser()
    found = [(path, match) for path in sorted(folder.rglob("*")) if (match := _FILE.fullmatch(path.name))]
    if not found:
        raise InputError(
            f"{folder} has no file like Subject00_1.edf. Check the path, or download with --data eegmat."
        )
    recordings = [
        Recording(
            path.name, partial(open_file, path), [path], match[1], "1", match[2], label=CLASSES[match[2]]
        )
        for path, match in found
    ]
    return Recordings("eegmat", recordings, defaults={"span": 60.0}, classes=tuple(CLASSES.values()))
