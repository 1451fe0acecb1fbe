"""Datasets that fetch themselves. A dataset's folder appears only when every file has passed its checksum."""

import hashlib
import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bench.core.cache import CHECKSUMS, SUFFIX, discard, is_intact, write_checksums
from bench.core.errors import InputError
from bench.core.files import atomic, cache_folder
from bench.core.hashing import digest
from bench.core.leases import lease, mark_in_use
from bench.core.progress import progress

_TIMEOUT_SECONDS = 60
_ATTEMPTS = 3


@dataclass(frozen=True)
class RemoteFile:
    path: str  # within the dataset
    url: str
    algorithm: str  # sha256, md5, or git for a Git blob's SHA-1
    checksum: str

    def matches(self, path: Path) -> bool:
        start = f"blob {path.stat().st_size}\0".encode() if self.algorithm == "git" else b""
        algorithm = "sha1" if self.algorithm == "git" else self.algorithm
        with path.open("rb") as file:
            return (
                hashlib.file_digest(file, lambda: hashlib.new(algorithm, start)).hexdigest()
                == self.checksum.lower()
            )


def downloaded(name: str, listing: Callable[[Callable[[str], bytes]], Sequence[RemoteFile]]) -> Path:
    """A dataset's folder in the cache, fetched if need be. `listing` is given a function to get a URL."""
    folder = cache_folder("downloads") / name
    if _is_usable(folder):
        return folder
    # Verified files gather here, so that an interrupted download goes on where it stopped.
    unfinished = folder.with_name(f"{digest(name)}{SUFFIX}")
    with FileLock(unfinished.with_suffix(".lock")), lease():
        if _is_usable(folder):  # another run fetched it meanwhile
            return folder
        mark_in_use(unfinished)
        if folder.exists():  # it is damaged, and its sound files need not be fetched again
            discard(unfinished)
            folder.rename(unfinished)
        try:
            files = listing(_get)
            print(f"Downloading {len(files)} files of {name} to {folder}", file=sys.stderr)
            for file in progress(files, f"Downloading {name}"):
                _fetch(file, unfinished)
        except (OSError, ValueError, LookupError) as error:
            raise InputError(
                f"Cannot download {name} ({type(error).__name__}: {error}). Run the command again to resume, "
                f"or fetch the dataset by hand and use {name}:DIR."
            ) from error
        write_checksums(unfinished, [unfinished / file.path for file in files])
        unfinished.rename(folder)
    return folder


def _is_usable(folder: Path) -> bool:
    """A folder without our checksums was put there by the user or by version 0.1, and is read as it is."""
    if (folder / CHECKSUMS).exists():
        return mark_in_use(folder) and is_intact(folder)
    return folder.exists()


def _get(url: str) -> bytes:
    import pooch

    content = io.BytesIO()
    pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(url, content, None)
    return content.getvalue()


def _fetch(file: RemoteFile, folder: Path) -> None:
    import pooch

    target = folder / file.path
    if not target.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"the server lists {file.path}, which lies outside the dataset")
    if target.exists() and file.matches(target):
        return
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with atomic(target) as draft:
                pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 20)(file.url, draft, None)
                if not file.matches(draft):
                    raise OSError(f"{file.path} does not match its published checksum")
            return
        except OSError:
            if not attempts_left:
                raise
