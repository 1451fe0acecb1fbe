"""Leases: a command names the cache entries that it uses, and no process evicts those while it lives.

A lease is a text file of entry names beside a locked file. The system frees the lock when its holder dies.
"""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from bench.core.errors import InputError
from bench.core.files import cache_folder

_SUFFIX = ".bench-lease"
_innermost: ContextVar[Path | None] = ContextVar("innermost lease", default=None)


@contextmanager
def lease(*needed: Path) -> Iterator[None]:
    """Protect from eviction the entries at `needed`, and each entry that is read or written in the block.

    Leases nest. An entry joins the innermost one, and is free again when that one ends.
    """
    names = cache_folder("leases") / f"{uuid.uuid4().hex}{_SUFFIX}"
    token = _innermost.set(names)
    try:
        with FileLock(_lock_of(names)):
            for folder in needed:
                if not mark_in_use(folder):
                    raise InputError(
                        "These windows have been cleared from the cache. Load their source again."
                    )
            yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise InputError(
            f"Cannot write to the cache: {error.strerror}. Finished folds are saved. Make room, as with "
            "`bench cache --clear`, or set BENCH_CACHE to a folder on a larger disk."
        ) from error
    finally:
        _innermost.reset(token)
        _delete(names)


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def mark_in_use(folder: Path) -> bool:
    """Add an entry to the current lease, if there is one, and note the time. False if it does not exist."""
    names = _innermost.get()
    if names is not None:
        with names.open("a", encoding="utf-8") as file:
            file.write(f"{folder.name}\n")
    try:
        os.utime(folder)
    except FileNotFoundError:
        return False
    return True


def leased_names() -> set[str]:
    """The names of the entries that live processes hold. The leases of dead ones are deleted."""
    leased = set()
    for names in cache_folder("leases").glob(f"*{_SUFFIX}"):
        if _is_locked(_lock_of(names)):
            with suppress(FileNotFoundError):  # the lease has just ended
                leased.update(names.read_text(encoding="utf-8", errors="replace").splitlines())
        else:
            _delete(names)
    return leased


def _lock_of(names: Path) -> Path:
    return names.with_name(f"{names.name}.lock")


def _is_locked(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True


def _delete(names: Path) -> None:
    names.unlink(missing_ok=True)
    _lock_of(names).unlink(missing_ok=True)
