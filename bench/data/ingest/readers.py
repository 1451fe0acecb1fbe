"""Signal files to MNE objects. MNE is imported only when a file is opened."""

import re
from pathlib import Path
from typing import Any

FNIRS_SUFFIXES = (".snirf",)


def companions(path: Path) -> list[Path]:
    """`path` and the other files that hold its signal or events."""
    suffix = path.suffix.lower()
    others = []
    if suffix in (".vhdr", ".ahdr"):
        others = _brainvision_companions(path)
    elif suffix == ".set":
        others = _eeglab_companions(path)
    elif suffix == ".fif":
        others = _fif_companions(path)
    return [path, *sorted({other for other in others if other != path and other.is_file()})]


def _brainvision_companions(path: Path) -> list[Path]:
    named = re.findall(r"(?im)^(?:DataFile|MarkerFile)=(.+?)\s*$", path.read_text(encoding="latin-1"))
    return [path.parent / name for name in named] + [path.with_suffix(".eeg"), path.with_suffix(".vmrk")]


def _eeglab_companions(path: Path) -> list[Path]:
    # The signal file is named inside the header, and nearly always after it.
    if path.with_suffix(".fdt").exists():
        return [path.with_suffix(".fdt")]
    return [other for other in path.parent.glob("*.fdt") if not other.with_suffix(".set").exists()]


def _fif_companions(path: Path) -> list[Path]:
    # Recordings over 2 GB go on in NAME-1.fif, or from split-01 to split-02.
    stem = re.escape(path.stem).replace(r"split\-01", r"split\-\d+")
    return [other for other in path.parent.glob("*.fif") if re.fullmatch(rf"{stem}(-\d+)?", other.stem)]


def read_signal(path: Path) -> Any:
    import mne

    name = path.name.lower()
    if name.endswith((".fif", ".fif.gz")) and mne.what(path) == "epochs":
        return mne.read_epochs(path, preload=False)
    try:
        return mne.io.read_raw(path)
    except TypeError:
        if not name.endswith(".set"):
            raise
        return mne.read_epochs_eeglab(path)  # MNE's way of saying that the file holds epochs
