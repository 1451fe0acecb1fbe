"""MNE's own format, continuous or in epochs."""

import re
from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.readers.contents import Contents, Hints

# MNE's conventions for files that hold no signal, and for the later parts of a long recording.
_NO_RECORDING = re.compile(
    r"(?i).*([-_](eve|annot|ave|ica|cov|proj|trans|fwd|inv)|(raw|epo)-\d+)\.fif(\.gz)?"
)


def read(path: Path, hints: Hints) -> Contents:
    import mne

    kind = mne.what(path)
    if kind == "epochs":
        return Contents(mne.read_epochs(path, preload=False))
    if kind == "events":
        raise InputError(
            "it holds events and no signal. List the recording, and name this file under `events`."
        )
    if kind not in ("raw", "unknown"):
        raise InputError(f"it holds MNE's `{kind}` and no single trials. List the recording, or its epochs.")
    return Contents(mne.io.read_raw_fif(path))


def is_recording(path: Path) -> bool:
    return not _NO_RECORDING.fullmatch(path.name)


def companions(path: Path) -> list[Path]:
    """Recordings over 2 GB go on in NAME-1.fif, or from split-01 to split-02."""
    stem = re.escape(path.stem).replace(r"split\-01", r"split\-\d+")
    return [other for other in path.parent.glob("*.fif") if re.fullmatch(rf"{stem}(-\d+)?", other.stem)]
