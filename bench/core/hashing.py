"""Content hashes, from which every key and seed is made."""

import hashlib
import json
from pathlib import Path
from typing import Any

from bench.core.errors import InputError


def _jsonable(value: Any) -> Any:
    if hasattr(value, "tobytes"):
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"cannot hash a {type(value).__name__}")


def digest(*values: Any) -> str:
    """SHA-256 of JSON values, which may hold arrays and paths."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=_jsonable).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed {seed} is not usable. Give 0 or more.")


def derive_seed(*identity: Any) -> int:
    """A 32-bit seed that depends on `identity` alone, never on the order in which work is done."""
    return int(digest(*identity)[:8], 16)
