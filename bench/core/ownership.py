"""Which files of an output folder are bench's: those that it wrote, and that nobody has changed since.

Each output folder lists them, with their hashes, in a hidden file. While a command has the folder open,
`files.atomic` reports every file that it is about to put there, so no writer can pass the list by.
"""

import json
import threading
from contextlib import suppress
from pathlib import Path

from bench.core.errors import InputError
from bench.core.hashing import file_digest
from bench.core.unlisted_output import recognise_output

LIST_FILE = ".bench-files.json"

open_folders: dict[Path, "OutputFolder"] = {}  # by resolved path


class OutputFolder:
    """An output folder, as an earlier command left it and as the present one changes it."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        # Names are relative, with slashes. A subfolder is the output folder of a study's run or of an audit.
        self.hashes, self.earlier_subfolders = _read_list(self.path)
        self.subfolders: set[str] = set()
        self.holds_earlier_result = True
        self._lock = threading.RLock()

    def name_of(self, path: Path) -> str:
        return _resolve_folder(path).relative_to(self.path).as_posix()

    def owns(self, name: str) -> bool:
        path = self.path / name
        return name in self.hashes and path.is_file() and file_digest(path) == self.hashes[name]

    def require_replaceable(self, name: str) -> None:
        path = self.path / name
        if not path.exists() or self.owns(name):
            return
        cause = "has changed since bench wrote it" if name in self.hashes else "was not written by bench"
        raise InputError(f"{path} {cause}, and would be lost. Move it away, or choose another --out.")

    def admit(self, target: Path, content: Path) -> None:
        """Let the file `content` become `target`. The first such file displaces the earlier result."""
        with self._lock:
            name = self.name_of(target)
            self.require_replaceable(name)
            self.remove_earlier_files()
            self.hashes[name] = file_digest(content)
            self.save()

    def remove_earlier_files(self) -> None:
        with self._lock:
            if not self.holds_earlier_result:
                return
            for name in self.hashes:
                if self.owns(name):
                    (self.path / name).unlink()
                    self._remove_empty_parents(self.path / name)
            self.hashes = {}
            self.holds_earlier_result = False

    def remove_earlier_subfolders(self) -> None:
        """Remove our files from the subfolders that are no part of the present result."""
        for name in self.earlier_subfolders - self.subfolders:
            stale = OutputFolder(self.path / name)
            stale.remove_earlier_files()
            stale.remove_earlier_subfolders()
            (stale.path / LIST_FILE).unlink(missing_ok=True)
            self._remove_empty_parents(stale.path / LIST_FILE)
        self.earlier_subfolders = set()

    def save(self) -> None:
        with self._lock:
            listed = {"files": self.hashes, "subfolders": sorted(self.earlier_subfolders | self.subfolders)}
            draft = self.path / f"{LIST_FILE}.partial"
            draft.write_text(json.dumps(listed, indent=1), encoding="utf-8")
            draft.replace(self.path / LIST_FILE)

    def _remove_empty_parents(self, path: Path) -> None:
        with suppress(OSError):  # the first folder that is not empty ends it
            for folder in path.parents:
                if self.path not in folder.parents:
                    return
                folder.rmdir()


def open_folder_around(path: Path) -> OutputFolder | None:
    """The innermost open output folder that holds `path`, if any."""
    for parent in _resolve_folder(path).parents:
        if parent in open_folders:
            return open_folders[parent]
    return None


def _resolve_folder(path: Path) -> Path:
    """`path` with the links among its folders followed. If it is a link itself, it stays one."""
    return path.parent.resolve() / path.name


def _read_list(folder: Path) -> tuple[dict[str, str], set[str]]:
    """The hash of each file that bench wrote in `folder`, and the subfolders that it wrote."""
    try:
        listed = json.loads((folder / LIST_FILE).read_bytes())
        hashes = dict(listed["files"])
        subfolders = list(listed["subfolders"])
    except (OSError, ValueError, LookupError, TypeError):
        files, subfolders = recognise_output(folder)
        hashes = {name: file_digest(folder / name) for name in files}

    def inside(name: str) -> bool:
        return folder in (folder / name).resolve().parents

    hashes = {name: hashes[name] for name in hashes if inside(name)}
    return hashes, {name for name in subfolders if inside(name)}
