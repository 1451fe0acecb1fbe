"""Signal files to MNE objects, a format to a file. MNE is imported only when a file is opened."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath

from bench.core.errors import InputError
from bench.data.ingest.readers import (
    brainvision,
    edf,
    eeglab,
    egi,
    fif,
    neuroscan,
    others,
    sample_table,
    snirf,
    xdf,
)
from bench.data.ingest.readers.contents import Contents, Hints, sibling


@dataclass(frozen=True)
class _Format:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Path, Hints], Contents]
    companions: Callable[[Path], list[Path]] = lambda path: []  # the other files that `read` may open


def _read_text_file(path: Path, hints: Hints) -> Contents:
    with path.open("rb") as file:
        is_boxy = b"BOXY" in file.readline(100)  # ISS's fNIRS program
    return others.read(path, hints) if is_boxy else sample_table.read(path, hints)


_NIRX = _Format("NIRx", (".hdr",), others.read_nirx, others.nirx_companions)
_FORMATS = (
    _Format("EDF and BDF", (".edf", ".bdf", ".rec"), edf.read),
    _Format("BrainVision", (".vhdr", ".ahdr"), brainvision.read, brainvision.companions),
    _Format("EEGLAB", (".set",), eeglab.read, eeglab.companions),
    _Format("FIF", (".fif", ".fif.gz"), fif.read, fif.companions),
    _Format("XDF", (".xdf", ".xdfz", ".xdf.gz"), xdf.read),
    _Format("tables of samples", sample_table.SUFFIXES, _read_text_file),
    _Format("EGI", (".mff", ".raw"), egi.read),
    _Format("Neuroscan", (".cnt",), neuroscan.read),
    _Format("Nihon Kohden", (".eeg",), others.read_nihon_kohden, others.companions),
    _Format("SNIRF", (".snirf",), snirf.read),
    _NIRX,
    _Format("the other formats of mne.io.read_raw", others.SUFFIXES, others.read, others.companions),
)


def read_signal(path: Path, hints: Hints) -> Contents:
    _refuse_placeholder(path)
    file_format = _format_of(path)
    if file_format is None:
        raise others.refusal(path, ", ".join(each.name for each in _FORMATS))
    return file_format.read(path, hints)


def companions(path: Path) -> list[Path]:
    """Every file that reading `path` depends on. A recording that is a folder depends on all it holds."""
    file_format = _format_of(path)
    if file_format is None or not path.exists():
        return [path] if path.is_file() else []
    found = file_format.companions(path)
    if path.is_dir() and file_format is not _NIRX:
        found = list(path.rglob("*"))
    side_files = sorted({file for file in found if file != path and file.is_file()})
    return [path, *side_files] if path.is_file() else side_files


def is_recording(path: Path) -> bool:
    """Whether a file or folder is one to list in a manifest, and no side file of another."""
    name = path.name.lower()
    if path.is_dir():
        return name.endswith((".mff", ".mefd", ".ds"))
    if name.startswith(".") or _format_of(path) is None:
        return False
    if name.endswith((".fif", ".fif.gz")):
        return fif.is_recording(path)
    if name.endswith(sample_table.SUFFIXES):
        return sample_table.is_recording(path)
    if name.endswith((".eeg", ".dat", ".set")) and (sibling(path, ".vhdr") or sibling(path, ".hdr")):
        return False
    return not name.endswith(others.AMBIGUOUS_SUFFIXES)


def is_fnirs_file(path: PurePath) -> bool:
    """Whether its format holds nothing but fNIRS."""
    return path.name.lower().endswith((".snirf", ".hdr"))


def _format_of(path: Path) -> _Format | None:
    for file_format in _FORMATS:
        if path.name.lower().endswith(file_format.suffixes):
            return file_format
    return _NIRX if path.is_dir() and any(path.glob("*.wl1")) else None


def _refuse_placeholder(path: Path) -> None:
    """Refuse a file that stands where a recording was never put."""
    if path.is_dir():
        return
    with path.open("rb") as file:
        beginning = file.read(64)
    if not beginning:
        raise InputError("it is empty. Copy or download it again.")
    if beginning.startswith(b"version https://git-lfs"):
        raise InputError("it only points to a recording that was not fetched. Run `git lfs pull`.")
    if beginning.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise InputError("it is a web page, as a failed download leaves. Download the recording again.")
