"""A model as its owner has it: which format a file is, and which files beside it belong to it.

Nothing here runs or unpickles a file. That happens only in the worker.
"""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bench.core.errors import InputError

ENTRY = "submission.py"
Format = Literal["zip", "python", "pickle", "skops", "onnx", "torch-export", "torchscript", "torch-pickle"]

_SUFFIXES: dict[str, Format] = {
    ".zip": "zip",
    ".joblib": "pickle",
    ".pkl": "pickle",
    ".pickle": "pickle",
    ".skops": "skops",
    ".onnx": "onnx",
    ".pt2": "torch-export",
    ".pt": "torch-pickle",
    ".pth": "torch-pickle",
}
# The end of a member's name -> the format of an archive that has it. The first that fits decides.
_MEMBERS: dict[str, Format] = {
    "/archive_format": "torch-export",
    "serialized_exported_program.json": "torch-export",
    "/constants.pkl": "torchscript",
    "/data.pkl": "torch-pickle",
    "schema.json": "skops",
}
# The first bytes of a pickle, and of joblib's compressed forms: zlib, gzip, bzip2, xz and LZ4.
_ZLIB_STARTS = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_PICKLE_STARTS = (b"\x80", *_ZLIB_STARTS, b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b'\x04"M\x18')
_WEIGHTS = (*_SUFFIXES.keys() - {".zip"}, ".npy", ".npz", ".ckpt", ".safetensors", ".bin")
_MOST_SOURCE_BYTES = 2**22  # of a file that is searched for names
_FORMATS = "a ZIP, file.py:name, a joblib, pickle or skops file, ONNX, or an exported torch program"


@dataclass(frozen=True)
class ModelFile:
    path: Path  # as the user gave it. For the format "zip", it may be a submission's folder
    format: Format
    name: str = ""  # of the object in a Python file

    def __str__(self) -> str:
        return f"{self.path}:{self.name}" if self.name else str(self.path)

    @property
    def title(self) -> str:
        """The file's name, without its folder."""
        file = self.path.resolve().name
        return f"{file}:{self.name}" if self.name else file

    def text(self) -> str:
        """The start of the file, in which the names of the libraries that it needs can be seen."""
        with self.path.open("rb") as file:
            return file.read(_MOST_SOURCE_BYTES).decode(errors="replace")

    def members(self, hidden: Path | None = None) -> tuple[Path, ...]:
        """The file, and what it may need of its folder. `hidden` holds labels, and is never among them.

        Pickles may name the modules beside them, and ONNX may keep its weights there. Python source may also
        open weights, and whatever it spells the name of.
        """
        path = self.path.resolve()
        beside = [entry for entry in sorted(path.parent.iterdir()) if not entry.name.startswith(".")]
        beside = [entry for entry in beside if _stays_in_folder(entry) and not _overlap(entry, hidden)]
        if self.format == "onnx":
            wanted = [entry for entry in beside if entry.is_file() and entry.name.startswith(path.stem)]
        else:
            wanted = [entry for entry in beside if entry.suffix == ".py" or _is_package(entry)]
        if self.format == "python":
            words = _words_in([entry for entry in wanted if entry.is_file()], start=path)
            wanted += [entry for entry in beside if entry.suffix in _WEIGHTS or entry.name in words]
        return tuple(dict.fromkeys([path, *wanted]))

    def for_worker(self, members: tuple[Path, ...]) -> dict[str, Any]:
        """Where the worker finds it, with the links by which relative paths lead from its working folder."""
        path = self.path.resolve()
        links = {member.name: str(member) for member in members}
        if path.parent != Path.cwd() and path.parent.is_relative_to(Path.cwd()):
            way = path.parent.relative_to(Path.cwd())
            links |= {str(way / member.name): str(member) for member in members}
        return {"file": path.name, "kind": self.format, "name": self.name, "links": links}


def _stays_in_folder(path: Path) -> bool:
    """A link could show the model any file of this machine."""
    return path.exists() and path.resolve().is_relative_to(path.parent)


def _is_package(path: Path) -> bool:
    try:
        return (path / "__init__.py").is_file()
    except OSError:  # a folder of another user
        return False


def _overlap(path: Path, other: Path | None) -> bool:
    if other is None:
        return False
    return path.resolve().is_relative_to(other) or other.is_relative_to(path.resolve())


def _words_in(modules: list[Path], start: Path) -> set[str]:
    """The words and file names in `start`, and in those of `modules` that it leads to."""
    words: set[str] = set()
    waiting = [start]
    unread = set(modules) - {start}
    while waiting:
        text = ModelFile(waiting.pop(), "python").text()
        words.update(re.findall(r"\w+", text), re.findall(r"[\w.-]+", text), re.split(r"""['"/]""", text))
        named = {module for module in unread if module.stem in words}
        waiting += named
        unread -= named
    return words


def split_name(given: str | Path) -> tuple[Path, str]:
    """The path, and the name that follows it in `file.py:name`, if any."""
    location, colon, name = str(given).rpartition(":")
    if not (colon and location.endswith(".py")):
        location, name = str(given), ""
    return Path(location).expanduser(), name


def model_file(given: str | Path) -> ModelFile:
    """The model that a user means. Raises InputError if there is none."""
    path, name = split_name(given)
    if (path / ENTRY).is_file():
        return ModelFile(path, "zip")
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give {_FORMATS}.")
    if name:
        return ModelFile(path, "python", name)
    if path.name == ENTRY:
        raise InputError(f"{path} is part of a submission. Give its folder or its ZIP.")
    if path.suffix == ".py":
        raise InputError(f"Say which model in {path} you mean, as in {path}:model.")
    found = _format_of(path)
    if found is None:
        raise InputError(f"{path} is no model. Give {_FORMATS}.")
    return ModelFile(path, found)


def model_files(given: str | Path | Sequence[str | Path]) -> tuple[list[ModelFile], bool]:
    """The models that are meant, and whether they were given as a collection: a list, or a folder of them."""
    several = not isinstance(given, str | Path)
    files: list[ModelFile] = []
    for text in [given] if isinstance(given, str | Path) else given:
        if not isinstance(text, str | Path):
            raise InputError(f"A {type(text).__name__} is no file. Save the model, and give its path.")
        path = Path(text).expanduser()
        if not path.is_dir() or (path / ENTRY).is_file():
            files.append(model_file(text))
            continue
        several = True
        inside = _model_files_in(path)
        if not inside:
            raise InputError(f"{path} holds neither a {ENTRY} nor any ZIP or model. Check the path.")
        files += inside
    if not files:
        raise InputError("There is nothing to audit. Give at least one model.")
    distinct = {(file.path.resolve(), file.name): file for file in files}
    return list(distinct.values()), several


def _model_files_in(folder: Path) -> list[ModelFile]:
    """The files of a folder that are named as ZIPs and models are."""
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith(".")]
    named = [path for path in files if path.suffix.lower() in _SUFFIXES]
    return [ModelFile(path, _format_of(path) or "zip") for path in named]


def _format_of(path: Path) -> Format | None:
    """By content where that tells, as torch and skops write archives under any name; else by suffix."""
    by_suffix = _SUFFIXES.get(path.suffix.lower())
    if by_suffix == "zip":
        return by_suffix
    members = _archive_members(path)
    if ENTRY in members:
        return "zip"
    for ending, found in _MEMBERS.items():
        if any(member.endswith(ending) for member in members):
            return found
    if by_suffix is None:
        with suppress(OSError), path.open("rb") as file:
            return "pickle" if file.read(8).startswith(_PICKLE_STARTS) else None
    return by_suffix


def _archive_members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return []
