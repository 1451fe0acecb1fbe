"""The one cache. An entry is a folder, named by a key, that holds its files and their checksums.

    <cache>/<kind>/<key>.bench/

An entry appears whole or not at all. It is verified whenever it is looked up, so a damaged one is made again.
`keys.py` makes the keys, `leases.py` protects entries in use, and `eviction.py` holds the cache to its limit.
"""

import json
import os
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.files import cache_folder, remove
from bench.core.hashing import file_digest
from bench.core.keys import ALL_CODE, DATA_CODE, make_key
from bench.core.leases import lease, mark_in_use
from bench.core.reads import opened_files

SUFFIX = ".bench"
CHECKSUMS = ".bench-checksums.json"

# Other kinds depend on all of bench's code.
_CODE_OF_KIND = {"windows": DATA_CODE, "digests": ("bench.core",)}
_REMEMBER_ABOVE_BYTES = 32e6  # less is hashed in the time it takes to look it up
_SETTLED_NANOSECONDS = 3e9  # a second write within one tick of a coarse clock would leave the times unchanged
_READ_BYTES = 1 << 20


class CacheEntry:
    """The place of one result. `inputs` is all that it depends on, besides bench's code and libraries."""

    def __init__(self, kind: str, *inputs: Any) -> None:
        key = make_key(*inputs, code=_CODE_OF_KIND.get(kind, ALL_CODE))
        self.folder = cache_folder(kind) / f"{key}{SUFFIX}"

    def is_stored(self) -> bool:
        """Whether the entry is there and undamaged. Either way it joins the current lease."""
        return mark_in_use(self.folder) and is_intact(self.folder)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder to fill. It becomes the entry only if the block ends well."""
        mark_in_use(self.folder)
        draft = _draft_beside(self.folder)
        with lease():
            mark_in_use(draft)
            try:
                draft.mkdir()
                yield draft
                write_checksums(draft, [path for path in draft.rglob("*") if path.is_file()])
                self.publish(draft)
            finally:
                remove(draft)

    def publish(self, draft: Path) -> None:
        """Make a finished folder, with its checksums, the entry."""
        if self.folder.exists() and not is_intact(self.folder):
            discard(self.folder)
        try:
            draft.rename(self.folder)
        except OSError:
            # The same entry, finished first by another run, is as good.
            if not self.folder.is_dir():
                raise

    def files(self, write: Callable[[Path], object]) -> Path:
        """The entry's folder. If it is not stored yet, `write` is first given an empty folder to fill."""
        if not self.is_stored():
            with self.writing() as draft:
                write(draft)
        return self.folder

    def json(self, compute: Callable[[], Any]) -> Any:
        """The entry as a JSON value, computed now if it is not stored yet."""

        def write(folder: Path) -> None:
            (folder / "value.json").write_text(json.dumps(compute()), encoding="utf-8")

        with lease():
            return json.loads((self.files(write) / "value.json").read_bytes())

    def array(self, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The entry as an array, computed now if it is not stored yet."""

        def write(folder: Path) -> None:
            np.save(folder / "value.npy", compute())

        with lease():
            return np.load(self.files(write) / "value.npy")


def observed_entry(kind: str, inputs: Sequence[Any], write: Callable[[Path], object]) -> Path:
    """The folder of an entry whose `write` finds its own files. It is made again when one of those changes.

    A file that has gone is no change: people delete raw data to make room.
    """
    record = CacheEntry(kind, "the files read for", inputs)
    if record.is_stored():
        saved = json.loads((record.folder / "files.json").read_bytes())
        entry = CacheEntry(kind, inputs, saved["version"])
        unchanged = all(_stamp(path) in (stamp, None) for path, stamp in saved["stamps"].items())
        if unchanged and entry.is_stored():
            return entry.folder
        discard(record.folder)
    version = uuid.uuid4().hex
    with opened_files() as opened:
        folder = CacheEntry(kind, inputs, version).files(write)
    stamps = {path: _stamp(path) for path in opened if _is_data_file(Path(path))}
    with record.writing() as draft:
        (draft / "files.json").write_text(
            json.dumps({"version": version, "stamps": stamps}), encoding="utf-8"
        )
    return folder


def fresh_entry(kind: str, write: Callable[[Path], object]) -> Path:
    """The folder of an entry that is written every time, as its inputs are unknown. Equal ones share it."""
    fresh = CacheEntry(kind, uuid.uuid4().hex).files(write)
    files = sorted(path for path in fresh.rglob("*") if path.is_file())
    entry = CacheEntry(kind, "by content", [[path.name, file_digest(path)] for path in files])
    if entry.is_stored():
        discard(fresh)
    else:
        entry.publish(fresh)
    return entry.folder


def _stamp(path: str) -> list[int] | None:
    try:
        stat = Path(path).stat()
    except OSError:
        return None
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _is_data_file(path: Path) -> bool:
    """Not code, a lock, or one of the system's files that have no size and change by themselves."""
    if path.suffix in (".py", ".pyc", ".lock") or path.is_relative_to(cache_folder("leases")):
        return False
    return path.is_file() and path.stat().st_size > 0 and not path.is_relative_to("/sys")


def discard(path: Path) -> None:
    """Delete an entry. It is renamed first, so that no reader sees it half deleted."""
    with suppress(FileNotFoundError):
        remove(path.rename(_draft_beside(path)))


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".partial-{uuid.uuid4().hex}{SUFFIX}")


