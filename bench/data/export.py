"""Stored windows to a windows file, without holding the signals in memory."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from bench.core.files import atomic
from bench.data.metadata import ID_COLUMNS
from bench.data.windows import Facts, Windows


def write_windows_file(windows: Windows, path: Path) -> None:
    metadata = windows.metadata
    arrays = {"y": np.array(metadata.classes)[metadata.label], "onset": metadata.onset}
    arrays |= {
        name: getattr(metadata, name)
        for name in (*ID_COLUMNS, "split")
        if (getattr(metadata, name) != "").any()
    }
    arrays["facts"] = np.array(Facts.model_validate(windows.description.model_dump()).model_dump_json())
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for modality, geometry in windows.geometry.items():
            suffix = "" if modality == "eeg" else f"_{modality}"
            arrays |= {
                f"sfreq{suffix}": np.array(geometry.sfreq),
                f"ch_names{suffix}": np.array(geometry.channels),
            }
            shape = (len(windows), len(geometry.channels), geometry.samples)
            with archive.open(f"X{suffix}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(
                    member, {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
                )
                with (windows.folder / f"{modality}.f32").open("rb") as samples:
                    shutil.copyfileobj(samples, member, 1 << 22)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, array, allow_pickle=False)
