"""Holding the cache to its limit. Only what bench wrote is counted or deleted, and nothing under lease."""

import json
import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench.core.cache import CHECKSUMS, SUFFIX, discard
from bench.core.errors import InputError
from bench.core.files import cache_folder
from bench.core.leases import leased_names

# In the order of eviction: features are large and quick to make, and folds small and slow.
REMAKEABLE = ("features", "windows", "leakage", "digests", "folds")
KINDS = (*REMAKEABLE, "downloads")

_DEFAULT_GIGABYTES = 20
_ENTRY = re.compile(rf"[0-9a-f]{{64}}{re.escape(SUFFIX)}")
_DRAFT = re.compile(rf"\.partial-[0-9a-f]{{32}}{re.escape(SUFFIX)}")
_ENTRY_OF_VERSION_0_1 = re.compile(r"[0-9a-f]{64}(\.npy|\.npz|\.json)?")


class StoredEntry(NamedTuple):
    last_used: float  # seconds since the epoch
    bytes: int
    name: str
    path: str  # not a Path: there may be a hundred thousand, and every run lists them


def limit_bytes() -> int:
    text = os.environ.get("BENCH_CACHE_LIMIT") or str(_DEFAULT_GIGABYTES)
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"BENCH_CACHE_LIMIT is {text!r}. Set it to a number of gigabytes.") from None


def stored_entries(kind: str) -> list[StoredEntry]:
    """What bench has stored of one kind, the least recently used first."""
    found = []
    with os.scandir(cache_folder(kind)) as listing:
        for item in listing:
            with suppress(FileNotFoundError):  # another run has just renamed or removed it
                if _is_ours(kind, item):
                    found.append(StoredEntry(item.stat().st_mtime, _size(item), item.name, item.path))
    return sorted(found)


def evict(limit: int, kinds: tuple[str, ...] = REMAKEABLE, unused_since: float = math.inf) -> int:
    """Remove entries that no lease holds until at most `limit` bytes remain. Returns the bytes freed.

    Entries used after the time `unused_since` stay too: another run may have loaded them, and be about to
    take its lease.
    """
    entries = [entry for kind in kinds for entry in stored_entries(kind)]
    excess = sum(entry.bytes for entry in entries) - limit
    leased = leased_names()
    freed = 0
    for entry in entries:
        if entry.name in leased or entry.last_used >= unused_since:
            continue
        abandoned = _DRAFT.fullmatch(entry.name)  # its writer was killed
        if freed < excess or abandoned or limit == 0:
            freed += _remove_if_still_unused(entry)
    return freed


def _remove_if_still_unused(entry: StoredEntry) -> int:
    """Returns the bytes freed."""
    path = Path(entry.path)
    try:
        if path.stat().st_mtime != entry.last_used:
            return 0
        discard(path)
    except OSError:
        return 0
    return entry.bytes


def _is_ours(kind: str, item: os.DirEntry[str]) -> bool:
    """BENCH_CACHE may name a folder in which the user keeps a `features/` or `downloads/` too."""
    if item.is_symlink():
        return False
    if _ENTRY.fullmatch(item.name) or _DRAFT.fullmatch(item.name):
        return True
    if kind == "downloads":
        return _holds_only_what_we_downloaded(Path(item))
    # Anyone may name a file by a hash, so such a name is proof only in the platform's folder for bench.
    in_default_folder = not os.environ.get("BENCH_CACHE")
    return in_default_folder and bool(_ENTRY_OF_VERSION_0_1.fullmatch(item.name))


def _holds_only_what_we_downloaded(folder: Path) -> bool:
    try:
        downloaded = set(json.loads((folder / CHECKSUMS).read_bytes()))
    except (OSError, ValueError):
        return False
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    return present - {CHECKSUMS} <= downloaded


def _size(item: os.DirEntry[str]) -> int:
    if not item.is_dir(follow_symlinks=False):
        return item.stat(follow_symlinks=False).st_size
    with os.scandir(item) as listing:
        return sum(_size(inner) for inner in listing)