def write_checksums(folder: Path, files: Sequence[Path]) -> None:
    """Record in `folder` the size and checksum of each of these files within it, for `is_intact`."""
    checksums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    (folder / CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")


def is_intact(folder: Path) -> bool:
    """Whether each file is as it was when `write_checksums` saw it."""
    # A power cut can zero a file and leave its times alone, so each start of the machine reads it again.
    minute_of_boot = round((time.time() - time.monotonic()) / 60)
    try:
        expected = json.loads((folder / CHECKSUMS).read_bytes())
        found = _remembered(_checksum, [folder / name for name in expected], minute_of_boot)
    except (OSError, ValueError, TypeError):
        return False
    return found == list(expected.values())


def _checksum(path: Path) -> str:
    """Size and CRC-32: enough to tell damage, and quicker than a hash."""
    size = 0
    crc = 0
    with path.open("rb") as file:
        while block := file.read(_READ_BYTES):
            size += len(block)
            crc = zlib.crc32(block, crc)
    return f"{size} {crc:08x}"


def content_digests(paths: Sequence[Path]) -> list[str]:
    """Each file's SHA-256. Large files are read again only when they have been written to."""
    return _remembered(file_digest, paths)


def _remembered(hash_file: Callable[[Path], str], paths: Sequence[Path], *inputs: Any) -> list[str]:
    """Each file's hash, kept for as long as the file system vouches for the files.

    On POSIX every write moves a file's change time, which programs cannot set back. Windows has no such
    time, so there the files are always read.
    """

    def hash_all() -> list[str]:
        return [hash_file(path) for path in paths]

    stats = [_stat_when_open(path) for path in paths]
    large = sum(stat.st_size for stat in stats) >= _REMEMBER_ABOVE_BYTES
    settled = all(time.time_ns() - stat.st_ctime_ns > _SETTLED_NANOSECONDS for stat in stats)
    if not (os.name == "posix" and large and settled):
        return hash_all()
    stamps = [
        (path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for path, stat in zip(paths, stats, strict=True)
    ]
    return CacheEntry("digests", hash_file.__name__, stamps, inputs).json(hash_all)


def _stat_when_open(path: Path) -> os.stat_result:
    """Opening makes a network file system refresh the times, and shows `never_read` that it is an input."""
    with path.open("rb") as file:
        return os.fstat(file.fileno())
