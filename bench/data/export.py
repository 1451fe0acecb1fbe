"""Stored windows to a windows file, without holding the signals in memory."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from bench.core.files import atomic
from bench.data.metadata import ID_COLUMNS
from bench.data.side_signals import side_geometry
from bench.data.windows import Facts, Geometry, Windows, samples_path

# What ends a modality's keys: X, sfreq and ch_names hold EEG, and X_fnirs and its like hold fNIRS.
KEY_SUFFIXES = {"eeg": "", "fnirs": "_fnirs"}
_COPY_BYTES = 4_000_000


class FileFacts(Facts):
    """What the key `facts` holds, as JSON."""

    classes: tuple[str, ...] = ()  # their order, which `y` does not show


def is_our_windows_file(path: Path) -> bool:
    """Only `write_windows_file` gives a windows file the key `facts`."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "facts.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def write_windows_file(windows: Windows, path: Path) -> None:
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for modality, geometry in windows.geometry.items():
            _copy_signal(windows, modality, geometry, archive, f"X{KEY_SUFFIXES[modality]}")
        for name, geometry in side_geometry(windows).items():
            _copy_signal(windows, name, geometry, archive, f"X_{name}")
        for key, array in _small_arrays(windows).items():
            with archive.open(f"{key}.npy", "w") as member:
                npy.write_array(member, array, allow_pickle=False)


def _copy_signal(windows: Windows, name: str, geometry: Geometry, archive: zipfile.ZipFile, key: str) -> None:
    shape = (len(windows), len(geometry.channels), geometry.samples)
    header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
        npy.write_array_header_1_0(member, header)
        with samples_path(windows.folder, name).open("rb") as samples:
            shutil.copyfileobj(samples, member, _COPY_BYTES)


def _small_arrays(windows: Windows) -> dict[str, np.ndarray]:
    """Everything but the signals, by its key in the file."""
    metadata = windows.metadata
    arrays = {"y": np.array(metadata.classes)[metadata.label], "onset": metadata.onset}
    for name in (*ID_COLUMNS, "split"):
        column = getattr(metadata, name)
        if (column != "").any():
            arrays[name] = column
    facts = FileFacts(**dict(windows.description.facts()), classes=metadata.classes)
    arrays["facts"] = np.array(facts.model_dump_json())
    for modality, geometry in windows.geometry.items():
        arrays[f"sfreq{KEY_SUFFIXES[modality]}"] = np.array(geometry.sfreq)
        arrays[f"ch_names{KEY_SUFFIXES[modality]}"] = np.array(geometry.channels)
    for name, geometry in side_geometry(windows).items():
        arrays[f"ch_names_{name}"] = np.array(geometry.channels)
    return arrays
