"""Finds NaN and infinity in weight files, without running or unpickling any of them."""

import io
import json
import math
import pickletools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

SUFFIXES = (".npz", ".npy", ".pt", ".pth", ".ckpt", ".bin", ".safetensors", ".joblib", ".pkl", ".pickle")
_CHUNK = 2**24
_MOST_HEADER_BYTES = 2**24
_MOST_INFLATION = 2**32  # bytes that a nested archive may hold beyond its own size
# Number format -> (its bits as an unsigned type, the exponent's mask), which is all ones unless finite.
_EXPONENTS = {
    "F16": ("u2", 0x7C00),
    "BF16": ("u2", 0x7F80),
    "F32": ("u4", 0x7F800000),
    "F64": ("u8", 0x7FF0 << 48),
}
_STORAGES = {"Half": "F16", "BFloat16": "BF16", "Float": "F32", "Double": "F64"}

Count = tuple[str, int, int]  # an array's name, its NaNs, its infinities


def non_finite(path: Path) -> list[Count] | None:
    """The arrays of a file that hold non-finite values, or None if its format cannot be read safely."""
    try:
        return [count for count in _counts(path) if count[1] or count[2]]
    except Exception:  # whatever a parser makes of an untrusted file; loading it is the contract's concern
        return None


def _counts(path: Path) -> Iterator[Count]:
    with path.open("rb") as file:
        if path.suffix == ".npy":
            yield _npy(path.stem, file)
        elif path.suffix == ".safetensors":
            yield from _safetensors(file)
        else:
            with zipfile.ZipFile(file) as archive:
                if (
                    sum(member.file_size for member in archive.infolist())
                    > path.stat().st_size + _MOST_INFLATION
                ):
                    raise ValueError("too large")
                yield from _archive(archive)


def _archive(archive: zipfile.ZipFile) -> Iterator[Count]:
    """NumPy's and torch's files are both ZIPs."""
    for name in archive.namelist():
        with archive.open(name) as member:
            if name.endswith(".npy"):
                yield _npy(name.removesuffix(".npy"), member)
            elif name.endswith("/data.pkl"):
                for key, kind in _storage_kinds(member.read(_MOST_HEADER_BYTES)).items():
                    with archive.open(f"{name.removesuffix('.pkl')}/{key}") as storage:
                        yield _count(f"tensor {key}", storage, kind)


def _npy(name: str, file: IO[bytes]) -> Count:
    old = np.lib.format.read_magic(file) == (1, 0)
    dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)[2]
    kind = f"F{8 * dtype.itemsize // (2 if dtype.kind == 'c' else 1)}"
    return _count(name, file, kind, order=dtype.str[0]) if dtype.kind in "fc" else (name, 0, 0)


def _safetensors(file: IO[bytes]) -> Iterator[Count]:
    length = int.from_bytes(file.read(8), "little")
    header = json.loads(file.read(min(length, _MOST_HEADER_BYTES)))
    header.pop("__metadata__", None)
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        if entry["dtype"] in _EXPONENTS:
            start, stop = entry["data_offsets"]
            if 8 + length + start < file.tell():
                raise ValueError("tensors overlap")
            file.seek(8 + length + start)
            yield _count(name, file, entry["dtype"], size=stop - start)


def _storage_kinds(pickle: bytes) -> dict[str, str]:
    """Key -> number format of the floating-point storages in a torch file, read from the pickle's opcodes.

    torch writes each as the tuple ("storage", type, key, device, size), and may recall any of them.
    """
    kinds: dict[str, str] = {}
    memo: dict[int, object] = {}
    recent: list[object] = [None] * 5
    for opcode, argument, _ in pickletools.genops(io.BytesIO(pickle)):
        if opcode.name.endswith("PUT"):
            memo[int(argument or 0)] = recent[-1]
        elif opcode.name == "BINPERSID":
            if found := re.fullmatch(r"torch (Half|BFloat16|Float|Double)Storage", str(recent[0])):
                kinds[str(recent[1])] = _STORAGES[found[1]]
        else:
            recent = [*recent[1:], memo.get(int(argument or 0)) if opcode.name.endswith("GET") else argument]
    return kinds


def _count(name: str, file: IO[bytes], kind: str, order: str = "<", size: float = math.inf) -> Count:
    unsigned, exponent = _EXPONENTS[kind]
    fraction = (exponent & -exponent) - 1
    nans = total = 0
    while size > 0 and (chunk := file.read(int(min(size, _CHUNK)))):
        size -= len(chunk)
        bits = np.frombuffer(chunk, order + unsigned)
        special = bits[bits & exponent == exponent]
        nans, total = nans + int(np.count_nonzero(special & fraction)), total + len(special)
    return name, nans, total - nans
