"""Content hashes of a source's files, remembered for as long as the file system vouches for them."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from bench.core.files import cache_folder, write_text
from bench.core.hashing import digest, file_digest

_REMEMBER_ABOVE = 32e6  # bytes; less is hashed in the time it takes to look it up
_SETTLED_NANOSECONDS = 3e9  # a second write within one tick of a coarse clock would leave the times unchanged


def content_digests(paths: Sequence[Path]) -> list[str]:
    """Each file's SHA-256.

    On POSIX every write moves a file's change time, which programs cannot set back. Windows has no such
    time, so there the files are always read.
    """
    stats = [path.stat() for path in paths]
    settled = all(time.time_ns() - stat.st_ctime_ns > _SETTLED_NANOSECONDS for stat in stats)
    if os.name != "posix" or not settled or sum(stat.st_size for stat in stats) < _REMEMBER_ABOVE:
        return [file_digest(path) for path in paths]
    identity = [
        (str(path.resolve()), s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
        for path, s in zip(paths, stats, strict=True)
    ]
    record = cache_folder("digests") / f"{digest(identity)}.json"
    if not record.exists():
        write_text(record, json.dumps([file_digest(path) for path in paths]))
    return json.loads(record.read_bytes())
