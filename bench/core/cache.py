"""Keeping the cache within its limit, without taking anything from a run that is under way."""

import errno
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from bench.core.errors import InputError
from bench.core.files import cache_folder, remove

REMAKEABLE = (
    "features",
    "windows",
    "leakage",
    "digests",
    "folds",
)  # evicted in this order: folds are small and dear
KINDS = (*REMAKEABLE, "downloads")
_DEFAULT_GIGABYTES = 20
_ABANDONED_SECONDS = 86_400  # a partial file this old belongs to a process that was killed


class Item(NamedTuple):
    used: float  # seconds since the epoch
    bytes: int
    path: str  # not a Path: there may be a hundred thousand, and every run lists them


def limit_bytes() -> int:
    text = os.environ.get("BENCH_CACHE_LIMIT") or str(_DEFAULT_GIGABYTES)
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"BENCH_CACHE_LIMIT is {text!r}. Set it to a number of gigabytes.") from None


def items(kind: str) -> list[Item]:
    """What the cache holds of one kind, the least recently used first."""
    found = []
    for entry in os.scandir(cache_folder(kind)):
        with suppress(FileNotFoundError):  # another run has just renamed or removed it
            inside = [file.stat() for file in Path(entry).rglob("*")] if entry.is_dir() else ()
            size = entry.stat().st_size + sum(file.st_size for file in inside)
            found.append(Item(max(file.st_mtime for file in (entry.stat(), *inside)), size, entry.path))
    return sorted(found)


def _oldest_lease() -> float:
    """When the longest-running live run began. Whatever it needs, it has touched since."""
    oldest = float("inf")
    for path in cache_folder("leases").glob("*.lock"):
        try:
            with FileLock(path, timeout=0):
                pass
            path.unlink(missing_ok=True)  # its holder was killed
        except Timeout:
            oldest = min(oldest, float(path.name.partition("-")[0]))
    return oldest


def evict(limit: int, kinds: tuple[str, ...] = REMAKEABLE) -> int:
    """Remove what no live run needs until at most `limit` bytes remain. Returns the bytes freed."""
    held = [item for kind in kinds for item in items(kind)]
    excess, freed, busy_since = sum(item.bytes for item in held) - limit, 0, _oldest_lease()
    for item in held:
        abandoned = f"{os.sep}.partial-" in item.path and time.time() - item.used > _ABANDONED_SECONDS
        if (freed < excess or abandoned) and item.used < busy_since:
            with suppress(OSError):
                # Renamed first, so that a folder is never seen half deleted.
                path = Path(item.path)
                remove(path.rename(path.with_name(f".partial-{uuid.uuid4().hex}")))
                freed += item.bytes
    return freed


@contextmanager
def lease(*needed: Path) -> Iterator[None]:
    """Protect `needed`, and whatever is used within the block, from eviction."""
    # File times can lag the clock by a tick, which is two seconds on some file systems.
    path = cache_folder("leases") / f"{time.time() - 2:.0f}-{uuid.uuid4().hex}.lock"
    try:
        with FileLock(path):
            for item in needed:
                if not item.exists():
                    raise InputError(
                        "These windows have been cleared from the cache. Load their source again."
                    )
                os.utime(item)
            yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"Cannot write to the cache: {error.strerror}. Finished folds are saved. Make room, as with "
            "`bench cache --clear`, or set BENCH_CACHE to a folder on a larger disk."
        ) from error
    finally:
        path.unlink(missing_ok=True)
