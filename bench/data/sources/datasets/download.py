"""Datasets that fetch themselves. A dataset's folder appears only when every file has passed its checksum."""

import hashlib
import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from pathlib import Path
from time import sleep, time
from typing import TypeVar

from filelock import FileLock

from bench.core.cache import CHECKSUMS, SUFFIX, discard, is_intact, write_checksums
from bench.core.errors import InputError
from bench.core.files import atomic, cache_folder
from bench.core.hashing import digest
from bench.core.leases import lease, mark_in_use
from bench.core.progress import progress

Result = TypeVar("Result")

_TIMEOUT_SECONDS = 60
_WAITS = (1, 2, 4, 8)  # seconds before each further attempt, unless the server asks for longer
_LONGEST_WAIT = 300  # seconds; a server that asks for more is better tried another time
_WORTH_REPEATING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)  # of the client's errors


@dataclass(frozen=True)
class RemoteFile:
    path: str  # within the dataset
    url: str
    algorithm: str  # sha256, md5, or git for a Git blob's SHA-1
    checksum: str

    def matches(self, path: Path) -> bool:
        is_git = self.algorithm == "git"
        hasher = hashlib.new("sha1" if is_git else self.algorithm)
        if is_git:
            hasher.update(f"blob {path.stat().st_size}\0".encode())
        with path.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hasher).hexdigest()
        return found == self.checksum.lower()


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

    def attempt() -> bytes:
        content = io.BytesIO()
        pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(url, content, None)
        return content.getvalue()

    return _with_retries(attempt)


def _fetch(file: RemoteFile, folder: Path) -> None:
    import pooch

    target = folder / file.path
    if not target.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"the server lists {file.path}, which lies outside the dataset")

    def attempt() -> None:
        with atomic(target) as draft:
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 20)(file.url, draft, None)
            if not file.matches(draft):
                raise OSError(f"{file.path} does not match its published checksum")

    if not (target.exists() and file.matches(target)):
        _with_retries(attempt)


def _with_retries(attempt: Callable[[], Result]) -> Result:
    for usual_wait in _WAITS:
        try:
            return attempt()
        except OSError as error:
            response = getattr(error, "response", None)  # the server's, if it gave one
            if response is not None and _is_final(response.status_code):
                raise
            asked_wait = 0.0 if response is None else _retry_after(response.headers.get("Retry-After", ""))
            if asked_wait > _LONGEST_WAIT:
                raise OSError(f"the server asks to wait {asked_wait / 60:,.0f} minutes") from error
            wait = max(usual_wait, asked_wait)
            print(
                f"The download failed ({type(error).__name__}). Trying again in {wait:.0f} s.",
                file=sys.stderr,
            )
            sleep(wait)
    return attempt()


def _is_final(status: int) -> bool:
    """Whether asking again would get the same answer, as with 404."""
    return status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _WORTH_REPEATING


def _retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date. 0 if it is neither."""
    if header.strip().isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return mktime_tz(date) - time() if date else 0.0
