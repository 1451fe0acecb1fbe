"""Finds NaN and infinity in weight files, without running or unpickling any of them."""

import io
import json
import math
import pickletools
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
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

_MOST_BOUNDS = 2  # values in an array that is taken for a limit or a best loss so far, and not for weights
_LEAST_MASKED = 0.1  # share of -inf from which an array is taken for a mask, whatever else it holds


@dataclass
class ValueCounts:
    """What one array holds."""

    name: str
    size: int = 0
    nan: int = 0
    plus_infinity: int = 0
    minus_infinity: int = 0
    finite_values: set[int] = field(default_factory=set)  # bit patterns; two of them, if there are more

    @property
    def infinite(self) -> int:
        return self.plus_infinity + self.minus_infinity

    @property
    def diverged(self) -> bool:
        """Infinities are put in on purpose too: in an attention mask, a logarithm of 0 or a bound."""
        if self.nan:
            return True
        if not self.infinite or self.size <= _MOST_BOUNDS:
            return False
        if self.plus_infinity and self.minus_infinity:
            return True
        is_pattern = len(self.finite_values) == 1
        return not is_pattern and self.minus_infinity < _LEAST_MASKED * self.size


def value_counts(path: Path) -> list[ValueCounts] | None:
    """Of each floating-point array of a file, or None if its format cannot be read safely."""
    try:
        return list(_counts(path))
    except Exception:  # whatever a parser makes of an untrusted file; loading it is the contract's concern
        return None


def non_finite(path: Path) -> list[tuple[str, int, int]] | None:
    """The name, NaNs and infinities of each array that has any, or None if the file cannot be read safely."""
    arrays = value_counts(path)
    if arrays is None:
        return None
    return [(array.name, array.nan, array.infinite) for array in arrays if array.nan or array.infinite]


def _counts(path: Path) -> Iterator[ValueCounts]:
    with path.open("rb") as file:
        if path.suffix == ".npy":
            yield _npy(path.stem, file)
        elif path.suffix == ".safetensors":
            yield from _safetensors(file)
        else:
            with zipfile.ZipFile(file) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
                if unpacked > path.stat().st_size + _MOST_INFLATION:
                    raise ValueError("too large")
                yield from _archive(archive)


def _archive(archive: zipfile.ZipFile) -> Iterator[ValueCounts]:
    """NumPy's and torch's files are both ZIPs."""
    for name in archive.namelist():
        with archive.open(name) as member:
            if name.endswith(".npy"):
                yield _npy(name.removesuffix(".npy"), member)
            elif name.endswith("/data.pkl"):
                for key, kind in _storage_kinds(member.read(_MOST_HEADER_BYTES)).items():
                    with archive.open(f"{name.removesuffix('.pkl')}/{key}") as storage:
                        yield _count(f"tensor {key}", storage, kind)


def _npy(name: str, file: IO[bytes]) -> ValueCounts:
    if np.lib.format.read_magic(file) == (1, 0):
        _, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        _, _, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.kind not in "fc":
        return ValueCounts(name)
    bits = 8 * np.finfo(dtype).dtype.itemsize  # of each part, for a complex number
    return _count(name, file, f"F{bits}", order=dtype.str[0])


def _safetensors(file: IO[bytes]) -> Iterator[ValueCounts]:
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
    recent: list[object] = [None] * 5  # the arguments of the last opcodes
    for opcode, argument, _ in pickletools.genops(io.BytesIO(pickle)):
        if opcode.name.endswith("PUT"):
            memo[int(argument or 0)] = recent[-1]
        elif opcode.name == "BINPERSID":
            storage_type, key, _device, _size, _end_of_tuple = recent
            found = re.fullmatch(r"torch (Half|BFloat16|Float|Double)Storage", str(storage_type))
            if found:
                kinds[str(key)] = _STORAGES[found[1]]
        elif opcode.name.endswith("GET"):
            recent = [*recent[1:], memo.get(int(argument or 0))]
        else:
            recent = [*recent[1:], argument]
    return kinds


def _count(name: str, file: IO[bytes], kind: str, order: str = "<", size: float = math.inf) -> ValueCounts:
    """Count by bits, since NumPy has no bfloat16. `size` is in bytes."""
    unsigned, exponent = _EXPONENTS[kind]
    lowest_exponent_bit = exponent & -exponent
    sign = exponent + lowest_exponent_bit
    counts = ValueCounts(name)
    while size > 0:
        chunk = file.read(int(min(size, _CHUNK)))
        if not chunk:
            break
        size -= len(chunk)
        bits = np.frombuffer(chunk, order + unsigned)
        is_special = (bits & exponent) == exponent
        special = bits[is_special]
        finite = bits[~is_special & (bits != sign)]  # -0.0 is no value of its own
        plus = int(np.count_nonzero(special == exponent))
        minus = int(np.count_nonzero(special == sign + exponent))
        counts.size += len(bits)
        counts.plus_infinity += plus
        counts.minus_infinity += minus
        counts.nan += len(special) - plus - minus
        if len(finite) and len(counts.finite_values) < 2:
            counts.finite_values |= {int(finite.min()), int(finite.max())}
    return counts
