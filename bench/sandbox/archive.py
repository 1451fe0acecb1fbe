"""Unpacks an untrusted ZIP, or copies an untrusted folder, or says why that would be unsafe."""

import lzma
import re
import shutil
import stat
import tempfile
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from bench.core.hashing import digest, file_digest
from bench.sandbox.errors import ProgramError

MOST_BYTES = 15 * 10**9
MOST_MEMBERS = 10_000
MOST_DEPTH = 64  # folders within folders; Python walks and removes them by recursion
MOST_SOURCE_BYTES = 64 * 2**20
# Weights shrink by a few times and text by ten or so. Only sizes that could do harm are held to the ratio.
MOST_RATIO = 100
HARMLESS_BYTES = 64 * 2**20

_UNSAFE_NAME = re.compile(r"^/|^\w:|\\|[\x00-\x1f]")  # absolute, a drive, a backslash or a control character
_ENCRYPTED = 1  # a flag of a member
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, OSError)


class UnsafeArchive(ProgramError):
    """The archive was not unpacked, or not all of it."""


def unpack(source: Path, folder: Path) -> None:
    """Put the files of a ZIP or a folder into `folder`, as plain files."""
    folder.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        _copy(source, folder)
        return
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            problems = _unsafe_members(members) + _repeated(members) + _excess(members, source.stat().st_size)
            if problems:
                raise UnsafeArchive(" ".join(problems[:5]))
            # zipfile writes no links and no modes, stops at each declared size, and checks each CRC.
            archive.extractall(folder)
    except _DAMAGE as error:
        raise UnsafeArchive(f"It cannot be unpacked as a ZIP: {str(error)[:200]}.") from error


@contextmanager
def unpacked_copy(source: Path) -> Iterator[Path]:
    """A temporary folder with the files of a ZIP or a folder."""
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as scratch:
        unpack(source, Path(scratch))
        yield Path(scratch)


def content_digest(path: Path) -> str:
    """The SHA-256 of a ZIP, or a hash of a folder's files: a cache key that follows every edit."""
    if not path.is_dir():
        return file_digest(path)
    files = [file for file in _files_of(path) if file.is_file()]
    return digest({file.relative_to(path).as_posix(): file_digest(file) for file in files})


def _files_of(folder: Path) -> list[Path]:
    """The files of a folder. Hidden ones and bytecode are no part of it."""
    files = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir() and not path.is_symlink():
            files += _files_of(path)
        else:
            files.append(path)
    return files


def _copy(source: Path, folder: Path) -> None:
    for path in _files_of(source):
        name = path.relative_to(source)
        if path.is_symlink() or not path.is_file():
            raise UnsafeArchive(f"{name} is a link or a special file.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)


def _unsafe_members(members: list[zipfile.ZipInfo]) -> list[str]:
    problems = []
    for member in members:
        name = member.orig_filename
        shown = repr(name[:100])
        parts = PurePosixPath(name).parts
        file_type = stat.S_IFMT(member.external_attr >> 16)  # the upper half holds the Unix mode
        if _UNSAFE_NAME.search(name) or ".." in parts:
            problems.append(f"The member {shown} has an unsafe path.")
        elif len(parts) > MOST_DEPTH:
            problems.append(f"The member {shown} is {len(parts):,} folders deep; the limit is {MOST_DEPTH}.")
        elif file_type not in (0, stat.S_IFREG, stat.S_IFDIR):
            problems.append(f"The member {shown} is a link or a special file.")
        elif member.flag_bits & _ENCRYPTED:
            problems.append(f"The member {shown} is encrypted.")
    return problems


def _repeated(members: list[zipfile.ZipInfo]) -> list[str]:
    """Some file systems ignore case and the form of accents; there, one member would replace the other."""
    paths = [str(PurePosixPath(member.filename)) for member in members if not member.filename.endswith("/")]
    counts = Counter(unicodedata.normalize("NFC", path).casefold() for path in paths)
    return [
        f"The member {name[:100]!r} is there {count} times." for name, count in counts.items() if count > 1
    ]


def _excess(members: list[zipfile.ZipInfo], packed: int) -> list[str]:
    size = sum(member.file_size for member in members)
    source = sum(member.file_size for member in members if member.filename.endswith(".py"))
    problems = []
    if len(members) > MOST_MEMBERS:
        problems.append(f"It has {len(members):,} members; the limit is {MOST_MEMBERS:,}.")
    if max(size, packed) > MOST_BYTES:
        problems.append(f"It holds {max(size, packed) / 1e9:.1f} GB; the limit is {MOST_BYTES / 1e9:g} GB.")
    if source > MOST_SOURCE_BYTES:
        problems.append(f"Its Python files hold {source >> 20} MiB; the limit is {MOST_SOURCE_BYTES >> 20}.")
    if size > max(HARMLESS_BYTES, MOST_RATIO * packed):
        problems.append(f"It unpacks to {size // packed:,} times its size; the limit is {MOST_RATIO}.")
    return problems
