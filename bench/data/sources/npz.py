"""Windows files (.npz), read a block at a time so that they may be larger than memory."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from bench.core.errors import InputError
from bench.data.options import Options
from bench.data.side_signals import SIDE_SIGNALS
from bench.data.sources.arrays import SIGNAL_KEYS, array_chunks, array_windows
from bench.data.store import Chunk
from bench.data.windows import Windows

_READ_BY_ROWS = (*SIGNAL_KEYS.values(), *(f"X_{name}" for name in SIDE_SIGNALS))


def windows_file(path: Path, *, options: Mapping[str, Any]) -> Windows:
    """Windows and their labels in one NumPy file."""
    return array_windows(path.name, partial(_chunks, path), options, files=[path])


@dataclass
class _Member:
    """An array inside an open archive, read by slices of rows."""

    file: Any
    shape: tuple[int, ...]
    dtype: np.dtype
    start: int  # bytes of header

    def __getitem__(self, rows: slice) -> np.ndarray:
        first, last, _ = rows.indices(self.shape[0])
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        self.file.seek(self.start + first * row_bytes)
        content = self.file.read((last - first) * row_bytes)
        return np.frombuffer(content, self.dtype).reshape(last - first, *self.shape[1:])


def _open(archive: zipfile.ZipFile, name: str, path: Path) -> Any:
    file = archive.open(name)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path}: `{Path(name).stem}` is pickled, and loading it could run code. "
            "Save it as numbers or text, for example with np.asarray(values, dtype=str)."
        )
    if Path(name).stem in _READ_BY_ROWS and not fortran_order:
        return _Member(file, shape, dtype, file.tell())
    file.seek(0)
    return npy.read_array(file)


def _chunks(path: Path, options: Options) -> Iterator[Chunk]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {Path(name).stem: _open(archive, name, path) for name in names}
            yield from array_chunks(path.name, arrays, options)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(
            f"{path} is truncated, pickled or not a NumPy .npz file ({error}). "
            "Copy it again, or write it with np.savez."
        ) from error
