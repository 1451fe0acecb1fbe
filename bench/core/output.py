"""`--out`, for every command. Only files that bench wrote are ever replaced, and never the command's input.

A new result displaces the whole of the earlier one, so that no old file passes for part of it.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from bench.core.errors import InputError
from bench.core.hashing import file_digest
from bench.core.ownership import OutputFolder, open_folder_around, open_folders
from bench.core.reads import opened_files

# These are checked before the work begins. Any other file is checked as it is written.
_MAIN_FILES = {
    "run": ("result.json", "predictions.csv"),
    "score": ("result.json",),
    "compare": ("comparison.json",),
    "explain": ("explanation.json",),
    "study": ("study.json",),
    "leakage": ("audit.json", "junit.xml"),
    "audit": ("audit.json", "junit.xml"),
    "standings": ("standings.json", "standings.csv", "junit.xml"),
}


@contextmanager
def output_folder(
    out: str | Path | None, command: str, reads: Iterable[Path] = (), writes: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield `out`, created if need be, or a new folder under reports/runs/. Write to it through `files.py`.

    The earlier result stays until the first new file is written. A folder opened within another is part of
    that one's result if its block ends well. `reads` are the command's input files, and `writes` names
    files that it will write besides its usual ones.
    """
    path = _create(out, command)
    folder = OutputFolder(path)
    for name in (*_MAIN_FILES[command], "report.html", *writes, *folder.hashes):
        folder.require_replaceable(name)
    _require_inputs_elsewhere(folder, reads)
    open_folders[folder.path] = folder
    try:
        yield path
    finally:
        open_folders.pop(folder.path, None)
    if not folder.holds_earlier_result:
        folder.remove_earlier_subfolders()
        folder.save()
    keep_subfolder(path)


def keep_subfolder(path: Path) -> None:
    """Make the output folder at `path` part of the result of the open folder around it, if there is one."""
    parent = open_folder_around(path.resolve())
    if parent is not None:
        parent.subfolders.add(parent.name_of(path.resolve()))
        parent.save()


def remove_earlier_result(path: Path) -> None:
    """Empty an open output folder now, for a verdict that must not outlive a command that is cut short."""
    open_folders[path.resolve()].remove_earlier_files()


def output_file(out: str | Path, suffix: str, is_ours: Callable[[Path], bool]) -> Path:
    """The one file that a command is to write. `is_ours` tells by its content whether bench wrote a file."""
    path = Path(out).expanduser()
    if path.suffix.lower() != suffix or path.is_dir():
        raise InputError(f"--out {path} is not usable. Name a file that ends in {suffix}.")
    if not path.exists():
        return path
    if not is_ours(path):
        raise InputError(f"{path} was not written by bench, and would be lost. Choose another --out.")
    folder = open_folder_around(path)
    if folder is not None:
        folder.hashes.setdefault(folder.name_of(path), file_digest(path))
    return path


def require_not_input(target: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse to write `target` if it is one of `inputs`, under whatever name or link."""
    for path in inputs:
        with suppress(OSError):  # one of the two does not exist
            if target.samefile(path):
                raise InputError(f"This command reads {target}, which would be lost. Choose another --out.")


@contextmanager
def never_read(target: Path) -> Iterator[None]:
    """Refuse to go on if the block opened `target`. It sees what a user's own source or model reads."""
    if not target.exists():
        yield
        return
    with opened_files() as opened:
        yield
    require_not_input(target, opened)


def _create(out: str | Path | None, command: str) -> Path:
    folder = Path("reports", "runs") if out is None else Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if out is None:
            prefix = f"{datetime.now():%Y%m%d-%H%M%S}-{command}-"
            folder /= Path(tempfile.mkdtemp(prefix=prefix, dir=folder)).name
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write to {folder}: it is read-only. Choose another --out.")
    return folder


def _require_inputs_elsewhere(folder: OutputFolder, reads: Iterable[Path]) -> None:
    """Refuse a folder whose earlier result, which the new one displaces, holds an input."""
    earlier = [folder.path / name for name in (*folder.hashes, *folder.earlier_subfolders)]
    for path in reads:
        if any(path.resolve().is_relative_to(displaced) for displaced in earlier):
            raise InputError(
                f"This command reads {path}, which is part of the result in {folder.path} and would be lost. "
                "Choose another --out."
            )
