"""Content hashes, from which every cache key and seed is made."""

import hashlib
import json
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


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


@cache
def code_digest(package: str) -> str:
    """Hash of a package's Python source, so that a change of code never serves a stale result."""
    folder = Path(import_module(package).__path__[0])
    return digest([file_digest(path) for path in sorted(folder.rglob("*.py"))])


def derive_seed(*identity: Any) -> int:
    """A 32-bit seed that depends on `identity` alone, never on the order in which work is done."""
    return int(digest(*identity)[:8], 16)
